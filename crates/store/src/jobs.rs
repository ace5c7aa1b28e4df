//! The life of a job's row. Redis only carries its id to a worker; all that is known of the job is here.

use std::time::Duration;

use chrono::{DateTime, Utc};
use planloop_domain::{
    ids::{ConversationId, JobId},
    job::{Job, Queue},
    text,
};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Error, Result, Store, bus::Signal, tx::Writer};

/// How long a worker may be silent before its job goes to another.
pub const LEASE: Duration = Duration::from_secs(10);

/// A job that this process holds. Its writes fail with [`Error::Fenced`] once the job has passed to another.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub id: JobId,
    /// `None` if a newer release wrote it.
    pub job: Option<Job>,
    /// From 1.
    pub attempt: i32,
    /// How long the attempts before this one have been failing.
    pub failing_for: Duration,
    pub trace: Uuid,
    /// When it was first queued.
    pub queued_at: DateTime<Utc>,
    number: i64,
}

impl Claim {
    /// The lock keeps the job from passing on before the transaction ends.
    pub(crate) async fn prove(&self, db: &mut PgConnection) -> Result<()> {
        let held = sqlx::query!(
            "SELECT id FROM jobs WHERE id = $1 AND claim = $2 AND state = 'running' FOR SHARE",
            self.id.0,
            self.number
        );
        held.fetch_optional(db)
            .await?
            .map(drop)
            .ok_or(Error::Fenced)
    }
}

pub enum Outcome {
    Done,
    /// Its work failed in a way that its user has been told of, and that no admin can mend.
    Failed {
        error: String,
    },
    /// It has more to do after this time. Costs no attempt.
    Wait(Duration),
    /// The same, where something is in its way that its user should know of.
    HeldUp {
        reason: String,
        after: Duration,
    },
    /// Its worker is shutting down. Costs no attempt.
    Release,
    Retry {
        error: String,
        after: Duration,
    },
    /// It has failed, but too soon after its first failure to slow down or give up. Costs no attempt.
    Repeat {
        error: String,
        after: Duration,
    },
    Dead {
        error: String,
    },
}

#[derive(Clone, Copy)]
pub struct Jobs<'a>(pub(crate) &'a Store);

impl Jobs<'_> {
    /// Marks up to `room` due jobs as pushed, and returns them.
    pub async fn take_due(self, queue: Queue, room: i64) -> Result<Vec<JobId>> {
        // If a crash loses the mark, the job is pushed twice, which its claim makes harmless.
        let rows = sqlx::query!(
            "UPDATE jobs SET pushed_at = now() WHERE id = ANY(ARRAY(
                 SELECT id FROM jobs WHERE queue = $1 AND state = 'queued' AND pushed_at IS NULL AND run_at <= now()
                     AND NOT EXISTS (SELECT FROM paused_queues WHERE queue = $1)
                 ORDER BY run_at LIMIT $2 FOR UPDATE SKIP LOCKED
             )) RETURNING id, run_at, set_config('synchronous_commit', 'off', true)",
            queue.to_string(),
            room
        );
        let mut rows = rows.fetch_all(&self.0.pool).await?;
        rows.sort_by_key(|row| row.run_at);
        Ok(rows.iter().map(|row| row.id.into()).collect())
    }

    /// Makes jobs due again whose worker is gone, or that were pushed over `lost_after` ago and never claimed. Returns
    /// those whose worker is gone.
    pub async fn recover(self, queue: Queue, lost_after: Duration) -> Result<Vec<JobId>> {
        let lapsed = sqlx::query_scalar!(
            "WITH found AS (
                 SELECT id, state FROM jobs WHERE queue = $1 AND (
                     state = 'running' AND lease_until < now()
                     OR state = 'queued' AND pushed_at < now() - make_interval(secs => $2)
                 ) FOR UPDATE SKIP LOCKED
             ), recovered AS (
                 UPDATE jobs SET state = 'queued', pushed_at = NULL, worker_id = NULL, lease_until = NULL,
                     failed_attempts = CASE state WHEN 'queued' THEN failed_attempts
                         ELSE greatest(attempts, failed_attempts + 1) END,
                     errors = CASE state WHEN 'queued' THEN errors ELSE jsonb_path_query_array(errors, '$[last - 18 to last]')
                         || jsonb_build_object(
                             'attempt', greatest(attempts, failed_attempts + 1), 'at', now(), 'error', 'Its worker stopped answering.'
                         ) END
                 WHERE id = ANY(ARRAY(SELECT id FROM found))
             )
             SELECT id FROM found WHERE state = 'running'",
            queue.to_string(),
            lost_after.as_secs_f64()
        );
        let lapsed = lapsed.fetch_all(&self.0.pool).await?;
        Ok(lapsed.into_iter().map(JobId::from).collect())
    }

    /// Claims a job if it is due. An id that was delivered twice, or late, claims nothing.
    pub async fn claim(self, id: JobId, worker: Uuid) -> Result<Option<Claim>> {
        let row = sqlx::query!(
            r#"UPDATE jobs SET state = 'running', claim = claim + 1, attempts = attempts + 1, worker_id = $2,
                 lease_until = now() + make_interval(secs => $3), pushed_at = NULL, again_at = NULL,
                 waiting_for = NULL, failing_since = CASE WHEN attempts > 0 THEN failing_since END
             WHERE id = $1 AND state = 'queued' AND run_at <= now()
                 AND NOT EXISTS (SELECT FROM paused_queues p WHERE p.queue = jobs.queue)
             RETURNING kind, subject, attempts, claim, trace_id, created_at,
                 coalesce(extract(epoch FROM now() - failing_since), 0)::float8 AS "failing_seconds!""#,
            id.0,
            worker,
            LEASE.as_secs_f64()
        );
        Ok(row.fetch_optional(&self.0.pool).await?.map(|row| Claim {
            id,
            job: Job::of(&row.kind, row.subject),
            attempt: row.attempts,
            failing_for: Duration::try_from_secs_f64(row.failing_seconds).unwrap_or_default(),
            trace: row.trace_id,
            queued_at: row.created_at,
            number: row.claim,
        }))
    }

    pub async fn renew(self, claim: &Claim) -> Result<()> {
        let renewed = sqlx::query!(
            "UPDATE jobs SET lease_until = now() + make_interval(secs => $3)
             WHERE id = $1 AND claim = $2 AND state = 'running' RETURNING id",
            claim.id.0,
            claim.number,
            LEASE.as_secs_f64()
        );
        renewed
            .fetch_optional(&self.0.pool)
            .await?
            .map(drop)
            .ok_or(Error::Fenced)
    }

    pub async fn finish(self, claim: &Claim, outcome: Outcome) -> Result<()> {
        let waiting_for = match &outcome {
            Outcome::HeldUp { reason: why, .. }
            | Outcome::Retry { error: why, .. }
            | Outcome::Repeat { error: why, .. }
            | Outcome::Dead { error: why } => Some(text::error_text(why)),
            Outcome::Done | Outcome::Failed { .. } | Outcome::Wait(_) | Outcome::Release => None,
        };
        let failure = match &outcome {
            Outcome::Failed { error } => Some(text::error_text(error)),
            _ => None,
        };
        // One that has failed stays as the record of that, so it takes a new row to run once more.
        let is_final = matches!(outcome, Outcome::Dead { .. } | Outcome::Failed { .. });
        let (state, attempts, delay, error) = match outcome {
            Outcome::Done | Outcome::Failed { .. } => ("done", claim.attempt, None, None),
            Outcome::Wait(after) | Outcome::HeldUp { after, .. } => {
                ("queued", 0, Some(after), None)
            }
            Outcome::Release => ("queued", claim.attempt - 1, Some(Duration::ZERO), None),
            Outcome::Retry { error, after } => ("queued", claim.attempt, Some(after), Some(error)),
            Outcome::Repeat { error, after } => {
                ("queued", claim.attempt - 1, Some(after), Some(error))
            }
            Outcome::Dead { error } => ("dead", claim.attempt, None, Some(error)),
        };
        let row = sqlx::query!(
            r#"WITH finished AS (
                   UPDATE jobs SET
                       state = CASE WHEN again_at IS NULL OR $8 THEN $3 ELSE 'queued' END,
                       attempts = CASE WHEN again_at IS NULL OR $8 THEN $4 ELSE 0 END,
                       run_at = coalesce(least(again_at, now() + make_interval(secs => $5)), run_at),
                       finished_at = CASE WHEN $8 OR again_at IS NULL AND $3 <> 'queued' THEN now() END,
                       failed_attempts = CASE WHEN $6::text IS NULL THEN failed_attempts
                           ELSE greatest(attempts, failed_attempts + 1) END,
                       errors = CASE WHEN $6 IS NULL THEN errors ELSE jsonb_path_query_array(errors, '$[last - 18 to last]')
                           || jsonb_build_object('attempt', greatest(attempts, failed_attempts + 1), 'at', now(), 'error', $6) END,
                       failing_since = CASE WHEN $6 IS NULL THEN failing_since ELSE coalesce(failing_since, now()) END,
                       failure = coalesce($9, failure), waiting_for = $7, again_at = CASE WHEN $8 THEN again_at END,
                       worker_id = NULL, lease_until = NULL
                   WHERE id = $1 AND claim = $2 AND state = 'running'
                   RETURNING queue, kind, subject, trace_id, state, run_at, again_at
               ), once_more AS (
                   INSERT INTO jobs (id, queue, kind, subject, trace_id, run_at)
                   SELECT $10, queue, kind, subject, trace_id, again_at FROM finished WHERE again_at IS NOT NULL
               )
               SELECT (state = 'queued' OR again_at IS NOT NULL) AND run_at <= now() AS "due!" FROM finished"#,
            claim.id.0,
            claim.number,
            state,
            attempts,
            delay.map(|delay| delay.as_secs_f64()),
            error.as_deref().map(text::error_text),
            waiting_for,
            is_final,
            failure,
            JobId::generate().0
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::Fenced)?;
        if let Some(job) = claim.job.filter(|_| row.due) {
            self.0.bus.signal(Signal::Due((self.0.queue_of)(job)));
        }
        Ok(())
    }

    /// What the job's last round left for this one, unless the job has been asked for since.
    pub async fn memo<T: DeserializeOwned>(self, claim: &Claim) -> Result<Option<T>> {
        let memo = sqlx::query_scalar!("SELECT memo FROM jobs WHERE id = $1", claim.id.0);
        let memo = memo.fetch_optional(&self.0.pool).await?.flatten();
        // Another release may have written it, and a job can always do without.
        Ok(memo.and_then(|memo| serde_json::from_value(memo).ok()))
    }

    pub async fn leave_memo(self, claim: &Claim, memo: &impl Serialize) -> Result<()> {
        sqlx::query!(
            "UPDATE jobs SET memo = $3 WHERE id = $1 AND claim = $2 AND state = 'running' AND again_at IS NULL",
            claim.id.0,
            claim.number,
            serde_json::to_value(memo)?
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// Queues a job that follows from no change of state.
    pub async fn enqueue(self, conversation: ConversationId, job: Job) -> Result<()> {
        let mut tx = self.0.begin(conversation, Writer::Request).await?;
        tx.enqueue(job, Duration::ZERO).await?;
        tx.commit().await
    }

    /// Queues a job, and waits until it is over or `limit` has passed.
    pub async fn enqueue_and_wait(
        self,
        conversation: ConversationId,
        job: Job,
        limit: Duration,
    ) -> Result<()> {
        self.enqueue(conversation, job).await?;
        let is_over = || async { Ok(self.is_over(job).await?.then_some(())) };
        self.0
            .events()
            .wait_for(conversation, limit, is_over)
            .await
            .map(drop)
    }

    pub async fn is_over(self, job: Job) -> Result<bool> {
        let unfinished = sqlx::query!(
            "SELECT id FROM jobs WHERE kind = $1 AND subject = $2 AND state IN ('queued', 'running')",
            job.kind(),
            job.subject()
        );
        Ok(unfinished.fetch_optional(&self.0.pool).await?.is_none())
    }

    /// Makes the jobs of the first `count` runs that wait for a slot due now.
    pub async fn wake_queued_runs(self, count: i64) -> Result<()> {
        let woken = sqlx::query!(
            "UPDATE jobs SET run_at = now() WHERE id = ANY(ARRAY(
                 SELECT id FROM jobs WHERE kind = 'execute_run' AND state = 'queued' AND run_at > now()
                     AND subject IN (SELECT id FROM runs WHERE state = 'queued' ORDER BY id LIMIT $1)
                 FOR UPDATE SKIP LOCKED
             ))",
            count
        );
        if woken.execute(&self.0.pool).await?.rows_affected() > 0 {
            self.0.bus.signal(Signal::Due(Queue::Runs));
        }
        Ok(())
    }
}

/// Has the unfinished `job` end as failed, although it will still clear up.
pub(crate) async fn note_failure(db: &mut PgConnection, job: Job, error: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs SET failure = $3 WHERE kind = $1 AND subject = $2 AND state IN ('queued', 'running')",
        job.kind(),
        job.subject(),
        error
    )
    .execute(db)
    .await?;
    Ok(())
}

impl Store {
    /// A job that is already queued is brought forward, and one that is running will run once more. Returns its queue,
    /// which the caller signals once it has committed.
    pub(crate) async fn queue_job(
        &self,
        db: &mut PgConnection,
        job: Job,
        delay: Duration,
    ) -> Result<Queue> {
        let queue = (self.queue_of)(job);
        sqlx::query!(
            "INSERT INTO jobs (id, queue, kind, subject, trace_id, run_at)
             VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))
             ON CONFLICT (kind, subject) WHERE state IN ('queued', 'running') DO UPDATE SET
                 run_at = least(jobs.run_at, excluded.run_at), memo = NULL,
                 attempts = CASE jobs.state WHEN 'queued' THEN 0 ELSE jobs.attempts END,
                 again_at = CASE jobs.state WHEN 'running' THEN least(jobs.again_at, excluded.run_at) END",
            JobId::generate().0,
            queue.to_string(),
            job.kind(),
            job.subject(),
            self.trace,
            delay.as_secs_f64()
        )
        .execute(db)
        .await?;
        Ok(queue)
    }
}
