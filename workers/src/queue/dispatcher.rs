//! Moves the ids of due jobs from Postgres to Redis, and again if they are lost there.

use std::time::{Duration, Instant};

use planloop_domain::{ids::JobId, job::Queue};
use planloop_store::{Store, bus::Signal, jobs::LEASE};

use super::redis_queue::RedisQueue;
use crate::failure::{Failure, Result};

const IDLE: Duration = Duration::from_millis(500);
/// While the queue is full, this is how soon it is topped up.
const BUSY: Duration = Duration::from_millis(50);
const RECOVER_EVERY: Duration = Duration::from_secs(1);
/// An id that is unclaimed while the Redis queue is empty is lost, or about to be claimed. A double costs nothing.
const LOST_IF_EMPTY: Duration = Duration::from_secs(2);
const LOST_ANYWAY: Duration = Duration::from_secs(60);

/// A job whose worker is gone has had its turn in the queue, so it is also given to `take_over`, which goes past Redis.
pub(super) async fn run(
    store: &Store,
    redis: &RedisQueue,
    queue: Queue,
    take_over: impl Fn(JobId),
) {
    let mut signals = store.bus().signals();
    let mut recovered = Instant::now();
    let mut failing = false;
    let mut hold_off = Instant::now();
    loop {
        let recover = recovered.elapsed() >= RECOVER_EVERY && Instant::now() >= hold_off;
        let began = Instant::now();
        if recover {
            recovered = Instant::now();
        }
        // Whatever was signalled so far is covered by the pass that follows.
        signals = signals.resubscribe();
        let result = dispatch(store, redis, queue, recover, &take_over).await;
        if let Err(error) = &result
            && !failing
        {
            tracing::warn!(%queue, %error, "cannot dispatch jobs; trying again");
        }
        failing = result.is_err();
        // Leases lapse while Postgres is away. Their holders get the time to renew them, rather than lose their runs.
        if queue == Queue::Runs
            && (matches!(result, Err(Failure::Store(_))) || began.elapsed() > LEASE / 2)
        {
            hold_off = Instant::now() + LEASE;
        }
        match result {
            Ok(true) => tokio::time::sleep(BUSY).await,
            Ok(false) => drop(
                tokio::time::timeout(IDLE, async {
                    while signals
                        .recv()
                        .await
                        .is_ok_and(|signal| signal != Signal::Due(queue))
                    {}
                })
                .await,
            ),
            Err(_) => tokio::time::sleep(IDLE).await,
        }
    }
}

/// Returns whether the Redis queue is full, so that more jobs may be waiting.
async fn dispatch(
    store: &Store,
    redis: &RedisQueue,
    queue: Queue,
    recover: bool,
    take_over: impl Fn(JobId),
) -> Result<bool> {
    let (length, room) = redis.length_and_room().await?;
    if recover {
        let lost_after = if length == 0 {
            LOST_IF_EMPTY
        } else {
            LOST_ANYWAY
        };
        let lapsed = store.jobs().recover(queue, lost_after).await?;
        lapsed.into_iter().for_each(take_over);
    }
    let due = store.jobs().take_due(queue, room).await?;
    let full = due.len() as i64 == room;
    redis.push(due).await?;
    Ok(full)
}
