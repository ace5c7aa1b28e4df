//! Finds or starts a conversation's actor, and takes up the turns that nobody is running.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use actix::{Actor, Addr};
use planloop_domain::ids::ConversationId;
use planloop_store::bus::Signal;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Assistant, Chat,
    actor::{Command, ConversationActor},
    history, tools,
};

const SWEEP: Duration = Duration::from_secs(1);
/// How long a turn may go on after shutdown begins, before it is handed to another gateway.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Registry {
    pub(crate) assistant: Arc<Assistant>,
    actors: Arc<Mutex<HashMap<ConversationId, Addr<ConversationActor>>>>,
    pub(crate) turns: TaskTracker,
    pub(crate) hand_over: CancellationToken,
}

impl Registry {
    /// Must be called inside an actix system, like [`Self::wake`].
    pub fn start(chat: Arc<Chat>) -> Self {
        let tools = tools::specs();
        let assistant = Arc::new(Assistant {
            fingerprint: history::fingerprint(&chat, &tools),
            chat,
            tools,
        });
        let registry = Self {
            assistant,
            actors: Arc::default(),
            turns: TaskTracker::new(),
            hand_over: CancellationToken::new(),
        };
        actix::spawn(registry.clone().sweep());
        actix::spawn(registry.clone().relay_signals());
        registry
    }

    /// Tells the conversation's actor that a turn may be due.
    pub fn wake(&self, id: ConversationId) {
        if self.turns.is_closed() {
            return;
        }
        let mut actors = self.actors();
        let actor = actors
            .entry(id)
            .or_insert_with(|| ConversationActor::new(id, self.clone()).start());
        if !actor.connected() {
            *actor = ConversationActor::new(id, self.clone()).start();
        }
        actor.do_send(Command::Wake);
    }

    pub fn running_turns(&self) -> usize {
        self.turns.len()
    }

    /// Starts no more turns, and gives up the leases of those that do not finish soon.
    pub async fn shut_down(&self) {
        self.turns.close();
        let _ = tokio::time::timeout(GRACE, self.turns.wait()).await;
        self.hand_over.cancel();
        let _ = tokio::time::timeout(GRACE, self.turns.wait()).await;
    }

    pub(crate) fn forget(&self, id: ConversationId) {
        self.actors().remove(&id);
    }

    fn actors(&self) -> MutexGuard<'_, HashMap<ConversationId, Addr<ConversationActor>>> {
        self.actors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn sweep(self) {
        while !self.turns.is_closed() {
            match self.assistant.chat.store.turns().unattended().await {
                Ok(due) => due.into_iter().for_each(|id| self.wake(id)),
                Err(error) => tracing::warn!(%error, "could not look for unattended conversations"),
            }
            tokio::time::sleep(SWEEP).await;
        }
    }

    async fn relay_signals(self) {
        let mut signals = self.assistant.chat.store.bus().signals();
        while let Some(signal) = self.hand_over.run_until_cancelled(signals.recv()).await {
            let (id, command) = match signal {
                Ok(Signal::Stop(id)) => (id, Command::Stop),
                Ok(Signal::Replay(id)) => (id, Command::Replay),
                Ok(Signal::Due(_) | Signal::Pushed(_) | Signal::Diagnose | Signal::AskForge)
                | Err(_) => continue,
            };
            if let Some(actor) = self.actors().get(&id) {
                actor.do_send(command);
            }
        }
    }
}
