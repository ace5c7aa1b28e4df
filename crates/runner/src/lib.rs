//! One run: make a checkout and set it up, let the model work on it or prove it, and upload the result.
//!
//! The runner holds one secret, the run's token, and knows no store, forge or model provider.

mod acp;
mod agent;
mod assignment;
mod attachments;
mod confinement;
mod gateway;
mod lfs;
mod log;
mod proof;
mod proxy;
mod saving;
mod shell;
mod strays;
mod tools;
mod verify;
mod warm;
mod workspace;
mod worktree;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use planloop_domain::run::{Checkpoint, RunEnding, RunKind, RunResult, variables};
use tokio::signal::unix::{SignalKind, signal};

use tokio_util::sync::CancellationToken;

use crate::{
    gateway::Gateway,
    log::Log,
    workspace::{Folders, Site},
};

/// Runs to the end. An error means that no result was uploaded.
pub async fn run() -> anyhow::Result<()> {
    if let Some(filtered) = lfs::act_as_filter() {
        return Ok(filtered?);
    }
    if let Some(piped) = acp::act_as_pipe().await {
        return Ok(piped?);
    }
    let required = |name| {
        std::env::var(name).with_context(|| {
            format!("{name} is not set; planloop's workers start the runner and set it")
        })
    };
    let socket = std::env::var_os(variables::GATEWAY_SOCKET).map(PathBuf::from);
    let url = required(variables::GATEWAY_URL)?;
    let folders = || anyhow::Ok(Folders::within(required(variables::FOLDER)?.into()));
    if std::env::var_os(variables::PROBE).is_some() {
        return Gateway::new(&url, socket, "none".into())?.probe().await;
    }
    if let Ok(launch) = std::env::var(variables::TRY_AGENT) {
        let gateway = Gateway::new(&url, socket, "none".into())?;
        println!(
            "{}",
            acp::try_out(&serde_json::from_str(&launch)?, &gateway, &folders()?).await?
        );
        return Ok(());
    }

    confinement::hide_from_commands()?;
    confinement::set_rlimits()?;
    let gateway = Gateway::new(&url, socket, confinement::token()?)?;
    let folders = folders()?;
    let log = Log::default();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let log_complete = CancellationToken::new();
    let mut shipping = std::pin::pin!(log.ship(&gateway, &log_complete));
    // Leaving this `select` drops the work, which kills the command that it is running.
    let result = tokio::select! {
        result = work(&gateway, &log, &folders) => Some(result),
        Err(problem) = &mut shipping => return Err(problem.into()),
        _ = terminate.recv() => None,
        _ = interrupt.recv() => bail!("the run was interrupted"),
        () = parent_gone() => bail!("the worker that started the run is gone"),
    };
    drop(folders);
    let Some(result) = result else {
        // As if the signal had killed it, which tells its executor that another runner may go on.
        std::process::exit(128 + SignalKind::terminate().as_raw_value());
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

async fn work(gateway: &Gateway, log: &Log, folders: &Folders) -> anyhow::Result<RunResult> {
    let mut brief = gateway.brief().await?;
    let time_left = Duration::from_secs(brief.seconds_left);
    let out_of_time = CancellationToken::new();
    let timer = out_of_time.clone();
    tokio::spawn(async move {
        tokio::time::sleep(time_left).await;
        timer.cancel();
    });

    let Checkpoint { patch, history, .. } = brief.checkpoint.take().unwrap_or_default();
    let site = Site {
        gateway,
        log,
        brief: &brief,
        folders,
        kept: &patch,
    };
    if brief.kind != RunKind::Prove {
        return agent::work(site, history, &out_of_time).await;
    }
    Ok(RunResult {
        ending: proof::prove(site, &out_of_time).await?,
        work: Checkpoint::default(),
    })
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
