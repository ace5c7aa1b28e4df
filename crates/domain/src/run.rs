//! One attempt at a task, and what passes between the server and the runner.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    history::Entry,
    ids::{RunId, TaskId},
    names::named,
    repo_name::RepoName,
    usage::Budget,
};

named!(RunKind { Implement = "implement", Repair = "repair", FollowUp = "follow_up" });

named!(RunState {
    /// Its base commit is being fetched.
    Preparing = "preparing",
    /// It waits for a free slot.
    Queued = "queued",
    Running = "running",
    /// Its result is stored, and is being committed and pushed.
    Delivering = "delivering",
    Ended = "ended",
});

named!(RunOutcome {
    Delivered = "delivered",
    NoChange = "no_change",
    Question = "question",
    Budget = "budget",
    /// The work is done and kept, but could not be pushed. A retry pushes it again.
    Undelivered = "undelivered",
    Failed = "failed",
    Cancelled = "cancelled",
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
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
    pub created_at: Time,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub command: String,
    /// Null if the command timed out or was killed.
    pub exit_code: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogChunk {
    pub id: i64,
    pub run_id: RunId,
    pub at: Time,
    pub text: String,
}

/// What the operator set for a repository's runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    pub image: Option<String>,
    pub setup: Option<String>,
    pub env: BTreeMap<String, String>,
}

/// Environments by `owner/name`, `owner/*` or `*`.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Environments(BTreeMap<String, Environment>);

impl Environments {
    /// The most specific match.
    pub fn of(&self, repo: &RepoName) -> Environment {
        let matching = self.0.iter().filter(|(pattern, _)| repo.matches(pattern));
        let best = matching.max_by_key(|(pattern, _)| (!pattern.ends_with('*'), pattern.len()));
        best.map(|(_, environment)| environment.clone()).unwrap_or_default()
    }
}

/// All that a runner is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub kind: RunKind,
    pub reason: Option<String>,
    pub repo: RepoName,
    pub base_commit: String,
    pub plan_text: String,
    pub verify: Vec<String>,
    pub environment: Environment,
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
    Finished { summary: String, verify: Vec<Verification> },
    Question { text: String, options: Vec<String> },
    Budget { reason: String },
    Failed { reason: String },
}
