//! What the actor can do to a turn while it runs: stop it, and repeat the text that it is streaming.

use std::sync::{Mutex, MutexGuard, PoisonError};

use planloop_domain::{event::Delta, ids::ConversationId};
use planloop_store::bus::{Bus, Update};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub(crate) struct Controls {
    pub conversation: ConversationId,
    pub stop: CancellationToken,
    pub(super) look_now: Notify,
    bus: Bus,
    reply: Mutex<Streamed>,
}

#[derive(Default)]
struct Streamed {
    id: String,
    after: i64,
    text: String,
    chars: usize,
}

impl Streamed {
    fn after(seq: i64) -> Self {
        Self {
            id: format!("{:08x}", uuid::Uuid::new_v4().as_fields().0),
            after: seq,
            ..Default::default()
        }
    }
}

impl Controls {
    pub fn new(conversation: ConversationId, bus: Bus) -> Self {
        Self {
            conversation,
            stop: CancellationToken::new(),
            look_now: Notify::new(),
            bus,
            reply: Mutex::default(),
        }
    }

    /// The signal may be meant for a turn that has since ended, so Postgres decides.
    pub fn check_for_stop(&self) {
        self.look_now.notify_one();
    }

    /// `after` is the last event that the turn stored.
    pub(super) fn begin_stream(&self, after: i64) {
        self.void_stream();
        *self.reply() = Streamed::after(after);
    }

    /// What was streamed will never be stored. A new stream with no text tells readers to drop it.
    pub(super) fn void_stream(&self) {
        let mut reply = self.reply();
        if !reply.text.is_empty() {
            *reply = Streamed::after(reply.after);
            self.publish(&reply, 0, "");
        }
    }

    pub(super) fn stream(&self, piece: &str) {
        let mut reply = self.reply();
        self.publish(&reply, reply.chars, piece);
        reply.text.push_str(piece);
        reply.chars += piece.chars().count();
    }

    pub(super) fn end_stream(&self) {
        *self.reply() = Streamed::default();
    }

    pub fn replay(&self) {
        let reply = self.reply();
        if !reply.text.is_empty() {
            self.publish(&reply, 0, &reply.text);
        }
    }

    fn publish(&self, reply: &Streamed, offset: usize, text: &str) {
        let delta = Delta {
            stream: reply.id.clone(),
            offset,
            text: text.into(),
        };
        self.bus.publish(
            self.conversation,
            Update::Delta {
                after: reply.after,
                delta,
            },
        );
    }

    fn reply(&self) -> MutexGuard<'_, Streamed> {
        self.reply.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
