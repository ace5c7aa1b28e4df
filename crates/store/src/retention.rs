//! Deleting the bulk of tasks that finished long ago. Their plans, runs, usage and audit trail stay.

use chrono::{DateTime, Utc};
use planloop_domain::ids::TaskId;

use crate::{Result, tasks::Tasks};

/// One task can have hundreds of megabytes.
const BATCH: i64 = 10;

impl Tasks<'_> {
    /// Prunes one batch of the tasks that have been finished for `days`. Returns whether there may be more.
    pub async fn prune(self, days: u16) -> Result<bool> {
        let pruned = sqlx::query!(
            "WITH old AS MATERIALIZED (
                 SELECT id FROM tasks t
                 WHERE pruned_at IS NULL AND status IN ('completed', 'cancelled')
                     AND updated_at < now() - make_interval(days => $1)
                     AND NOT EXISTS (SELECT FROM runs WHERE task_id = t.id AND state <> 'ended')
                 ORDER BY updated_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
             ), their_runs AS (SELECT id FROM runs WHERE task_id IN (SELECT id FROM old)),
             logs AS (DELETE FROM run_logs WHERE task_id IN (SELECT id FROM old)),
             diffs AS (DELETE FROM task_diffs WHERE task_id IN (SELECT id FROM old)),
             work AS (DELETE FROM run_work WHERE run_id IN (SELECT id FROM their_runs)),
             patches AS (DELETE FROM starting_patches WHERE run_id IN (SELECT id FROM their_runs)),
             content AS (DELETE FROM lfs_objects WHERE run_id IN (SELECT id FROM their_runs))
             UPDATE tasks SET pruned_at = now() WHERE id IN (SELECT id FROM old)",
            i32::from(days),
            BATCH
        );
        Ok(pruned.execute(&self.0.pool).await?.rows_affected() == BATCH as u64)
    }

    pub async fn pruned_at(self, id: TaskId) -> Result<Option<DateTime<Utc>>> {
        let at = sqlx::query_scalar!("SELECT pruned_at FROM tasks WHERE id = $1", id.0);
        Ok(at.fetch_optional(&self.0.pool).await?.flatten())
    }
}
