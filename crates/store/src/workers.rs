//! The worker processes that are alive, and what they say of themselves.

use planloop_domain::{
    environment::Sandbox,
    job::{Diagnosis, Queue, Worker},
    repo_name::RepoName,
};
use sqlx::types::Json;
use uuid::Uuid;

use crate::{Result, Store, bus::Signal};

#[derive(Clone, Copy)]
pub struct Workers<'a>(pub(crate) &'a Store);

pub struct Heartbeat<'a> {
    pub id: Uuid,
    pub host: &'a str,
    pub queues: &'a [Queue],
    pub cache_id: &'a str,
    pub sandbox: Option<&'a Sandbox>,
}

/// What a live worker has found out about its own parts.
pub struct WorkerHealth {
    pub host: String,
    pub queues: Vec<Queue>,
    pub cache_id: String,
    /// `None` until it has answered [`Workers::request_diagnoses`].
    pub diagnoses: Option<Vec<Diagnosis>>,
}

/// A newer release's worker may serve queues that this one does not know.
fn known_queues(names: &[String]) -> Vec<Queue> {
    names.iter().filter_map(|name| name.parse().ok()).collect()
}

impl Workers<'_> {
    pub async fn beat(self, beat: Heartbeat<'_>) -> Result<()> {
        sqlx::query!(
            "INSERT INTO workers (id, host, queues, cache_id, sandbox) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET seen_at = now(), cache_id = $4",
            beat.id,
            beat.host,
            &beat.queues.iter().map(Queue::to_string).collect::<Vec<_>>(),
            beat.cache_id,
            beat.sandbox.map(Json) as _
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    pub async fn leave(self, id: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM workers WHERE id = $1", id)
            .execute(&self.0.pool)
            .await?;
        Ok(())
    }

    pub async fn list(self) -> Result<Vec<Worker>> {
        let rows = sqlx::query!(
            r#"SELECT id, host, queues, started_at, seen_at,
                   (SELECT count(*) FROM jobs WHERE state = 'running' AND worker_id = w.id) AS "running!"
               FROM workers w WHERE seen_at > now() - interval '15 seconds' ORDER BY started_at"#
        );
        let workers = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|row| Worker {
                id: row.id,
                host: row.host,
                queues: known_queues(&row.queues),
                running: row.running,
                started_at: row.started_at,
                seen_at: row.seen_at,
            });
        Ok(workers.collect())
    }

    /// What the newest worker that takes runs says of its sandboxes.
    pub async fn sandbox(self) -> Result<Option<Sandbox>> {
        let sandbox = sqlx::query_scalar!(
            r#"SELECT sandbox AS "sandbox!: Json<Sandbox>" FROM workers WHERE sandbox IS NOT NULL
           ORDER BY seen_at DESC LIMIT 1"#
        );
        Ok(sandbox
            .fetch_optional(&self.0.pool)
            .await?
            .map(|sandbox| sandbox.0))
    }

    /// Has every worker check its parts, and try `repo` if one is named.
    pub async fn request_diagnoses(self, repo: Option<&RepoName>) -> Result<()> {
        sqlx::query!(
            "UPDATE workers SET diagnoses = NULL, asked_repo = $1",
            repo.map(RepoName::as_str)
        )
        .execute(&self.0.pool)
        .await?;
        self.0.bus.signal(Signal::Diagnose);
        Ok(())
    }

    pub async fn asked_repo(self, id: Uuid) -> Result<Option<RepoName>> {
        let repo = sqlx::query_scalar!("SELECT asked_repo FROM workers WHERE id = $1", id);
        Ok(repo
            .fetch_optional(&self.0.pool)
            .await?
            .flatten()
            .and_then(|repo| repo.parse().ok()))
    }

    /// Dropped if another repository has been asked about since.
    pub async fn answer(
        self,
        id: Uuid,
        repo: Option<&RepoName>,
        diagnoses: &[Diagnosis],
    ) -> Result<()> {
        sqlx::query!(
        "UPDATE workers SET diagnoses = $3 WHERE id = $1 AND asked_repo IS NOT DISTINCT FROM $2",
        id,
        repo.map(RepoName::as_str),
        Json(diagnoses) as _
    )
    .execute(&self.0.pool)
    .await?;
        Ok(())
    }

    pub async fn health(self) -> Result<Vec<WorkerHealth>> {
        let rows = sqlx::query!(
            r#"SELECT host, queues, cache_id, diagnoses AS "diagnoses: Json<Vec<Diagnosis>>" FROM workers
               WHERE seen_at > now() - interval '15 seconds' ORDER BY started_at"#
        );
        let health = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|row| WorkerHealth {
                host: row.host,
                queues: known_queues(&row.queues),
                cache_id: row.cache_id,
                diagnoses: row.diagnoses.map(|found| found.0),
            });
        Ok(health.collect())
    }
}
