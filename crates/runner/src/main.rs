//! The runner alone, to be linked statically and copied into a repository's own image.

use std::{path::Path, process::ExitCode};

#[tokio::main]
async fn main() -> ExitCode {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let done = match arguments.as_slice() {
        [] => planloop_runner::run().await,
        [command, target] if command == "install" => install(target.as_ref()),
        _ => Err(anyhow::anyhow!("usage: planloop-runner [install FILE]")),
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
    std::fs::copy(std::env::current_exe()?, target)?;
    Ok(())
}
