//! What a model is told of a repository before it reads anything: an outline, and the project's instructions.

mod instructions;
mod nearby;

use std::collections::BTreeMap;

use planloop_domain::{
    environment::repo_file::{self, Allowed, RepoFile},
    house_rules, text,
};

pub use self::{instructions::INSTRUCTION_FILES, nearby::Nearby};
use crate::source::Source;

const OUTLINE_LINES: usize = 200;
const OUTLINE_BYTES: usize = 10 * 1024;

pub fn briefing(source: &dyn Source) -> String {
    let mut briefing = format!(
        "The repository has {}:\n<outline>\n{}\n</outline>",
        text::count(source.paths().len(), "file"),
        text::cut(&outline(source.paths()), OUTLINE_BYTES)
    );
    let instructions = instructions::instructions(source, "");
    if !instructions.is_empty() {
        briefing += "\n\nIts conventions:";
    }
    for (path, words) in instructions {
        briefing += &quoted(&path, &words);
    }
    briefing
}

fn opening_tag(path: &str) -> String {
    let path = text::one_line(path, 200).replace(['"', '<', '>'], "_");
    format!("<repository_file path=\"{path}\">")
}

fn quoted(path: &str, words: &str) -> String {
    let words = text::fenced_in("repository_file", words);
    format!("\n{}\n{words}\n</repository_file>", opening_tag(path))
}

/// The repository's template for pull requests, if it has one with anything in it.
pub fn pull_template(source: &dyn Source) -> Option<String> {
    let (_, template) =
        instructions::read(source, house_rules::pull_template_path(source.paths())?)?;
    Some(template).filter(|template| !template.trim().is_empty())
}

/// What the `.planloop.toml` among these files says.
pub fn repo_file(source: &dyn Source, allowed: &Allowed) -> RepoFile {
    if source.under(repo_file::NAME).is_empty() {
        return RepoFile::Absent;
    }
    let read = || {
        let (path, content) = source
            .open(repo_file::NAME)
            .map_err(|refusal| refusal.message)?;
        Ok(RepoFile::read(content.text(&path)?.0, allowed))
    };
    read().unwrap_or_else(|why: String| RepoFile::unreadable(why))
}

/// How many approvals the `.planloop.toml` among these files asks for. One that is wrong can still ask for two.
pub fn approvals_asked(source: &dyn Source, file: &RepoFile) -> i32 {
    let may_ask = || {
        let (path, content) = source.open(repo_file::NAME).ok()?;
        Some(repo_file::may_ask_for_two_approvals(
            content.text(&path).ok()?.0,
        ))
    };
    match file {
        RepoFile::Wrong(_) if may_ask() == Some(true) => 2,
        _ => file.environment().approvals.unwrap_or(1),
    }
}

/// The tree, as deep as fits. A folder at the last level stands for its files.
fn outline(paths: &[String]) -> String {
    let to_depth = |depth: usize| {
        let mut entries = BTreeMap::new();
        for path in paths {
            let end = path
                .match_indices('/')
                .nth(depth - 1)
                .map_or(path.len(), |(slash, _)| slash + 1);
            *entries.entry(&path[..end]).or_insert(0) += 1;
        }
        entries
    };
    let deepest = (2..=6)
        .map(to_depth)
        .take_while(|entries| entries.len() <= OUTLINE_LINES)
        .last();
    let line = |(entry, files): (&str, usize)| match entry.ends_with('/') {
        true => format!("{entry} ({})", text::count(files, "file")),
        false => entry.to_owned(),
    };
    deepest
        .unwrap_or_else(|| to_depth(1))
        .into_iter()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}
