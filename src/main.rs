//! The `planloop` binary: commands, settings, wiring, and the private Postgres and Redis.

mod cli;
mod commands;
mod demo;
mod links;
mod private;
mod settings;
mod stores;

use std::{io::IsTerminal, process::ExitCode};

use tracing_subscriber::EnvFilter;

use crate::{
    cli::Command,
    settings::{LogFormat, Settings},
};

fn main() -> ExitCode {
    // kube and `rediss://` panic unless one provider is the default.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    match cli::parse().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!(
                "planloop: {}",
                planloop_domain::text::one_line(
                    &planloop_domain::text::error_chain(&*error),
                    2_000
                )
            );
            ExitCode::FAILURE
        }
    }
}

fn run((command, settings): (Command, Settings)) -> anyhow::Result<()> {
    start_logging(&settings)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let system = actix_web::rt::System::with_tokio_rt(|| runtime);
    let done = system.block_on(commands::run(command, settings));
    // Dropping the runtime would wait for a thread that is stuck in a fetch, or reading standard input.
    std::mem::forget(system);
    done
}

/// Logs go to standard error, which leaves standard output to results and to MCP.
fn start_logging(settings: &Settings) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&settings.log)
        .map_err(|error| anyhow::anyhow!("PLANLOOP_LOG is not a valid filter: {error}"))?;
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr);
    match settings.log_format {
        LogFormat::Text => logs
            .with_target(false)
            .with_ansi(std::io::stderr().is_terminal())
            .init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
    Ok(())
}
