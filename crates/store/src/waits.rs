//! What holds work up. It is read from the jobs, queues and workers when asked, so it cannot go stale.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use planloop_domain::{
    job::Job,
    text,
    waiting::{self, Hindrance, Waiting},
};
use strum::VariantNames;
use uuid::Uuid;

use crate::{Result, Store, runs::CallPass, turns::Lease};

#[derive(Clone, Copy)]
pub struct Waits<'a>(pub(crate) &'a Store);

impl Waits<'_> {
    /// By the ids of those conversations, sessions and tasks among `ids` that wait.
    pub async fn of(self, ids: &[Uuid]) -> Result<HashMap<Uuid, Waiting>> {
        let rows = sqlx::query!(
            r#"WITH subjects (owner, subject, run_wait, model_wait, model_wait_until) AS (
                   SELECT id, id, NULL, NULL, NULL::timestamptz FROM tasks WHERE id = ANY($1)
                   UNION ALL SELECT task_id, id, waiting_for, model_wait, model_wait_until FROM runs
                       WHERE task_id = ANY($1) AND state <> 'ended'
                   UNION ALL SELECT id, id, NULL, NULL, NULL FROM sessions
                       WHERE id = ANY($1) AND phase IN ('cloning', 'approving')
                   UNION ALL SELECT s.id, c.id, NULL, model_wait, model_wait_until
                       FROM sessions s JOIN conversations c ON c.id = s.conversation_id
                       WHERE s.id = ANY($1) AND s.status = 'active' AND lease_holder IS NOT NULL
                   UNION ALL SELECT id, id, NULL, model_wait, model_wait_until FROM conversations
                       WHERE id = ANY($1) AND lease_holder IS NOT NULL
               )
               SELECT owner AS "owner!", run_wait, model_wait_until,
                   CASE WHEN model_wait_until > now() THEN model_wait END AS model_wait,
                   j.queue AS "queue?", j.waiting_for AS job_wait, greatest(j.run_at, now()) AS job_wait_until,
                   EXISTS (SELECT FROM paused_queues p WHERE p.queue = j.queue) AS "is_paused!",
                   EXISTS (
                       SELECT FROM workers WHERE j.queue = ANY(queues) AND seen_at > now() - interval '15 seconds'
                   ) AS "is_served!"
               FROM subjects s LEFT JOIN jobs j
                   ON j.kind = ANY($2) AND j.subject = s.subject AND j.state IN ('queued', 'running')
                       AND (j.state = 'queued' OR j.lease_until < now())"#,
            ids,
            Job::VARIANTS as _
        );

        let mut hindrances: HashMap<Uuid, Vec<Hindrance>> = HashMap::new();
        for row in rows.fetch_all(&self.0.pool).await? {
            let queue = row.queue.and_then(|queue| queue.parse().ok());
            let retry = |(error, at)| Hindrance::Retry { error, at };
            let found = [
                queue.filter(|_| row.is_paused).map(Hindrance::Paused),
                queue.filter(|_| !row.is_served).map(Hindrance::NoWorker),
                queue
                    .filter(|_| self.0.bus.is_cut_off())
                    .map(|_| Hindrance::NoRedis),
                row.job_wait.zip(row.job_wait_until).map(retry),
                row.model_wait.zip(row.model_wait_until).map(retry),
                row.run_wait.map(Hindrance::Run),
            ];
            hindrances
                .entry(row.owner)
                .or_default()
                .extend(found.into_iter().flatten());
        }
        Ok(hindrances
            .into_iter()
            .filter_map(|(id, found)| Some((id, waiting::explain(found)?)))
            .collect())
    }

    /// Notes that a turn's model call failed, and when it is tried again.
    pub async fn turn_waits(self, lease: &Lease, error: &str, until: DateTime<Utc>) -> Result<()> {
        sqlx::query!(
            "UPDATE conversations SET model_wait = $3, model_wait_until = $4 WHERE id = $1 AND lease_holder = $2",
            lease.conversation.0,
            lease.holder,
            text::error_text(error),
            until
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// The same for a run.
    pub async fn run_waits(self, pass: &CallPass, error: &str, until: DateTime<Utc>) -> Result<()> {
        sqlx::query!(
            "UPDATE runs SET model_wait = $2, model_wait_until = $3 WHERE id = $1",
            pass.run.0,
            text::error_text(error),
            until
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }
}
