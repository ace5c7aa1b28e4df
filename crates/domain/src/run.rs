//! One attempt at a task, and what passes between the server and the runner.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    checkout::Checkout,
    environment::{Environment, Sandbox},
    history::Entry,
    ids::{RunId, TaskId},
    lfs::Oid,
    limits,
    proof::Findings,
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
    /// How often it has lost its runner and got another.
    pub restarts: i32,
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
    /// What its task shows while the run is in this state.
    pub fn activity(&self) -> Option<String> {
        let usual = match (self.state, self.kind) {
            (RunState::Preparing, _) => "Fetching the code",
            (RunState::Queued, _) => "Starting",
            (RunState::Running, RunKind::Implement) => "Implementing the plan",
            (RunState::Running, RunKind::Repair) => "Repairing failed checks",
            (RunState::Running, RunKind::FollowUp) => "Addressing feedback",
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
    pub fn is_untouched(&self, task: &crate::task::Task) -> bool {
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
    #[serde(default)]
    pub checkout: Checkout,
    /// The files that the plan creates or changes. They are delivered even if git ignores them.
    #[serde(default)]
    pub planned_files: Vec<String>,
    #[serde(default)]
    pub warmth: Warmth,
    /// A proof is of the base, since the commands fail on the branch.
    #[serde(default)]
    pub is_base: bool,
    /// Those of the environment's variables that are the operator's.
    #[serde(default)]
    pub secret_variables: Vec<String>,
}

impl Brief {
    /// `text` with each secret variable's name in place of its value, unless that is too short to be a secret.
    pub fn hide_secrets(&self, text: &str) -> String {
        let variables = self.environment.env.iter();
        let secrets = variables
            .filter(|(name, value)| value.len() >= 8 && self.secret_variables.contains(name));
        secrets.fold(text.to_owned(), |text, (name, value)| {
            text.replace(value, &format!("${name}"))
        })
    }
}

/// What the warm cache has for a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warmth {
    #[default]
    Nothing,
    Cached,
    /// Nothing yet, and it takes what this run's set-up leaves, up to this size.
    Wanted {
        bytes: u64,
    },
}

/// A run's work so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// A binary git patch against the base commit, in base64.
    pub patch: String,
    pub history: Vec<Entry>,
    /// From a runner: the LFS objects that it has sent, and that this patch needs.
    #[serde(default)]
    pub lfs: BTreeSet<Oid>,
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
    Proved(Findings),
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
            Self::Finished { summary, verify } => Self::Finished {
                summary: cut(&summary),
                verify: bounded_reports(verify),
            },
            Self::Proved(Findings {
                failed_setup,
                verify,
            }) => Self::Proved(Findings {
                failed_setup: bounded_reports(Vec::from_iter(failed_setup)).pop(),
                verify: bounded_reports(verify),
            }),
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

fn bounded_reports(mut reports: Vec<Verification>) -> Vec<Verification> {
    // Those of the plan, and those of the repository.
    reports.truncate(2 * limits::VERIFY_COMMANDS);
    reports.retain(|report| report.command.len() <= limits::PLAN_BYTES);
    for output in reports
        .iter_mut()
        .filter_map(|report| report.output.as_mut())
    {
        *output = text::cut_middle(output, 4_000).into();
    }
    reports
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Rlimits {
    pub processes: Option<u64>,
    pub file_bytes: Option<u64>,
}

/// The environment variables through which an executor sets up a runner.
pub mod variables {
    pub const GATEWAY_URL: &str = "PLANLOOP_RUN_GATEWAY_URL";
    /// Without it, the token is the first line of standard input.
    pub const TOKEN: &str = "PLANLOOP_RUN_TOKEN";
    /// An empty folder for the checkout and the home.
    pub const FOLDER: &str = "PLANLOOP_RUN_FOLDER";
    /// In a sandbox with no network: the Unix sockets that lead to the gateway and to the proxy.
    pub const GATEWAY_SOCKET: &str = "PLANLOOP_RUN_GATEWAY_SOCKET";
    pub const PROXY_SOCKET: &str = "PLANLOOP_RUN_PROXY_SOCKET";
    /// Stop when standard input closes.
    pub const WATCH_STDIN: &str = "PLANLOOP_RUN_WATCH_STDIN";
    /// The run has no sandbox, so its folder has another path each time, and the warm cache is of no use.
    pub const UNSANDBOXED: &str = "PLANLOOP_RUN_UNSANDBOXED";
    /// The [`super::Rlimits`] for the runner to set on itself and its commands, as JSON.
    pub const RLIMITS: &str = "PLANLOOP_RUN_RLIMITS";

    /// Only see whether the gateway can be reached.
    pub const PROBE: &str = "PLANLOOP_RUN_PROBE";

    pub const ALL: [&str; 9] = [
        UNSANDBOXED,
        RLIMITS,
        PROBE,
        GATEWAY_URL,
        TOKEN,
        FOLDER,
        GATEWAY_SOCKET,
        PROXY_SOCKET,
        WATCH_STDIN,
    ];
}
