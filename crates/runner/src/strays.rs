//! Ending the processes that have left their command's group, as daemons do.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use planloop_domain::run::variables;
use rustix::process::{Pid, Signal, kill_process};

use crate::workspace::Folders;

/// They are known by the run's home. Some servers overwrite their variables, so in a sandbox, where nobody else can
/// be at work in the run's folders, that is a sign too.
pub(crate) fn end(folders: &Folders) {
    let home = [b"HOME=", folders.home.as_os_str().as_bytes()].concat();
    let has_home = |process: &Path| has_variable(process, |variable| variable == home);
    let is_sandboxed = std::env::var_os(variables::UNSANDBOXED).is_none();
    let works_here = |process: &Path| {
        let folder = fs::read_link(process.join("cwd"));
        folder.is_ok_and(|folder| {
            folder.starts_with(&folders.repo) || folder.starts_with(&folders.home)
        })
    };

    for (id, process) in other_processes() {
        if has_home(&process) || is_sandboxed && works_here(&process) {
            let _ = kill_process(id, Signal::KILL);
        }
    }
}

/// Each with its folder in `/proc`.
pub(crate) fn other_processes() -> impl Iterator<Item = (Pid, PathBuf)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| {
            Some((
                Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?,
                entry.path(),
            ))
        })
        .filter(|(id, _)| *id != rustix::process::getpid())
}

/// `fits` gets each as `NAME=value`.
pub(crate) fn has_variable(process: &Path, fits: impl Fn(&[u8]) -> bool) -> bool {
    let variables = fs::read(process.join("environ")).unwrap_or_default();
    variables.split(|byte| *byte == 0).any(fits)
}
