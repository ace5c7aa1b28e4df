//! Wake-ups and streamed text, within a process and through Redis to the others.
//!
//! Nothing here has to arrive: every listener also looks at Postgres from time to time.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use futures::StreamExt;
use planloop_domain::{event::Delta, ids::ConversationId, job::Queue};
use redis::{AsyncCommands, AsyncConnectionConfig, RedisResult, aio::MultiplexedConnection};
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc};
use uuid::Uuid;

use crate::events::RawEvent;

const TIMEOUT: Duration = Duration::from_secs(3);
const RECONNECT: Duration = Duration::from_millis(500);
/// A listener that falls this far behind loses the oldest updates, and reads Postgres instead.
const BACKLOG: usize = 128;

/// News of one conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Update {
    /// These events were just committed by this process.
    #[serde(skip)]
    Events(Vec<RawEvent>),
    /// There are events up to this `seq`.
    Advanced(i64),
    /// Text of the reply that follows event `after`.
    Delta { after: i64, delta: Delta },
}

/// A request to whichever process can act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    Stop(ConversationId),
    /// A client joined in the middle of a reply, and wants its text so far.
    Replay(ConversationId),
    /// Job rows became due.
    Due(Queue),
    /// Job ids were pushed to Redis.
    Pushed(Queue),
    /// Someone wants to know whether the workers' forge, git and executor work.
    Diagnose,
}

#[derive(Serialize, Deserialize)]
enum Message {
    Update(ConversationId, Arc<Update>),
    Signal(Signal),
}

#[derive(Clone)]
pub struct Bus(Arc<Shared>);

struct Shared {
    client: Option<redis::Client>,
    prefix: String,
    topics: Mutex<HashMap<ConversationId, broadcast::Sender<Arc<Update>>>>,
    signals: broadcast::Sender<Signal>,
    outbox: mpsc::Sender<Message>,
    solitude: Arc<Solitude>,
}

/// Remembers for a moment that no other process listens, which spares a lone one from sending every word to Redis.
/// A process that starts to listen says so, and that ends the moment early.
#[derive(Default)]
struct Solitude(Mutex<Option<Instant>>);

impl Solitude {
    fn set(&self, alone: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = alone.then(Instant::now);
    }

    fn holds(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|since| since.elapsed() < RECONNECT)
    }
}

impl Bus {
    pub(crate) fn start(client: Option<redis::Client>, installation: Uuid) -> Self {
        let (outbox, outgoing) = mpsc::channel(16_384);
        let prefix = format!("planloop:{}", installation.simple());
        let link =
            client.clone().map(|client| Link { client, channel: format!("{prefix}:bus"), origin: Uuid::new_v4() });
        let signals = broadcast::Sender::new(4096);
        let shared =
            Arc::new(Shared { client, prefix, topics: Mutex::default(), signals, outbox, solitude: Arc::default() });
        if let Some(link) = link {
            tokio::spawn(link.clone().send(outgoing, shared.solitude.clone()));
            tokio::spawn(link.receive(Arc::downgrade(&shared)));
        }
        Self(shared)
    }

    /// The start of every Redis key of this installation.
    pub fn prefix(&self) -> &str {
        &self.0.prefix
    }

    /// A new connection to Redis, with time-outs.
    pub async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        connect(self.0.client.as_ref().ok_or((redis::ErrorKind::InvalidClientConfig, "REDIS_URL is not set"))?).await
    }

    pub async fn ping(&self) -> RedisResult<()> {
        redis::cmd("PING").exec_async(&mut self.connect().await?).await
    }

    pub fn publish(&self, conversation: ConversationId, update: Update) {
        let update = Arc::new(update);
        let remote = match &*update {
            Update::Events(events) => Arc::new(Update::Advanced(events.last().map_or(0, |event| event.seq))),
            Update::Advanced(_) | Update::Delta { .. } => update.clone(),
        };
        self.0.deliver(Message::Update(conversation, update));
        if !self.0.solitude.holds() {
            let _ = self.0.outbox.try_send(Message::Update(conversation, remote));
        }
    }

    pub(crate) fn publish_here(&self, conversation: ConversationId, update: Update) {
        self.0.deliver(Message::Update(conversation, Arc::new(update)));
    }

    pub fn signal(&self, signal: Signal) {
        self.0.deliver(Message::Signal(signal));
        let _ = self.0.outbox.try_send(Message::Signal(signal));
    }

    pub fn signals(&self) -> broadcast::Receiver<Signal> {
        self.0.signals.subscribe()
    }

    pub fn subscribe(&self, conversation: ConversationId) -> Subscription {
        let mut topics = self.0.topics();
        let updates = topics.entry(conversation).or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe();
        Subscription { bus: self.clone(), conversation, updates: Some(updates) }
    }

    /// The conversations that someone in this process listens to.
    pub(crate) fn watched(&self) -> Vec<Uuid> {
        self.0.topics().keys().map(|id| id.0).collect()
    }
}

impl Shared {
    fn topics(&self) -> MutexGuard<'_, HashMap<ConversationId, broadcast::Sender<Arc<Update>>>> {
        self.topics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deliver(&self, message: Message) {
        match message {
            Message::Update(conversation, update) => {
                if let Some(topic) = self.topics().get(&conversation) {
                    let _ = topic.send(update);
                }
            }
            Message::Signal(signal) => drop(self.signals.send(signal)),
        }
    }
}

pub struct Subscription {
    bus: Bus,
    conversation: ConversationId,
    updates: Option<broadcast::Receiver<Arc<Update>>>,
}

impl Subscription {
    /// The next update, or `None` if some were missed.
    pub async fn next(&mut self) -> Option<Arc<Update>> {
        self.updates.as_mut()?.recv().await.ok()
    }

    /// Whether more updates are ready to be taken.
    pub fn has_more(&self) -> bool {
        self.updates.as_ref().is_some_and(|updates| !updates.is_empty())
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = self.bus.0.topics();
        self.updates = None;
        if topics.get(&self.conversation).is_some_and(|topic| topic.receiver_count() == 0) {
            topics.remove(&self.conversation);
        }
    }
}

async fn connect(client: &redis::Client) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
    client.get_multiplexed_async_connection_with_config(&config).await
}

/// This process's end of the Redis channel. A payload is the sender's id, then a JSON list of messages.
#[derive(Clone)]
struct Link {
    client: redis::Client,
    channel: String,
    origin: Uuid,
}

impl Link {
    async fn send(self, mut outgoing: mpsc::Receiver<Message>, solitude: Arc<Solitude>) {
        let (mut connection, mut batch) = (None, Vec::new());
        while outgoing.recv_many(&mut batch, 1024).await > 0 {
            let mut payload = self.origin.as_bytes().to_vec();
            let encoded = serde_json::to_writer(&mut payload, &batch);
            batch.clear();
            if encoded.is_err() {
                continue;
            }
            // A second try covers a connection that broke while it was idle.
            for _ in 0..2 {
                if connection.is_none() {
                    connection = connect(&self.client).await.ok();
                }
                let Some(open) = &mut connection else {
                    tokio::time::sleep(RECONNECT).await;
                    break;
                };
                if let Ok(listeners) = open.publish::<_, _, usize>(&self.channel, &payload).await {
                    solitude.set(listeners <= 1);
                    break;
                }
                connection = None;
            }
        }
    }

    async fn receive(self, shared: Weak<Shared>) {
        while shared.strong_count() > 0 {
            if let Err(error) = self.listen(&shared).await {
                tracing::debug!(%error, "not subscribed to Redis");
            }
            tokio::time::sleep(RECONNECT).await;
        }
    }

    async fn listen(&self, shared: &Weak<Shared>) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let (mut sink, mut messages) = tokio::time::timeout(TIMEOUT, self.client.get_async_pubsub()).await??.split();
        tokio::time::timeout(TIMEOUT, sink.subscribe(&self.channel)).await??;
        connect(&self.client).await?.publish::<_, _, ()>(&self.channel, self.origin.as_bytes()).await?;
        loop {
            let next = tokio::time::timeout(Duration::from_secs(10), messages.next()).await;
            let Some(shared) = shared.upgrade() else { return Ok(()) };
            match next {
                // Silence may be a connection that died without a word.
                Err(_) => tokio::time::timeout(TIMEOUT, sink.ping::<redis::Value>()).await??,
                Ok(None) => return Ok(()),
                Ok(Some(message)) => {
                    if let Some((origin, json)) = message.get_payload_bytes().split_first_chunk()
                        && origin != self.origin.as_bytes()
                    {
                        shared.solitude.set(false);
                        let batch: Vec<Message> = serde_json::from_slice(json).unwrap_or_default();
                        batch.into_iter().for_each(|message| shared.deliver(message));
                    }
                    continue;
                }
            };
        }
    }
}
