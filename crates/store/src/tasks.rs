//! Reading tasks, and the one place where they are written.

use std::time::Duration;

use chrono::{DateTime, Utc};
use planloop_domain::{
    conformance::Conformance,
    event::EventBody,
    ids::{ConversationId, TaskId, UserId},
    inbox,
    job::Job,
    refusal::Refusal,
    run::{Run, RunOutcome},
    task::{Task, TaskStatus},
    text,
};
use serde::Deserialize;
use sqlx::types::Json;

use crate::{
    Result, Store, found,
    inbox::Subject,
    paging::{Cursor, PAGE, Paged},
    rows,
    tx::Tx,
};

/// Changes within this time reach the forge in one write.
const MIRROR_DELAY: Duration = Duration::from_secs(3);

/// A task, with what the server keeps to itself. The columns are described in the schema.
#[derive(Debug, Clone, Deserialize)]
pub struct TaskRecord {
    #[serde(flatten)]
    pub task: Task,
    pub user_id: UserId,
    pub accepted_commit: String,
    /// Requests for a pull request, counted before each is sent.
    pub pull_requests: i32,
    pub start_commit: Option<String>,
    pub head_commit: Option<String>,
    pub head_seen_at: Option<DateTime<Utc>>,
    pub changed_files: Vec<String>,
    /// The task as the user last saw it.
    #[serde(skip)]
    announced: Option<Task>,
}

impl TaskRecord {
    pub(crate) fn set_head(&mut self, commit: &str, changed_files: &[String]) {
        (self.head_commit, self.head_seen_at) = (Some(commit.into()), Some(Utc::now()));
        self.changed_files = changed_files.iter().map(|path| text::storable(path)).collect();
        self.task.checks = Some(planloop_domain::checks::ChecksState::Pending);
    }
}

#[derive(Default)]
pub struct TaskFilter<'a> {
    pub repo: Option<&'a str>,
    pub status: Option<TaskStatus>,
    pub conversation: Option<ConversationId>,
}

pub(crate) async fn load(db: impl sqlx::PgExecutor<'_>, id: TaskId) -> Result<TaskRecord> {
    let row = sqlx::query_scalar!(r#"SELECT to_jsonb(t) AS "t!: Json<TaskRecord>" FROM tasks t WHERE id = $1"#, id.0);
    let mut record = found(row.fetch_optional(db).await?, "task")?;
    record.announced = Some(record.task.clone());
    Ok(record)
}

impl Store {
    pub async fn task(&self, id: TaskId) -> Result<TaskRecord> {
        load(&self.pool, id).await
    }

    pub async fn task_of(&self, user: UserId, id: TaskId) -> Result<TaskRecord> {
        let record = Some(self.task(id).await?).filter(|record| record.user_id == user);
        Ok(record.ok_or_else(|| Refusal::not_found("task"))?)
    }

    /// Newest first.
    pub async fn tasks(&self, user: UserId, filter: TaskFilter<'_>, cursor: Cursor) -> Result<Paged<Task>> {
        let tasks = sqlx::query_scalar!(
            r#"SELECT to_jsonb(t) - 'changed_files' AS "t!: Json<Task>" FROM tasks t
               WHERE user_id = $1 AND id < $2 AND ($3::text IS NULL OR lower(repo) = lower($3))
                   AND ($4::text IS NULL OR status = $4) AND ($5::uuid IS NULL OR conversation_id = $5)
               ORDER BY id DESC LIMIT $6"#,
            user.0,
            cursor.id,
            filter.repo.map(text::storable),
            filter.status.map(TaskStatus::as_str),
            filter.conversation.map(|id| id.0),
            PAGE + 1
        );
        Ok(Paged::new(rows(tasks.fetch_all(&self.pool).await?), |task| Cursor { time: task.created_at, id: task.id.0 }))
    }

    /// The diff as of the last delivery, and whether it was cut.
    pub async fn task_diff(&self, id: TaskId) -> Result<(String, bool)> {
        let row = sqlx::query!("SELECT diff, cut FROM task_diffs WHERE task_id = $1", id.0);
        Ok(row.fetch_optional(&self.pool).await?.map(|row| (row.diff, row.cut)).unwrap_or_default())
    }

    /// Compares the plan with a commit of the task's branch. `reported` is the run whose report goes with it.
    pub async fn conformance(
        &self,
        task: &Task,
        commit: &str,
        changed: &[String],
        reported: Option<&Run>,
    ) -> Result<Conformance> {
        let plan = self.revision(task.session_id, task.revision).await?.plan;
        let verify = reported.map_or(&[][..], |run| &run.verify);
        Ok(Conformance::new(&plan, &self.task_checklist(task.id).await?, commit, changed, verify))
    }

    /// The comparison for the branch's present head, if there is one. `runs` are the task's runs.
    pub async fn current_conformance(&self, record: &TaskRecord, runs: &[Run]) -> Result<Option<Conformance>> {
        let Some(head) = &record.head_commit else { return Ok(None) };
        // After someone else's push, no run has verified the head.
        let reported = runs.iter().rev().find(|run| match run.outcome {
            Some(RunOutcome::Delivered) => run.commit.as_ref() == Some(head),
            Some(RunOutcome::NoChange) => run.base_commit.as_ref() == Some(head),
            _ => false,
        });
        Ok(Some(self.conformance(&record.task, head, &record.changed_files, reported).await?))
    }

    pub(crate) async fn open_task(&self, id: TaskId) -> Result<(Tx<'_>, TaskRecord)> {
        let conversation = sqlx::query_scalar!("SELECT conversation_id FROM tasks WHERE id = $1", id.0);
        let conversation = conversation.fetch_optional(&self.pool).await?;
        let mut tx = self.begin(conversation.ok_or_else(|| Refusal::not_found("task"))?.into()).await?;
        let record = load(tx.db(), id).await?;
        Ok((tx, record))
    }
}

impl Tx<'_> {
    /// Writes the record, and tells the user if what they can see of it has changed.
    pub(crate) async fn save_task(&mut self, record: &mut TaskRecord) -> Result<()> {
        let visible = record.announced.as_ref() != Some(&record.task);
        let task = &mut record.task;
        if visible {
            task.updated_at = Utc::now();
        }
        sqlx::query!(
            "UPDATE tasks SET status = $2, pr_url = $3, pr_number = $4, checks = $5, repairs = $6, activity = $7,
                 question = $8, error = $9, steps_completed = $10, updated_at = $11, accepted_commit = $12,
                 pull_requests = $13, start_commit = $14, head_commit = $15, head_seen_at = $16, changed_files = $17
             WHERE id = $1",
            task.id.0,
            task.status.as_str(),
            task.pr_url,
            task.pr_number,
            task.checks.map(|checks| checks.as_str()),
            task.repairs,
            task.activity,
            task.question.as_ref().map(Json) as _,
            task.error,
            task.steps_completed,
            task.updated_at,
            record.accepted_commit,
            record.pull_requests,
            record.start_commit,
            record.head_commit,
            record.head_seen_at,
            &record.changed_files
        )
        .execute(self.db())
        .await?;
        if visible {
            self.announce_task(task).await?;
            record.announced = Some(task.clone());
        }
        Ok(())
    }

    pub(crate) async fn announce_task(&mut self, task: &Task) -> Result<()> {
        let subject = Subject { session: task.session_id, task: Some(task.id), title: &task.title, repo: &task.repo };
        self.set_inbox(subject, inbox::for_task(task)).await?;
        self.emit(&EventBody::TaskUpdated { task: task.clone().into() })
    }

    /// Brings the issue and the pull request up to date soon.
    pub(crate) async fn mirror(&mut self, task: TaskId) -> Result<()> {
        self.enqueue_in(Job::MirrorTask(task), MIRROR_DELAY).await
    }
}
