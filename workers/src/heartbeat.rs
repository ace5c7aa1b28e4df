//! What a worker does besides jobs: says that it lives, samples the queues, and clears away old records.

use std::{collections::HashMap, time::Duration};

use planloop_domain::job::{Queue, Worker};
use planloop_store::{bus::Signal, workers::Heartbeat};
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{Workers, failure::Result};

const INTERVAL: Duration = Duration::from_secs(5);
const BEATS_BETWEEN_TIDYING: u64 = 60;

pub(crate) async fn run(workers: &Workers, id: Uuid) {
    tracing::info!(
        name = Worker::name_of(id, &host()),
        "the worker has started"
    );
    let asked = Notify::new();
    tokio::join!(
        keep_beating(workers, id, &asked),
        listen_for_requests(workers, &asked),
        answer_for_parts(workers, id, &asked)
    );
}

async fn keep_beating(workers: &Workers, id: Uuid, asked: &Notify) {
    let mut ticks = tokio::time::interval(INTERVAL);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut sampled = HashMap::new();
    for beats in 0.. {
        ticks.tick().await;
        let beat = async {
            if announce(workers, id).await? {
                asked.notify_one();
            }
            keep_records(workers, &mut sampled, beats % BEATS_BETWEEN_TIDYING == 0).await
        };
        if let Err(error) = beat.await {
            tracing::warn!(%error, "a heartbeat failed");
        }
    }
}

async fn listen_for_requests(workers: &Workers, asked: &Notify) {
    let mut signals = workers.store.bus().signals();
    loop {
        if signals.recv().await == Ok(Signal::Diagnose) {
            asked.notify_one();
        }
    }
}

/// Apart from the beats, because trying a repository can take longer than a worker may be silent.
async fn answer_for_parts(workers: &Workers, id: Uuid, asked: &Notify) {
    let records = workers.store.workers();
    loop {
        asked.notified().await;
        let answer = async {
            let Some(request) = records.take_request(id).await? else {
                return Ok(());
            };
            let repo = request.repo.as_ref();
            records
                .answer(id, repo, &workers.diagnose(repo).await)
                .await
        };
        if let Err(error) = answer.await {
            tracing::warn!(%error, "could not report on this worker's parts");
        }
    }
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// Returns whether the worker has been asked to check its parts.
pub(crate) async fn announce(workers: &Workers, id: Uuid) -> Result<bool> {
    let heartbeat = Heartbeat {
        id,
        host: &host(),
        queues: &workers.settings.queues,
        cache_id: &workers.cache.prepare()?,
        sandbox: workers.sandbox.as_ref(),
    };
    Ok(workers.store.workers().beat(heartbeat).await?)
}

/// `sampled` holds the counts that have already been added to the samples.
async fn keep_records(
    workers: &Workers,
    sampled: &mut HashMap<Queue, [u64; 2]>,
    tidy: bool,
) -> Result<()> {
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
