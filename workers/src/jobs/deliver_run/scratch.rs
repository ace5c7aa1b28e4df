//! A throw-away bare repository that borrows the cache's objects.
//!
//! It has no working tree, so none of the repository's hooks, filters or code can run, and the cache is not written.

use std::{fs, path::Path};

use chrono::{DateTime, Utc};
use planloop_repo::git::{Git, GitError, Remote};
use tempfile::TempDir;

use crate::failure::Result;

const SUBMODULE_MODE: &str = "160000";

pub(super) struct Scratch(TempDir);

impl Scratch {
    /// `commits` are the ones that will be used. The cache holds them without their parents.
    pub async fn new(cached: &Path, commits: &[&str]) -> Result<Self> {
        let scratch = Self(tempfile::Builder::new().prefix("planloop-delivery-").tempdir()?);
        scratch.git(["init", "--quiet", "--bare", "--template="]).text().await?;
        let objects = std::path::absolute(cached.join("objects"))?;
        fs::write(scratch.0.path().join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        fs::write(
            scratch.0.path().join("shallow"),
            commits.iter().map(|commit| format!("{commit}\n")).collect::<String>(),
        )?;
        Ok(scratch)
    }

    fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Git {
        Git::new(self.0.path(), arguments)
    }

    /// The tree of `commit` with `patch` applied. With `merge`, the patch may have been made against another commit.
    pub async fn apply(&self, commit: &str, patch: &[u8], merge: bool) -> Result<String, GitError> {
        self.git(["read-tree", commit]).text().await?;
        self.git(["apply", "--cached", "--whitespace=nowarn"].into_iter().chain(merge.then_some("--3way")))
            .feed(patch)
            .await?;
        self.git(["write-tree"]).text().await
    }

    pub async fn changed(&self, from: &str, to: &str) -> Result<Vec<String>, GitError> {
        self.git(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]).fields().await
    }

    /// A path that is a submodule in `to` and was not one in `from`.
    pub async fn new_submodule(&self, from: &str, to: &str) -> Result<Option<String>, GitError> {
        let fields = self.git(["diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AT", from, to]).fields().await?;
        let is_submodule = |change: &&[String]| change[0].split(' ').nth(1) == Some(SUBMODULE_MODE);
        Ok(fields.chunks_exact(2).find(is_submodule).map(|change| change[1].clone()))
    }

    pub async fn diff(&self, from: &str, to: &str) -> Result<String, GitError> {
        match self
            .git(["diff-tree", "-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", from, to])
            .text()
            .await
        {
            Err(GitError::TooMuchOutput) => Ok(String::new()),
            diff => diff.map(|diff| diff + "\n"),
        }
    }

    /// The same arguments give the same commit, so a second attempt pushes what the first one did.
    pub async fn commit(
        &self,
        tree: &str,
        parent: &str,
        message: &str,
        (name, email): &(String, String),
        at: DateTime<Utc>,
    ) -> Result<String, GitError> {
        let date = format!("{} +0000", at.timestamp());
        let git = ["AUTHOR", "COMMITTER"].iter().fold(self.git(["commit-tree", tree, "-p", parent]), |git, role| {
            git.env(&format!("GIT_{role}_NAME"), name)
                .env(&format!("GIT_{role}_EMAIL"), email)
                .env(&format!("GIT_{role}_DATE"), &date)
        });
        Ok(String::from_utf8_lossy(&git.feed(message.as_bytes()).await?).trim().into())
    }

    /// Never by force: if the branch has moved, the push fails and the next attempt builds on its new head.
    pub async fn push(&self, remote: &Remote, commit: &str, branch: &str) -> Result<(), GitError> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = self.git(["push", "--quiet", "--no-verify", "--", &remote.url, &refspec]).authorized(remote);
        push.env("GIT_HTTP_LOW_SPEED_LIMIT", "1").env("GIT_HTTP_LOW_SPEED_TIME", "60").text().await.map(drop)
    }
}
