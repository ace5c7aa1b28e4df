//! One queue in one worker process: a dispatcher that feeds Redis, and a consumer that takes from it.

mod attempt;
mod dispatcher;
mod redis_queue;

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use planloop_domain::{ids::JobId, job::Queue};
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use self::redis_queue::RedisQueue;
use crate::Workers;

/// How long a job may go on after shutdown begins, before it is released to another worker.
const GRACE: Duration = Duration::from_secs(5);
/// Fetches are heavy on disk and CPU, so few run at once.
const FETCHES: usize = 4;

pub(crate) async fn serve(
    workers: Arc<Workers>,
    worker: Uuid,
    queue: Queue,
    shutdown: CancellationToken,
) {
    let concurrency = match queue {
        // One more for a history that is fetched ahead of its run.
        Queue::Repos => FETCHES + 1,
        // A local run holds its job. The rest is room for the jobs of runs that wait or have ended.
        Queue::Runs => workers.settings.max_runs as usize + 4,
        Queue::Forge | Queue::Summaries => workers.settings.concurrency,
    };
    let slots = Arc::new(Semaphore::new(concurrency));
    let running = TaskTracker::new();
    let release = CancellationToken::new();
    let start = {
        let workers = workers.clone();
        let running = running.clone();
        let release = release.clone();
        move |id: JobId| {
            let workers = workers.clone();
            let slots = slots.clone();
            let release = release.clone();
            // A task of its own, so that the job outlives a consumer that Redis takes down.
            running.spawn(async move {
                if let Some(Ok(_slot)) = release.run_until_cancelled(slots.acquire()).await {
                    attempt::run(&workers, worker, queue, id, &release).await;
                }
            })
        }
    };
    let handle = {
        let start = start.clone();
        move |id| start(id).map(drop).boxed()
    };
    let redis = RedisQueue::new(workers.store.bus().clone(), queue);
    let working = async {
        tokio::join!(
            dispatcher::run(&workers.store, &redis, queue, |id| drop(start(id))),
            redis.consume(concurrency, Arc::new(handle))
        )
    };
    shutdown.run_until_cancelled(working).await;

    running.close();
    let _ = tokio::time::timeout(GRACE, running.wait()).await;
    release.cancel();
    let _ = tokio::time::timeout(GRACE, running.wait()).await;
}
