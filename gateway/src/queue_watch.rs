//! Keeps the queue dashboard true, also while no worker runs.

use std::time::Duration;

use planloop_domain::ids::JobId;
use planloop_store::{Result, Store};

const INTERVAL: Duration = Duration::from_secs(5);

pub(crate) async fn run(store: &Store) {
    let mut swept_to = None;
    loop {
        tokio::time::sleep(INTERVAL).await;
        match look(store, swept_to).await {
            Ok(next) => swept_to = next,
            Err(error) => tracing::debug!(%error, "could not look at the queues"),
        }
    }
}

/// Returns how far the dead jobs have been swept.
async fn look(store: &Store, swept_to: Option<JobId>) -> Result<Option<JobId>> {
    let statuses = store.queues().statuses().await?;
    for status in statuses.iter().filter(|status| status.depth > 0) {
        store.queues().sample(status, 0, 0).await?;
    }
    if statuses.iter().all(|status| status.dead == 0) {
        return Ok(None);
    }
    store.queues().sweep_solved(swept_to).await
}
