//! One implementation run: fetch the snapshot, let the model work on it, upload the result.
//!
//! The runner holds one secret, the run's token, and knows no store, forge or model provider.

mod agent;
mod assignment;
mod gateway;
mod log;
mod proxy;
mod shell;
mod tools;
mod verify;
mod worktree;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use planloop_domain::run::{Checkpoint, RunEnding, RunResult, variables};
use tokio::signal::unix::{SignalKind, signal};

use crate::{gateway::Gateway, log::Log};

/// Runs to the end. An error means that no result was uploaded.
pub async fn run() -> anyhow::Result<()> {
    let required = |name| {
        std::env::var(name).with_context(|| {
            format!("{name} is not set; planloop's workers start the runner and set it")
        })
    };
    let socket = std::env::var_os(variables::GATEWAY_SOCKET).map(PathBuf::from);
    if std::env::var_os(variables::PROBE).is_some() {
        return Gateway::new(&required(variables::GATEWAY_URL)?, socket, "none".into())?
            .probe()
            .await;
    }
    let gateway = Arc::new(Gateway::new(
        &required(variables::GATEWAY_URL)?,
        socket,
        required(variables::TOKEN)?.into(),
    )?);
    let folder = PathBuf::from(required(variables::FOLDER)?);
    let log = Log::default();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let log_complete = tokio_util::sync::CancellationToken::new();
    let mut shipping = std::pin::pin!(log.ship(&gateway, &log_complete));
    // Leaving this `select` drops the work, which kills the command that it is running.
    let result = tokio::select! {
        result = agent::work(&gateway, &log, &folder) => result,
        Err(problem) = &mut shipping => return Err(problem.into()),
        _ = terminate.recv() => bail!("the run was told to stop"),
        _ = interrupt.recv() => bail!("the run was interrupted"),
        () = parent_gone() => bail!("the worker that started the run is gone"),
    };
    let result = result.unwrap_or_else(|error| {
        log.line(format!("The run failed: {error:#}"));
        RunResult {
            ending: RunEnding::Failed {
                reason: format!("{error:#}"),
            },
            work: Checkpoint::default(),
        }
    });
    log_complete.cancel();
    let _ = tokio::time::timeout(Duration::from_secs(10), shipping).await;
    gateway.upload(&result).await
}

/// A local worker holds the other end of standard input for as long as it wants the run.
async fn parent_gone() {
    if std::env::var_os(variables::WATCH_STDIN).is_none() {
        return std::future::pending().await;
    }
    let (gone, notice) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        gone.send(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()))
    });
    let _ = notice.await;
}
