//! The processes that an agent's commands have left running, as against those that make up the agent itself.

use std::{
    collections::HashSet,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use planloop_domain::agents;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;

use super::tool_server;
use crate::{strays, workspace::Folders};

/// All that the agent starts inherits this. Its value tells runs apart that have no sandbox.
const MARK: &str = "PLANLOOP_RUN_AGENT";

pub(super) struct Leftovers {
    /// As a process's list of variables has it.
    mark: Vec<u8>,
    installation: PathBuf,
    spared: HashSet<Pid>,
}

impl Leftovers {
    /// Marks `command`, which starts `program`.
    pub fn of(program: &Path, folders: &Folders, command: &mut Command) -> Self {
        command.env(MARK, &folders.run);
        let program = program.canonicalize().unwrap_or_else(|_| program.into());
        Self {
            mark: [MARK.as_bytes(), b"=", folders.run.as_os_str().as_bytes()].concat(),
            installation: agents::installation(&program).into(),
            spared: HashSet::new(),
        }
    }

    /// Before its first prompt, all of its processes are its own.
    pub fn spare_present(&mut self) {
        self.spared = self.find().collect();
    }

    pub fn end(&self) {
        for id in self.find() {
            let _ = kill_process(id, Signal::KILL);
        }
    }

    fn find(&self) -> impl Iterator<Item = Pid> {
        let is_left_over = |id: &Pid, process: &Path| {
            let is_pipe = |variable: &[u8]| variable.starts_with(tool_server::SOCKET.as_bytes());
            let is_helper = || {
                fs::read_link(process.join("exe"))
                    .is_ok_and(|file| file.starts_with(&self.installation))
            };
            !self.spared.contains(id)
                && strays::has_variable(process, |variable| variable == self.mark)
                && !strays::has_variable(process, is_pipe)
                && !is_helper()
        };
        strays::other_processes()
            .filter(move |(id, process)| is_left_over(id, process))
            .map(|(id, _)| id)
    }
}
