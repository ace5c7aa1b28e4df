//! apalis on Redis, used only to carry job ids to a free worker. Every remedy for apalis-redis 1.0 is here.
//!
//! | Trap | Remedy |
//! |---|---|
//! | An idle worker wakes only on its heartbeat | [`wake_ups`], fed by our own signal and a timer |
//! | Attempts, delays and idempotency keys are ignored | All of that is in the job's row |
//! | Buffered jobs stop the heartbeat, and then run twice | Batches of one, and the row's claim |
//! | About 8,000 due jobs make every worker exit | [`BOUND`] |
//! | Nothing is ever removed | [`FORGET`], as soon as an id arrives |
//! | A payload that does not decode kills each worker in turn | Ids only, read as any JSON |
//! | A name cannot be used twice, and a Redis restart ends the worker | [`RedisQueue::consume`] starts a new one |

use std::{task::Poll, time::Duration};

use apalis::prelude::*;
use apalis_redis::{Config, RedisStorage};
use futures::{FutureExt, Stream, TryFutureExt, future::BoxFuture};
use planloop_domain::{ids::JobId, job::Queue};
use planloop_store::bus::{Bus, Signal};
use redis::{AsyncCommands, aio::ConnectionManager};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::failure::{Failure, Result};

/// The most ids that a dispatcher lets a Redis queue hold.
const BOUND: i64 = 256;
const POLL: Duration = Duration::from_millis(500);
const RESTART: Duration = Duration::from_millis(250);

/// Drops apalis's record of a delivery, unless apalis has meanwhile put it back in the queue.
const FORGET: &str = "if redis.call('SREM', KEYS[1], ARGV[1]) == 1 then
    redis.call('HDEL', KEYS[2], ARGV[1])
    redis.call('DEL', KEYS[3])
end";

pub(super) type Handle = std::sync::Arc<dyn Fn(JobId) -> BoxFuture<'static, ()> + Send + Sync>;

type Storage = RedisStorage<Value, ConnectionManager>;

pub(super) struct RedisQueue {
    bus: Bus,
    queue: Queue,
    config: Config,
}

impl RedisQueue {
    pub fn new(bus: Bus, queue: Queue) -> Self {
        let name = format!("{}:{queue}", bus.prefix());
        let config = Config::default()
            .queue(name)
            .batch_size(1)
            .lock_tasks(false)
            .persist_results(false)
            .emit_events(false);
        Self { bus, queue, config }
    }

    fn storage(&self, connection: &ConnectionManager) -> Storage {
        RedisStorage::new(connection.clone()).with_config(self.config.clone())
    }

    fn connection(&self) -> Result<ConnectionManager> {
        self.bus.redis().map_err(Failure::passing)
    }

    pub async fn length_and_room(&self) -> Result<(i64, i64)> {
        let length: i64 = self
            .connection()?
            .llen(self.config.active_jobs_list())
            .await
            .map_err(Failure::passing)?;
        Ok((length, (BOUND - length).max(0)))
    }

    pub async fn push(&self, ids: Vec<JobId>) -> Result<()> {
        if !ids.is_empty() {
            let payloads = ids.iter().map(|id| Value::String(id.to_string())).collect();
            self.storage(&self.connection()?)
                .push_bulk(payloads)
                .await
                .map_err(Failure::passing)?;
            self.bus.signal(Signal::Pushed(self.queue));
        }
        Ok(())
    }

    /// Gives each id to `handle`, with at most `concurrency` in hand. Never returns.
    pub async fn consume(&self, concurrency: usize, handle: Handle) {
        loop {
            let consumer = async {
                let connection = self.connection()?;
                // A task of its own, because it polls Redis whenever its task wakes, for whatever reason.
                let worker = AbortOnDropHandle::new(tokio::spawn(self.worker(
                    connection,
                    concurrency,
                    handle.clone(),
                )));
                worker.await.map_err(Failure::passing)?
            };
            if let Err(error) = consumer.await {
                tracing::debug!(queue = %self.queue, %error, "starting a new consumer");
            }
            tokio::time::sleep(RESTART).await;
        }
    }

    fn worker(
        &self,
        connection: ConnectionManager,
        concurrency: usize,
        handle: Handle,
    ) -> BoxFuture<'static, Result<()>> {
        let backend = self
            .storage(&connection)
            .poll_with_stream(wake_ups(&self.bus, self.queue));
        let config = self.config.clone();
        let handler = move |payload: Value, delivery: TaskId, worker: WorkerContext| {
            let mut forget = redis::cmd("EVAL");
            let meta = format!("{}:{delivery}", config.job_meta_hash());
            forget.arg(FORGET).arg(3).arg(&[
                config.inflight_set_for(&worker),
                config.job_data_hash(),
                meta,
                delivery.to_string(),
            ]);
            let mut connection = connection.clone();
            let done = payload
                .as_str()
                .and_then(|id| id.parse().ok())
                .map(&*handle);
            async move {
                let _ = forget.exec_async(&mut connection).await;
                futures::future::OptionFuture::from(done).await;
                Ok::<(), BoxDynError>(())
            }
        };
        let worker = WorkerBuilder::new(uuid::Uuid::new_v4().to_string())
            .backend(backend)
            .concurrency(concurrency)
            .build(handler);
        worker.run().map_err(Failure::passing).boxed()
    }
}

/// Never yields: apalis polls Redis whenever its task wakes, so this only has to register the wakers.
fn wake_ups(bus: &Bus, queue: Queue) -> impl Stream<Item = ()> + Unpin + Send + use<> {
    let mut signals = bus.signals();
    let (pushed, mut pushes) = tokio::sync::mpsc::channel(1);
    tokio::spawn(async move {
        while !pushed.is_closed() {
            let for_us = async {
                while signals
                    .recv()
                    .await
                    .is_ok_and(|signal| signal != Signal::Pushed(queue))
                {}
            };
            let _ = tokio::time::timeout(POLL, for_us).await;
            let _ = pushed.try_send(());
        }
    });
    futures::stream::poll_fn(move |context| {
        while let Poll::Ready(Some(())) = pushes.poll_recv(context) {}
        Poll::Pending
    })
}
