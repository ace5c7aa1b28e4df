//! One attempt at a task, and what passes between the server and the runner.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    environment::{Environment, Sandbox},
    history::Entry,
    ids::{RunId, TaskId},
    limits,
    refusal::Refusal,
    repo_name::RepoName,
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
    /// Why this run exists, beyond the plan: an answer, a failing check, a review.
    pub reason: Option<String>,
    pub state: RunState,
    pub outcome: Option<RunOutcome>,
    pub error: Option<String>,
    pub base_commit: Option<String>,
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
    /// What its task shows while the run is in this state.
    pub fn activity(&self) -> Option<String> {
        let usual = match (self.state, self.kind) {
            (RunState::Preparing, _) => "Fetching the code",
            (RunState::Queued, _) => "Starting",
            (RunState::Running, RunKind::Implement) => "Implementing the plan",
            (RunState::Running, RunKind::Repair) => "Repairing failed checks",
            (RunState::Running, RunKind::FollowUp) => "Addressing feedback",
            (RunState::Delivering, _) => "Pushing the result",
            (RunState::Ended, _) => return None,
        };
        Some(self.waiting_for.clone().unwrap_or_else(|| usual.into()))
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

    /// Refuses a model call once the run's tokens or time are spent.
    pub fn require_budget(&self, now: DateTime<Utc>) -> Result<(), Refusal> {
        match self.budget {
            Some(budget) if self.tokens >= budget.tokens => Err(Refusal::over_budget(format!(
                "The run used up its budget of {} tokens (PLANLOOP_RUN_TOKENS).",
                budget.tokens
            ))),
            _ if self.seconds_left(now) <= 0 => Err(Refusal::over_budget(OUT_OF_TIME)),
            _ => Ok(()),
        }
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

/// All that a runner is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub kind: RunKind,
    pub reason: Option<String>,
    pub repo: RepoName,
    pub base_commit: String,
    pub plan_text: String,
    /// The task's links, earlier runs and diff, as [`crate::record::briefing`] gives them.
    #[serde(default)]
    pub record: String,
    pub verify: Vec<String>,
    /// Work even if a `verify` command cannot start.
    #[serde(default)]
    pub verify_waived: bool,
    pub environment: Environment,
    pub sandbox: Option<Sandbox>,
    pub seconds_left: u64,
    pub context_tokens: usize,
    pub checkpoint: Option<Checkpoint>,
}

/// A run's work so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// A binary git patch against the base commit, in base64.
    pub patch: String,
    pub history: Vec<Entry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunResult {
    pub ending: RunEnding,
    pub work: Checkpoint,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RunEnding {
    Finished {
        summary: String,
        verify: Vec<Verification>,
    },
    Question {
        text: String,
        options: Vec<String>,
    },
    ProposesVerify {
        reason: String,
        commands: Vec<String>,
    },
    /// Found before the model was asked: these programs are missing.
    CannotVerify {
        programs: Vec<String>,
    },
    Budget {
        reason: String,
    },
    Failed {
        reason: String,
    },
}

impl RunEnding {
    /// A run is not trusted to keep its own account short.
    pub fn bounded(self) -> Self {
        let cut = |words: &str| text::cut(words, 20_000).into_owned();
        match self {
            Self::Finished {
                summary,
                mut verify,
            } => {
                verify.truncate(limits::VERIFY_COMMANDS);
                verify.retain(|report| report.command.len() <= limits::PLAN_BYTES);
                for output in verify
                    .iter_mut()
                    .filter_map(|report| report.output.as_mut())
                {
                    *output = text::cut_middle(output, 4_000).into();
                }
                Self::Finished {
                    summary: cut(&summary),
                    verify,
                }
            }
            Self::Question { text, options } => {
                let options = options
                    .iter()
                    .take(10)
                    .map(|option| text::one_line(option, 300))
                    .collect();
                Self::Question {
                    text: cut(&text),
                    options,
                }
            }
            Self::ProposesVerify {
                reason,
                mut commands,
            } => {
                commands.truncate(limits::VERIFY_COMMANDS);
                commands.retain(|command| command.len() <= limits::STEP_TEXT);
                Self::ProposesVerify {
                    reason: cut(&reason),
                    commands,
                }
            }
            Self::CannotVerify { programs } => {
                let programs = programs
                    .iter()
                    .take(limits::VERIFY_COMMANDS)
                    .map(|program| short_command(program))
                    .collect();
                Self::CannotVerify { programs }
            }
            Self::Budget { reason } => Self::Budget {
                reason: text::cut(&reason, 500).into_owned(),
            },
            Self::Failed { reason } => Self::Failed {
                reason: text::error_text(&reason),
            },
        }
    }
}

/// The environment variables through which an executor sets up a runner.
pub mod variables {
    pub const GATEWAY_URL: &str = "PLANLOOP_RUN_GATEWAY_URL";
    pub const TOKEN: &str = "PLANLOOP_RUN_TOKEN";
    /// An empty folder for the checkout and the home.
    pub const FOLDER: &str = "PLANLOOP_RUN_FOLDER";
    /// In a sandbox with no network: the Unix sockets that lead to the gateway and to the proxy.
    pub const GATEWAY_SOCKET: &str = "PLANLOOP_RUN_GATEWAY_SOCKET";
    pub const PROXY_SOCKET: &str = "PLANLOOP_RUN_PROXY_SOCKET";
    /// Stop when standard input closes.
    pub const WATCH_STDIN: &str = "PLANLOOP_RUN_WATCH_STDIN";

    /// Only see whether the gateway can be reached.
    pub const PROBE: &str = "PLANLOOP_RUN_PROBE";

    pub const ALL: [&str; 7] = [
        PROBE,
        GATEWAY_URL,
        TOKEN,
        FOLDER,
        GATEWAY_SOCKET,
        PROXY_SOCKET,
        WATCH_STDIN,
    ];
}
