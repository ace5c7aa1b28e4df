//! Merging a pull request with git, in each of GitHub's three ways.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Forge,
    git::Git,
    records::{Issue, Pull, Repo},
};
use crate::lock;

const COMMITTER: [&str; 4] = [
    "-c",
    "user.name=GitHub",
    "-c",
    "user.email=noreply@example.com",
];

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Method {
    Merge,
    Squash,
    Rebase,
}

/// What was merged. It outlasts the branch.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Merge {
    pub method: Method,
    /// The base's head before the merge.
    pub base: String,
    pub head: String,
    /// The base's head after it.
    pub commit: String,
}

impl Forge {
    /// What a test has forced, or else whether git finds no conflict.
    pub(super) fn mergeable(&self, repo: &Repo, issue: &Issue, pull: &Pull) -> Option<bool> {
        if pull.mergeable != Some(true) || issue.state != "open" {
            return pull.mergeable;
        }
        let git = self.git(repo);
        let Some(tips) = git.head(&pull.base).zip(git.head(&pull.head)) else {
            return pull.mergeable;
        };

        let mut trials = lock(&self.trials);
        let verdict = trials.entry(tips).or_insert_with_key(|(base, head)| {
            !matches!(git.merge_tree(&[base.as_str(), head.as_str()]), Ok(None))
        });
        Some(*verdict)
    }
}

impl Git {
    fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.text(arguments)?.trim().into())
    }

    fn tree_of(&self, commit: &str) -> Result<String> {
        self.line(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    /// `None` if there are conflicts, which git lists below the tree.
    fn merge_tree(&self, arguments: &[&str]) -> Result<Option<String>> {
        let mut command = vec!["merge-tree", "--write-tree"];
        command.extend(arguments);
        let answer = self.line(&command)?;
        Ok(Some(answer).filter(|answer| !answer.contains('\n')))
    }

    /// The demo's base never moves, so it does without `merge-tree`, which an older git lacks.
    fn merged_tree(&self, base: &str, head: &str) -> Result<Option<String>> {
        if self.line(&["merge-base", base, head])? == base {
            return self.tree_of(head).map(Some);
        }
        self.merge_tree(&[base, head])
    }

    fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        author_of: Option<&str>,
    ) -> Result<String> {
        let author = match author_of {
            Some(commit) => self.line(&[
                "log",
                "-1",
                "--format=author.name=%an%nauthor.email=%ae",
                commit,
            ])?,
            None => String::new(),
        };
        let mut command = COMMITTER.to_vec();
        command.extend(author.lines().flat_map(|setting| ["-c", setting]));
        command.extend(["commit-tree", tree]);
        command.extend(parents.iter().flat_map(|parent| ["-p", *parent]));

        let id = self.run(&command, "", message.as_bytes())?;
        Ok(String::from_utf8_lossy(&id).trim().into())
    }

    /// Copies each commit but the merges.
    fn rebase(&self, base: &str, head: &str) -> Result<Option<String>> {
        let range = format!("{base}..{head}");
        let commits = self.text(&["rev-list", "--reverse", "--no-merges", &range])?;
        let mut tip = base.to_owned();
        for commit in commits.lines() {
            let parent = format!("{commit}^");
            let tree = if self.tree_of(&parent)? == self.tree_of(&tip)? {
                Some(self.tree_of(commit)?)
            } else {
                self.merge_tree(&["--merge-base", &parent, &tip, commit])?
            };
            let Some(tree) = tree else {
                return Ok(None);
            };
            let message = self.line(&["log", "-1", "--format=%B", commit])?;
            tip = self.commit_tree(&tree, &[&tip], &message, Some(commit))?;
        }
        Ok(Some(tip))
    }

    /// The commit that the base would move to, or `None` if there are conflicts.
    pub fn merge(
        &self,
        method: Method,
        base: &str,
        head: &str,
        message: &str,
    ) -> Result<Option<String>> {
        let (parents, author_of) = match method {
            Method::Merge => (vec![base, head], None),
            Method::Squash => (vec![base], Some(head)),
            Method::Rebase => return self.rebase(base, head),
        };
        self.merged_tree(base, head)?
            .map(|tree| self.commit_tree(&tree, &parents, message, author_of))
            .transpose()
    }
}
