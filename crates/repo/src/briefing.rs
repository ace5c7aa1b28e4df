//! What a model is told of a repository before it reads anything: an outline, and the project's instructions.

use std::collections::BTreeMap;

use planloop_domain::text;

use crate::source::Source;

const OUTLINE_LINES: usize = 200;
const OUTLINE_BYTES: usize = 10 * 1024;
const INSTRUCTIONS_BYTES: usize = 24 * 1024;

pub fn briefing(source: &dyn Source) -> String {
    let mut briefing = format!(
        "The repository has {}:\n<outline>\n{}\n</outline>",
        text::count(source.paths().len(), "file"),
        text::cut(&outline(source.paths()), OUTLINE_BYTES)
    );
    let instructions = ["AGENTS.md", "CLAUDE.md"].into_iter().find_map(|name| {
        let (path, content) = source.open(name).ok()?;
        let (instructions, _) = content.text(&path).ok()?;
        Some((
            name,
            text::cut(instructions.trim(), INSTRUCTIONS_BYTES)
                .replace("</repository_file", "<\\/repository_file"),
        ))
    });
    if let Some((name, instructions)) = instructions {
        briefing += &format!(
            "\n\nIts conventions:\n<repository_file path=\"{name}\">\n{instructions}\n</repository_file>"
        );
    }
    briefing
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
