//! Ending the processes that have left their command's group, as daemons do.

use std::{fs, os::unix::ffi::OsStrExt, path::Path};

use planloop_domain::run::variables;
use rustix::process::{Pid, Signal, kill_process};

use crate::workspace::Folders;

/// They are known by the run's home. Some servers overwrite their variables, so in a sandbox, where nobody else can
/// be at work in the run's folders, that is a sign too.
pub(crate) fn end(folders: &Folders) {
    let home = [b"HOME=", folders.home.as_os_str().as_bytes()].concat();
    let has_home = |process: &Path| {
        let variables = fs::read(process.join("environ")).unwrap_or_default();
        variables
            .split(|byte| *byte == 0)
            .any(|variable| variable == home)
    };
    let is_sandboxed = std::env::var_os(variables::UNSANDBOXED).is_none();
    let works_here = |process: &Path| {
        let folder = fs::read_link(process.join("cwd"));
        folder.is_ok_and(|folder| {
            folder.starts_with(&folders.repo) || folder.starts_with(&folders.home)
        })
    };

    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let id = process
            .file_name()
            .to_str()
            .and_then(|id| Pid::from_raw(id.parse().ok()?));
        if let Some(id) = id.filter(|id| *id != rustix::process::getpid())
            && (has_home(&process.path()) || is_sandboxed && works_here(&process.path()))
        {
            let _ = kill_process(id, Signal::KILL);
        }
    }
}
