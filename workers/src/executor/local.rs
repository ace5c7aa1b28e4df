//! Runs `planloop runner` as a child of the worker, in a sandbox where there is one.
//!
//! The job holds the child for as long as it runs. If the worker dies, so does the child, and the worker that
//! takes over the job goes on from its last checkpoint.

mod launch;

use std::{path::PathBuf, process::Stdio, time::Duration};

use async_trait::async_trait;

use planloop_domain::{
    agents::Launch,
    egress::Network,
    environment::{self, KNOWN_TOOLS, Sandbox},
    job::Diagnosis,
    run::{OUT_OF_TIME, Run, RunState, variables},
    task::Task,
    text,
};
use planloop_store::{Store, jobs::Claim};
use secrecy::ExposeSecret;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    sync::OnceCell,
    task::JoinSet,
};
use url::Url;

use super::{AGENT_TRIAL, Executor, GATEWAY_FIX, Probe, Progress, UPLOAD_SECONDS, limits, sandbox};
pub use super::{limits::Limits, sandbox::SandboxSettings};
use crate::failure::{Failure, Result};

const FIX: &str = "Install bubblewrap and allow it to create user namespaces, or use PLANLOOP_RUNNER=kubernetes. \
    PLANLOOP_SANDBOX=off runs the model's commands with no isolation at all.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Required,
    /// Use the sandbox if this machine has one.
    Preferred,
    Off,
}

pub struct Local {
    /// Holds a folder for each run.
    pub folder: PathBuf,
    /// The `planloop` binary.
    pub program: PathBuf,
    pub gateway_url: Url,
    pub isolation: Isolation,
    pub network: Network,
    pub limits: Limits,
    pub sandbox: SandboxSettings,
}

/// Set once a sandbox has started here. A later probe would cost each run a second sandbox, and one that a busy moment
/// made fail would refuse the run or leave it with none.
static SANDBOX_WORKS: OnceCell<()> = OnceCell::const_new();

impl Local {
    /// Whether runs get a sandbox, or why they must be refused.
    async fn is_sandboxed(&self) -> Result<bool, String> {
        let probe = || SANDBOX_WORKS.get_or_try_init(|| sandbox::probe(&self.sandbox));
        match self.isolation {
            Isolation::Off => Ok(false),
            Isolation::Preferred => Ok(probe().await.is_ok()),
            Isolation::Required => probe()
                .await
                .map(|()| true)
                .map_err(|why| format!("No sandbox is available: {why}.")),
        }
    }

    /// Starts a runner with no run. `errand` is the variable that tells it what to try. Returns what it prints.
    async fn trial(
        &self,
        sandboxed: bool,
        errand: (&str, &str),
        limit: Duration,
    ) -> Result<String> {
        std::fs::create_dir_all(&self.folder)?;
        let folder = tempfile::tempdir_in(&self.folder)?;
        let mut services = JoinSet::new();
        let mut command = self.command(folder.path(), sandboxed, &[], &mut services)?;
        // The runner gives up by itself before `limit`.
        let output = command
            .envs([errand])
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output();
        let output = tokio::time::timeout(limit, output)
            .await
            .map_err(Failure::passing)??;
        let one_line = |bytes| {
            text::one_line(
                String::from_utf8_lossy(bytes).trim_start_matches("planloop: "),
                1_200,
            )
        };
        match output.status.success() {
            true => Ok(one_line(&output.stdout)),
            false => Err(Failure::Permanent(one_line(&output.stderr))),
        }
    }
}

/// Waits for a runner that may have left no result.
async fn exit_of(child: &mut Child) -> Result<Progress> {
    let errors = child.stderr.take();
    let mut said = Vec::new();
    if let Some(errors) = errors {
        errors.take(64 * 1024).read_to_end(&mut said).await?;
    }
    let status = child.wait().await?;
    let said = String::from_utf8_lossy(&said);
    let reason = format!(
        "The runner ended without a result ({status}). {}",
        text::tail(said.trim(), 1_000)
    );
    // bubblewrap, like a shell, reports a signal as 128 and its number.
    Ok(match status.code() {
        None | Some(129..) => Progress::Lost(reason),
        Some(_) => Progress::Over(reason),
    })
}

#[async_trait]
impl Executor for Local {
    async fn advance(
        &self,
        store: &Store,
        claim: &Claim,
        run: &Run,
        task: &Task,
    ) -> Result<Progress> {
        let sandboxed = self
            .is_sandboxed()
            .await
            .map_err(|why| Failure::Permanent(format!("{why} {FIX}")))?;
        // A frozen worker may still have a runner for this run. That one loses its token, and its folder.
        let token = store.runs().replace_token(claim, run).await?;
        self.clean_up(run).await?;
        let folder = self
            .folder
            .join(run.id.to_string())
            .join(uuid::Uuid::new_v4().simple().to_string());
        let mut services = JoinSet::new();
        let fence = self.limits.fence(run.id);
        let mut child = self.start(&folder, sandboxed, &fence, &mut services)?;
        let runner = child.id().unwrap_or_default();
        let mut input = child.stdin.take();
        // In a variable, it would stay readable in the sandbox's first process. If this fails, the exit says why.
        if let Some(input) = &mut input {
            let _ = input
                .write_all(format!("{}\n", token.expose_secret()).as_bytes())
                .await;
        }

        let limit = Duration::from_secs(
            (run.seconds_left(chrono::Utc::now()) + UPLOAD_SECONDS)
                .max(0)
                .unsigned_abs(),
        );
        let has_ended = || async {
            match store.runs().get(run.id).await {
                Err(error) if error.is_transient() => Ok(None),
                run => Ok((run?.state != RunState::Running).then_some(())),
            }
        };
        let progress = tokio::select! {
            exit = exit_of(&mut child) => fence.enforced().map_or(exit, |reason| Ok(Progress::Over(reason)))?,
            reason = fence.breach(runner, &folder) => Progress::Over(reason),
            ended = store.events().wait_for(task.conversation_id, limit, has_ended) => ended.map(|_| Progress::Over(OUT_OF_TIME.into()))?,
        };
        drop(input);
        if tokio::time::timeout(Duration::from_secs(2), child.wait())
            .await
            .is_err()
        {
            child.kill().await?;
        }
        Ok(progress)
    }

    async fn clean_up(&self, run: &Run) -> Result<()> {
        limits::clear(run.id).await;
        let folder = self.folder.join(run.id.to_string());
        if tokio::fs::remove_dir_all(&folder).await.is_err() && folder.exists() {
            // Some package managers leave folders without write permission.
            let _ = Command::new("chmod")
                .args(["-R", "u+rwX"])
                .arg(&folder)
                .stderr(Stdio::null())
                .status()
                .await;
            tokio::fs::remove_dir_all(&folder).await?;
        }
        Ok(())
    }

    async fn diagnose(&self, probe: Probe) -> Diagnosis {
        let sandboxed = match self.is_sandboxed().await {
            Ok(sandboxed) => sandboxed,
            Err(why) => return Diagnosis::new("executor", Err(why), FIX),
        };
        let runs = match sandboxed {
            true => "Runs are local, in a bubblewrap sandbox with a seccomp filter.",
            false => "Runs are local and have no sandbox, as PLANLOOP_SANDBOX allows.",
        };
        let runs = format!("{runs} {}", self.limits.describe().await);
        let found = match probe {
            Probe::Never => Ok(format!(
                "{runs} Whether they reach the gateway is tried once planloop is running."
            )),
            Probe::IfQuick | Probe::Always => match self
                .trial(sandboxed, (variables::PROBE, "1"), Duration::from_secs(30))
                .await
            {
                Ok(_) => Ok(format!("{runs} A trial run reached the gateway.")),
                Err(failure) => Err(format!(
                    "A trial run did not reach {}: {failure}",
                    self.gateway_url
                )),
            },
        };
        Diagnosis::new("executor", found, GATEWAY_FIX)
    }

    async fn try_agent(&self, launch: &Launch) -> Result<Option<String>> {
        let sandboxed = self.is_sandboxed().await.map_err(Failure::Permanent)?;
        let launch = serde_json::to_string(launch).map_err(Failure::passing)?;
        self.trial(sandboxed, (variables::TRY_AGENT, &launch), AGENT_TRIAL)
            .await
            .map(Some)
    }

    async fn describe(&self) -> Sandbox {
        let sandboxed = self.is_sandboxed().await.unwrap_or(true);
        let script = environment::search_script(KNOWN_TOOLS);
        let found = sandbox::shell(sandboxed.then_some(&self.sandbox), &script).await;
        Sandbox {
            image: None,
            network: if sandboxed {
                self.network.describe()
            } else {
                "the same as planloop's own machine has.".into()
            },
            tools: found
                .ok()
                .map(|found| found.lines().map(Into::into).collect()),
        }
    }
}
