//! Noticing writes inside submodules. They belong to other repositories, so no pull request here can hold them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use planloop_domain::{plan::code_span, text};
use planloop_repo::git::GitError;

use super::Worktree;

pub(crate) struct SubmoduleWatch {
    /// How each stood when it was last known to hold nothing of the implementer's.
    untouched: BTreeMap<PathBuf, String>,
    written: BTreeSet<PathBuf>,
}

impl SubmoduleWatch {
    pub async fn begin(tree: &Worktree) -> Result<Self, GitError> {
        let entries = tree.top.git(["ls-files", "-z", "--stage"]).fields().await?;
        // Also those that could not be fetched.
        let outermost = entries
            .iter()
            .filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let folders = outermost
            .map(|path| tree.root.join(path))
            .chain(tree.submodules.iter().map(|inner| inner.root.clone()));
        let mut watch = Self {
            untouched: folders.map(|folder| (folder, String::new())).collect(),
            written: BTreeSet::new(),
        };
        watch.pass_over_changes(tree).await;
        Ok(watch)
    }

    /// What has changed since the last look is not the implementer's doing.
    pub async fn pass_over_changes(&mut self, tree: &Worktree) {
        for (folder, untouched) in &mut self.untouched {
            if !self.written.contains(folder) {
                *untouched = state(tree, folder).await;
            }
        }
    }

    /// A warning, if a submodule has been written to since the last look.
    pub async fn look(&mut self, tree: &Worktree) -> Option<String> {
        let earlier = std::mem::take(&mut self.written);
        for (folder, untouched) in &self.untouched {
            // Removing a whole submodule is a change to the outer repository.
            if folder.is_dir() && state(tree, folder).await != *untouched {
                self.written.insert(folder.clone());
            }
        }
        let names = names(tree, self.written.difference(&earlier))?;
        Some(format!(
            "Warning: this wrote inside the submodule {names}. That is another repository, so the change cannot be \
             delivered. Undo it and find another way, or ask the user."
        ))
    }

    pub fn omission(&self, tree: &Worktree) -> Option<String> {
        Some(format!(
            "Not delivered: changes inside the submodule {}.",
            names(tree, self.written.iter())?
        ))
    }
}

async fn state(tree: &Worktree, folder: &Path) -> String {
    match tree.submodules.iter().find(|inner| inner.root == folder) {
        Some(inner) => {
            let status = inner.git([
                "status",
                "--porcelain",
                "--untracked-files=all",
                "--ignore-submodules=all",
            ]);
            status.text().await.unwrap_or_default()
        }
        None => fs::read_dir(folder)
            .into_iter()
            .flatten()
            .count()
            .to_string(),
    }
}

fn names<'a>(tree: &Worktree, folders: impl Iterator<Item = &'a PathBuf>) -> Option<String> {
    let paths = folders.flat_map(|folder| folder.strip_prefix(&tree.root));
    let names = text::list(
        paths.map(|path| code_span(&text::one_line(&path.to_string_lossy(), 200))),
        10,
    );
    (!names.is_empty()).then_some(names)
}
