//! The runner alone, to be linked statically and copied into a repository's own image.

use std::{fs, path::Path, process::ExitCode};

use anyhow::Context;
use planloop_domain::agents;

#[tokio::main]
async fn main() -> ExitCode {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let done = match arguments.as_slice() {
        [] => planloop_runner::run().await,
        [command, target] if command == "install" => install(target.as_ref()),
        [command, target] if command == "copy-agent" => copy_agent(target.as_ref()),
        _ => Err(anyhow::anyhow!(
            "usage: planloop-runner [install FILE | copy-agent FOLDER]"
        )),
    };
    done.map_or_else(
        |error| {
            eprintln!("planloop-runner: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Copies this program, so that the init container needs no shell.
fn install(target: &Path) -> anyhow::Result<()> {
    fs::copy(std::env::current_exe()?, target)?;
    Ok(())
}

/// Copies an agent out of its own image, so that a run can have it in any other.
fn copy_agent(target: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        Path::new(agents::FOLDER).is_dir(),
        "The agent's image has no {}.",
        agents::FOLDER
    );
    let copy = || {
        for entry in walkdir::WalkDir::new(agents::FOLDER).min_depth(1) {
            let entry = entry?;
            let copy = target.join(entry.path().strip_prefix(agents::FOLDER)?);
            if entry.path_is_symlink() {
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?;
            } else if entry.file_type().is_dir() {
                fs::create_dir(copy)?;
            } else {
                fs::copy(entry.path(), copy)?;
            }
        }
        anyhow::Ok(())
    };
    copy().with_context(|| {
        format!(
            "{} could not be copied from the agent's image",
            agents::FOLDER
        )
    })
}
