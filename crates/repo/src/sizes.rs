//! How large each cached repository is. Eviction asks after every download, so only those that changed are measured again.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use crate::cache::size;

/// After this a repository is measured in any case, since a writer that is killed leaves no mark.
const TRUSTED_FOR: Duration = Duration::from_secs(300);
const MOST_REPOSITORIES: usize = 10_000;

/// Held by whoever may write to the repository at this path. When dropped, it marks that as changed for every process.
pub(crate) struct Changing(pub(crate) PathBuf);

impl Drop for Changing {
    fn drop(&mut self) {
        // The repository may have been evicted, or never have been made.
        let _ = File::open(&self.0).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}

#[derive(Clone, Copy)]
struct Measure {
    bytes: u64,
    changed: SystemTime,
    taken: Instant,
}

pub(crate) struct Sizes(quick_cache::sync::Cache<PathBuf, Measure>);

impl Sizes {
    pub(crate) fn new() -> Self {
        Self(quick_cache::sync::Cache::new(MOST_REPOSITORIES))
    }

    pub(crate) fn of(&self, repo: &Path) -> u64 {
        let Ok(changed) = fs::metadata(repo).and_then(|folder| folder.modified()) else {
            return 0;
        };
        if let Some(last) = self.0.get(repo)
            && last.changed == changed
            && last.taken.elapsed() < TRUSTED_FOR
        {
            return last.bytes;
        }
        let measure = Measure {
            bytes: size(repo),
            changed,
            taken: Instant::now(),
        };
        self.0.insert(repo.into(), measure);
        measure.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use planloop_domain::repo_name::RepoName;

    use crate::cache::{Cache, CacheLimits};

    #[test]
    fn a_repository_is_measured_again_only_once_a_writer_has_let_go_of_it() {
        let root = tempfile::tempdir().unwrap();
        let limits = CacheLimits {
            total_bytes: 0,
            repo_bytes: 0,
            history_bytes: 0,
            warm_bytes: 0,
            memory_bytes: 0,
        };
        let [evicting, writing] = [(); 2].map(|()| Cache::new(root.path().into(), limits));
        let repo = RepoName::try_from("owner/name".to_owned()).unwrap();
        let deep = writing.path(&repo).join("whole/deep");
        fs::create_dir_all(&deep).unwrap();
        let write = |name, bytes| fs::write(deep.join(name), vec![0; bytes]).unwrap();
        let measured = || evicting.contents()[0].bytes;

        let lock = writing.try_lock(&repo).unwrap().unwrap();
        write("first", 100);
        assert_eq!(measured(), 100);
        write("second", 20);
        assert_eq!(measured(), 100);
        drop(lock);
        assert_eq!(measured(), 120);

        let lock = writing.try_lock_whole(&repo, None).unwrap().unwrap();
        assert_eq!(measured(), 120);
        write("third", 3);
        drop(lock);
        assert_eq!(measured(), 123);
    }
}
