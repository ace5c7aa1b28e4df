//! The shared cache: one bare, shallow repository for each repository that is planned on.
//!
//! Objects are only ever added, so a commit outlives a force-push. Space is won back by evicting whole
//! repositories that no open session or task uses. Workers write, under a file lock; gateways only read,
//! but for the [warm cache](crate::warm).

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use planloop_domain::repo_name::RepoName;

use crate::{
    commit::Memory,
    sizes::{Changing, Sizes},
};

#[derive(Debug, Clone, Copy)]
pub struct CacheLimits {
    pub total_bytes: u64,
    pub repo_bytes: u64,
    pub history_bytes: u64,
    pub warm_bytes: u64,
    /// For file contents and listings that a process holds in memory.
    pub memory_bytes: u64,
}

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    pub limits: CacheLimits,
    pub(crate) memory: Arc<Memory>,
    sizes: Arc<Sizes>,
}

/// The right to change one cached repository. It ends when dropped, or when its process dies.
pub struct RepoLock {
    pub repo: RepoName,
    pub(crate) path: PathBuf,
    _changing: Changing,
    file: File,
}

/// A cached repository, as eviction sees it.
pub struct Cached {
    pub repo: RepoName,
    pub bytes: u64,
    used: SystemTime,
}

impl Cache {
    pub fn new(root: PathBuf, limits: CacheLimits) -> Self {
        Self {
            root,
            limits,
            memory: Arc::new(Memory::new(limits.memory_bytes)),
            sizes: Arc::new(Sizes::new()),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, repo: &RepoName) -> PathBuf {
        self.root.join(format!("{}.git", repo.key()))
    }

    /// Whether a fetch of `commit` has finished. Its ref is written last, so that vouches for its objects, unless they were deleted.
    pub fn holds(&self, repo: &RepoName, commit: &str) -> bool {
        let path = self.path(repo);
        path.join(pin(commit)).exists() && children(&path.join("objects/pack")).next().is_some()
    }

    /// Tells this volume from any other: processes that read the same id share the cache.
    pub fn id(&self) -> io::Result<String> {
        fs::read_to_string(self.root.join(".id"))
    }

    /// Whether its volume has no room for a new file. A process that may not write there cannot tell, and says no.
    pub fn is_full(&self) -> bool {
        let written =
            tempfile::tempfile_in(&self.root).and_then(|mut file| file.write_all(&[1; 8192]));
        written.is_err_and(|error| {
            matches!(
                error.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
            )
        })
    }

    /// Creates the cache if it is missing, and returns its id.
    pub fn prepare(&self) -> io::Result<String> {
        if self.id().is_err() {
            fs::create_dir_all(&self.root)?;
            let draft = tempfile::NamedTempFile::new_in(&self.root)?;
            fs::write(&draft, uuid::Uuid::new_v4().to_string())?;
            fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
            // Losing a race to another worker is fine: its id is as good.
            let _ = draft.persist_noclobber(self.root.join(".id"));
        }
        self.id()
    }

    /// `None` while another thread or process holds the lock.
    pub fn try_lock(&self, repo: &RepoName) -> io::Result<Option<RepoLock>> {
        let path = self.path(repo);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        let file = try_lock_file(&path.with_extension("lock"))?;
        Ok(file.map(|file| RepoLock {
            repo: repo.clone(),
            _changing: Changing(path.clone()),
            path,
            file,
        }))
    }

    /// Every cached repository, least recently used first.
    pub fn contents(&self) -> Vec<Cached> {
        let cached = |path: PathBuf| {
            let name = path
                .strip_prefix(&self.root)
                .ok()?
                .to_str()?
                .strip_suffix(".git")?;
            let used = fs::metadata(path.with_extension("lock")).and_then(|lock| lock.modified());
            Some(Cached {
                repo: name.to_owned().try_into().ok()?,
                bytes: self.sizes.of(&path),
                used: used.unwrap_or(SystemTime::UNIX_EPOCH),
            })
        };
        let mut all: Vec<_> = children(&self.root)
            .flat_map(|owner| children(&owner))
            .filter_map(cached)
            .collect();
        all.sort_by_key(|cached| cached.used);
        all
    }
}

impl RepoLock {
    pub(crate) fn mark_used(&self) -> io::Result<()> {
        self.file.set_modified(SystemTime::now())
    }

    /// Where a repository is while it is made or removed, so that a crash leaves no half of one in place.
    pub(crate) fn staging(&self) -> io::Result<PathBuf> {
        let staging = self.path.with_extension("staging");
        match fs::remove_dir_all(&staging) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(staging),
        }
    }

    pub fn evict(&self) -> io::Result<()> {
        let staging = self.staging()?;
        fs::rename(&self.path, &staging)?;
        fs::remove_dir_all(staging)
    }
}

/// The file is never deleted: two holders could otherwise lock two files of one name.
pub(crate) fn try_lock_file(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(crate) fn pin(commit: &str) -> String {
    format!("refs/pins/{commit}")
}

pub(crate) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// By when it was last changed. What cannot be read is not.
pub(crate) fn is_older_than(path: &Path, age: Duration) -> bool {
    let changed = fs::symlink_metadata(path).and_then(|found| found.modified());
    changed.is_ok_and(|at| at.elapsed().is_ok_and(|elapsed| elapsed > age))
}

pub(crate) fn size(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => children(path).map(|child| size(&child)).sum(),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    }
}
