//! The runs of past tasks, added up for each agent and model that worked on them.

use chrono::{DateTime, Utc};
use planloop_domain::{agents::BUILTIN, ids::UserId, outcomes::Stint, text};

use crate::{Result, Store, error::decode};

const MOST_TASKS: i64 = 20_000;

#[derive(Clone, Copy)]
pub struct Outcomes<'a>(pub(crate) &'a Store);

pub struct OutcomeFilter<'a> {
    /// Tasks that have started a run since then count, with all of their runs.
    pub since: DateTime<Utc>,
    pub user: Option<UserId>,
    pub repo: Option<&'a str>,
}

impl Outcomes<'_> {
    /// The stints of the newest tasks that fit, and whether there are older ones.
    pub async fn stints(self, filter: OutcomeFilter<'_>) -> Result<(Vec<Stint>, bool)> {
        let rows = sqlx::query!(
            r#"WITH chosen AS (
                   SELECT id, repo, status, merged_at, count(*) OVER () AS fitting FROM tasks
                   WHERE id IN (SELECT task_id FROM runs WHERE started_at >= $1 AND kind <> 'prove')
                       AND ($2::uuid IS NULL OR user_id = $2) AND ($3::text IS NULL OR lower(repo) = lower($3))
                   ORDER BY id DESC LIMIT $4
               )
               SELECT t.id, t.repo, t.status, t.merged_at, t.fitting AS "fitting!",
                   coalesce(r.implementer ->> 'agent', $5) AS "agent!",
                   coalesce(r.implementer ->> 'model_id', 'unknown') AS "model_id!",
                   min(r.started_at) AS "first_start!", max(r.started_at) AS "last_start!", count(*) AS "runs!",
                   count(*) FILTER (WHERE r.kind = 'repair' AND is_first) AS "repairs!",
                   count(*) FILTER (WHERE r.kind = 'follow_up' AND is_first) AS "follow_ups!",
                   extract(epoch FROM sum(coalesce(r.stopped_at, now()) - r.started_at))::bigint AS "run_seconds!",
                   sum(r.tokens)::bigint AS "tokens!", sum(r.cost) AS cost,
                   max(r.started_at) FILTER (WHERE r.outcome = 'delivered') AS last_delivery
               FROM chosen t JOIN runs r ON r.task_id = t.id AND r.kind <> 'prove' AND r.started_at IS NOT NULL,
                   -- A run that goes on from unfinished work of its own kind is no further repair or follow-up.
                   LATERAL (SELECT NOT EXISTS (SELECT FROM runs WHERE id = r.resumes AND kind = r.kind) AS is_first) run
               GROUP BY 1, 2, 3, 4, 5, 6, 7"#,
            filter.since,
            filter.user.map(|user| user.0),
            filter.repo.map(text::storable),
            MOST_TASKS,
            BUILTIN
        );
        let rows = rows.fetch_all(&self.0.pool).await?;

        let is_cut = rows.first().is_some_and(|row| row.fitting > MOST_TASKS);
        let stints = rows.into_iter().map(|row| {
            Ok(Stint {
                task: row.id.into(),
                repo: row.repo,
                status: decode("tasks.status", &row.status)?,
                merged_at: row.merged_at,
                agent: row.agent,
                model_id: row.model_id,
                first_start: row.first_start,
                last_start: row.last_start,
                last_delivery: row.last_delivery,
                runs: row.runs,
                repairs: row.repairs,
                follow_ups: row.follow_ups,
                run_seconds: row.run_seconds,
                tokens: row.tokens,
                cost: row.cost,
            })
        });
        Ok((stints.collect::<Result<_>>()?, is_cut))
    }
}
