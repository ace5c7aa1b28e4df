//! Clears away what is no longer needed: finished tasks, where the operator has set a time for that, and the
//! temporary folders of killed workers.

use std::time::Duration;

use crate::Workers;

const INTERVAL: Duration = Duration::from_secs(600);
/// Between batches, so that a first run over years of tasks leaves Postgres to its users.
const PAUSE: Duration = Duration::from_millis(500);

pub(crate) async fn keep_pruning(workers: &Workers) {
    while let Some(days) = workers.settings.retention_days {
        let has_more = workers
            .store
            .tasks()
            .prune(days)
            .await
            .unwrap_or_else(|error| {
                tracing::warn!(%error, "could not prune finished tasks");
                false
            });
        tokio::time::sleep(if has_more { PAUSE } else { INTERVAL }).await;
    }
}

pub(crate) async fn keep_sweeping() {
    loop {
        let _ = tokio::task::spawn_blocking(planloop_repo::temporary::sweep).await;
        tokio::time::sleep(INTERVAL).await;
    }
}
