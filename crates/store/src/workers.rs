//! The worker processes that are alive, and what they say of themselves.

use planloop_domain::{
    environment::Sandbox,
    job::{Diagnosis, Queue, Worker},
    repo_name::RepoName,
};
use sqlx::types::Json;
use uuid::Uuid;

use crate::{Entity, Error, Result, Store, bus::Signal};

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
    pub name: String,
    pub queues: Vec<Queue>,
    pub cache_id: String,
    /// `None` until it has answered [`Workers::request_diagnoses`].
    pub diagnoses: Option<Vec<Diagnosis>>,
}

pub struct DiagnosisRequest {
    /// To be tried as well.
    pub repo: Option<RepoName>,
}

/// A newer release's worker may serve queues that this one does not know.
fn known_queues(names: &[String]) -> Vec<Queue> {
    names.iter().filter_map(|name| name.parse().ok()).collect()
}

impl Workers<'_> {
    /// Returns whether the worker has been asked to check its parts, which it may not have heard through Redis.
    pub async fn beat(self, beat: Heartbeat<'_>) -> Result<bool> {
        let asked = sqlx::query_scalar!(
            "INSERT INTO workers (id, host, queues, cache_id, sandbox) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET seen_at = now(), cache_id = $4 RETURNING asked",
            beat.id,
            beat.host,
            &beat.queues.iter().map(Queue::to_string).collect::<Vec<_>>(),
            beat.cache_id,
            beat.sandbox.map(Json) as _
        );
        Ok(asked.fetch_one(&self.0.pool).await?)
    }

    pub async fn leave(self, id: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM workers WHERE id = $1", id)
            .execute(&self.0.pool)
            .await?;
        Ok(())
    }

    pub async fn live(self) -> Result<Vec<Worker>> {
        self.list(true).await
    }

    /// Those that fell silent without leaving.
    pub async fn lost(self) -> Result<Vec<Worker>> {
        self.list(false).await
    }

    pub async fn forget_lost(self, id: Uuid) -> Result<()> {
        let forgotten = sqlx::query!(
            "DELETE FROM workers WHERE id = $1 AND seen_at <= now() - interval '15 seconds' RETURNING id",
            id
        );
        forgotten
            .fetch_optional(&self.0.pool)
            .await?
            .map(drop)
            .ok_or(Error::NotFound(Entity::LostWorker))
    }

    /// The newest 1,000, oldest first.
    async fn list(self, are_live: bool) -> Result<Vec<Worker>> {
        let rows = sqlx::query!(
            r#"SELECT id, host, queues, started_at, seen_at,
                   (SELECT count(*) FROM jobs WHERE state = 'running' AND worker_id = w.id) AS "running!"
               FROM workers w WHERE (seen_at > now() - interval '15 seconds') = $1 ORDER BY started_at DESC LIMIT 1000"#,
            are_live
        );
        let workers = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .rev()
            .map(|row| Worker {
                id: row.id,
                name: Worker::name_of(row.id, &row.host),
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
            "UPDATE workers SET diagnoses = NULL, asked = true, asked_repo = $1",
            repo.map(RepoName::as_str)
        )
        .execute(&self.0.pool)
        .await?;
        self.0.bus.signal(Signal::Diagnose);
        Ok(())
    }

    /// `None` if the worker owes no answer.
    pub async fn take_request(self, id: Uuid) -> Result<Option<DiagnosisRequest>> {
        let repo = sqlx::query_scalar!(
            "UPDATE workers SET asked = false WHERE id = $1 AND (asked OR diagnoses IS NULL) RETURNING asked_repo",
            id
        );
        let repo = repo.fetch_optional(&self.0.pool).await?;
        Ok(repo.map(|repo| DiagnosisRequest {
            repo: repo.and_then(|repo| repo.parse().ok()),
        }))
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
            r#"SELECT id, host, queues, cache_id, diagnoses AS "diagnoses: Json<Vec<Diagnosis>>" FROM workers
               WHERE seen_at > now() - interval '15 seconds' ORDER BY started_at"#
        );
        let health = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|row| WorkerHealth {
                name: Worker::name_of(row.id, &row.host),
                queues: known_queues(&row.queues),
                cache_id: row.cache_id,
                diagnoses: row.diagnoses.map(|found| found.0),
            });
        Ok(health.collect())
    }
}
