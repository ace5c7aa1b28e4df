//! Throw-away repositories, in the system's temporary folder.

use std::{fs, io, path::Path, time::Duration};

use tempfile::TempDir;

use crate::cache::{children, is_older_than};

const PREFIX: &str = "planloop-scratch-";
/// Far longer than any job may use one.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// An empty folder, which is removed when it is dropped.
pub(crate) fn folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(PREFIX).tempdir()
}

/// Removes the folders that killed processes have left.
pub fn sweep() {
    sweep_in(&std::env::temp_dir());
}

fn sweep_in(parent: &Path) {
    for path in children(parent).filter(|path| is_abandoned(path)) {
        // It may be another user's, or another worker may be removing it.
        let _ = fs::remove_dir_all(path);
    }
}

fn is_abandoned(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(PREFIX.as_bytes()) && is_older_than(path, ABANDONED_AFTER)
}

#[cfg(test)]
mod tests {
    use std::{fs::File, time::SystemTime};

    use super::*;

    #[test]
    fn only_our_own_folders_are_swept_and_only_once_no_job_can_be_using_them() {
        let parent = tempfile::tempdir().unwrap();
        let make = |name: &str, hours: u64| {
            let path = parent.path().join(name);
            fs::create_dir_all(path.join("objects")).unwrap();
            let made = SystemTime::now() - Duration::from_secs(hours * 60 * 60);
            File::open(&path).unwrap().set_modified(made).unwrap();
            path
        };
        let folders = [
            make("planloop-scratch-left", 25),
            make("planloop-scratch-in-use", 1),
            make("planloop-data", 25),
        ];

        sweep_in(parent.path());
        assert_eq!(folders.map(|path| path.exists()), [false, true, true]);
    }
}
