//! A planning session. [`crate::workflow::session`] decides how it changes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    approval::{Approval, Credits, Person},
    ids::{ConversationId, SessionId, TaskId, UserId},
    refusal::Refusal,
    repo_name::{BranchChoice, RepoName},
    task::Link,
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
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionStatus {
    Active,
    Approved,
    Cancelled,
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
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Cloning,
    Planning,
    Approving,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub conversation_id: ConversationId,
    pub user_id: UserId,
    /// That user, as they are now.
    pub asker: Person,
    pub status: SessionStatus,
    /// Only while the session is active.
    pub phase: Option<Phase>,
    pub repo: RepoName,
    pub branch_choice: BranchChoice,
    /// What the user wants done.
    pub description: String,
    /// The issue that it starts from, which gets the plan as a comment. Its link is known once it is fetched.
    pub issue_number: Option<i64>,
    pub issue_url: Option<String>,
    /// Known once the repository is fetched, like `commit`.
    pub base_branch: Option<String>,
    pub commit: Option<String>,
    /// The newest revision of the plan, and its title.
    pub revision: Option<i32>,
    pub plan_title: Option<String>,
    pub task_id: Option<TaskId>,
    /// Of the newest revision, by different people.
    pub approvals: Vec<Approval>,
    pub approvals_needed: i32,
    pub start_when_approved: bool,
    /// The name of the agent that is to implement the plan: its repository's default, or a person's choice.
    pub agent: String,
    /// Requests for an issue, counted before each is sent so that a crash cannot hide one.
    pub issue_requests: i32,
    pub issue_requested_at: Option<DateTime<Utc>>,
    /// Why the fetch or the last approval failed.
    pub error: Option<String>,
    /// The session's messages are the events from `first_seq` to `last_seq`.
    pub first_seq: i64,
    pub last_seq: Option<i64>,
    pub created_at: DateTime<Utc>,
}

impl Session {
    pub fn require_newest(&self, revision: i32) -> Result<(), Refusal> {
        match self.revision {
            Some(newest) if newest == revision => Ok(()),
            Some(newest) => Err(Refusal::conflict(
                "stale_revision",
                format!(
                    "Revision {revision} is not the newest; revision {newest} is. Read that one first."
                ),
            )),
            None => Err(Refusal::conflict(
                "no_plan",
                "No plan has been proposed in this session yet.",
            )),
        }
    }

    /// The issue that it starts from, once that is fetched.
    pub fn given_issue(&self) -> Option<Link> {
        Some(Link {
            number: self.issue_number?,
            url: self.issue_url.clone()?,
        })
    }

    pub fn credits(&self) -> Credits {
        Credits::of(&self.asker, &self.approvals)
    }

    pub fn is_approved_by(&self, user: UserId) -> bool {
        self.approvals.iter().any(|approval| approval.by.id == user)
    }

    pub fn lacks_approvals(&self) -> bool {
        self.approvals.len() < self.approvals_needed as usize
    }

    /// The commit that the session reads.
    pub fn pinned(&self) -> Result<&str, Refusal> {
        self.commit.as_deref().ok_or_else(|| self.wrong_state())
    }

    pub fn wrong_state(&self) -> Refusal {
        let message = match (self.status, self.phase) {
            (SessionStatus::Cancelled, _) => "This planning session is cancelled. Start a new one.",
            (SessionStatus::Approved, _) => {
                "This plan is already approved. To stop the work, cancel its task."
            }
            (_, Some(Phase::Cloning)) => {
                "The repository is still being fetched. Try again when it is ready."
            }
            (_, Some(Phase::Approving)) => {
                "The plan is approved and its issue is being filed, so it cannot change."
            }
            (SessionStatus::Active, Some(Phase::Planning) | None) => {
                "The session is still planning."
            }
        };
        Refusal::conflict("session_state", message)
    }
}
