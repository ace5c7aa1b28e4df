//! One attempt at a task, or at proving its pull request.

mod protocol;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::protocol::{
    Brief, Checkpoint, RELAY_FAILURE, RELAY_STEERABLE, RELAY_VERDICT, RelayVerdict, Rlimits,
    RunEnding, RunResult, Warmth, variables,
};
use crate::{
    agents::{BUILTIN, Implementer},
    ids::{RunId, TaskId},
    job::Job,
    limits,
    refusal::{Refusal, RefusalKind},
    task::Task,
    text,
    usage::Budget,
};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunKind {
    Implement,
    Repair,
    FollowUp,
    /// Merges the base in. It works on the base's head, with the task's changes and their conflicts on top.
    Resolve,
    /// Has no model and changes nothing. It is not listed among its task's runs.
    Prove,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    /// Its base commit is being fetched.
    Preparing,
    /// It waits for a free slot.
    Queued,
    Running,
    /// Its result is stored, and is being committed and pushed.
    Delivering,
    Ended,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunOutcome {
    Delivered,
    NoChange,
    Question,
    Budget,
    /// The work is done and kept, but could not be pushed. A retry pushes it again.
    Undelivered,
    Failed,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub task_id: TaskId,
    /// From 1, within the task.
    pub number: i32,
    pub kind: RunKind,
    /// Known once it is prepared. A proof has none, and nor has a run from before there was a choice.
    pub implementer: Option<Implementer>,
    /// Why this run exists, beyond the plan: an answer, a failing check, a review.
    pub reason: Option<String>,
    pub state: RunState,
    pub outcome: Option<RunOutcome>,
    pub error: Option<String>,
    pub base_commit: Option<String>,
    /// In a `resolve` run: the head of the task's branch that it merges with `base_commit`.
    pub merges: Option<String>,
    /// The earlier run whose work this one goes on from.
    pub resumes: Option<RunId>,
    /// The commit made from its result.
    pub commit: Option<String>,
    pub budget: Option<Budget>,
    pub rounds: i32,
    pub tokens: i64,
    /// The run's own account of its work.
    pub summary: Option<String>,
    /// The run's own report of the plan's `verify` commands.
    pub verify: Vec<Verification>,
    /// A slot or a Pod, while it has none.
    pub waiting_for: Option<String>,
    /// How often a local runner has been started for it.
    pub runner_starts: i32,
    /// How often it has lost its runner and got another.
    pub restarts: i32,
    /// The runners that it has lost since its last checkpoint. One that went with its worker is not among them.
    pub losses: i32,
    /// When it lost the first of those.
    pub losing_since: Option<DateTime<Utc>>,
    /// The steps that were completed at its latest checkpoint, if it has one.
    pub checkpoint_steps: Option<Vec<i32>>,
    /// Its Kubernetes Job is known to have existed, so that one deleted by hand is not made again.
    pub is_launched: bool,
    /// The steps that were completed when it began, and so stay completed if its work is lost.
    pub steps_done_before: Vec<i32>,
    /// The user threw away what it, and the unfinished runs just before it, worked on.
    pub is_discarded: bool,
    /// Shared with the log lines of the request that led to it.
    pub trace_id: uuid::Uuid,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
}

impl Run {
    /// The job that has it in hand, until it ends.
    pub fn job(&self) -> Option<Job> {
        match self.state {
            RunState::Preparing => Some(Job::PrepareRun(self.id)),
            RunState::Queued | RunState::Running => Some(Job::ExecuteRun(self.id)),
            RunState::Delivering => Some(Job::DeliverRun(self.id)),
            RunState::Ended => None,
        }
    }

    /// It has lost more runners since its last checkpoint than bad luck explains.
    pub fn keeps_losing_runners(&self) -> bool {
        self.losses > limits::RESTARTS
    }

    /// Why it failed, if it has.
    pub fn failure(&self) -> Option<&str> {
        let has_failed = matches!(
            self.outcome,
            Some(RunOutcome::Failed | RunOutcome::Budget | RunOutcome::Undelivered)
        );
        self.error.as_deref().filter(|_| has_failed)
    }

    /// The name of the agent that does it.
    pub fn agent(&self) -> &str {
        self.implementer
            .as_ref()
            .map_or(BUILTIN, |implementer| &implementer.agent)
    }

    /// What its task shows while the run is in this state.
    pub fn activity(&self) -> Option<String> {
        let usual = match (self.state, self.kind) {
            (RunState::Preparing, _) => "Fetching the code",
            (RunState::Queued, _) => "Starting",
            (RunState::Running, RunKind::Implement) => "Implementing the plan",
            (RunState::Running, RunKind::Repair) => "Repairing failed checks",
            (RunState::Running, RunKind::FollowUp) => "Addressing feedback",
            (RunState::Running, RunKind::Resolve) => "Resolving conflicts",
            (RunState::Running, RunKind::Prove) => "Proving the result",
            (RunState::Delivering, _) => "Pushing the result",
            (RunState::Ended, _) => return None,
        };
        Some(self.waiting_for.clone().unwrap_or_else(|| usual.into()))
    }

    pub(crate) fn end(&mut self, outcome: RunOutcome, error: Option<String>, now: DateTime<Utc>) {
        self.state = RunState::Ended;
        self.outcome = Some(outcome);
        self.error = error;
        self.waiting_for = None;
        self.ended_at = Some(now);
    }

    /// Whether its sandbox still holds nothing but a commit of the base branch, and what the set-up made of that.
    pub fn is_untouched(&self, task: &Task) -> bool {
        self.kind == RunKind::Implement
            && task.pull.is_none()
            && self.resumes.is_none()
            && self.rounds == 0
    }

    /// The `verify` commands that did not end well.
    pub fn failed_verify(&self) -> Vec<String> {
        let failed = self
            .verify
            .iter()
            .filter(|report| report.exit_code != Some(0));
        failed
            .map(|report| short_command(&report.command))
            .collect()
    }

    /// Negative once the time is up. The clock starts when the run gets its slot.
    pub fn seconds_left(&self, now: DateTime<Utc>) -> i64 {
        let elapsed = self
            .started_at
            .map_or(0, |start| (now - start).num_seconds());
        self.budget.map_or(0, |budget| budget.seconds) - elapsed
    }

    pub fn require_implementing(&self) -> Result<(), Refusal> {
        if self.kind == RunKind::Prove {
            let message = "A proof has no model, and changes nothing.";
            return Err(Refusal::new(
                RefusalKind::Forbidden,
                "not_for_a_proof",
                message,
            ));
        }
        Ok(())
    }

    pub fn out_of_rounds(&self) -> Refusal {
        Refusal::over_budget(format!(
            "The run used up its budget of {} model calls (PLANLOOP_RUN_ROUNDS).",
            self.rounds
        ))
    }
}

pub const OUT_OF_TIME: &str = "The run used up its time (PLANLOOP_RUN_SECONDS).";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub command: String,
    /// Null if the command timed out or was killed.
    pub exit_code: Option<i32>,
    /// Only of a command that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

/// A command, short enough to name it by.
pub fn short_command(command: &str) -> String {
    text::one_line(command, 300)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogChunk {
    pub id: i64,
    pub run_id: RunId,
    pub at: DateTime<Utc>,
    pub text: String,
}
