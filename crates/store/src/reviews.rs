//! What polling a pull request finds: a merge, a new head, checks and review comments.

use std::time::Duration;

use planloop_domain::{
    checks::ChecksState,
    ids::TaskId,
    job::Job,
    limits,
    run::RunKind,
    task::{Question, TaskAction, TaskEvent, TaskStatus},
    text,
};

use crate::{Result, Store};

/// The failing checks of a commit.
pub struct Failures {
    pub names: Vec<String>,
    /// Their output, for the repair run.
    pub report: String,
}

impl Store {
    pub async fn pull_closed(&self, id: TaskId, merged: bool) -> Result<()> {
        let (mut tx, mut record) = self.open_task(id).await?;
        let reason = Some("The pull request was closed without being merged.".into());
        tx.close_task(&mut record, if merged { TaskEvent::Merged } else { TaskEvent::Cancelled { reason } }).await?;
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    /// Someone else moved the branch from `old` to `new`.
    pub async fn head_moved(&self, id: TaskId, old: Option<&str>, new: &str, changed_files: &[String]) -> Result<()> {
        let (mut tx, mut record) = self.open_task(id).await?;
        if record.head_commit.as_deref() == old {
            record.set_head(new, changed_files);
            tx.save_task(&mut record).await?;
            tx.mirror(id).await?;
        }
        tx.commit().await
    }

    /// Records the verdict on `head`. A new failure starts a repair or, when those have run out, asks the user.
    pub async fn checks_judged(
        &self,
        id: TaskId,
        head: &str,
        state: ChecksState,
        failures: Option<Failures>,
    ) -> Result<()> {
        let (mut tx, mut record) = self.open_task(id).await?;
        let task = &mut record.task;
        if task.status != TaskStatus::UnderReview
            || record.head_commit.as_deref() != Some(head)
            || task.checks == Some(state)
        {
            return Ok(());
        }
        task.checks = Some(state);
        match failures {
            Some(failures) if task.repairs < limits::REPAIRS => {
                task.repairs += 1;
                tx.queue_run(&mut record, TaskAction::FollowUp, RunKind::Repair, Some(failures.report), None).await?;
            }
            Some(failures) => {
                let text =
                    format!("After {} repairs, these checks still fail: {}.", task.repairs, failures.names.join(", "));
                task.apply(TaskEvent::Asked(Question::about_repairs(&text::error_text(&text))))?;
            }
            None => {}
        }
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    /// The keys of the reviews and comments that have had their run.
    pub async fn handled_feedback(&self, id: TaskId) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar!("SELECT key FROM feedback WHERE task_id = $1", id.0).fetch_all(&self.pool).await?)
    }

    /// Sets aside reviews and comments whose authors may not direct a run.
    pub async fn ignore_feedback(&self, id: TaskId, keys: &[String]) -> Result<()> {
        sqlx::query!("INSERT INTO feedback SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING", id.0, keys)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Shows why the pull request cannot be followed, and tries again later. `None` clears that.
    pub async fn set_follow_trouble(&self, id: TaskId, error: Option<&str>) -> Result<()> {
        let (mut tx, mut record) = self.open_task(id).await?;
        if record.task.status == TaskStatus::UnderReview {
            record.task.activity =
                error.map(|error| text::one_line(&format!("Cannot follow the pull request: {error}"), 400));
            tx.save_task(&mut record).await?;
        }
        if error.is_some() {
            tx.enqueue_in(Job::FollowPull(id), Duration::from_secs(300)).await?;
        }
        tx.commit().await
    }

    /// Starts one run for the reviews and comments with these keys.
    pub async fn address_feedback(&self, id: TaskId, keys: &[String], reason: String) -> Result<()> {
        let (mut tx, mut record) = self.open_task(id).await?;
        sqlx::query!("INSERT INTO feedback SELECT $1, unnest($2::text[])", id.0, keys).execute(tx.db()).await?;
        record.task.repairs = 0;
        tx.queue_run(&mut record, TaskAction::FollowUp, RunKind::FollowUp, Some(reason), None).await?;
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    /// Polls a repository's open pull requests now, because the forge says that something happened there.
    pub async fn poll_now(&self, repo: &str, pr_number: Option<i64>) -> Result<()> {
        let tasks = sqlx::query!(
            "SELECT id, conversation_id FROM tasks
             WHERE lower(repo) = lower($1) AND status NOT IN ('completed', 'cancelled')
                 AND pr_number = coalesce($2, pr_number) LIMIT 100",
            repo,
            pr_number
        );
        for task in tasks.fetch_all(&self.pool).await? {
            self.enqueue(task.conversation_id.into(), Job::FollowPull(task.id.into())).await?;
        }
        Ok(())
    }
}
