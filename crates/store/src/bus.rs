//! Wake-ups and streamed text, within a process and through Redis to the others.
//!
//! Nothing here has to arrive: every listener also looks at Postgres from time to time.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use futures::StreamExt;
use planloop_domain::{event::Delta, ids::ConversationId, job::Queue};
use redis::{
    AsyncCommands, RedisResult,
    aio::{ConnectionManager, ConnectionManagerConfig},
};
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
    /// Someone waits to hear what the forge allows a user.
    AskForge,
}

#[derive(Serialize, Deserialize)]
enum Message {
    Update(ConversationId, Arc<Update>),
    Signal(Signal),
}

#[derive(Clone)]
pub struct Bus(Arc<Hub>);

/// What all clones of a bus share.
struct Hub {
    redis: Option<ConnectionManager>,
    prefix: String,
    topics: Mutex<HashMap<ConversationId, broadcast::Sender<Arc<Update>>>>,
    signals: broadcast::Sender<Signal>,
    outbox: mpsc::Sender<Message>,
    audience: Arc<Audience>,
    /// The latest attempt to listen to Redis failed.
    is_cut_off: AtomicBool,
}

/// Remembers for a moment that no other process listens, which spares a lone one from sending every word to Redis.
/// A process that starts to listen says so, and that ends the moment early.
#[derive(Default)]
struct Audience(Mutex<Option<Instant>>);

impl Audience {
    fn set_empty(&self, is_empty: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = is_empty.then(Instant::now);
    }

    fn is_empty(&self) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some_and(|since| since.elapsed() < RECONNECT)
    }
}

impl Bus {
    pub(crate) fn start(client: Option<redis::Client>, installation: Uuid) -> RedisResult<Self> {
        let (outbox, outgoing) = mpsc::channel(16_384);
        let prefix = format!("planloop:{}", installation.simple());
        let link = client
            .map(|client| Link::new(client, format!("{prefix}:bus")))
            .transpose()?;
        let hub = Arc::new(Hub {
            redis: link.as_ref().map(|link| link.redis.clone()),
            prefix,
            topics: Mutex::default(),
            signals: broadcast::Sender::new(4096),
            outbox,
            audience: Arc::default(),
            is_cut_off: AtomicBool::new(false),
        });
        if let Some(link) = link {
            tokio::spawn(link.clone().send(outgoing, hub.audience.clone()));
            tokio::spawn(link.receive(Arc::downgrade(&hub)));
        }
        Ok(Self(hub))
    }

    /// The start of every Redis key of this installation.
    pub fn prefix(&self) -> &str {
        &self.0.prefix
    }

    /// This process's connection to Redis. It has time-outs, and reconnects by itself after a command has failed.
    pub fn redis(&self) -> RedisResult<ConnectionManager> {
        Ok(self.0.redis.clone().ok_or((
            redis::ErrorKind::InvalidClientConfig,
            "REDIS_URL is not set",
        ))?)
    }

    /// Whether Redis is out of this process's reach. It costs no request, and may lag by some seconds.
    pub fn is_cut_off(&self) -> bool {
        self.0.is_cut_off.load(Ordering::Relaxed)
    }

    pub async fn ping(&self) -> RedisResult<()> {
        let mut redis = self.redis()?;
        // The first may only find out that the connection broke while it was idle.
        let _ = redis.ping::<()>().await;
        redis.ping().await
    }

    pub fn publish(&self, conversation: ConversationId, update: Update) {
        let update = Arc::new(update);
        let remote = match &*update {
            Update::Events(events) => {
                Arc::new(Update::Advanced(events.last().map_or(0, |event| event.seq)))
            }
            Update::Advanced(_) | Update::Delta { .. } => update.clone(),
        };
        self.0.deliver(Message::Update(conversation, update));
        if !self.0.audience.is_empty() {
            let _ = self
                .0
                .outbox
                .try_send(Message::Update(conversation, remote));
        }
    }

    pub(crate) fn publish_here(&self, conversation: ConversationId, update: Update) {
        self.0
            .deliver(Message::Update(conversation, Arc::new(update)));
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
        let updates = topics
            .entry(conversation)
            .or_insert_with(|| broadcast::Sender::new(BACKLOG))
            .subscribe();
        Subscription {
            bus: self.clone(),
            conversation,
            updates: Some(updates),
        }
    }

    /// The conversations that someone in this process listens to.
    pub(crate) fn watched(&self) -> Vec<Uuid> {
        self.0.topics().keys().map(|id| id.0).collect()
    }
}

impl Hub {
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
        self.updates
            .as_ref()
            .is_some_and(|updates| !updates.is_empty())
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = self.bus.0.topics();
        self.updates = None;
        if topics
            .get(&self.conversation)
            .is_some_and(|topic| topic.receiver_count() == 0)
        {
            topics.remove(&self.conversation);
        }
    }
}

/// This process's end of the Redis channel. A payload is the sender's id, then a JSON list of messages.
#[derive(Clone)]
struct Link {
    client: redis::Client,
    redis: ConnectionManager,
    channel: String,
    origin: Uuid,
}

impl Link {
    fn new(client: redis::Client, channel: String) -> RedisResult<Self> {
        // A command that times out does not make the manager reconnect, so the kernel must end a dead connection.
        #[cfg(target_os = "linux")]
        let client = {
            let tcp = redis::io::tcp::TcpSettings::default().set_user_timeout(TIMEOUT * 3);
            redis::Client::open(client.get_connection_info().clone().set_tcp_settings(tcp))?
        };
        let config = ConnectionManagerConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT))
            .set_number_of_retries(0);
        let redis = ConnectionManager::new_lazy_with_config(client.clone(), config)?;
        Ok(Self {
            client,
            redis,
            channel,
            origin: Uuid::new_v4(),
        })
    }

    async fn send(mut self, mut outgoing: mpsc::Receiver<Message>, audience: Arc<Audience>) {
        let mut batch = Vec::new();
        while outgoing.recv_many(&mut batch, 1024).await > 0 {
            let mut payload = self.origin.as_bytes().to_vec();
            let encoded = serde_json::to_writer(&mut payload, &batch);
            batch.clear();
            if encoded.is_err() {
                continue;
            }
            // A second try covers a connection that broke while it was idle.
            let mut sent = self
                .redis
                .publish::<_, _, usize>(&self.channel, &payload)
                .await;
            if sent.is_err() {
                sent = self.redis.publish(&self.channel, &payload).await;
            }
            match sent {
                Ok(listeners) => audience.set_empty(listeners <= 1),
                Err(_) => tokio::time::sleep(RECONNECT).await,
            }
        }
    }

    async fn receive(self, hub: Weak<Hub>) {
        while hub.strong_count() > 0 {
            if let Err(error) = self.listen(&hub).await {
                tracing::debug!(%error, "not subscribed to Redis");
                note_cut_off(&hub, true);
            }
            tokio::time::sleep(RECONNECT).await;
        }
    }

    async fn listen(
        &self,
        hub: &Weak<Hub>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let (mut sink, mut messages) =
            tokio::time::timeout(TIMEOUT, self.client.get_async_pubsub())
                .await??
                .split();
        tokio::time::timeout(TIMEOUT, sink.subscribe(&self.channel)).await??;
        self.redis
            .clone()
            .publish::<_, _, ()>(&self.channel, self.origin.as_bytes())
            .await?;
        note_cut_off(hub, false);
        loop {
            let next = tokio::time::timeout(Duration::from_secs(10), messages.next()).await;
            let Some(hub) = hub.upgrade() else {
                return Ok(());
            };
            match next {
                // Silence may be a connection that died without a word.
                Err(_) => tokio::time::timeout(TIMEOUT, sink.ping::<redis::Value>()).await??,
                Ok(None) => return Ok(()),
                Ok(Some(message)) => {
                    if let Some((origin, json)) = message.get_payload_bytes().split_first_chunk()
                        && origin != self.origin.as_bytes()
                    {
                        hub.audience.set_empty(false);
                        let batch: Vec<Message> = serde_json::from_slice(json).unwrap_or_default();
                        batch.into_iter().for_each(|message| hub.deliver(message));
                    }
                    continue;
                }
            };
        }
    }
}

fn note_cut_off(hub: &Weak<Hub>, is_cut_off: bool) {
    if let Some(hub) = hub.upgrade() {
        hub.is_cut_off.store(is_cut_off, Ordering::Relaxed);
    }
}
