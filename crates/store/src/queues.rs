//! The queues as an operator sees and steers them.

use planloop_domain::{
    ids::{JobId, RunId},
    job::{Diagnosis, Job, JobRecord, JobState, Queue, QueueSample, QueueStatus, Worker},
    refusal::Refusal,
    run::RunOutcome,
    task::TaskAction,
};
use sqlx::types::Json;
use uuid::Uuid;

use crate::{
    Result, Store,
    bus::Signal,
    found,
    paging::{Cursor, PAGE, Paged},
    rows,
};

/// What a worker says of itself.
pub struct Heartbeat<'a> {
    pub id: Uuid,
    pub host: &'a str,
    pub queues: &'a [Queue],
    pub cache_id: &'a str,
    /// Set if it has just checked its parts.
    pub diagnoses: Option<&'a [Diagnosis]>,
}

/// What a live worker has found out about its own parts.
pub struct WorkerHealth {
    pub host: String,
    pub queues: Vec<String>,
    pub cache_id: String,
    /// `None` until it has answered [`Store::request_diagnoses`].
    pub diagnoses: Option<Json<Vec<Diagnosis>>>,
}

fn names(queues: &[Queue]) -> Vec<String> {
    queues.iter().map(Queue::to_string).collect()
}

impl Store {
    pub async fn queue_statuses(&self) -> Result<Vec<QueueStatus>> {
        let statuses = sqlx::query_scalar!(
            r#"SELECT to_jsonb(s) AS "s!: Json<QueueStatus>" FROM unnest($1::text[]) AS q(name), LATERAL (
                   SELECT name AS queue, EXISTS (SELECT FROM paused_queues WHERE queue = name) AS paused,
                       count(*) FILTER (WHERE state = 'queued' AND run_at <= now()) AS depth,
                       count(*) FILTER (WHERE state = 'queued' AND run_at > now()) AS scheduled,
                       count(*) FILTER (WHERE state = 'running') AS running,
                       (SELECT count(*) FROM jobs WHERE queue = name AND state = 'dead' AND finished_at IS NOT NULL) AS dead,
                       greatest(extract(epoch FROM now() - min(run_at) FILTER (WHERE state = 'queued')), 0) AS oldest_wait_seconds
                   FROM jobs WHERE queue = name AND state IN ('queued', 'running')
               ) s"#,
            &names(Queue::ALL)
        );
        Ok(rows(statuses.fetch_all(&self.pool).await?))
    }

    /// Adds a worker's counts of finished attempts, and the queue's present depth, to this minute's sample.
    pub async fn sample_queue(&self, status: &QueueStatus, succeeded: i64, failed: i64) -> Result<()> {
        sqlx::query!(
            "INSERT INTO queue_samples AS s VALUES (date_trunc('minute', now()), $1, $2, $3, $4, $5)
             ON CONFLICT (minute, queue) DO UPDATE SET depth = greatest(s.depth, $2),
                 oldest_wait_seconds = greatest(s.oldest_wait_seconds, $3), succeeded = s.succeeded + $4, failed = s.failed + $5",
            status.queue.as_str(),
            status.depth,
            status.oldest_wait_seconds,
            succeeded,
            failed
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn queue_history(&self, minutes: i32) -> Result<Vec<QueueSample>> {
        let samples = sqlx::query_scalar!(
            r#"SELECT to_jsonb(s) AS "s!: Json<QueueSample>" FROM queue_samples s
               WHERE minute > now() - make_interval(mins => $1) AND queue = ANY($2) ORDER BY minute, queue"#,
            minutes,
            &names(Queue::ALL)
        );
        Ok(rows(samples.fetch_all(&self.pool).await?))
    }

    /// A paused queue starts no job. Those that are running finish.
    pub async fn set_paused(&self, queue: Queue, paused: bool) -> Result<()> {
        let change = match paused {
            true => sqlx::query!("INSERT INTO paused_queues VALUES ($1) ON CONFLICT DO NOTHING", queue.as_str()),
            false => sqlx::query!("DELETE FROM paused_queues WHERE queue = $1", queue.as_str()),
        };
        change.execute(&self.pool).await?;
        self.bus.signal(Signal::Due(queue));
        Ok(())
    }

    pub async fn jobs(
        &self,
        state: Option<JobState>,
        queue: Option<Queue>,
        cursor: Cursor,
    ) -> Result<Paged<JobRecord>> {
        let jobs = sqlx::query_scalar!(
            r#"SELECT to_jsonb(j) AS "j!: Json<JobRecord>" FROM jobs j
               WHERE id < $1 AND ($2::text IS NULL OR state = $2) AND ($3::text IS NULL OR queue = $3)
               ORDER BY id DESC LIMIT $4"#,
            cursor.id,
            state.map(JobState::as_str),
            queue.map(Queue::as_str),
            PAGE + 1
        );
        Ok(Paged::new(rows(jobs.fetch_all(&self.pool).await?), |job| Cursor { time: job.created_at, id: job.id.0 }))
    }

    pub async fn job(&self, id: JobId) -> Result<JobRecord> {
        let job = sqlx::query_scalar!(r#"SELECT to_jsonb(j) AS "j!: Json<JobRecord>" FROM jobs j WHERE id = $1"#, id.0);
        found(job.fetch_optional(&self.pool).await?, "job")
    }

    async fn dead_job(&self, id: JobId) -> Result<JobRecord> {
        match self.job(id).await? {
            job if job.state == JobState::Dead => Ok(job),
            job => Err(Refusal::conflict("job_state", format!("The job is {}, not dead.", job.state)).into()),
        }
    }

    /// Queues a dead job again. If its death failed a task, that task is retried.
    pub async fn retry_job(&self, id: JobId) -> Result<()> {
        let record = self.dead_job(id).await?;
        if let Some(Job::PrepareRun(run) | Job::ExecuteRun(run) | Job::DeliverRun(run)) =
            Job::from_key(&record.kind, record.subject)
        {
            self.retry_task_of(run).await?;
        }
        // If the same work is already queued again, this row has nothing left to do.
        sqlx::query!(
            "UPDATE jobs j SET (state, finished_at) = (
                     SELECT CASE count(*) WHEN 0 THEN 'queued' ELSE 'discarded' END, CASE WHEN count(*) > 0 THEN now() END
                     FROM jobs WHERE kind = j.kind AND subject = j.subject AND state IN ('queued', 'running')
                 ), attempts = 0, run_at = now()
             WHERE id = $1 AND state = 'dead'",
            id.0
        )
        .execute(&self.pool)
        .await?;
        self.bus.signal(Signal::Due(record.queue));
        Ok(())
    }

    async fn retry_task_of(&self, run: RunId) -> Result<()> {
        let (mut tx, mut record) = self.open_task(self.run(run).await?.task_id).await?;
        let last = tx.last_run(record.task.id).await?.filter(|last| last.id == run).and_then(|last| last.outcome);
        if matches!(last, Some(RunOutcome::Failed | RunOutcome::Undelivered))
            && record.task.allow(TaskAction::Retry).is_ok()
        {
            tx.act(&mut record, TaskAction::Retry, "").await?;
        }
        tx.commit().await
    }

    pub async fn discard_job(&self, id: JobId) -> Result<()> {
        self.dead_job(id).await?;
        sqlx::query!("UPDATE jobs SET state = 'discarded' WHERE id = $1 AND state = 'dead'", id.0)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn worker_alive(&self, beat: Heartbeat<'_>) -> Result<()> {
        sqlx::query!(
            "INSERT INTO workers (id, host, queues, cache_id, diagnoses) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET seen_at = now(), cache_id = $4, diagnoses = coalesce($5, workers.diagnoses)",
            beat.id,
            beat.host,
            &names(beat.queues),
            beat.cache_id,
            beat.diagnoses.map(Json) as _
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn worker_left(&self, id: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM workers WHERE id = $1", id).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn workers(&self) -> Result<Vec<Worker>> {
        let workers = sqlx::query_scalar!(
            r#"SELECT to_jsonb(w) || jsonb_build_object(
                   'running', (SELECT count(*) FROM jobs WHERE state = 'running' AND worker_id = w.id)
               ) AS "w!: Json<Worker>"
               FROM workers w WHERE seen_at > now() - interval '15 seconds' ORDER BY started_at"#
        );
        Ok(rows(workers.fetch_all(&self.pool).await?))
    }

    pub async fn request_diagnoses(&self) -> Result<()> {
        sqlx::query!("UPDATE workers SET diagnoses = NULL").execute(&self.pool).await?;
        self.bus.signal(Signal::Diagnose);
        Ok(())
    }

    pub async fn worker_health(&self) -> Result<Vec<WorkerHealth>> {
        let health = sqlx::query_as!(
            WorkerHealth,
            r#"SELECT host, queues, cache_id, diagnoses AS "diagnoses: _" FROM workers
               WHERE seen_at > now() - interval '15 seconds' ORDER BY started_at"#
        );
        Ok(health.fetch_all(&self.pool).await?)
    }

    /// Deletes records that have served their purpose. Dead jobs stay until someone retries or discards them.
    pub async fn tidy(&self) -> Result<()> {
        sqlx::query!(
            "WITH old_jobs AS (
                 DELETE FROM jobs WHERE id = ANY(ARRAY(
                     SELECT id FROM jobs WHERE state IN ('done', 'discarded') AND finished_at < now() - interval '1 day'
                     LIMIT 20000 FOR UPDATE SKIP LOCKED
                 ))
             ), old_samples AS (DELETE FROM queue_samples WHERE minute < now() - interval '7 days'),
             old_tokens AS (DELETE FROM tokens WHERE expires_at < now())
             DELETE FROM workers WHERE seen_at < now() - interval '1 hour'"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
