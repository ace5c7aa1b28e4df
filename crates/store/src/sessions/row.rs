//! A session as its row holds it.

use chrono::{DateTime, Utc};
use planloop_domain::{
    approval::{Approval, Person},
    repo_name::BranchChoice,
    session::Session,
};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use crate::{Error, Result, error::decode};

pub(super) struct SessionRow {
    pub id: Uuid,
    pub conversation_id: Uuid,
    pub user_id: Uuid,
    pub asker: Json<Person>,
    pub approvals: Json<Vec<Approval>>,
    pub approvals_needed: i32,
    pub status: String,
    pub phase: Option<String>,
    pub repo: String,
    pub branch_choice: Json<BranchChoice>,
    pub description: String,
    pub issue_number: Option<i64>,
    pub issue_url: Option<String>,
    pub base_branch: Option<String>,
    pub commit: Option<String>,
    pub revision: Option<i32>,
    pub plan_title: Option<String>,
    pub task_id: Option<Uuid>,
    pub start_when_approved: bool,
    pub agent: String,
    pub issue_requests: i32,
    pub issue_requested_at: Option<DateTime<Utc>>,
    pub error: Option<String>,
    pub first_seq: i64,
    pub last_seq: Option<i64>,
    pub created_at: DateTime<Utc>,
}

/// A checked query for [`SessionRow`]s, from what follows `FROM sessions`.
macro_rules! select_sessions {
    ($rest:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            $crate::sessions::row::SessionRow,
            r#"SELECT id, conversation_id, user_id, status, phase, repo, branch_choice AS "branch_choice: _",
                   description, base_branch, commit, revision, task_id, start_when_approved, issue_requests,
                   issue_requested_at, error, first_seq, last_seq, created_at, agent, issue_number, issue_url,
                   person(user_id) AS "asker!: _", approvals AS "approvals: _", approvals_needed, (
                       SELECT plan ->> 'title' FROM revisions r
                       WHERE r.session_id = sessions.id AND r.revision = sessions.revision
                   ) AS plan_title
               FROM sessions "# + $rest
            $(, $argument)*
        )
    };
}

pub(super) use select_sessions;

impl TryFrom<SessionRow> for Session {
    type Error = Error;

    fn try_from(row: SessionRow) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            conversation_id: row.conversation_id.into(),
            user_id: row.user_id.into(),
            asker: row.asker.0,
            approvals: row.approvals.0,
            approvals_needed: row.approvals_needed,
            status: decode("sessions.status", &row.status)?,
            phase: row
                .phase
                .map(|phase| decode("sessions.phase", &phase))
                .transpose()?,
            repo: decode("sessions.repo", &row.repo)?,
            branch_choice: row.branch_choice.0,
            description: row.description,
            issue_number: row.issue_number,
            issue_url: row.issue_url,
            base_branch: row.base_branch,
            commit: row.commit,
            revision: row.revision,
            plan_title: row.plan_title,
            task_id: row.task_id.map(Into::into),
            start_when_approved: row.start_when_approved,
            agent: row.agent,
            issue_requests: row.issue_requests,
            issue_requested_at: row.issue_requested_at,
            error: row.error,
            first_seq: row.first_seq,
            last_seq: row.last_seq,
            created_at: row.created_at,
        })
    }
}

pub(super) async fn insert(
    db: &mut PgConnection,
    session: &Session,
    call_key: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO sessions (id, conversation_id, user_id, status, phase, repo, description, branch_choice,
             call_key, first_seq, created_at, issue_number)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
        session.id.0,
        session.conversation_id.0,
        session.user_id.0,
        session.status.to_string(),
        session.phase.map(|phase| phase.to_string()),
        session.repo.as_str(),
        session.description,
        Json(&session.branch_choice) as _,
        call_key,
        session.first_seq,
        session.created_at,
        session.issue_number
    )
    .execute(db)
    .await?;
    Ok(())
}

pub(super) async fn update(db: &mut PgConnection, session: &Session) -> Result<()> {
    sqlx::query!(
        "UPDATE sessions SET status = $2, phase = $3, repo = $4, base_branch = $5, commit = $6, revision = $7,
             task_id = $8, error = $9, last_seq = $10, start_when_approved = $11, issue_requests = $12,
             issue_requested_at = $13, agent = $14, issue_number = $15, issue_url = $16, approvals = $17,
             approvals_needed = $18
         WHERE id = $1",
        session.id.0,
        session.status.to_string(),
        session.phase.map(|phase| phase.to_string()),
        session.repo.as_str(),
        session.base_branch,
        session.commit,
        session.revision,
        session.task_id.map(|id| id.0),
        session.error,
        session.last_seq,
        session.start_when_approved,
        session.issue_requests,
        session.issue_requested_at,
        session.agent,
        session.issue_number,
        session.issue_url, Json(&session.approvals) as _, session.approvals_needed
    )
    .execute(db)
    .await?;
    Ok(())
}
