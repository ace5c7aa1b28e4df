//! The queues as an operator sees and steers them.

use chrono::{DateTime, Utc};
use planloop_domain::{
    audit::Act,
    ids::JobId,
    job::{Job, JobError, JobRecord, JobState, Queue, QueueSample, QueueStatus},
    refusal::Refusal,
    run::RunKind,
    workflow::task::Command,
};
use serde_json::json;
use sqlx::types::Json;
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    Entity, Error, Result, Store,
    bus::Signal,
    error::decode,
    paging::{Cursor, PAGE, Paged},
};

#[derive(Clone, Copy)]
pub struct Queues<'a>(pub(crate) &'a Store);

struct JobRow {
    id: Uuid,
    queue: String,
    kind: String,
    subject: Uuid,
    state: String,
    attempts: i32,
    run_at: DateTime<Utc>,
    errors: Json<Vec<JobError>>,
    trace_id: Uuid,
    created_at: DateTime<Utc>,
    finished_at: Option<DateTime<Utc>>,
}

/// A checked query for [`JobRow`]s, from what follows `FROM jobs`.
macro_rules! select_jobs {
    ($rest:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            JobRow,
            r#"SELECT id, queue, kind, subject, state, attempts, run_at, errors AS "errors: _", trace_id, created_at,
                   finished_at
               FROM jobs "# + $rest
            $(, $argument)*
        )
    };
}

impl TryFrom<JobRow> for JobRecord {
    type Error = Error;

    fn try_from(row: JobRow) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            queue: decode("jobs.queue", &row.queue)?,
            kind: row.kind,
            subject: row.subject,
            state: decode("jobs.state", &row.state)?,
            attempts: row.attempts,
            run_at: row.run_at,
            errors: row.errors.0,
            trace_id: row.trace_id,
            created_at: row.created_at,
            finished_at: row.finished_at,
        })
    }
}

fn act_on(action: &'static str, job: &JobRecord) -> Act {
    Act::new(
        action,
        json!({ "job_id": job.id, "queue": job.queue, "kind": job.kind, "subject": job.subject }),
    )
}

fn all_names() -> Vec<String> {
    Queue::VARIANTS.iter().map(Queue::to_string).collect()
}

impl Queues<'_> {
    pub async fn statuses(self) -> Result<Vec<QueueStatus>> {
        let rows = sqlx::query!(
            r#"SELECT name AS "name!", EXISTS (SELECT FROM paused_queues WHERE queue = name) AS "paused!",
                   depth AS "depth!", scheduled AS "scheduled!", running AS "running!", (
                       SELECT count(*) FROM jobs WHERE queue = name AND state = 'dead' AND finished_at IS NOT NULL
                   ) AS "dead!", greatest(extract(epoch FROM now() - oldest), 0)::float8 AS "oldest_wait_seconds!"
               FROM unnest($1::text[]) AS q(name), LATERAL (
                   SELECT count(*) FILTER (WHERE state = 'queued' AND run_at <= now()) AS depth,
                       count(*) FILTER (WHERE state = 'queued' AND run_at > now()) AS scheduled,
                       count(*) FILTER (WHERE state = 'running') AS running,
                       min(run_at) FILTER (WHERE state = 'queued') AS oldest
                   FROM jobs WHERE queue = name AND state IN ('queued', 'running')
               ) counts"#,
            &all_names()
        );
        let statuses = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(QueueStatus {
                queue: decode("jobs.queue", &row.name)?,
                paused: row.paused,
                depth: row.depth,
                scheduled: row.scheduled,
                running: row.running,
                dead: row.dead,
                oldest_wait_seconds: row.oldest_wait_seconds,
            })
        });
        statuses.collect()
    }

    /// Adds a worker's counts of finished attempts, and the queue's present depth, to this minute's sample.
    pub async fn sample(self, status: &QueueStatus, succeeded: i64, failed: i64) -> Result<()> {
        sqlx::query!(
            "INSERT INTO queue_samples AS s VALUES (date_trunc('minute', now()), $1, $2, $3, $4, $5)
             ON CONFLICT (minute, queue) DO UPDATE SET depth = greatest(s.depth, $2),
                 oldest_wait_seconds = greatest(s.oldest_wait_seconds, $3), succeeded = s.succeeded + $4,
                 failed = s.failed + $5",
            status.queue.to_string(),
            status.depth,
            status.oldest_wait_seconds,
            succeeded,
            failed
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    pub async fn history(self, minutes: i32) -> Result<Vec<QueueSample>> {
        let rows = sqlx::query!(
            "SELECT queue, minute, depth, oldest_wait_seconds, succeeded, failed FROM queue_samples
             WHERE minute > now() - make_interval(mins => $1) AND queue = ANY($2) ORDER BY minute, queue",
            minutes,
            &all_names()
        );
        let samples = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(QueueSample {
                queue: decode("queue_samples.queue", &row.queue)?,
                minute: row.minute,
                depth: row.depth,
                oldest_wait_seconds: row.oldest_wait_seconds,
                succeeded: row.succeeded,
                failed: row.failed,
            })
        });
        samples.collect()
    }

    /// A paused queue starts no job. Those that are running finish.
    pub async fn set_paused(self, queue: Queue, paused: bool) -> Result<()> {
        let change = match paused {
            true => sqlx::query!(
                "INSERT INTO paused_queues VALUES ($1) ON CONFLICT DO NOTHING",
                queue.to_string()
            ),
            false => sqlx::query!(
                "DELETE FROM paused_queues WHERE queue = $1",
                queue.to_string()
            ),
        };
        let mut tx = self.0.pool.begin().await?;
        if change.execute(&mut *tx).await?.rows_affected() > 0 {
            let action = if paused {
                "queue.pause"
            } else {
                "queue.resume"
            };
            self.0
                .record(&mut tx, Act::new(action, json!({ "queue": queue })))
                .await?;
        }
        tx.commit().await?;
        self.0.bus.signal(Signal::Due(queue));
        Ok(())
    }

    /// Newest first.
    pub async fn jobs(
        self,
        state: Option<JobState>,
        queue: Option<Queue>,
        cursor: Cursor,
    ) -> Result<Paged<JobRecord>> {
        let rows = select_jobs!(
            "WHERE id < $1 AND ($2::text IS NULL OR state = $2) AND ($3::text IS NULL OR queue = $3)
             ORDER BY id DESC LIMIT $4",
            cursor.id,
            state.map(|state| state.to_string()),
            queue.map(|queue| queue.to_string()),
            PAGE + 1
        );
        let jobs = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(JobRecord::try_from)
            .collect::<Result<_>>()?;
        Ok(Paged::new(jobs, |job: &JobRecord| Cursor {
            time: job.created_at,
            id: job.id.0,
        }))
    }

    pub async fn job(self, id: JobId) -> Result<JobRecord> {
        let row = select_jobs!("WHERE id = $1", id.0)
            .fetch_optional(&self.0.pool)
            .await?;
        row.ok_or(Error::NotFound(Entity::Job))?.try_into()
    }

    async fn dead_job(self, id: JobId) -> Result<JobRecord> {
        match self.job(id).await? {
            job if job.state == JobState::Dead => Ok(job),
            job => Err(Refusal::conflict(
                "job_state",
                format!("The job is {}, not dead.", job.state),
            )
            .into()),
        }
    }

    /// Queues a dead job again. If its death failed a task, that task is retried.
    pub async fn retry_job(self, id: JobId) -> Result<()> {
        let record = self.dead_job(id).await?;
        if let Some(run) = Job::of(&record.kind, record.subject).and_then(Job::run) {
            let run = self.0.runs().get(run).await?;
            let again = match run.kind {
                RunKind::Prove => Command::Prove,
                _ => Command::Retry {
                    run: Some(run.id),
                    agent: None,
                },
            };
            match self.0.tasks().command(run.task_id, again).await {
                Err(error) if !error.has_moved_on() => return Err(error),
                _ => {}
            }
        }
        let mut tx = self.0.pool.begin().await?;
        // If the same work is already queued again, this row has nothing left to do.
        sqlx::query!(
            "UPDATE jobs j SET (state, finished_at) = (
                     SELECT CASE count(*) WHEN 0 THEN 'queued' ELSE 'discarded' END,
                         CASE WHEN count(*) > 0 THEN now() END
                     FROM jobs WHERE kind = j.kind AND subject = j.subject AND state IN ('queued', 'running')
                 ), attempts = 0, run_at = now(), waiting_for = NULL
             WHERE id = $1 AND state = 'dead'",
            id.0
        )
        .execute(&mut *tx).await?;
        self.0.record(&mut tx, act_on("job.retry", &record)).await?;
        tx.commit().await?;
        self.0.bus.signal(Signal::Due(record.queue));
        Ok(())
    }

    pub async fn discard_job(self, id: JobId) -> Result<()> {
        let record = self.dead_job(id).await?;
        let mut tx = self.0.pool.begin().await?;
        sqlx::query!(
            "UPDATE jobs SET state = 'discarded' WHERE id = $1 AND state = 'dead'",
            id.0
        )
        .execute(&mut *tx)
        .await?;
        self.0
            .record(&mut tx, act_on("job.discard", &record))
            .await?;
        Ok(tx.commit().await?)
    }
}
