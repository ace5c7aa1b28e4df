//! A project's instructions for agents, wherever its links and `@` imports lead within the repository.

use std::collections::HashSet;

use planloop_domain::text;

use crate::{content::Content, source::Source};

/// A folder's instructions are in the first of these that it has.
pub const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const BYTES: usize = 24 * 1024;
const FILES: usize = 20;
const LINKS: usize = 8;

/// The text of the folder's `AGENTS.md` or else `CLAUDE.md`, and of what that imports, by their paths. `folder` is empty,
/// or ends in a slash.
pub(super) fn instructions(source: &dyn Source, folder: &str) -> Vec<(String, String)> {
    let first = INSTRUCTION_FILES
        .into_iter()
        .find_map(|name| read(source, &format!("{folder}{name}")));
    let mut found = Vec::from_iter(first);
    let mut tried = HashSet::new();
    let mut room = BYTES;
    let mut next = 0;
    while let Some((path, whole)) = found.get_mut(next) {
        let kept = text::cut(whole.trim(), room).into_owned();
        room = room.saturating_sub(kept.len());
        let imported: Vec<_> = imports(&kept)
            .filter_map(|target| beside(path, target))
            .collect();
        *whole = kept;

        for target in imported {
            if found.len() < FILES && tried.insert(target.clone()) {
                let file = read(source, &target);
                found.extend(file.filter(|(path, _)| found.iter().all(|(known, _)| known != path)));
            }
        }
        next += 1;
    }
    found
}

/// The text at `path`, and where links have led.
pub(super) fn read(source: &dyn Source, path: &str) -> Option<(String, String)> {
    let mut path = path.to_owned();
    for _ in 0..LINKS {
        let content = source.open_if_there(&path)?;
        match &*content {
            Content::Symlink { target } => path = beside(&path, target)?,
            Content::Text(text, _) => return Some((path, text.clone())),
            _ => return None,
        }
    }
    None
}

/// The words that start with `@`, outside fenced code.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let prose = text.split("```").step_by(2);
    let words = prose.flat_map(str::split_whitespace);
    words.filter_map(|word| {
        Some(
            word.strip_prefix('@')?
                .trim_end_matches(['.', ',', ';', ':', ')']),
        )
    })
}

/// `target` as seen from the folder of `file`. `None` if that is outside the repository.
fn beside(file: &str, target: &str) -> Option<String> {
    if target.starts_with(['/', '~']) {
        return None;
    }
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for part in target.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
