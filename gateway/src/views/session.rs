use chrono::{DateTime, Utc};
use planloop_domain::{
    access::{Grant, SessionAction},
    approval::GivenApproval,
    ids::{ConversationId, SessionId, TaskId},
    repo_name::RepoName,
    session::{self, Phase, SessionStatus},
};
use planloop_store::Store;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Waiting, Waits};
use crate::problem::Result;

#[derive(Serialize, ToSchema)]
pub(crate) struct Session {
    id: SessionId,
    conversation_id: ConversationId,
    status: SessionStatus,
    /// Null unless the session is active.
    phase: Option<Phase>,
    repo: RepoName,
    /// What the user wants done.
    description: String,
    /// The issue that it starts from, which gets the plan as a comment. Its link is null until it is fetched.
    issue_number: Option<i64>,
    issue_url: Option<String>,
    /// Null until the repository is fetched, like `commit`.
    base_branch: Option<String>,
    commit: Option<String>,
    /// The newest revision of the plan; null until there is one.
    revision: Option<i32>,
    task_id: Option<TaskId>,
    /// The name of the agent that is to implement the plan. Once the repository is fetched, that is its default.
    /// An event that release 1 stored does not say.
    #[schema(required = false)]
    agent: String,
    /// What the caller may do now. An event does not say.
    #[schema(required = false)]
    actions: Vec<SessionAction>,
    /// Of the newest revision. Like `approvals_needed`, it is missing from an event that an earlier release stored.
    #[schema(required = false)]
    approvals: Vec<GivenApproval>,
    /// By that many different people.
    #[schema(required = false)]
    approvals_needed: i32,
    /// Why the fetch or the last approval failed.
    error: Option<String>,
    /// An event, being about the past, does not say.
    waiting: Option<Waiting>,
    /// The session's messages are the events from `first_seq` to `last_seq`, which is null while it is active.
    first_seq: i64,
    last_seq: Option<i64>,
    created_at: DateTime<Utc>,
}

pub(crate) async fn sessions(
    store: &Store,
    all: Vec<session::Session>,
    grant: &Grant,
) -> Result<Vec<Session>> {
    let mut waits = Waits::of(
        store,
        all.iter()
            .filter(|one| one.phase.is_some())
            .map(|one| one.id.0),
    )
    .await?;
    let view = |one: session::Session| Session {
        actions: grant.session_actions(&one),
        approvals: one.approvals.iter().map(Into::into).collect(),
        approvals_needed: one.approvals_needed,
        id: one.id,
        conversation_id: one.conversation_id,
        status: one.status,
        phase: one.phase,
        repo: one.repo,
        description: one.description,
        issue_number: one.issue_number,
        issue_url: one.issue_url,
        base_branch: one.base_branch,
        commit: one.commit,
        revision: one.revision,
        task_id: one.task_id,
        agent: one.agent,
        error: one.error,
        waiting: waits.take(one.id.0),
        first_seq: one.first_seq,
        last_seq: one.last_seq,
        created_at: one.created_at,
    };
    Ok(all.into_iter().map(view).collect())
}

pub(crate) async fn session(
    store: &Store,
    one: session::Session,
    grant: &Grant,
) -> Result<Session> {
    Ok(sessions(store, vec![one], grant).await?.remove(0))
}
