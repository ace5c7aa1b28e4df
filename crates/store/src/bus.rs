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
/// A listener that falls this far behind loses the oldest updates, and is told how far the events have come.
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

impl Update {
    /// The newest event that it tells of.
    pub(crate) fn last_seq(&self) -> Option<i64> {
        match self {
            Self::Events(events) => events.last().map(|event| event.seq),
            Self::Advanced(seq) => Some(*seq),
            Self::Delta { .. } => None,
        }
    }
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
    topics: Mutex<HashMap<ConversationId, Topic>>,
    signals: broadcast::Sender<Signal>,
    outbox: mpsc::Sender<Message>,
    audience: Arc<Audience>,
    /// The latest attempt to listen to Redis failed.
    is_cut_off: AtomicBool,
}

struct Topic {
    updates: broadcast::Sender<Arc<Update>>,
    /// The newest event that its updates have told of.
    last_seq: i64,
    listeners: usize,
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
            Update::Events(_) => Arc::new(Update::Advanced(update.last_seq().unwrap_or(0))),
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
        let topic = topics.entry(conversation).or_insert_with(|| Topic {
            updates: broadcast::Sender::new(BACKLOG),
            last_seq: 0,
            listeners: 0,
        });
        topic.listeners += 1;
        Subscription {
            bus: self.clone(),
            conversation,
            updates: topic.updates.subscribe(),
        }
    }

    /// The conversations that someone in this process listens to.
    pub(crate) fn watched(&self) -> Vec<Uuid> {
        self.0.topics().keys().map(|id| id.0).collect()
    }
}

impl Hub {
    fn topics(&self) -> MutexGuard<'_, HashMap<ConversationId, Topic>> {
        self.topics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deliver(&self, message: Message) {
        match message {
            Message::Update(conversation, update) => {
                if let Some(topic) = self.topics().get_mut(&conversation) {
                    topic.last_seq = topic.last_seq.max(update.last_seq().unwrap_or(0));
                    let _ = topic.updates.send(update);
                }
            }
            Message::Signal(signal) => drop(self.signals.send(signal)),
        }
    }
}

pub struct Subscription {
    bus: Bus,
    conversation: ConversationId,
    updates: broadcast::Receiver<Arc<Update>>,
}

impl Subscription {
    /// Updates that were missed come as one [`Update::Advanced`], so missing only text sends nobody to Postgres.
    pub async fn next(&mut self) -> Arc<Update> {
        if let Ok(update) = self.updates.recv().await {
            return update;
        }
        let topics = self.bus.0.topics();
        let last_seq = topics
            .get(&self.conversation)
            .map_or(0, |topic| topic.last_seq);
        Arc::new(Update::Advanced(last_seq))
    }

    /// Whether more updates are ready to be taken.
    pub fn has_more(&self) -> bool {
        !self.updates.is_empty()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = self.bus.0.topics();
        if let Some(topic) = topics.get_mut(&self.conversation) {
            topic.listeners -= 1;
            if topic.listeners == 0 {
                topics.remove(&self.conversation);
            }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_listener_that_falls_behind_hears_how_far_the_events_have_come() {
        let bus = Bus::start(None, Uuid::nil()).unwrap();
        let conversation = ConversationId::generate();
        let mut updates = bus.subscribe(conversation);
        bus.publish(conversation, Update::Advanced(7));
        for offset in 0..=BACKLOG {
            let delta = Delta {
                stream: "a".into(),
                offset,
                text: "x".into(),
            };
            bus.publish(conversation, Update::Delta { after: 7, delta });
        }
        assert!(matches!(*updates.next().await, Update::Advanced(7)));
        assert!(matches!(*updates.next().await, Update::Delta { .. }));

        drop(updates);
        assert!(bus.watched().is_empty());
    }
}
