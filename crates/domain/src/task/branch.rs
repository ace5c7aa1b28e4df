//! The name of a task's own branch.

use crate::{ids::TaskId, text};

/// Readable, and unique through the task's id.
pub fn name(id: TaskId, title: &str) -> String {
    let title = title.to_ascii_lowercase();
    let words = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let slug: String = words
        .take(6)
        .flat_map(|word| [text::head(word, 16), "-"])
        .collect();
    format!("planloop/{slug}{}", id.short())
}

/// Another name, if one of `existing` rules out `wanted`: git cannot hold both `a` and `a/b`.
pub fn instead_of<'a>(wanted: &str, mut existing: impl Iterator<Item = &'a str>) -> Option<String> {
    let is_folder_of_it = |branch| {
        wanted
            .strip_prefix(branch)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    existing
        .any(is_folder_of_it)
        .then(|| wanted.replace('/', "-"))
}
