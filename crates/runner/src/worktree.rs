//! The run's checkout: a real git repository with one commit, no remote and no credential.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{limits, plan_check::tidy_path, refusal::Refusal};
use planloop_repo::{
    content::Content,
    git::{Git, GitError},
    source::{Reader, Source},
};
use tokio::io::AsyncRead;

/// Overrides the repository's own attributes, so that bytes go in and out of git unchanged.
const RAW_BYTES: &str = "* -text -filter -ident !eol !working-tree-encoding\n";

#[derive(Clone)]
pub(crate) struct Worktree {
    pub root: PathBuf,
    base: String,
}

impl Worktree {
    pub async fn create(
        root: PathBuf,
        base: &str,
        pack: impl AsyncRead + Unpin,
    ) -> anyhow::Result<Self> {
        if root.exists() {
            fs::remove_dir_all(&root)?;
        }
        fs::create_dir_all(&root)
            .with_context(|| format!("{} could not be created", root.display()))?;
        let git = |arguments: &[&str]| Git::new(&root, arguments.iter().copied());
        git(&["init", "--quiet", "--template=", "--initial-branch=work"])
            .text()
            .await?;
        fs::create_dir_all(root.join(".git/info"))?;
        fs::write(root.join(".git/info/attributes"), RAW_BYTES)?;
        fs::write(root.join(".git/shallow"), format!("{base}\n"))?;
        git(&["index-pack", "--stdin"])
            .feed(pack)
            .await
            .context("the snapshot could not be read")?;
        git(&["reset", "--quiet", "--hard", base]).text().await?;
        git(&["config", "user.name", "planloop"]).text().await?;
        git(&["config", "user.email", "planloop@localhost"])
            .text()
            .await?;
        Ok(Self {
            root,
            base: base.into(),
        })
    }

    /// Restores the work of an earlier run.
    pub async fn apply(&self, patch: &str) -> anyhow::Result<()> {
        if !patch.is_empty() {
            let apply = Git::new(&self.root, ["apply", "--index", "--whitespace=nowarn"]);
            apply
                .feed(&BASE64_STANDARD.decode(patch)?[..])
                .await
                .context("the earlier run's work could not be restored")?;
        }
        Ok(())
    }

    /// All that differs from the base commit, with modes and binary files, except what `.gitignore` covers.
    /// `None` if that is over the limit.
    pub async fn patch(&self) -> anyhow::Result<Option<String>> {
        Git::new(&self.root, ["add", "--all"]).text().await?;
        let arguments = [
            "diff-index",
            "--cached",
            "--patch",
            "--binary",
            "--full-index",
            "--no-renames",
            &self.base,
        ];
        match Git::new(&self.root, arguments).feed(&b""[..]).await {
            Ok(patch) if patch.len() <= limits::PATCH_BYTES => {
                Ok(Some(BASE64_STANDARD.encode(patch)))
            }
            Ok(_) | Err(GitError::TooMuchOutput) => {
                // Otherwise the files would stay in the index even once they are ignored.
                Git::new(&self.root, ["reset", "--quiet", "--mixed", &self.base])
                    .text()
                    .await?;
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The files as they are now. Those that git ignores are left out, unless `wanted` is one or is a folder of them.
    pub async fn files(&self, wanted: Option<&str>) -> anyhow::Result<Files> {
        let list = |options: &[&str]| {
            Git::new(
                &self.root,
                [&["ls-files", "-z", "--cached", "--others"], options].concat(),
            )
            .fields()
        };
        let mut paths = list(&["--exclude-standard"]).await?;
        if let Some(wanted) = wanted
            .and_then(|path| tidy_path(path).ok())
            .filter(|path| !path.is_empty())
            && !paths
                .iter()
                .any(|path| Path::new(path).starts_with(&wanted))
        {
            paths.extend(list(&["--", &wanted]).await?);
        }
        paths.retain(|path| fs::symlink_metadata(self.root.join(path)).is_ok());
        paths.sort();
        paths.dedup();
        Ok(Files {
            tree: self.clone(),
            paths,
        })
    }

    /// Where `path` is on disk. Refused if the way there leads through a symbolic link.
    pub fn locate(&self, path: &str) -> Result<(String, PathBuf), Refusal> {
        let path = tidy_path(path).map_err(Refusal::invalid)?;
        let mut parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        match parents.find(|parent| self.root.join(parent).is_symlink()) {
            Some(link) => Err(Refusal::invalid(format!(
                "`{link}` is a symbolic link, and is not followed."
            ))),
            None => Ok((path.clone(), self.root.join(path))),
        }
    }
}

/// What is at `file`, without following a link.
pub(crate) fn read(file: &Path) -> std::io::Result<Content> {
    let metadata = fs::symlink_metadata(file)?;
    Ok(if metadata.is_symlink() {
        Content::Symlink {
            target: fs::read_link(file)?.to_string_lossy().into(),
        }
    } else if metadata.is_dir() {
        Content::Submodule
    } else if !metadata.is_file() {
        Content::Binary { bytes: 0 }
    } else if metadata.len() > limits::FILE_BYTES {
        Content::TooLarge {
            bytes: metadata.len(),
        }
    } else {
        Content::decode(fs::read(file)?)
    })
}

pub(crate) struct Files {
    tree: Worktree,
    paths: Vec<String>,
}

impl Source for Files {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn reader(&self) -> Reader<'_> {
        Box::new(|index| {
            let (path, file) = self
                .tree
                .locate(&self.paths[index])
                .map_err(|refusal| refusal.message)?;
            read(&file)
                .map(Arc::new)
                .map_err(|error| format!("`{path}` could not be read: {error}."))
        })
    }

    fn left_out(&self) -> Option<&'static str> {
        Some("Files that git ignores are left out, unless `path` names one or a folder of them.")
    }

    fn unlisted(&self, path: &str) -> Option<Arc<Content>> {
        read(&self.tree.locate(path).ok()?.1)
            .ok()
            .filter(|content| *content != Content::Submodule)
            .map(Arc::new)
    }
}
