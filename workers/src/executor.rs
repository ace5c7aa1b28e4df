//! Where a runner runs: in a sandbox on this machine, or as a Kubernetes Job.

pub mod kubernetes;
mod limits;
pub mod local;
mod proxy;
mod sandbox;
mod seccomp;

use std::time::Duration;

use async_trait::async_trait;
use planloop_domain::{agents::Launch, environment::Sandbox, job::Diagnosis, run::Run, task::Task};
use planloop_store::{Store, jobs::Claim};

use crate::failure::Result;

/// The runner stops itself when its time is up. It then has this long to upload its work before it is killed.
const UPLOAD_SECONDS: i64 = 120;

/// Longer than a runner waits for its agent to start, and shorter than `doctor` waits for a worker.
const AGENT_TRIAL: Duration = Duration::from_secs(100);

const GATEWAY_FIX: &str =
    "Set PLANLOOP_RUNNER_GATEWAY_URL to an address at which runs can reach a gateway.";

pub enum Progress {
    CheckAfter(Duration),
    /// The runner is gone. The reason is the run's error if it left no result.
    Over(String),
    /// The same through no fault of the run's, so another runner may go on with it.
    Lost(String),
}

/// Whether a diagnosis starts a real sandbox, to see that it reaches the gateway.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    /// No gateway is running.
    Never,
    IfQuick,
    Always,
}

#[async_trait]
pub trait Executor: Send + Sync {
    /// Starts a running run's runner unless it has one, and reports on it.
    async fn advance(
        &self,
        store: &Store,
        claim: &Claim,
        run: &Run,
        task: &Task,
    ) -> Result<Progress>;

    /// Removes all that is left of a run. Harmless to repeat.
    async fn clean_up(&self, run: &Run) -> Result<()>;

    async fn diagnose(&self, probe: Probe) -> Diagnosis;

    /// Starts an outside agent where a run would. Returns what it calls itself, if that can be known.
    async fn try_agent(&self, launch: &Launch) -> Result<Option<String>>;

    async fn describe(&self) -> Sandbox;
}
