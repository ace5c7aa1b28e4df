//! What the runner does to itself before any command of the repository runs.

use std::io::BufRead;

use anyhow::{Context, ensure};
use planloop_domain::run::{Rlimits, variables};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use secrecy::SecretString;

/// Commands run as the runner's own user. This keeps its memory and its variables, and so its token, from them.
pub(crate) fn hide_from_commands() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

pub(crate) fn token() -> anyhow::Result<SecretString> {
    if let Ok(token) = std::env::var(variables::TOKEN) {
        return Ok(token.into());
    }
    let unset = format!(
        "{} is not set; planloop's workers start the runner and set it",
        variables::TOKEN
    );
    ensure!(std::env::var_os(variables::WATCH_STDIN).is_some(), unset);
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    Ok(line.trim().into())
}

pub(crate) fn set_rlimits() -> anyhow::Result<()> {
    let Ok(json) = std::env::var(variables::RLIMITS) else {
        return Ok(());
    };
    let limits: Rlimits = serde_json::from_str(&json)?;
    let wanted = [
        (Resource::Nproc, limits.processes),
        (Resource::Fsize, limits.file_bytes),
        (Resource::Core, Some(0)),
    ];
    for (resource, limit) in wanted {
        let Some(limit) = limit else { continue };
        let limit = Some(
            getrlimit(resource)
                .maximum
                .map_or(limit, |most| most.min(limit)),
        );
        setrlimit(
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        )
        .context("an rlimit could not be set")?;
    }
    Ok(())
}
