//! The queues as an operator sees and steers them.

mod dead;
mod records;

use planloop_domain::{
    audit::Act,
    job::{Queue, QueueSample, QueueStatus},
};
use serde_json::json;
use strum::VariantArray;

use crate::{Result, Store, bus::Signal, error::decode};

#[derive(Clone, Copy)]
pub struct Queues<'a>(pub(crate) &'a Store);

fn all_names() -> Vec<String> {
    Queue::VARIANTS.iter().map(Queue::to_string).collect()
}

impl Queues<'_> {
    pub async fn statuses(self) -> Result<Vec<QueueStatus>> {
        let rows = sqlx::query!(
            r#"SELECT name AS "name!", EXISTS (SELECT FROM paused_queues WHERE queue = name) AS "paused!",
                   depth AS "depth!", scheduled AS "scheduled!", running AS "running!", (
                       SELECT count(*) FROM jobs WHERE queue = name AND state = 'dead' AND finished_at IS NOT NULL
                   ) AS "dead!", greatest(extract(epoch FROM now() - oldest), 0)::float8 AS "oldest_wait_seconds!", (
                       SELECT count(*) FROM workers WHERE name = ANY(queues) AND seen_at > now() - interval '15 seconds'
                   ) AS "workers!"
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
                workers: row.workers,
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
}
