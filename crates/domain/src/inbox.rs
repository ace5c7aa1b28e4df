//! What needs a user's attention. An item follows from its subject's state, so it clears when that changes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    checks::ChecksState,
    ids::{ConversationId, SessionId, TaskId},
    plan::code_span,
    proof::ProofState,
    repo_name::RepoName,
    session::{Phase, Session},
    task::{PullRequest, Stage, Task, landing::BranchState},
    text,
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
pub enum InboxKind {
    Plan,
    Question,
    Failure,
    Review,
    /// An approved plan's task waits to be started.
    Start,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InboxItem {
    /// The id of the session or task that it is about. A request for a review has one of its own.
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

/// What a session or a task puts in its user's inbox.
#[derive(Debug, Clone, PartialEq)]
pub struct InboxEntry {
    pub kind: InboxKind,
    pub title: String,
    pub detail: String,
    pub repo: RepoName,
    pub session_id: SessionId,
    pub task_id: Option<TaskId>,
    /// It follows from the user's own click, so they need not be called back.
    pub is_expected: bool,
}

pub fn for_session(session: &Session) -> Option<InboxEntry> {
    let revision = session
        .revision
        .filter(|_| session.phase == Some(Phase::Planning))?;
    let (kind, detail) = match &session.error {
        Some(error) => (InboxKind::Failure, error.clone()),
        None => {
            let wait = match session.is_approved_by(session.user_id) {
                true => "a second approval. Share it with a reviewer, if you have not",
                false => "your approval",
            };
            (
                InboxKind::Plan,
                format!(
                    "Revision {revision} waits for {wait}.{}",
                    approved_so_far(session)
                ),
            )
        }
    };
    let title = session.plan_title.clone().unwrap_or_default();
    Some(InboxEntry {
        kind,
        title,
        detail,
        repo: session.repo.clone(),
        session_id: session.id,
        task_id: None,
        is_expected: false,
    })
}

/// What a session puts in the inbox of each reviewer who has not approved it.
pub fn for_reviewers(session: &Session) -> Option<InboxEntry> {
    let revision = session.revision.filter(|_| session.lacks_approvals())?;
    Some(InboxEntry {
        kind: InboxKind::Plan,
        detail: format!(
            "{} asks you to review revision {revision}.",
            code_span(&session.asker.name)
        ),
        ..for_session(session)?
    })
}

fn approved_so_far(session: &Session) -> String {
    let others = session
        .approvals
        .iter()
        .filter(|approval| approval.by.id != session.user_id);
    others
        .map(|approval| format!(" {} has approved it.", code_span(&approval.by.name)))
        .collect()
}

pub fn for_task(task: &Task) -> Option<InboxEntry> {
    let (kind, detail) = match &task.stage {
        Stage::Asking(question) => (InboxKind::Question, question.text.clone()),
        Stage::Failed { error } => (InboxKind::Failure, error.clone()),
        Stage::UnderReview => (InboxKind::Review, under_review(task, task.pull.as_ref()?)?),
        Stage::Ready => (
            InboxKind::Start,
            "The plan is approved, and waits for you to start it.".into(),
        ),
        Stage::Implementing | Stage::Completed | Stage::Cancelled { .. } => {
            return None;
        }
    };
    Some(InboxEntry {
        kind,
        title: task.title.clone(),
        detail,
        repo: task.repo.clone(),
        session_id: task.session_id,
        task_id: Some(task.id),
        is_expected: false,
    })
}

/// `None` while the next step is planloop's or the forge's.
fn under_review(task: &Task, pull: &PullRequest) -> Option<String> {
    let landing = &pull.landing;
    if landing.action().is_some() {
        return None;
    }
    let base = &task.base_branch;
    let standing = match landing.state() {
        Some(BranchState::Behind) => Some(format!("It is behind {base}.")),
        Some(BranchState::Conflict) => {
            let files = text::list(landing.conflicts().iter().map(|path| code_span(path)), 3);
            Some(format!("It conflicts with {base} in {files}."))
        }
        Some(BranchState::Current) | None => None,
    };
    let is_stuck = !landing.conflicts().is_empty() || landing.refusal.is_some();
    let opening = review(pull)
        .or_else(|| is_stuck.then(|| format!("Pull request #{} needs you.", pull.link.number)))?;

    let sentences = [
        Some(opening),
        standing,
        landing.refusal.clone(),
        task.note.clone(),
    ];
    Some(
        sentences
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
    )
}

/// `None` while there is nothing to do but wait for its checks.
fn review(pull: &PullRequest) -> Option<String> {
    let number = pull.link.number;
    match &pull.proof {
        Some(proof) if proof.state == ProofState::Pending => return None,
        Some(proof) if proof.state != ProofState::Passed => {
            // Whether a repair follows is known once the other checks have ended.
            return (pull.checks != ChecksState::Pending).then(|| {
                let verdict = code_span(&proof.verdict());
                format!("Pull request #{number} is not proved, and a draft stays one: {verdict}.")
            });
        }
        _ => {}
    }
    if !pull.failed_verify.is_empty() {
        let commands = text::list(
            pull.failed_verify.iter().map(|command| code_span(command)),
            3,
        );
        return Some(format!(
            "Pull request #{number} is not ready, and a draft stays one: verify still fails ({commands})."
        ));
    }
    let checks = match pull.checks {
        ChecksState::Pending => return None,
        ChecksState::Passed => "Its checks pass.",
        ChecksState::Absent if pull.unread_checks.is_empty() => "The repository has no checks.",
        ChecksState::Absent => "No checks were found.",
        ChecksState::Conflict => {
            "It conflicts with its base, so no workflow starts and a draft stays one."
        }
        ChecksState::Failed => "Its checks fail.",
        ChecksState::FailsOnBase => "Some checks fail, as they do on the base branch.",
        ChecksState::Inconclusive => {
            "Some checks were cancelled, wait for a person, or cannot be read."
        }
    };
    let unread = match pull.unread_checks.join(", ") {
        none if none.is_empty() => none,
        kinds => format!(" The token cannot read {kinds}."),
    };
    Some(format!(
        "Pull request #{number} waits for your review. {checks}{unread}"
    ))
}
