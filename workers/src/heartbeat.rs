//! What a worker does besides jobs: says that it lives, samples the queues, and clears away old records.

use std::{collections::HashMap, time::Duration};

use planloop_domain::job::Queue;
use planloop_store::{bus::Signal, workers::Heartbeat};
use uuid::Uuid;

use crate::{Workers, failure::Result};

const INTERVAL: Duration = Duration::from_secs(5);
const BEATS_BETWEEN_TIDYING: u64 = 60;

pub(crate) async fn run(workers: &Workers, id: Uuid) {
    tokio::join!(keep_beating(workers, id), answer_for_parts(workers, id));
}

async fn keep_beating(workers: &Workers, id: Uuid) {
    let mut ticks = tokio::time::interval(INTERVAL);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut sampled = HashMap::new();
    for beats in 0.. {
        ticks.tick().await;
        if let Err(error) = beat(
            workers,
            id,
            &mut sampled,
            beats % BEATS_BETWEEN_TIDYING == 0,
        )
        .await
        {
            tracing::warn!(%error, "a heartbeat failed");
        }
    }
}

/// Apart from the beats, because trying a repository can take longer than a worker may be silent.
async fn answer_for_parts(workers: &Workers, id: Uuid) {
    let mut signals = workers.store.bus().signals();
    loop {
        while signals.recv().await != Ok(Signal::Diagnose) {}
        let answer = async {
            let repo = workers.store.workers().asked_repo(id).await?;
            workers
                .store
                .workers()
                .answer(id, repo.as_ref(), &workers.diagnose(repo.as_ref()).await)
                .await
        };
        if let Err(error) = answer.await {
            tracing::warn!(%error, "could not report on this worker's parts");
        }
    }
}

pub(crate) async fn announce(workers: &Workers, id: Uuid) -> Result<()> {
    let system = rustix::system::uname();
    let heartbeat = Heartbeat {
        id,
        host: &system.nodename().to_string_lossy(),
        queues: &workers.settings.queues,
        cache_id: &workers.cache.prepare()?,
        sandbox: workers.sandbox.as_ref(),
    };
    Ok(workers.store.workers().beat(heartbeat).await?)
}

/// `sampled` holds the counts that have already been added to the samples.
async fn beat(
    workers: &Workers,
    id: Uuid,
    sampled: &mut HashMap<Queue, [u64; 2]>,
    tidy: bool,
) -> Result<()> {
    announce(workers, id).await?;
    let store = &workers.store;
    for status in store.queues().statuses().await? {
        let now =
            [true, false].map(|succeeded| workers.metrics.attempts(status.queue, succeeded).get());
        let before = sampled.entry(status.queue).or_default();
        if now != *before || status.depth > 0 {
            store
                .queues()
                .sample(
                    &status,
                    (now[0] - before[0]) as i64,
                    (now[1] - before[1]) as i64,
                )
                .await?;
            *before = now;
        }
    }
    if tidy {
        store.tidy().await?;
        if workers.settings.queues.contains(&Queue::Repos) {
            workers.evict().await?;
        }
    }
    Ok(())
}
