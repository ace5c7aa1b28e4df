//! Finding an agent's program, whatever the repository has made of `PATH`.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use planloop_domain::agents::{self, Launch};
use tokio::process::Command;

use crate::shell::Shell;

const NODE_SCRIPT: &[u8] = b"#!/usr/bin/env node";

pub(super) fn own_programs() -> PathBuf {
    Path::new(agents::FOLDER).join("bin")
}

/// From the agent's own folder if it is there, and else from the runner's `PATH`.
pub(crate) fn locate(launch: &Launch) -> anyhow::Result<PathBuf> {
    let program = launch.command.first().context("the agent has no command")?;
    let found =
        which::which_in(program, Some(own_programs()), "/").or_else(|_| which::which(program));
    found.map_err(|_| {
        anyhow!(
            "The agent `{}` is not installed where runs can find it: there is no program `{program}`. An operator \
             can install it as docs/agents.md says.",
            launch.name
        )
    })
}

/// What npm installs would otherwise run on the project's Node, which may be too old or missing.
pub(super) fn command(program: &Path, shell: &Shell) -> Command {
    let mut start = [0; NODE_SCRIPT.len()];
    let is_for_node = File::open(program)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == NODE_SCRIPT;
    match is_for_node.then(|| which::which("node").ok()).flatten() {
        Some(node) => {
            let mut command = shell.command(node);
            command.arg(program);
            command
        }
        None => shell.command(program),
    }
}
