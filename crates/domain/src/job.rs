//! Slow work that is queued, and what the dashboard shows of it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    ids::{ConversationId, JobId, RunId, SessionId, TaskId},
    names::named,
};

named!(Queue {
    /// Fetches into the repository cache.
    Repos = "repos",
    /// Issues, pushes, pull requests and polling.
    Forge = "forge",
    /// Local sandboxes and Kubernetes Jobs.
    Runs = "runs",
    /// Summaries of model history.
    Summaries = "summaries",
});

/// A job holds ids alone. Its handler reads the present state and does what that calls for, so repeating it is safe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "subject", rename_all = "snake_case")]
pub enum Job {
    FetchRepo(SessionId),
    FileIssue(SessionId),
    Compact(ConversationId),
    PrepareRun(RunId),
    ExecuteRun(RunId),
    DeliverRun(RunId),
    FollowPull(TaskId),
    MirrorTask(TaskId),
    CloseTask(TaskId),
}

impl Job {
    /// The kind and subject. At most one job with the same two is unfinished.
    pub fn key(self) -> (&'static str, Uuid) {
        match self {
            Self::FetchRepo(id) => ("fetch_repo", id.0),
            Self::FileIssue(id) => ("file_issue", id.0),
            Self::Compact(id) => ("compact", id.0),
            Self::PrepareRun(id) => ("prepare_run", id.0),
            Self::ExecuteRun(id) => ("execute_run", id.0),
            Self::DeliverRun(id) => ("deliver_run", id.0),
            Self::FollowPull(id) => ("follow_pull", id.0),
            Self::MirrorTask(id) => ("mirror_task", id.0),
            Self::CloseTask(id) => ("close_task", id.0),
        }
    }

    /// The inverse of [`Self::key`].
    pub fn from_key(kind: &str, subject: Uuid) -> Option<Self> {
        serde_json::from_value(serde_json::json!({ "kind": kind, "subject": subject })).ok()
    }

    pub fn queue(self) -> Queue {
        match self {
            Self::FetchRepo(_) | Self::PrepareRun(_) => Queue::Repos,
            Self::ExecuteRun(_) => Queue::Runs,
            Self::Compact(_) => Queue::Summaries,
            Self::FileIssue(_)
            | Self::DeliverRun(_)
            | Self::FollowPull(_)
            | Self::MirrorTask(_)
            | Self::CloseTask(_) => Queue::Forge,
        }
    }

    /// Few where a person is waiting for the answer, more where nobody is.
    pub fn max_attempts(self) -> i32 {
        match self {
            Self::FetchRepo(_) | Self::Compact(_) => 5,
            Self::FileIssue(_) => 6,
            Self::PrepareRun(_) | Self::ExecuteRun(_) => 8,
            Self::DeliverRun(_) => 12,
            Self::FollowPull(_) | Self::MirrorTask(_) | Self::CloseTask(_) => 20,
        }
    }
}

/// The wait after failed attempt number `attempt`: doubling from half a second up to five minutes.
/// `jitter`, from 0 to 1, picks a point in the upper half of that.
pub fn backoff(attempt: i32, jitter: f64) -> Duration {
    let ceiling = (0.25 * 2f64.powi(attempt.clamp(1, 16))).min(300.0);
    Duration::from_secs_f64(ceiling * (0.5 + jitter.clamp(0.0, 1.0) / 2.0))
}

named!(JobState { Queued = "queued", Running = "running", Done = "done", Dead = "dead", Discarded = "discarded" });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobRecord {
    pub id: JobId,
    pub queue: Queue,
    pub kind: String,
    /// The id of the session, conversation, run or task that it works on.
    pub subject: Uuid,
    pub state: JobState,
    pub attempts: i32,
    /// When it is next due.
    pub run_at: DateTime<Utc>,
    /// The latest failures, oldest first.
    pub errors: Vec<JobError>,
    /// Shared with the log lines of the request or message that led to it.
    pub trace_id: Uuid,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobError {
    pub attempt: i32,
    pub at: DateTime<Utc>,
    pub error: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueueStatus {
    pub queue: Queue,
    pub paused: bool,
    /// Jobs that are due and not yet running.
    pub depth: i64,
    /// Jobs that are due later.
    pub scheduled: i64,
    pub running: i64,
    pub dead: i64,
    pub oldest_wait_seconds: f64,
}

/// One minute of a queue's past.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueueSample {
    pub queue: Queue,
    pub minute: DateTime<Utc>,
    /// The highest seen in that minute, like `oldest_wait_seconds`.
    pub depth: i64,
    pub oldest_wait_seconds: f64,
    /// Attempts that ended well, and that failed.
    pub succeeded: i64,
    pub failed: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub id: Uuid,
    pub host: String,
    pub queues: Vec<Queue>,
    pub running: i64,
    pub started_at: DateTime<Utc>,
    pub seen_at: DateTime<Utc>,
}

/// The result of checking one configured part.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// `postgres`, `redis`, `model`, `forge`, `git`, `cache`, `executor` or `workers`.
    pub part: String,
    pub ok: bool,
    pub detail: String,
    /// What to do; null if all is well.
    pub fix: Option<String>,
}

impl Diagnosis {
    /// `found` is what works, or what is wrong. `fix` is shown only in the second case.
    pub fn new(part: &str, found: Result<String, String>, fix: &str) -> Self {
        let ok = found.is_ok();
        let (Ok(detail) | Err(detail)) = found;
        Self { part: part.into(), ok, detail: crate::text::error_text(&detail), fix: (!ok).then(|| fix.into()) }
    }
}
