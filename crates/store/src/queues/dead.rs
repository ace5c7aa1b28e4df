//! The three ways out of the Dead count: retried, discarded, and solved by itself.

use planloop_domain::{
    audit::Act,
    ids::{JobId, RunId},
    job::{JobRecord, JobState, dead::Prospect},
    refusal::Refusal,
    run::RunKind,
    workflow::task::Command,
};
use serde_json::json;
use sqlx::PgConnection;

use super::{
    Queues,
    records::{Examined, Selection},
};
use crate::{Result, bus::Signal, tasks, tx::Writer};

const SWEPT_AT_ONCE: i64 = 200;

fn act_on(action: &'static str, job: &JobRecord) -> Act {
    Act::new(
        action,
        json!({ "job_id": job.id, "queue": job.queue, "kind": job.kind, "subject": job.subject }),
    )
}

fn not_dead(state: &str) -> Refusal {
    Refusal::conflict("job_state", format!("The job is {state}, not dead."))
}

impl Queues<'_> {
    async fn dead_job(self, id: JobId) -> Result<(JobRecord, Prospect)> {
        let Examined { record, prospect } = self.examine_one(id).await?;
        let prospect = prospect.ok_or_else(|| not_dead(record.state.into()))?;
        Ok((record, prospect))
    }

    /// Queues a dead job again. If its death failed a task or a proof, that is retried.
    pub async fn retry_job(self, id: JobId) -> Result<()> {
        let (record, prospect) = self.dead_job(id).await?;
        if let Some(why) = prospect.retry_refusal() {
            return Err(Refusal::conflict("job_not_retriable", why).into());
        }
        match prospect {
            Prospect::NewRun(kind) => self.retry_run(&record, kind).await,
            _ => self.queue_again(&record).await,
        }
    }

    async fn retry_run(self, job: &JobRecord, kind: RunKind) -> Result<()> {
        let run = self.0.runs().get(RunId(job.subject)).await?;
        let command = match kind {
            RunKind::Prove => Command::Prove,
            _ => Command::Retry {
                run: Some(run.id),
                agent: None,
            },
        };
        let (mut tx, before) = self.0.tasks().open(Writer::Request, run.task_id).await?;
        lock_dead(tx.db(), job.id).await?;
        let admin = self.0.actor.as_ref().map(|user| user.id);
        let after = tasks::obey(&mut tx, &before, command, admin).await?;

        let next = match kind {
            RunKind::Prove => after.proofs.last(),
            _ => after.runs.last(),
        };
        let next = next.and_then(|run| run.job());
        sqlx::query!(
            "UPDATE jobs SET state = 'discarded', verdict = 'retried', retried_at = now(), next_attempt = (
                 SELECT id FROM jobs WHERE kind = $2 AND subject = $3 AND state IN ('queued', 'running')
             ) WHERE id = $1",
            job.id.0,
            next.map(|next| next.kind()),
            next.map(|next| next.subject())
        )
        .execute(tx.db())
        .await?;
        tx.record(act_on("job.retry", job)).await?;
        tx.commit().await
    }

    /// If the same work is already queued, that is brought forward and takes over.
    async fn queue_again(self, job: &JobRecord) -> Result<()> {
        let mut tx = self.0.pool.begin().await?;
        lock_dead(&mut tx, job.id).await?;
        let successor = sqlx::query_scalar!(
            "UPDATE jobs SET run_at = least(run_at, now())
             WHERE kind = $1 AND subject = $2 AND state IN ('queued', 'running') RETURNING id",
            job.kind,
            job.subject
        );
        let change = match successor.fetch_optional(&mut *tx).await? {
            Some(successor) => sqlx::query!(
                "UPDATE jobs SET state = 'discarded', verdict = 'retried', retried_at = now(), next_attempt = $2
                 WHERE id = $1",
                job.id.0,
                successor
            ),
            None => sqlx::query!(
                "UPDATE jobs SET state = 'queued', retried_at = now(), run_at = now(), attempts = 0,
                     failed_attempts = greatest(attempts, failed_attempts), finished_at = NULL, waiting_for = NULL,
                     again_at = NULL, failure = NULL
                 WHERE id = $1",
                job.id.0
            ),
        };
        change.execute(&mut *tx).await?;
        self.0.record(&mut tx, act_on("job.retry", job)).await?;
        tx.commit().await?;
        self.0.bus.signal(Signal::Due(job.queue));
        Ok(())
    }

    pub async fn discard_job(self, id: JobId) -> Result<()> {
        let (record, _) = self.dead_job(id).await?;
        let mut tx = self.0.pool.begin().await?;
        lock_dead(&mut tx, id).await?;
        sqlx::query!("UPDATE jobs SET state = 'discarded' WHERE id = $1", id.0)
            .execute(&mut *tx)
            .await?;
        self.0
            .record(&mut tx, act_on("job.discard", &record))
            .await?;
        Ok(tx.commit().await?)
    }

    /// Marks those as solved that are, in one page of the dead jobs. Returns where the next page starts, if there is one.
    pub async fn sweep_solved(self, before: Option<JobId>) -> Result<Option<JobId>> {
        let selection = Selection {
            before,
            state: Some(JobState::Dead),
            ..Selection::default()
        };
        let dead = self.examine(selection, SWEPT_AT_ONCE).await?;
        let solved: Vec<_> = dead
            .iter()
            .filter(|job| job.prospect == Some(Prospect::Solved))
            .map(|job| job.record.id.0)
            .collect();
        if !solved.is_empty() {
            sqlx::query!(
                "UPDATE jobs SET state = 'discarded', verdict = 'solved' WHERE id = ANY(ARRAY(
                     SELECT id FROM jobs WHERE id = ANY($1) AND state = 'dead' FOR UPDATE SKIP LOCKED
                 ))",
                &solved
            )
            .execute(&self.0.pool)
            .await?;
        }
        let last_of_full_page = dead.get(SWEPT_AT_ONCE as usize - 1);
        Ok(last_of_full_page.map(|job| job.record.id))
    }
}

/// Of two requests at once, the second is refused.
async fn lock_dead(db: &mut PgConnection, id: JobId) -> Result<()> {
    let state = sqlx::query_scalar!(
        r#"SELECT coalesce(verdict, state) AS "state!" FROM jobs WHERE id = $1 FOR UPDATE"#,
        id.0
    );
    match state.fetch_one(db).await?.as_str() {
        "dead" => Ok(()),
        other => Err(not_dead(other).into()),
    }
}
