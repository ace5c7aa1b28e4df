//! Moving a patch onto a newer commit.

use std::collections::HashSet;

use super::Scratch;
use crate::git::GitError;

/// Beyond this many files that both sides have changed, the rest are not tried one by one.
const TRIED_ALONE: usize = 200;

#[derive(Default)]
pub struct Moved {
    /// All that fits, against the newer commit.
    pub patch: Vec<u8>,
    /// The files whose changes do not fit, and those changes as a diff to be read.
    pub clashes: Vec<String>,
    pub left_over: String,
}

impl Scratch {
    /// `patch` was made against `old`.
    pub async fn carry(&self, patch: &[u8], old: &str, new: &str) -> Result<Moved, GitError> {
        if patch.is_empty() {
            return Ok(Moved::default());
        }
        if let Ok(merged) = self.merge(new, patch).await? {
            return Ok(Moved {
                patch: self.patch(new, &merged, &[]).await?,
                ..Moved::default()
            });
        }
        let work = self
            .apply(old, patch)
            .await?
            .map_err(|misfit| GitError::Failed {
                code: None,
                message: misfit.0,
            })?;
        let ours = self.changed(old, &work).await?;
        let theirs: HashSet<_> = self.changed(old, new).await?.into_iter().collect();

        let mut clashes = Vec::new();
        for path in ours
            .iter()
            .filter(|path| theirs.contains(*path))
            .take(TRIED_ALONE)
        {
            let alone = self
                .patch(old, &work, &[format!(":(literal){path}")])
                .await?;
            if self.merge(new, &alone).await?.is_err() {
                clashes.push(path.clone());
            }
        }
        let with = |magic: &str| {
            clashes
                .iter()
                .map(|path| format!(":({magic}){path}"))
                .collect::<Vec<_>>()
        };
        let fitting = self.patch(old, &work, &with("literal,exclude")).await?;
        match self.merge(new, &fitting).await? {
            Ok(merged) => Ok(Moved {
                patch: self.patch(new, &merged, &[]).await?,
                left_over: self.diff(old, &work, &with("literal")).await?,
                clashes,
            }),
            // No one file is at fault, as when one side has a file where the other has a folder.
            Err(_) => Ok(Moved {
                patch: Vec::new(),
                left_over: self.diff(old, &work, &[]).await?,
                clashes: ours,
            }),
        }
    }

    /// A patch that git can apply.
    pub async fn patch(
        &self,
        from: &str,
        to: &str,
        pathspecs: &[String],
    ) -> Result<Vec<u8>, GitError> {
        let options = ["--binary", "--full-index", "--no-renames"];
        self.diff_tree(&options, from, to, pathspecs)
            .feed(&b""[..])
            .await
    }
}
