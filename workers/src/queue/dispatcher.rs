//! Moves the ids of due jobs from Postgres to Redis, and again if they are lost there.

use std::time::{Duration, Instant};

use planloop_domain::job::Queue;
use planloop_store::{Store, bus::Signal};
use redis::aio::MultiplexedConnection;

use super::redis_queue::RedisQueue;
use crate::failure::{Failure, Result};

const IDLE: Duration = Duration::from_millis(500);
/// While the queue is full, this is how soon it is topped up.
const BUSY: Duration = Duration::from_millis(50);
const RECOVER_EVERY: Duration = Duration::from_secs(1);
/// An id that is unclaimed while the Redis queue is empty is lost, or about to be claimed. A double costs nothing.
const LOST_IF_EMPTY: Duration = Duration::from_secs(2);
const LOST_ANYWAY: Duration = Duration::from_secs(60);

pub(super) async fn run(store: &Store, redis: &RedisQueue, queue: Queue) {
    let mut signals = store.bus().signals();
    let (mut connection, mut recovered, mut failing) = (None, Instant::now(), false);
    loop {
        let recover = recovered.elapsed() >= RECOVER_EVERY;
        if recover {
            recovered = Instant::now();
        }
        // Whatever was signalled so far is covered by the pass that follows.
        signals = signals.resubscribe();
        let result = dispatch(store, redis, &mut connection, queue, recover).await;
        if let Err(error) = &result {
            connection = None;
            if !failing {
                tracing::warn!(%queue, %error, "cannot dispatch jobs; trying again");
            }
        }
        failing = result.is_err();
        match result {
            Ok(true) => tokio::time::sleep(BUSY).await,
            Ok(false) => drop(
                tokio::time::timeout(IDLE, async {
                    while signals.recv().await.is_ok_and(|signal| signal != Signal::Due(queue)) {}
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
    connection: &mut Option<MultiplexedConnection>,
    queue: Queue,
    recover: bool,
) -> Result<bool> {
    let connection = match connection {
        Some(connection) => connection,
        None => connection.insert(store.bus().connect().await.map_err(Failure::passing)?),
    };
    let (length, room) = redis.length_and_room(connection).await?;
    if recover {
        store.recover_jobs(queue, if length == 0 { LOST_IF_EMPTY } else { LOST_ANYWAY }).await?;
    }
    let due = store.take_due(queue, room).await?;
    let full = due.len() as i64 == room;
    redis.push(connection, due).await?;
    Ok(full)
}
