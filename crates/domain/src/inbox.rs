//! What needs a user's attention. An item follows from its subject's state, so it clears when that changes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    checks::ChecksState,
    ids::{ConversationId, SessionId, TaskId},
    names::named,
    repo_name::RepoName,
    session::{Phase, Session},
    task::{Task, TaskStatus},
};

named!(InboxKind { Plan = "plan", Question = "question", Failure = "failure", Review = "review" });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InboxItem {
    /// The id of the session or task that it is about.
    pub id: Uuid,
    pub kind: InboxKind,
    pub title: String,
    pub detail: String,
    pub repo: RepoName,
    pub conversation_id: ConversationId,
    pub session_id: SessionId,
    pub task_id: Option<TaskId>,
    pub read: bool,
    pub created_at: DateTime<Utc>,
}

/// The kind and detail of the item that a session calls for.
pub fn for_session(session: &Session) -> Option<(InboxKind, String)> {
    let revision = session.revision.filter(|_| session.phase == Some(Phase::Planning))?;
    Some(match &session.error {
        Some(error) => (InboxKind::Failure, error.clone()),
        None => (InboxKind::Plan, format!("Revision {revision} waits for your approval.")),
    })
}

pub fn for_task(task: &Task) -> Option<(InboxKind, String)> {
    match task.status {
        TaskStatus::WaitingInput => Some((InboxKind::Question, task.question.as_ref()?.text.clone())),
        TaskStatus::Failed => Some((InboxKind::Failure, task.error.clone()?)),
        TaskStatus::UnderReview => {
            let checks = match task.checks? {
                ChecksState::Pending => return None,
                ChecksState::Passed => "Its checks pass.",
                ChecksState::Absent => "The repository has no checks.",
                ChecksState::Failed => "Its checks fail.",
                ChecksState::FailsOnBase => "Some checks fail, as they do on the base branch.",
                ChecksState::Inconclusive => "Some checks were cancelled, wait for a person, or cannot be read.",
            };
            Some((InboxKind::Review, format!("Pull request #{} waits for your review. {checks}", task.pr_number?)))
        }
        TaskStatus::ReadyToImplement | TaskStatus::Implementing | TaskStatus::Completed | TaskStatus::Cancelled => None,
    }
}
