//! The log of a task's runs.

use planloop_domain::{
    ids::{RunId, TaskId},
    limits,
    run::LogChunk,
    text,
};
use sqlx::PgConnection;

use crate::{Result, Store, runs::RunPass};

const PAGE: i64 = 200;

#[derive(Clone, Copy)]
pub struct Logs<'a>(pub(crate) &'a Store);

impl Logs<'_> {
    pub async fn append(self, pass: &RunPass, text: &str) -> Result<()> {
        append(
            &mut *self.0.pool.acquire().await?,
            pass.run.task_id,
            pass.run.id,
            text,
        )
        .await
    }

    /// About the last `bytes` of the task's log.
    pub async fn end(self, task: TaskId, bytes: usize) -> Result<String> {
        let chunks = sqlx::query_scalar!(
            r#"SELECT text AS "text!" FROM (
               SELECT id, text, sum(octet_length(text)) OVER (ORDER BY id DESC) - octet_length(text) AS later
               FROM run_logs WHERE task_id = $1
           ) chunks WHERE later < $2 ORDER BY id"#,
            task.0,
            bytes as i64
        );
        Ok(text::tail(&chunks.fetch_all(&self.0.pool).await?.concat(), bytes).into())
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

/// Appends to a run's log. Past its limit the log loses its middle, since its end says how things came out.
pub(crate) async fn append(
    db: &mut PgConnection,
    task: TaskId,
    run: RunId,
    text: &str,
) -> Result<()> {
    let text = text::storable(&text::cut_middle(text, 256 * 1024));
    // The run's row stays locked until the insert commits, so that ids become visible in order.
    let bytes = sqlx::query_scalar!(
        "WITH counted AS (UPDATE runs SET log_bytes = log_bytes + octet_length($3) WHERE id = $1 RETURNING log_bytes),
             added AS (INSERT INTO run_logs (task_id, run_id, text) SELECT $2, $1, $3 FROM counted)
         SELECT log_bytes FROM counted",
        run.0,
        task.0,
        text
    );
    if bytes.fetch_optional(&mut *db).await? <= Some(limits::RUN_LOG_BYTES) {
        return Ok(());
    }
    sqlx::query!(
        "WITH placed AS (
             SELECT id, sum(octet_length(text)) OVER (ORDER BY id) AS up_to,
                 sum(octet_length(text)) OVER (ORDER BY id DESC) AS onwards
             FROM run_logs WHERE task_id = $2 AND run_id = $1
         ), middle AS (SELECT id FROM placed WHERE up_to > $3::bigint / 4 AND onwards > $3 / 2),
         dropped AS (DELETE FROM run_logs WHERE id IN (SELECT id FROM middle) AND id > (SELECT min(id) FROM middle)),
         marked AS (UPDATE run_logs SET text = $4 WHERE id = (SELECT min(id) FROM middle))
         UPDATE runs SET log_bytes = $3 / 4 * 3 WHERE id = $1",
        run.0,
        task.0,
        limits::RUN_LOG_BYTES,
        "\n[The log outgrew its size limit, and its middle was dropped.]\n"
    )
    .execute(db)
    .await?;
    Ok(())
}
