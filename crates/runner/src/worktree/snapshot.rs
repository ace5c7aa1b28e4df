//! Bringing the runner's own index up to date with the files, so that one path which git refuses costs no other.

use std::{
    collections::HashSet,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use planloop_repo::git::GitError;

use super::repository::{Difference, Repository, listed};

/// After this many, the rest of a batch that fails is given up whole.
const REFUSALS: usize = 50;

impl Repository {
    /// Takes in the changes to tracked files, but none to a submodule that is still there. Returns the refused paths.
    pub(super) async fn update_tracked(&self) -> Result<Vec<PathBuf>, GitError> {
        let is_kept_submodule =
            |change: &Difference| change.before.is_submodule() && change.after.is_submodule();
        let mut changes = self.differences(&["diff-files"]).await?;
        changes.retain(|change| !is_kept_submodule(change));
        let (present, gone): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| self.has_file(&change.path));

        if !gone.is_empty() {
            let remove = self.git(["update-index", "--force-remove", "-z", "--stdin"]);
            remove
                .feed(&listed(gone.iter().map(|change| &change.path))[..])
                .await?;
        }
        let as_stored = self.as_stored(&present).await;
        let changed = present.into_iter().map(|change| change.path);
        self.add(changed.filter(|path| !as_stored.contains(path)).collect())
            .await
    }

    /// Whether something other than a folder is there, and no link is on the way.
    pub(super) fn has_file(&self, path: &Path) -> bool {
        let is_beyond_link = path
            .ancestors()
            .skip(1)
            .any(|parent| self.root.join(parent).is_symlink());
        !is_beyond_link
            && fs::symlink_metadata(self.root.join(path)).is_ok_and(|found| !found.is_dir())
    }

    /// The files whose bytes are exactly those that git holds. One that was committed against its attributes, as with
    /// CRLF or outside LFS, would otherwise change merely by being looked at.
    async fn as_stored(&self, changes: &[Difference]) -> HashSet<PathBuf> {
        let fits_a_line =
            |path: &[u8]| !path.starts_with(b"\"") && !path.iter().any(u8::is_ascii_control);
        let candidates: Vec<_> = changes
            .iter()
            .filter(|change| change.before.is_file() && change.before.mode == change.after.mode)
            .filter(|change| {
                fits_a_line(change.path.as_os_str().as_bytes())
                    && self.root.join(&change.path).is_file()
            })
            .collect();
        if candidates.is_empty() {
            return HashSet::new();
        }
        let lines = candidates
            .iter()
            .flat_map(|change| [change.path.as_os_str().as_bytes(), b"\n"]);
        let lines: Vec<u8> = lines.flatten().copied().collect();
        let ids = self
            .git(["hash-object", "--no-filters", "--stdin-paths"])
            .feed(&lines[..])
            .await;
        let ids = ids.unwrap_or_default();
        let pairs = candidates.into_iter().zip(ids.split(|byte| *byte == b'\n'));
        pairs
            .filter(|(change, id)| change.before.id.as_bytes() == *id)
            .map(|(change, _)| change.path.clone())
            .collect()
    }

    /// Adds files whether or not git ignores them. Returns those that it refuses, found by halving a batch that fails.
    pub(super) async fn add(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>, GitError> {
        let mut refused = Vec::new();
        let mut batches = vec![paths.as_slice()];
        while let Some(batch) = batches.pop() {
            if batch.is_empty() {
                continue;
            }
            let add = self.git(["update-index", "--add", "--replace", "-z", "--stdin"]);
            match add.feed(&listed(batch)[..]).await {
                Err(error @ GitError::Failed { .. }) if error.is_own_failure() => {
                    return Err(error);
                }
                Err(GitError::Failed { .. }) if batch.len() == 1 || refused.len() >= REFUSALS => {
                    refused.extend_from_slice(batch);
                }
                Err(GitError::Failed { .. }) => {
                    batches.extend(batch.chunks(batch.len().div_ceil(2)))
                }
                added => drop(added?),
            }
        }
        Ok(refused)
    }
}
