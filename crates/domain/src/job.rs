//! Slow work that is queued, and what the dashboard shows of it.

pub mod dead;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::ids::{
    ConversationId, IssueReadId, JobId, MentionId, NotificationId, RunId, SessionId, TaskId,
};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Queue {
    /// Fetches into the repository cache.
    Repos,
    /// Issues, pushes, pull requests, polling and notifications.
    Forge,
    /// Local sandboxes and Kubernetes Jobs.
    Runs,
    /// Summaries of model history.
    Summaries,
}

/// A job holds ids alone. Its handler reads the present state and does what that calls for, so repeating it is safe.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::IntoStaticStr, strum::VariantNames,
)]
#[serde(tag = "kind", content = "subject", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Job {
    FetchRepo(SessionId),
    FetchHistory(SessionId),
    FileIssue(SessionId),
    Compact(ConversationId),
    PrepareRun(RunId),
    ExecuteRun(RunId),
    DeliverRun(RunId),
    FetchBranch(TaskId),
    FollowPull(TaskId),
    MirrorTask(TaskId),
    CloseTask(TaskId),
    GatherBranch(TaskId),
    UpdateBranch(TaskId),
    MergePull(TaskId),
    ReadIssue(IssueReadId),
    AnswerMention(MentionId),
    Notify(NotificationId),
}

impl Job {
    pub fn kind(self) -> &'static str {
        self.into()
    }

    /// At most one job with the same kind and subject is unfinished.
    pub fn subject(self) -> Uuid {
        match self {
            Self::Compact(id) => id.0,
            Self::FetchRepo(id) | Self::FetchHistory(id) | Self::FileIssue(id) => id.0,
            Self::PrepareRun(id) | Self::ExecuteRun(id) | Self::DeliverRun(id) => id.0,
            Self::FetchBranch(id)
            | Self::FollowPull(id)
            | Self::MirrorTask(id)
            | Self::CloseTask(id)
            | Self::GatherBranch(id)
            | Self::UpdateBranch(id)
            | Self::MergePull(id) => id.0,
            Self::ReadIssue(id) => id.0,
            Self::AnswerMention(id) => id.0,
            Self::Notify(id) => id.0,
        }
    }

    /// `None` for a kind that this release does not know.
    pub fn of(kind: &str, subject: Uuid) -> Option<Self> {
        serde_json::from_value(serde_json::json!({ "kind": kind, "subject": subject })).ok()
    }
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
pub enum JobState {
    Queued,
    Running,
    Done,
    /// It has ended, and its work failed. Its user has been told, and there is nothing for an admin to do.
    Failed,
    Dead,
    /// It was dead, and `next_attempt` has taken over.
    Retried,
    /// It was dead, and its subject has since moved on.
    Solved,
    Discarded,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobRecord {
    pub id: JobId,
    pub queue: Queue,
    pub kind: String,
    /// The id of what it works on, such as a session, a run or a task.
    pub subject: Uuid,
    pub state: JobState,
    /// Those that failed, and the one that is running or has worked.
    pub attempts: i32,
    /// When it is next due.
    pub run_at: DateTime<Utc>,
    /// The latest failures, oldest first.
    pub errors: Vec<JobError>,
    /// Shared with the log lines of the request or message that led to it.
    pub trace_id: Uuid,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    /// When an admin last retried it.
    pub retried_at: Option<DateTime<Utc>>,
    pub next_attempt: Option<JobId>,
    /// Why a dead job cannot be retried; null if it can.
    pub retry_refusal: Option<String>,
    /// What follows from discarding a dead job.
    pub if_discarded: Option<String>,
    pub about: About,
}

/// Whose a job is. What its subject lacks, or has lost by being deleted, is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = JobAbout)]
pub struct About {
    pub user: Option<String>,
    pub repo: Option<String>,
    pub task_id: Option<TaskId>,
    /// Of its task or plan.
    pub title: Option<String>,
    pub conversation_id: Option<ConversationId>,
    /// The caller has a seat in that conversation.
    pub can_open: bool,
    /// Its pull request, issue or repository on the forge.
    pub url: Option<String>,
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
    /// The live workers that serve it.
    pub workers: i64,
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
    /// Tells it from other workers on its host. Its log has the same name.
    pub name: String,
    pub host: String,
    pub queues: Vec<Queue>,
    pub running: i64,
    pub started_at: DateTime<Utc>,
    pub seen_at: DateTime<Utc>,
}

impl Worker {
    pub fn name_of(id: Uuid, host: &str) -> String {
        format!("{host}-{:04x}", id.as_fields().1)
    }
}

/// The result of checking one configured part.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// `postgres`, `redis`, `model`, `forge`, `git`, `cache`, `executor` or `workers`; or `model` or `agent`, and its name.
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
        Self {
            part: part.into(),
            ok,
            detail: crate::text::error_text(&detail),
            fix: (!ok).then(|| fix.into()),
        }
    }
}
