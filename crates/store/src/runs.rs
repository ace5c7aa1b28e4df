//! Runs, and the work that they save. They change as part of their task.

mod calls;
mod lfs;
mod pass;
mod row;

use planloop_domain::{
    ids::{RunId, TaskId},
    run::{Checkpoint, Run},
    usage::Budget,
    workflow::task::{Delivery, Input, RunNews},
};
use sqlx::{PgConnection, PgExecutor};

use self::row::select_runs;
pub use self::{
    calls::{CallPass, STEERED},
    pass::{RunPass, run_of},
};
pub(crate) use self::{lfs::drop_lfs, row::save};
use crate::{Entity, Error, Result, Store, jobs::Claim, tasks, tx::Writer};

#[derive(Clone, Copy)]
pub struct Runs<'a>(pub(crate) &'a Store);

impl Runs<'_> {
    pub async fn get(self, id: RunId) -> Result<Run> {
        let row = select_runs!("WHERE id = $1", id.0)
            .fetch_optional(&self.0.pool)
            .await?;
        row.ok_or(Error::NotFound(Entity::Run))?.try_into()
    }

    /// Oldest first, and without proofs.
    pub async fn of_task(self, task: TaskId) -> Result<Vec<Run>> {
        let rows = select_runs!(
            "WHERE task_id = $1 AND kind <> 'prove' ORDER BY number",
            task.0
        )
        .fetch_all(&self.0.pool)
        .await?;
        rows.into_iter().map(Run::try_from).collect()
    }

    /// The patch that a run saved, in the form of [`Checkpoint::patch`]. Empty if there is none.
    pub async fn patch(self, id: RunId) -> Result<String> {
        let patch = sqlx::query_scalar!("SELECT patch FROM run_work WHERE run_id = $1", id.0);
        Ok(patch
            .fetch_optional(&self.0.pool)
            .await?
            .unwrap_or_default())
    }

    /// A run's own last checkpoint, or else the kept work or the merge that it goes on from. The patch is against its own base.
    pub async fn starting_point(self, run: &Run) -> Result<Option<Checkpoint>> {
        let row = sqlx::query!(
            r#"SELECT coalesce(own.patch, s.patch, kept.patch) AS patch,
                coalesce(own.history, kept.history, '[]') AS "history!"
            FROM (SELECT) one_row
            LEFT JOIN run_work own ON own.run_id = $1
            LEFT JOIN starting_patches s ON s.run_id = $1
            LEFT JOIN run_work kept ON kept.run_id = $2"#,
            run.id.0,
            run.resumes.map(|id| id.0)
        );
        let row = row.fetch_one(&self.0.pool).await?;
        let Some(patch) = row.patch else {
            return Ok(None);
        };
        Ok(Some(Checkpoint {
            patch,
            history: serde_json::from_str(&row.history)?,
            lfs: Default::default(),
        }))
    }

    pub async fn report(self, claim: &Claim, run: &Run, news: RunNews) -> Result<()> {
        self.0
            .tasks()
            .decide(Writer::Job(claim), run.task_id, Input::Run(run.id, news))
            .await
            .map(drop)
    }

    pub async fn report_delivery(self, claim: &Claim, run: &Run, news: Delivery) -> Result<()> {
        self.0
            .tasks()
            .decide(
                Writer::Job(claim),
                run.task_id,
                Input::Delivery(run.id, news),
            )
            .await
            .map(drop)
    }

    /// Tells the workflow where the run stands in the line for one of `slots`.
    pub async fn ask_for_slot(
        self,
        claim: &Claim,
        run: &Run,
        slots: i64,
        budget: Budget,
    ) -> Result<()> {
        let (mut tx, state) = self.0.tasks().open(Writer::Job(claim), run.task_id).await?;
        sqlx::query!("SELECT pg_advisory_xact_lock(hashtextextended('run slots', 0))")
            .execute(tx.db())
            .await?;
        let ahead = sqlx::query_scalar!(
            r#"SELECT count(*) AS "n!" FROM (
                   SELECT FROM runs WHERE state = 'running' OR (state = 'queued' AND id < $1) LIMIT $2
               ) ahead"#,
            run.id.0,
            slots
        );
        let ahead = ahead.fetch_one(tx.db()).await?;
        tasks::apply(
            &mut tx,
            &state,
            Input::Run(
                run.id,
                RunNews::InLine {
                    ahead,
                    slots,
                    budget,
                },
            ),
        )
        .await?;
        tx.commit().await
    }
}

/// The task's latest run, and its proof if that is live.
pub(crate) async fn load_latest(db: impl PgExecutor<'_>, task: TaskId) -> Result<Vec<Run>> {
    let rows = select_runs!(
        "WHERE task_id = $1 AND CASE kind WHEN 'prove' THEN state <> 'ended'
             ELSE number = (SELECT max(number) FROM runs WHERE task_id = $1) END",
        task.0
    );
    rows.fetch_all(db)
        .await?
        .into_iter()
        .map(Run::try_from)
        .collect()
}

pub(crate) async fn save_starting_patch(
    db: &mut PgConnection,
    run: RunId,
    patch: &str,
) -> Result<()> {
    sqlx::query!("INSERT INTO starting_patches VALUES ($1, $2)", run.0, patch)
        .execute(db)
        .await?;
    Ok(())
}
