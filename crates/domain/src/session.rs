//! The planning session and its state machine.
//!
//! ```text
//! cloning → planning ⇄ approving → approved
//! any active phase → cancelled
//! ```

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ids::{ConversationId, SessionId, TaskId},
    limits,
    names::named,
    refusal::Refusal,
    repo_name::RepoName,
};

named!(SessionStatus { Active = "active", Approved = "approved", Cancelled = "cancelled" });
named!(Phase { Cloning = "cloning", Planning = "planning", Approving = "approving" });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: SessionId,
    pub conversation_id: ConversationId,
    pub status: SessionStatus,
    /// Null unless the session is active.
    pub phase: Option<Phase>,
    pub repo: RepoName,
    /// What the user wants done.
    pub description: String,
    /// Null until the repository is fetched, like `commit`.
    pub base_branch: Option<String>,
    pub commit: Option<String>,
    /// The newest revision of the plan; null until there is one.
    pub revision: Option<i32>,
    pub task_id: Option<TaskId>,
    /// Why the fetch or the last approval failed.
    pub error: Option<String>,
    /// The session's messages are the events from `first_seq` to `last_seq`, which is null while it is active.
    pub first_seq: i64,
    pub last_seq: Option<i64>,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SessionEvent {
    Fetched { repo: RepoName, branch: String, commit: String },
    FetchFailed(String),
    Proposed,
    Approve { revision: i32 },
    IssueFiled(TaskId),
    IssueFailed(String),
    Cancel,
}

impl Session {
    pub fn new(conversation_id: ConversationId, repo: RepoName, description: String, first_seq: i64) -> Self {
        Self {
            id: SessionId::generate(),
            conversation_id,
            status: SessionStatus::Active,
            phase: Some(Phase::Cloning),
            repo,
            description,
            base_branch: None,
            commit: None,
            revision: None,
            task_id: None,
            error: None,
            first_seq,
            last_seq: None,
            created_at: Utc::now(),
        }
    }

    /// Returns whether anything changed: repeating an approval or a cancellation is harmless.
    pub fn apply(&mut self, event: SessionEvent) -> Result<bool, Refusal> {
        use {Phase::*, SessionEvent::*};
        match (self.phase, event) {
            (Some(Cloning), Fetched { repo, branch, commit }) => {
                (self.repo, self.base_branch, self.commit) = (repo, Some(branch), Some(commit));
                self.phase = Some(Planning);
            }
            (Some(Cloning), FetchFailed(error)) => self.end(SessionStatus::Cancelled, Some(error)),
            (Some(Planning), Proposed) => {
                let next = self.revision.unwrap_or(0) + 1;
                crate::input::require_at_most("revisions", next as usize, limits::REVISIONS as usize)?;
                (self.revision, self.error) = (Some(next), None);
            }
            (_, Approve { revision }) if self.status != SessionStatus::Cancelled => {
                self.require_newest(revision)?;
                if self.phase != Some(Planning) {
                    return Ok(false);
                }
                (self.phase, self.error) = (Some(Approving), None);
            }
            (Some(Approving), IssueFiled(task)) => {
                self.task_id = Some(task);
                self.end(SessionStatus::Approved, None);
            }
            (Some(Approving), IssueFailed(error)) => (self.phase, self.error) = (Some(Planning), Some(error)),
            (Some(_), Cancel) => self.end(SessionStatus::Cancelled, None),
            (None, Cancel) if self.status == SessionStatus::Cancelled => return Ok(false),
            _ => return Err(self.wrong_state()),
        }
        Ok(true)
    }

    pub fn require_newest(&self, revision: i32) -> Result<(), Refusal> {
        match self.revision {
            Some(newest) if newest == revision => Ok(()),
            Some(newest) => Err(Refusal::conflict(
                "stale_revision",
                format!("Revision {revision} is not the newest; revision {newest} is. Read that one first."),
            )),
            None => Err(Refusal::conflict("no_plan", "No plan has been proposed in this session yet.")),
        }
    }

    /// The commit that the session reads.
    pub fn pinned(&self) -> Result<&str, Refusal> {
        self.commit.as_deref().ok_or_else(|| self.wrong_state())
    }

    pub fn wrong_state(&self) -> Refusal {
        let message = match (self.status, self.phase) {
            (SessionStatus::Cancelled, _) => "This planning session is cancelled. Start a new one.",
            (SessionStatus::Approved, _) => "This plan is already approved. To stop the work, cancel its task.",
            (_, Some(Phase::Cloning)) => "The repository is still being fetched. Try again when it is ready.",
            (_, Some(Phase::Approving)) => "The plan is approved and its issue is being filed, so it cannot change.",
            (SessionStatus::Active, Some(Phase::Planning) | None) => "The session is still planning.",
        };
        Refusal::conflict("session_state", message)
    }

    fn end(&mut self, status: SessionStatus, error: Option<String>) {
        (self.status, self.phase, self.error) = (status, None, error);
    }
}
