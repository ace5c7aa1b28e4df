//! The audit trail: who did what. It holds ids, names and titles, and no message, code or secret.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    approval::Person, ids::UserId, repo_name::RepoName, session::Session, task::Task,
    workflow::task::Command,
};

/// What was done. `action` is `<subject>.<verb>`, and never changes once it is released.
#[derive(Debug, Clone, PartialEq)]
pub struct Act {
    pub action: &'static str,
    pub repo: Option<RepoName>,
    pub details: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    /// Null for an operator's command, and for what happened on the forge.
    pub user: Option<String>,
    pub user_id: Option<UserId>,
    /// Such as `plan.approve` or `user.change`.
    pub action: String,
    pub repo: Option<String>,
    #[schema(value_type = HashMap<String, Value>)]
    pub details: Value,
}

impl Act {
    pub fn new(action: &'static str, details: Value) -> Self {
        Self {
            action,
            repo: None,
            details,
        }
    }

    pub fn approval(session: &Session, by: &Person) -> Self {
        Self {
            action: "plan.approve",
            repo: Some(session.repo.clone()),
            details: json!({
                "conversation_id": session.conversation_id,
                "session_id": session.id,
                "revision": session.revision,
                "title": session.plan_title,
                "commit": session.commit,
                "asked_by": session.asker.name,
                "forge_login": by.on_forge.as_ref().map(|account| &account.login),
            }),
        }
    }

    /// A merge is only asked for here. `task.merged` follows once the forge has made it.
    pub fn action_of(command: &Command) -> &'static str {
        match command {
            Command::Start { .. } => "task.start",
            Command::Answer { .. } => "task.answer",
            Command::FollowUp(_) => "task.follow_up",
            Command::Retry { .. } => "task.retry",
            Command::Cancel => "task.cancel",
            Command::Discard => "task.discard",
            Command::Verify(_) => "task.verify",
            Command::Prove => "task.prove",
            Command::Steer(_) => "task.steer",
            Command::Update => "task.update",
            Command::Merge { .. } => "task.merge",
        }
    }

    pub fn on_task(action: &'static str, task: &Task) -> Self {
        Self {
            action,
            repo: Some(task.repo.clone()),
            details: json!({
                "conversation_id": task.conversation_id,
                "session_id": task.session_id,
                "task_id": task.id,
                "title": task.title,
                "agent": task.agent,
                "issue": task.issue.number,
                "pull": task.pull.as_ref().map(|pull| pull.link.number),
                "commit": task.newest_commit(),
            }),
        }
    }
}
