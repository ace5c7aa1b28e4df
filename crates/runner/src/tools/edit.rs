//! Write and Edit. Both keep a file's encoding and line endings, and Edit changes no byte outside its match.

use std::{fs, io, path::Path};

use planloop_domain::{refusal::Refusal, text};
use planloop_repo::content::Encoding;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::worktree::{self, Worktree};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    /// Relative to the repository's root. Missing folders are created.
    file_path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    file_path: String,
    /// The exact text to replace, without line numbers. It must occur once, unless replace_all is set.
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

/// The text of the file, or `None` if there is no file.
fn existing(path: &str, file: &Path) -> Result<Option<(String, Encoding)>, Refusal> {
    match worktree::read(file) {
        Ok(_) if file.is_dir() && !file.is_symlink() => {
            Err(Refusal::invalid(format!("`{path}` is a folder.")))
        }
        Ok(content) => content
            .text(path)
            .map(|(text, encoding)| Some((text.into(), encoding)))
            .map_err(Refusal::invalid),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Refusal::invalid(format!(
            "`{path}` could not be read: {error}."
        ))),
    }
}

fn save(path: &str, file: &Path, text: &str, encoding: Encoding) -> Result<(), Refusal> {
    let bytes = encoding.encode(text).map_err(Refusal::invalid)?;
    let saved = file
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(file, bytes));
    saved.map_err(|error| Refusal::invalid(format!("`{path}` could not be written: {error}.")))
}

/// `new` with the line ending of the line of `text` that holds `offset`, or of the line before if that has none.
fn with_ending_at(text: &str, offset: usize, new: &str) -> String {
    let newline = text[offset..]
        .find('\n')
        .map(|found| offset + found)
        .or_else(|| text.rfind('\n'));
    match newline.is_some_and(|newline| text[..newline].ends_with('\r')) {
        true => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => new.into(),
    }
}

pub(crate) fn write(tree: &Worktree, arguments: Write) -> Result<String, Refusal> {
    let (path, file) = tree.locate(&arguments.file_path)?;
    let (old, encoding) = existing(&path, &file)?.unwrap_or((String::new(), Encoding::Utf8));
    save(
        &path,
        &file,
        &with_ending_at(&old, 0, &arguments.content),
        encoding,
    )?;
    Ok(format!("Wrote `{path}`."))
}

pub(crate) fn edit(tree: &Worktree, arguments: Edit) -> Result<String, Refusal> {
    let (path, file) = tree.locate(&arguments.file_path)?;
    let (old, encoding) = existing(&path, &file)?.ok_or_else(|| {
        Refusal::invalid(format!("`{path}` does not exist. Use Write to create it."))
    })?;
    let (new, count) = replace(&old, &arguments)
        .map_err(|cause| Refusal::invalid(format!("`{path}` is unchanged: {cause}.")))?;
    save(&path, &file, &new, encoding)?;
    Ok(format!(
        "Edited `{path}`: {}.",
        text::count(count, "replacement")
    ))
}

/// Read shows lines without their endings, so the match is made with CRLF taken as LF.
fn replace(text: &str, edit: &Edit) -> Result<(String, usize), String> {
    let plain = text.replace("\r\n", "\n");
    let wanted = edit.old_string.replace("\r\n", "\n");
    if wanted.is_empty() {
        return Err("old_string is empty".into());
    }
    let matches: Vec<_> = plain
        .match_indices(&wanted)
        .map(|(start, _)| start)
        .collect();
    match matches.len() {
        0 => {
            return Err(format!(
                "old_string is not in it. {}",
                nearest(&plain, &wanted)
            ));
        }
        count @ 2.. if edit.replace_all != Some(true) => {
            return Err(format!(
                "old_string occurs {count} times. Give more of the text around it, or set replace_all"
            ));
        }
        _ => {}
    }
    // Where each CRLF stands in `plain`, to find the way back to offsets in `text`.
    let crlfs: Vec<_> = text
        .match_indices("\r\n")
        .enumerate()
        .map(|(earlier, (offset, _))| offset - earlier)
        .collect();
    let original = |offset: usize| offset + crlfs.partition_point(|crlf| *crlf < offset);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for start in &matches {
        result.push_str(&text[copied..original(*start)]);
        result.push_str(&with_ending_at(text, original(*start), &edit.new_string));
        copied = original(start + wanted.len());
        if result.len() as u64 > 2 * planloop_domain::limits::FILE_BYTES {
            return Err("the result would be too large".into());
        }
    }
    Ok((result + &text[copied..], matches.len()))
}

/// Advice on a text that is not there: the lines that are most like it, if any are.
fn nearest(text: &str, wanted: &str) -> String {
    let lines: Vec<_> = text.lines().take(50_000).collect();
    let wanted: Vec<_> = wanted.lines().collect();
    // The longest line says most about where it belongs.
    let anchor = (0..wanted.len())
        .max_by_key(|index| wanted[*index].trim().len())
        .unwrap_or(0);
    let likeness = |ours: &str, theirs: &str| {
        strsim::sorensen_dice(text::head(ours.trim(), 200), text::head(theirs.trim(), 200))
    };
    let best = (0..lines.len())
        .map(|index| (likeness(lines[index], wanted[anchor]), index))
        .rev()
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((_, index)) = best.filter(|(likeness, _)| *likeness > 0.6) else {
        return "Nothing in the file is like it; read it again".into();
    };
    let first = index.saturating_sub(anchor);
    let shown = lines.iter().zip(1..).skip(first).take(wanted.len().min(30));
    let shown: String = shown
        .map(|(line, number)| format!("{number}\t{}\n", text::cut(line, 400)))
        .collect();
    format!("The nearest text is:\n{shown}Copy it exactly, with its indentation")
}

#[cfg(test)]
mod tests;
