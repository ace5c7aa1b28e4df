//! The log of a task's runs.

use planloop_domain::{
    ids::{RunId, TaskId},
    limits,
    run::LogChunk,
    text,
};
use sqlx::PgExecutor;

use crate::{Result, Store, runs::RunPass};

const PAGE: i64 = 200;

#[derive(Clone, Copy)]
pub struct Logs<'a>(pub(crate) &'a Store);

impl Logs<'_> {
    pub async fn append(self, pass: &RunPass, text: &str) -> Result<()> {
        append(&self.0.pool, pass.run.task_id, pass.run.id, text).await
    }

    /// The chunks that follow chunk `after`, and whether there are more.
    pub async fn after(self, task: TaskId, after: i64) -> Result<(Vec<LogChunk>, bool)> {
        let chunks = sqlx::query_as!(
            LogChunk,
            "SELECT id, run_id, at, text FROM run_logs WHERE task_id = $1 AND id > $2 ORDER BY id LIMIT $3",
            task.0,
            after,
            PAGE + 1
        );
        let mut chunks = chunks.fetch_all(&self.0.pool).await?;
        let more = chunks.len() > PAGE as usize;
        chunks.truncate(PAGE as usize);
        Ok((chunks, more))
    }
}

/// Appends to a run's log, up to its limit.
pub(crate) async fn append(
    db: impl PgExecutor<'_>,
    task: TaskId,
    run: RunId,
    text: &str,
) -> Result<()> {
    let text = text::storable(&text::cut_middle(text, 256 * 1024));
    // The run's row stays locked until the insert commits, so that ids become visible in order.
    sqlx::query!(
        "WITH counted AS (
             UPDATE runs SET log_bytes = log_bytes + octet_length($3) WHERE id = $1 AND log_bytes <= $4
             RETURNING log_bytes
         )
         INSERT INTO run_logs (task_id, run_id, text)
         SELECT $2, $1, CASE WHEN log_bytes <= $4 THEN $3 ELSE $5 END FROM counted",
        run.0,
        task.0,
        text,
        limits::RUN_LOG_BYTES,
        "[The log has reached its size limit. The run goes on.]\n"
    )
    .execute(db)
    .await?;
    Ok(())
}
