//! Merging two trees without a working tree, and finding the conflict markers that a merge has left.

use chrono::DateTime;
use planloop_domain::{
    task::landing::{BASE_SIDE, Markers, TASK_SIDE},
    user::Author,
};

use super::Scratch;
use crate::git::GitError;

/// git's exit status for an option that it does not know.
const USAGE: i32 = 129;
const MARKER_LINE: &str = "-G^(<{7}|={7}|>{7}|\\|{7})([[:space:]]|$)";

pub struct Merged {
    /// With markers where there are conflicts.
    pub tree: String,
    pub conflicts: Vec<String>,
    /// What git says of them.
    pub messages: String,
}

impl Scratch {
    /// Merges what `task` and `theirs` have each made of `ancestor`. Any of them may be a tree.
    pub async fn merge_trees(
        &self,
        ancestor: &str,
        task: &str,
        theirs: &str,
    ) -> Result<Merged, GitError> {
        // The cache holds no history, so commits are made up that give git the ancestor, and the sides their names.
        let nobody = Author {
            name: "planloop".into(),
            email: "planloop@localhost".into(),
        };
        let stand_in = async |of: &str, parents: &[&str]| {
            self.commit(
                &format!("{of}^{{tree}}"),
                parents,
                "-",
                &nobody,
                DateTime::from_timestamp_nanos(1 << 60),
            )
            .await
        };
        let root = stand_in(ancestor, &[]).await?;
        for (name, side) in [(TASK_SIDE, task), (BASE_SIDE, theirs)] {
            let commit = stand_in(side, &[&root]).await?;
            self.git(["update-ref", &format!("refs/heads/{name}"), &commit])
                .text()
                .await?;
        }

        let merging = self.git([
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            TASK_SIDE,
            BASE_SIDE,
        ]);
        let output = match merging.verdict().await {
            Err(GitError::Failed {
                code: Some(USAGE), ..
            }) => return Err(GitError::TooOld),
            output => output?,
        };
        let output = String::from_utf8_lossy(&output);
        let mut fields = output.split('\0');
        let tree = fields.next().filter(|tree| !tree.is_empty());
        let tree = tree.ok_or(GitError::Failed {
            code: Some(1),
            message: "the merge gave no tree".into(),
        })?;
        Ok(Merged {
            tree: tree.into(),
            conflicts: fields
                .by_ref()
                .take_while(|path| !path.is_empty())
                .map(Into::into)
                .collect(),
            // Each message follows its paths and its kind, and is the only one of them to end a line.
            messages: fields
                .filter(|field| field.starts_with("CONFLICT") && field.ends_with('\n'))
                .collect(),
        })
    }

    /// The files in which `to` adds or removes a line that looks like a conflict marker.
    pub async fn with_changed_markers(
        &self,
        from: &str,
        to: &str,
    ) -> Result<Vec<String>, GitError> {
        self.git([
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--find-renames",
            MARKER_LINE,
            from,
            to,
        ])
        .fields()
        .await
    }

    /// A file that `tree` lacks has none.
    pub async fn markers(&self, tree: &str, path: &str) -> Result<Markers, GitError> {
        Ok(Markers::count(
            &self.bytes(tree, path).await?.unwrap_or_default(),
        ))
    }
}
