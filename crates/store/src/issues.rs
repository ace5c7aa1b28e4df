//! From an approval to its issue and its task.

use planloop_domain::{
    checklist::Checklist,
    event::Level,
    ids::{SessionId, TaskId},
    job::Job,
    session::{Phase, SessionEvent},
    task::{TaskAction, branch_name},
    text,
};
use sqlx::types::Json;

use crate::{Result, Store, sessions::load_revision, tasks};

impl Store {
    /// Notes that an issue is about to be requested. Returns false if the session is no longer being approved.
    pub async fn begin_issue_request(&self, id: SessionId, revision: i32) -> Result<bool> {
        let (mut tx, _) = self.open_session(id).await?;
        let counted = sqlx::query!(
            "UPDATE sessions SET issue_requests = issue_requests + 1, issue_requested_at = now()
             WHERE id = $1 AND phase = 'approving' AND revision = $2",
            id.0,
            revision
        );
        let counted = counted.execute(tx.db()).await?.rows_affected() == 1;
        tx.commit().await?;
        Ok(counted)
    }

    /// Treats the last request for an issue as sent just now, so that the session's job looks for it once more.
    pub async fn look_for_late_issue(&self, id: SessionId) -> Result<()> {
        let (mut tx, _) = self.open_session(id).await?;
        sqlx::query!("UPDATE sessions SET issue_requested_at = now() WHERE id = $1", id.0).execute(tx.db()).await?;
        tx.enqueue(Job::FileIssue(id)).await?;
        tx.commit().await
    }

    /// Approves the session and creates its task, unless it was cancelled while the issue was being filed.
    pub async fn issue_filed(&self, id: SessionId, revision: i32, number: i64, url: &str) -> Result<()> {
        let (mut tx, mut record) = self.open_session(id).await?;
        if record.session.phase != Some(Phase::Approving) || record.session.revision != Some(revision) {
            return Ok(());
        }
        let approved = load_revision(tx.db(), id, revision).await?;
        let (task, checklist) = (TaskId::generate(), Checklist::of_plan(&approved.plan));
        sqlx::query!(
            "WITH task AS (
                 INSERT INTO tasks (id, conversation_id, session_id, user_id, status, title, repo, base_branch, commit,
                     accepted_commit, revision, plan_text, issue_url, issue_number, branch, steps_total)
                 SELECT $1, conversation_id, id, user_id, 'ready_to_implement', $3, repo, base_branch, commit,
                     commit, revision, $4, $5, $6, $7, $8
                 FROM sessions WHERE id = $2 RETURNING id, user_id
             )
             INSERT INTO checklists SELECT user_id, id::text, id, $9 FROM task",
            task.0,
            id.0,
            approved.plan.title,
            approved.text,
            url,
            number,
            branch_name(task, &approved.plan.title),
            checklist.total as i32,
            Json(&checklist) as _
        )
        .execute(tx.db())
        .await?;
        tx.advance_session(&mut record, SessionEvent::IssueFiled(task)).await?;
        let mut task = tasks::load(tx.db(), task).await?;
        tx.announce_task(&task.task).await?;
        if record.start_when_approved {
            tx.act(&mut task, TaskAction::Start, "").await?;
        }
        tx.enqueue(Job::Compact(record.session.conversation_id)).await?;
        tx.commit().await
    }

    /// Returns the session to planning. Its job runs once more, to close whatever a failed request did create.
    pub async fn issue_failed(&self, id: SessionId, error: &str) -> Result<()> {
        let (mut tx, mut record) = self.open_session(id).await?;
        let error = text::error_text(&format!("The issue could not be created. {error}"));
        tx.advance_session(&mut record, SessionEvent::IssueFailed(error.clone())).await?;
        tx.notice(Level::Error, format!("{error} The plan is kept: approve it again to retry."))?;
        tx.enqueue(Job::FileIssue(id)).await?;
        tx.commit().await
    }
}
