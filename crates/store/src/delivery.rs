//! The end of a run's delivery: its commit, its pull request, or the reason that there is none.

use planloop_domain::{
    checks::ChecksState,
    ids::RunId,
    job::Job,
    run::{RunKind, RunOutcome, RunState},
    task::{Question, TaskEvent},
    text,
};

use crate::{Result, Store};

const DIFF_BYTES: usize = 1024 * 1024;

/// The task's branch after a push.
pub struct Delivered<'a> {
    pub pr_number: i64,
    pub pr_url: &'a str,
    pub start_commit: &'a str,
    pub head_commit: &'a str,
    pub changed_files: &'a [String],
    pub diff: &'a str,
}

/// What a retry should do with a result that was not delivered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// The forge was at fault: push the same result again.
    PushAgain,
    /// The result was refused: a run goes on from it, and mends it.
    Resume,
    /// The result no longer fits the branch: a run starts afresh.
    StartOver,
}

impl Store {
    /// Notes the commit that is about to be pushed. Refused if the task was cancelled, so that nothing is pushed.
    pub async fn begin_push(&self, id: RunId, commit: &str) -> Result<()> {
        let (mut tx, _, mut run) = self.open_run(id, &[RunState::Delivering]).await?;
        run.commit = Some(commit.into());
        tx.save_run(&run, run.state).await?;
        tx.commit().await
    }

    /// Notes that a pull request is about to be requested, under the same condition.
    pub async fn begin_pull_request(&self, id: RunId) -> Result<()> {
        let (mut tx, mut record, _) = self.open_run(id, &[RunState::Delivering]).await?;
        record.pull_requests += 1;
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    pub async fn run_delivered(&self, id: RunId, delivered: Delivered<'_>) -> Result<()> {
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Delivering]).await?;
        let (task, diff) = (record.task.id, text::storable(text::head(delivered.diff, DIFF_BYTES)));
        sqlx::query!(
            "INSERT INTO task_diffs VALUES ($1, $2, $3) ON CONFLICT (task_id) DO UPDATE SET diff = $2, cut = $3",
            task.0,
            diff,
            delivered.diff.len() > DIFF_BYTES
        )
        .execute(tx.db())
        .await?;
        (record.task.pr_number, record.task.pr_url) = (Some(delivered.pr_number), Some(delivered.pr_url.into()));
        record.start_commit = Some(delivered.start_commit.into());
        record.set_head(delivered.head_commit, delivered.changed_files);
        record.task.apply(TaskEvent::Delivered)?;
        tx.end_run(&mut run, RunOutcome::Delivered, None).await?;
        tx.save_task(&mut record).await?;
        tx.mirror(task).await?;
        tx.enqueue(Job::FollowPull(task)).await?;
        tx.commit().await
    }

    pub async fn run_changed_nothing(&self, id: RunId) -> Result<()> {
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Delivering]).await?;
        let said = text::cut(run.summary.as_deref().unwrap_or_default(), 1500).into_owned();
        if record.task.pr_number.is_none() {
            let error = format!("The run changed nothing, so no pull request was opened. It said: {said}");
            tx.fail_run(&mut record, &mut run, RunOutcome::NoChange, &error).await?;
        } else {
            tx.end_run(&mut run, RunOutcome::NoChange, None).await?;
            record.task.apply(match (run.kind, record.task.checks) {
                (RunKind::Repair, Some(ChecksState::Failed)) => TaskEvent::Asked(Question::about_repairs(&format!(
                    "The checks fail, and the repair run changed nothing. It said: {said}"
                ))),
                _ => TaskEvent::Delivered,
            })?;
        }
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    pub async fn delivery_failed(&self, id: RunId, error: &str, remedy: Remedy) -> Result<()> {
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Delivering]).await?;
        let outcome = if remedy == Remedy::PushAgain { RunOutcome::Undelivered } else { RunOutcome::Failed };
        if remedy == Remedy::StartOver {
            sqlx::query!("DELETE FROM run_work WHERE run_id = $1", id.0).execute(tx.db()).await?;
            run.resumes = None;
        }
        tx.fail_run(&mut record, &mut run, outcome, error).await?;
        tx.save_task(&mut record).await?;
        tx.commit().await
    }
}
