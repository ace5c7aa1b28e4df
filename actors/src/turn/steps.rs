//! Storing a turn. What follows in quick succession is one step, since each costs a commit.
//!
//! No tool has changed anything on the strength of what is unsaved, so whoever resumes the turn can ask the model again.

use std::sync::Mutex;

use planloop_domain::{
    event::{EventBody, TurnEnd},
    history::{Entry, ToolResult},
    text,
    usage::Usage,
};
use planloop_store::{
    Result,
    turns::{Step, Unread},
};

use super::Turn;

#[derive(Default)]
pub(super) struct Unsaved {
    /// The `seq` that a new turn reads up to. Even one that fails at once uses its message up, or it would be tried for ever.
    begins: Option<i64>,
    /// How many, at the end of the history.
    entries: usize,
    usage: Option<Usage>,
}

impl Unsaved {
    pub fn beginning_with(unread: Option<&Unread>) -> Self {
        Self {
            begins: unread.and_then(|unread| Some(unread.events.last()?.seq)),
            ..Self::default()
        }
    }
}

impl Turn {
    pub(super) fn append(&mut self, entry: Option<Entry>, usage: Option<Usage>) {
        if let Some(usage) = usage {
            self.unsaved.usage = Some(self.unsaved.usage.map_or(usage, |earlier| earlier + usage));
        }
        if let Some(entry) = entry {
            self.state.rounds += i32::from(matches!(entry, Entry::Assistant { .. }));
            self.unsaved.entries += 1;
            self.history.push(entry);
        }
    }

    /// Call it before anything else reads the stored history, or acts on what is unsaved.
    pub async fn save_step(&mut self) -> Result<()> {
        self.given_instructions = Mutex::default();
        if self.unsaved.entries > 0 || self.unsaved.usage.is_some() {
            self.store_step(None).await?;
        }
        Ok(())
    }

    /// Returns whether another message waits for a turn.
    pub(super) async fn end(&mut self, reason: TurnEnd, error: Option<String>) -> Result<bool> {
        tracing::info!(%reason, error, "turn ended");
        let error = error.as_deref().map(text::error_text);
        self.store_step(Some(EventBody::TurnEnded { reason, error }))
            .await
    }

    async fn store_step(&mut self, ending: Option<EventBody>) -> Result<bool> {
        let history = &self.history.entries;
        let entries = &history[history.len() - self.unsaved.entries..];
        let ends = ending.is_some();
        let events: Vec<_> = (self.blindness.take_notice(history).into_iter())
            .chain(entries.iter().flat_map(events_of))
            .chain(ending)
            .collect();
        let step = Step {
            begins: self.unsaved.begins,
            entries,
            events: &events,
            usage: self.unsaved.usage,
            ends,
        };

        let stored = self.store.turns().record_step(&mut self.state, step).await;
        if stored.is_ok() {
            self.unsaved = Unsaved::default();
            self.controls.end_stream();
        } else {
            self.drop_unsaved();
        }
        stored
    }

    /// So that the turn can still end: first the reply with its results, and the next time the message and the usage too.
    fn drop_unsaved(&mut self) {
        let newest_first = self.history.entries.iter().rev().take(self.unsaved.entries);
        let after_message = newest_first
            .take_while(|entry| !matches!(entry, Entry::User { .. }))
            .count();
        let dropped = if after_message > 0 {
            after_message
        } else {
            self.unsaved.usage = None;
            self.unsaved.entries
        };
        self.unsaved.entries -= dropped;
        self.history.take_back(dropped);
    }
}

/// What the user sees of an entry.
fn events_of(entry: &Entry) -> Vec<EventBody> {
    match entry {
        Entry::User { .. } => Vec::new(),
        Entry::Assistant { .. } => {
            let message = Some(entry.spoken())
                .filter(|text| !text.is_empty())
                .map(|text| EventBody::AssistantMessage { text });
            let calls = entry.calls().map(|call| EventBody::ToolCall {
                call_id: call.id.clone(),
                name: call.name.clone(),
                input: call.input.clone(),
            });
            message.into_iter().chain(calls).collect()
        }
        Entry::Results { results } => (results.iter().cloned())
            .map(
                |ToolResult {
                     call_id,
                     name,
                     output,
                 }| EventBody::ToolResult {
                    call_id,
                    name,
                    output: output.text,
                    is_error: output.is_error,
                },
            )
            .collect(),
    }
}
