//! A throw-away bare repository that borrows the cache's objects.
//!
//! It has no working tree, so none of the repository's hooks, filters or code can run, and the cache is not written.

mod carry;
mod merging;

use std::{collections::BTreeSet, fs, path::Path};

use chrono::{DateTime, Utc};
use planloop_domain::{
    diff::{Diff, FileChange, FileChangeKind},
    lfs::Oid,
    user::Author,
    workflow::task::Change,
};
use tempfile::TempDir;

pub use self::{carry::Moved, merging::Merged};
use crate::{
    content::Content,
    git::{Git, GitError, Remote, shown},
};

const SUBMODULE_MODE: &str = "160000";

/// What `git apply` says of a patch. Its exit status does not tell these from a failure of git's own.
const MISFITS: [&str; 16] = [
    "does not apply",
    "with conflicts",
    "already exists in index",
    "does not exist in index",
    "appears as both a file and as a directory",
    "beyond a symbolic link",
    "wrong type",
    "has been renamed/deleted",
    "invalid path",
    "corrupt patch",
    "corrupt binary patch",
    "binary patch",
    "the patch applies to",
    "No valid patches",
    "git diff header",
    "patch fragment without header",
];

pub struct Scratch(TempDir);

/// Why a patch does not fit, in git's words. Trying again would not help.
pub struct Misfit(pub String);

#[derive(Debug, thiserror::Error)]
pub enum PushError {
    /// The forge does not accept the token for this.
    #[error("git push failed: {0}")]
    Denied(String),
    /// The forge refuses for a reason of its own: a hook, a rule, an archived repository.
    #[error("git push failed: {0}")]
    Rejected(String),
    #[error("git push failed: {0}")]
    Failed(String),
}

impl Scratch {
    /// `commits` are the ones that will be used. The cache holds them without their parents.
    pub async fn new(cached: &Path, commits: &[&str]) -> Result<Self, GitError> {
        let scratch = Self(crate::temporary::folder().map_err(GitError::Scratch)?);
        scratch
            .git(["init", "--quiet", "--bare", "--template="])
            .text()
            .await?;
        let borrow = || {
            let objects = std::path::absolute(cached.join("objects"))?;
            fs::write(
                scratch.0.path().join("objects/info/alternates"),
                objects.as_os_str().as_encoded_bytes(),
            )?;
            fs::write(scratch.0.path().join("shallow"), commits.join("\n") + "\n")
        };
        borrow().map_err(GitError::Scratch)?;
        Ok(scratch)
    }

    fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Git {
        Git::new(self.0.path(), arguments)
    }

    /// The tree of `commit` with `patch` applied.
    pub async fn apply(
        &self,
        commit: &str,
        patch: &[u8],
    ) -> Result<Result<String, Misfit>, GitError> {
        self.apply_with(None, commit, patch).await
    }

    /// The same for a patch that was made against another commit.
    pub async fn merge(
        &self,
        commit: &str,
        patch: &[u8],
    ) -> Result<Result<String, Misfit>, GitError> {
        self.apply_with(Some("--3way"), commit, patch).await
    }

    async fn apply_with(
        &self,
        option: Option<&str>,
        commit: &str,
        patch: &[u8],
    ) -> Result<Result<String, Misfit>, GitError> {
        self.git(["read-tree", commit]).text().await?;
        if !patch.is_empty() {
            match self
                .git(
                    ["apply", "--cached", "--whitespace=nowarn"]
                        .into_iter()
                        .chain(option),
                )
                .feed(patch)
                .await
            {
                // git can go on to blame the patch after a failure of its own.
                Err(error) if error.is_own_failure() => return Err(error),
                Err(GitError::Failed {
                    code: Some(_),
                    message,
                }) if says(&message, &MISFITS) => {
                    return Ok(Err(Misfit(shown(&message))));
                }
                applied => applied?,
            };
        }
        self.git(["write-tree"]).text().await.map(Ok)
    }

    /// `tree`, with these paths as `original` has them.
    pub async fn without(
        &self,
        tree: &str,
        paths: &[String],
        original: &str,
    ) -> Result<String, GitError> {
        let paths: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        self.git(["read-tree", tree]).text().await?;
        let reset = [
            "reset",
            "--quiet",
            original,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        // It changes only the index, but git will not do that without a working tree.
        let unused = self.0.path().join("no-files");
        fs::create_dir_all(&unused).map_err(GitError::Scratch)?;
        self.git(reset)
            .env("GIT_DIR", self.0.path())
            .env("GIT_WORK_TREE", unused)
            .feed(paths.as_bytes())
            .await?;
        self.git(["write-tree"]).text().await
    }

    /// The LFS objects to which `to` adds pointers.
    pub async fn added_lfs(&self, from: &str, to: &str) -> Result<BTreeSet<Oid>, GitError> {
        crate::pointers::added(|arguments| self.git(arguments.iter().copied()), from, to).await
    }

    /// `None` if `tree` has no file at `path`.
    pub async fn read(&self, tree: &str, path: &str) -> Result<Option<Content>, GitError> {
        Ok(self.bytes(tree, path).await?.map(Content::decode))
    }

    async fn bytes(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>, GitError> {
        match self
            .git(["cat-file", "blob", &format!("{tree}:{path}")])
            .feed(&b""[..])
            .await
        {
            Err(GitError::Failed { code: Some(_), .. }) => Ok(None),
            bytes => bytes.map(Some),
        }
    }

    pub async fn changed(&self, from: &str, to: &str) -> Result<Vec<String>, GitError> {
        self.git([
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            from,
            to,
        ])
        .fields()
        .await
    }

    /// What `head` adds to its merge base, which was found `against` that state of the base branch.
    pub async fn change(
        &self,
        against: String,
        merge_base: String,
        head: String,
    ) -> Result<Change, GitError> {
        let files = self.changed(&merge_base, &head).await?;
        let diff = match self.diff(&merge_base, &head, &[]).await? {
            whole if whole.is_empty() && !files.is_empty() => {
                self.counts_alone(&merge_base, &head).await?
            }
            whole => Diff::fitted(&whole),
        };
        Ok(Change {
            head,
            against,
            merge_base,
            files,
            diff,
        })
    }

    /// For a change whose diff is too large to hold.
    async fn counts_alone(&self, from: &str, to: &str) -> Result<Diff, GitError> {
        let kinds = [
            ("--diff-filter=A", FileChangeKind::Added),
            ("--diff-filter=D", FileChangeKind::Removed),
            ("--diff-filter=MT", FileChangeKind::Modified),
        ];
        let mut left_out = Vec::new();
        for (filter, change) in kinds {
            let counts = self.git([
                "diff-tree",
                "-r",
                "-z",
                "--numstat",
                "--no-renames",
                filter,
                from,
                to,
            ]);
            for line in counts.fields().await? {
                if let [added, removed, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] {
                    left_out.push(FileChange {
                        path: path.into(),
                        change,
                        added: added.parse().unwrap_or(0),
                        removed: removed.parse().unwrap_or(0),
                        binary: added == "-",
                        left_out: true,
                        ..FileChange::default()
                    });
                }
            }
        }
        Ok(Diff {
            text: String::new(),
            left_out,
            is_cut: true,
        })
    }

    /// A path that is a submodule in `to`, and was none or another in `from`.
    pub async fn new_submodule(&self, from: &str, to: &str) -> Result<Option<String>, GitError> {
        let fields = self
            .git([
                "diff-tree",
                "-r",
                "-z",
                "--no-renames",
                "--diff-filter=AMT",
                from,
                to,
            ])
            .fields()
            .await?;
        let is_submodule = |change: &&[String]| change[0].split(' ').nth(1) == Some(SUBMODULE_MODE);
        Ok(fields
            .chunks_exact(2)
            .find(is_submodule)
            .map(|change| change[1].clone()))
    }

    /// A diff to be read. One that is too large to hold is left empty.
    async fn diff(&self, from: &str, to: &str, pathspecs: &[String]) -> Result<String, GitError> {
        match self
            .diff_tree(&["--find-renames"], from, to, pathspecs)
            .feed(&b""[..])
            .await
        {
            Err(GitError::TooMuchOutput) => Ok(String::new()),
            diff => Ok(String::from_utf8_lossy(&diff?).into()),
        }
    }

    fn diff_tree(&self, options: &[&str], from: &str, to: &str, pathspecs: &[String]) -> Git {
        let arguments = [
            &[
                "diff-tree",
                "-r",
                "--patch",
                "--no-ext-diff",
                "--no-textconv",
            ],
            options,
            &[from, to, "--"],
        ];
        let pathspecs = pathspecs.iter().map(String::as_str);
        self.git(arguments.concat().into_iter().chain(pathspecs))
            .env("GIT_LITERAL_PATHSPECS", "0")
    }

    /// The same arguments give the same commit, so a second attempt pushes what the first one did.
    pub async fn commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        Author { name, email }: &Author,
        at: DateTime<Utc>,
    ) -> Result<String, GitError> {
        let date = format!("{} +0000", at.timestamp());
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let git = ["AUTHOR", "COMMITTER"].iter().fold(
            self.git(["commit-tree", tree].into_iter().chain(parents)),
            |git, role| {
                git.env(&format!("GIT_{role}_NAME"), name)
                    .env(&format!("GIT_{role}_EMAIL"), email)
                    .env(&format!("GIT_{role}_DATE"), &date)
            },
        );
        Ok(
            String::from_utf8_lossy(&git.feed(message.as_bytes()).await?)
                .trim()
                .into(),
        )
    }

    /// Never by force: if the branch has moved, the push fails and the next attempt builds on its new head.
    pub async fn push(&self, remote: &Remote, commit: &str, branch: &str) -> Result<(), PushError> {
        self.push_with(&[], remote, &format!("{commit}:refs/heads/{branch}"))
            .await
    }

    /// Goes as far as a push does before it sends anything.
    pub async fn try_push(&self, remote: &Remote, commit: &str) -> Result<(), PushError> {
        self.push_with(
            &["--dry-run"],
            remote,
            &format!("{commit}:refs/heads/planloop-doctor-{commit}"),
        )
        .await
    }

    async fn push_with(
        &self,
        options: &[&str],
        remote: &Remote,
        refspec: &str,
    ) -> Result<(), PushError> {
        let arguments = [
            &["push", "--quiet", "--no-verify"],
            options,
            &["--", &remote.url, refspec],
        ];
        let push = self.git(arguments.concat()).authorized(remote);
        let denied = [
            "error: 401",
            "error: 403",
            "Authentication failed",
            "could not read Username",
        ];
        match push.text().await {
            Ok(_) => Ok(()),
            Err(GitError::Failed { message, .. })
                if says(&message, &["[remote rejected]", "archived", "read-only"]) =>
            {
                Err(PushError::Rejected(shown(&message)))
            }
            Err(GitError::Failed { message, .. }) if says(&message, &denied) => {
                Err(PushError::Denied(shown(&message)))
            }
            Err(GitError::Failed { message, .. }) => Err(PushError::Failed(shown(&message))),
            Err(error) => Err(PushError::Failed(error.to_string())),
        }
    }
}

fn says(message: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| message.contains(sign))
}
