//! The run's checkout, as `git clone` would give it, but with no remote and no credential.

mod checkout;
mod ledger;
mod repository;
mod snapshot;
mod submodules;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use planloop_domain::{limits, plan_check::tidy_path, refusal::Refusal};
use planloop_repo::{
    content::Content,
    git::GitError,
    source::{Reader, Source},
};

use self::repository::Repository;
pub(crate) use self::{
    ledger::{Ledger, Work},
    submodules::SubmoduleWatch,
};
use crate::lfs;

#[derive(Clone)]
pub(crate) struct Worktree {
    pub root: PathBuf,
    pub top: Repository,
    pub lfs: lfs::Store,
    submodules: Vec<Repository>,
}

impl Worktree {
    /// What `git ls-files` lists with these options, in the repository and in its submodules.
    async fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>, GitError> {
        let mut all = Vec::new();
        for repo in self
            .submodules
            .iter()
            .filter(|inner| inner.root.is_dir())
            .chain([&self.top])
        {
            all.extend(
                repo.list(options)
                    .await?
                    .iter()
                    .map(|path| repo.root.join(path)),
            );
        }
        Ok(all)
    }

    /// The files and the outermost folders that git ignores.
    pub async fn ignored(&self) -> Result<Vec<PathBuf>, GitError> {
        let mut paths = self
            .list(&["--others", "--ignored", "--exclude-standard", "--directory"])
            .await?;
        // A folder that holds only ignored files is listed as well as those.
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(paths)
    }

    /// The files as they are now. Those that git ignores are left out, unless `wanted` is one or is a folder of them.
    pub async fn files(&self, wanted: Option<&str>) -> anyhow::Result<Files> {
        let mut files = self
            .list(&["--cached", "--others", "--exclude-standard"])
            .await?;
        if let Some(wanted) = wanted
            .and_then(|path| tidy_path(path).ok())
            .filter(|path| !path.is_empty())
            && !files
                .iter()
                .any(|file| file.starts_with(self.root.join(&wanted)))
        {
            let ignored = self
                .top
                .list(&["--cached", "--others", "--", &wanted])
                .await?;
            files.extend(ignored.iter().map(|path| self.root.join(path)));
        }
        let is_opened_up = |file: &PathBuf| self.submodules.iter().any(|inner| inner.root == *file);
        let present = files
            .iter()
            .filter(|file| !is_opened_up(file) && fs::symlink_metadata(file).is_ok());
        let relative = present.flat_map(|file| file.strip_prefix(&self.root));
        let mut paths: Vec<String> = relative.map(|path| path.to_string_lossy().into()).collect();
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
