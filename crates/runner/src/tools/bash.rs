//! The tools that run commands, in the foreground and in the background.

use std::{io, time::Duration};

use planloop_domain::{
    history::{ToolCall, ToolOutput, ToolSpec},
    refusal::Refusal,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::shell::Shell;

const DEFAULT_TIMEOUT_MS: u64 = 600_000;
const DEFAULT_WAIT_MS: u64 = 1_000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;

#[derive(Deserialize, JsonSchema)]
struct Bash {
    command: String,
    /// In milliseconds; ten minutes by default.
    timeout: Option<u64>,
    /// Return at once with an id, and leave it running with no time-out: for a server or a watcher.
    background: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct BashOutput {
    id: u32,
    /// Milliseconds to wait for it to end first; a second by default.
    wait: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct KillShell {
    id: u32,
}

pub(super) fn specs() -> [ToolSpec; 3] {
    [
        ToolSpec::new::<Bash>(
            "Bash",
            "Run a shell command in the repository's root, with no input. Nothing carries over to the next command \
             but files. Whatever it starts ends with it, unless background is set.",
        ),
        ToolSpec::new::<BashOutput>(
            "BashOutput",
            "Read what a background command has printed since the last read.",
        ),
        ToolSpec::new::<KillShell>(
            "KillShell",
            "Stop a background command, and all that it has started. All are stopped before the verify commands run.",
        ),
    ]
}

/// `None` if the call is for another tool.
pub(super) async fn call(shell: &Shell, call: &ToolCall) -> Option<ToolOutput> {
    let output = match call.name.as_str() {
        "Bash" => bash(shell, call).await,
        "BashOutput" => read(shell, call).await,
        "KillShell" => stop(shell, call).await,
        _ => return None,
    };
    Some(output.unwrap_or_else(|refusal| ToolOutput::error(refusal.message)))
}

fn time(asked: Option<u64>, default: u64) -> Duration {
    Duration::from_millis(asked.unwrap_or(default).min(MAX_TIMEOUT_MS))
}

fn failed(what: &str) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::invalid(format!("The command could not be {what}: {error}."))
}

async fn bash(shell: &Shell, call: &ToolCall) -> Result<ToolOutput, Refusal> {
    let Bash {
        command,
        timeout,
        background,
    } = call.arguments()?;
    if background == Some(true) {
        let id = shell
            .start_in_background(&command)
            .await
            .map_err(failed("started"))?;
        return Ok(ToolOutput::ok(format!(
            "It runs in the background, with the id {id}."
        )));
    }
    let finished = shell
        .run(&command, time(timeout, DEFAULT_TIMEOUT_MS))
        .await
        .map_err(failed("started"))?;
    Ok(match finished.exit_code {
        Some(0) => ToolOutput::ok(finished.report),
        _ => ToolOutput::error(finished.report),
    })
}

async fn read(shell: &Shell, call: &ToolCall) -> Result<ToolOutput, Refusal> {
    let BashOutput { id, wait } = call.arguments()?;
    let output = shell.read_background(id, time(wait, DEFAULT_WAIT_MS)).await;
    output.map(ToolOutput::ok).map_err(failed("read"))
}

async fn stop(shell: &Shell, call: &ToolCall) -> Result<ToolOutput, Refusal> {
    let KillShell { id } = call.arguments()?;
    shell
        .stop_background(id)
        .await
        .map(ToolOutput::ok)
        .map_err(failed("stopped"))
}
