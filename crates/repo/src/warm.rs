//! What set-up commands have left behind, kept so that the next run starts warm. Each entry is one tar archive, which
//! is stored and served as it came, and opened only inside a sandbox.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use planloop_domain::repo_name::RepoName;
use tempfile::NamedTempFile;

use crate::cache::{Cache, children, is_older_than};

/// No owner's name starts with a dot.
const FOLDER: &str = ".warm";
/// A draft that is this old was left by a process that died.
const DRAFT_TIME: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct WarmCache {
    root: PathBuf,
    /// For all entries together. With 0, nothing is kept.
    pub limit: u64,
}

pub struct WarmEntry {
    pub repo: RepoName,
    pub bytes: u64,
    pub used: SystemTime,
    path: PathBuf,
}

impl Cache {
    pub fn warm(&self) -> WarmCache {
        WarmCache {
            root: self.root().join(FOLDER),
            limit: self.limits.warm_bytes,
        }
    }
}

impl WarmCache {
    fn path(&self, repo: &RepoName, key: &str) -> PathBuf {
        self.root.join(repo.key()).join(format!("{key}.tar"))
    }

    pub fn holds(&self, repo: &RepoName, key: &str) -> bool {
        self.path(repo, key).exists()
    }

    pub fn open(&self, repo: &RepoName, key: &str) -> io::Result<File> {
        let file = File::open(self.path(repo, key))?;
        // A gateway may have been given the volume read-only.
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// A file that is removed unless it is given to [`Self::keep`].
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(&self.root)?;
        children(&self.root)
            .filter(|path| path.is_file() && is_older_than(path, DRAFT_TIME))
            .try_for_each(|path| remove(&path))?;
        NamedTempFile::new_in(&self.root)
    }

    /// Adds an entry, and removes the least recently used ones until all fit.
    pub fn keep(&self, draft: NamedTempFile, repo: &RepoName, key: &str) -> io::Result<()> {
        fs::create_dir_all(self.root.join(repo.key()))?;
        draft.persist(self.path(repo, key))?;

        let mut total = 0;
        for entry in self.entries() {
            total += entry.bytes;
            if total > self.limit {
                remove(&entry.path)?;
            }
        }
        Ok(())
    }

    /// The most recently used first.
    pub fn entries(&self) -> Vec<WarmEntry> {
        let entry = |path: PathBuf| {
            let file = fs::metadata(&path).ok()?;
            let repo = path.parent()?.strip_prefix(&self.root).ok()?.to_str()?;
            Some(WarmEntry {
                repo: repo.parse().ok()?,
                bytes: file.len(),
                used: file.modified().ok()?,
                path,
            })
        };
        let repos = children(&self.root).flat_map(|owner| children(&owner));
        let mut all: Vec<_> = repos
            .flat_map(|repo| children(&repo))
            .filter_map(entry)
            .collect();
        all.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        all
    }

    /// Of one repository, or of all.
    pub fn clear(&self, only: Option<&RepoName>) -> io::Result<()> {
        self.entries()
            .iter()
            .filter(|entry| only.is_none_or(|repo| repo.key() == entry.repo.key()))
            .try_for_each(|entry| remove(&entry.path))
    }
}

/// Another gateway may have got there first.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
