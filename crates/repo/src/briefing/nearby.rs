//! The instructions of the folders that a model works in, as a monorepo has them.

use std::collections::BTreeSet;

use planloop_domain::{history::Entry, plan_check::tidy_path, text};

use super::{instructions::instructions, opening_tag, quoted};
use crate::source::Source;

/// The most that is given at once. Files beyond that are only named.
const BYTES: usize = 32 * 1024;
const NAMED: usize = 50;

/// Instruction files by their paths, those of inner folders last. The root's are in the briefing.
#[derive(Default)]
pub struct Nearby(Vec<(String, String)>);

impl Nearby {
    /// Those of every folder above one of `files`.
    pub fn of(source: &dyn Source, files: &[String]) -> Self {
        let files: Vec<_> = files.iter().flat_map(|file| tidy_path(file)).collect();
        let folders: BTreeSet<_> = files
            .iter()
            .flat_map(|file| file.match_indices('/').map(|(slash, _)| &file[..=slash]))
            .collect();
        Self(
            folders
                .into_iter()
                .flat_map(|folder| instructions(source, folder))
                .collect(),
        )
    }

    /// What to tell a model that has `history`, if anything. `given` holds what it is being given in the same round.
    pub fn news(self, history: &[Entry], given: &mut BTreeSet<String>) -> Option<String> {
        let mut is_new = |path: &String| {
            let tag = opening_tag(path);
            !history.iter().any(|entry| entry.tells(&tag)) && given.insert(path.clone())
        };

        let mut news = String::new();
        let mut left_out = Vec::new();
        for (path, words) in self.0.into_iter().filter(|(path, _)| is_new(path)) {
            match news.len() + words.len() <= BYTES {
                true => news += &quoted(&path, &words),
                false => left_out.push(text::one_line(&path, 200)),
            }
        }
        if !left_out.is_empty() {
            news += &format!(
                "\nRead these too: {}.",
                text::list(left_out.into_iter(), NAMED)
            );
        }
        (!news.is_empty()).then(|| format!("\n\nConventions for the files in these folders. Where they differ, the nearest to a file wins:{news}"))
    }
}
