//! Reading the event log, and waiting for it to grow.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use planloop_domain::{
    event::{Event, EventBody},
    ids::ConversationId,
};

use crate::{
    Result, Store,
    bus::{Bus, Update},
};

/// A page stops after the event that takes it past this size.
const PAGE_BYTES: i64 = 2 * 1024 * 1024;

/// An event as the JSON that clients get, so that passing it on costs no parsing.
#[derive(Debug, Clone)]
pub struct RawEvent {
    pub seq: i64,
    /// Whether it takes the place of the text streamed before it.
    pub ends_reply: bool,
    pub json: String,
}

impl RawEvent {
    fn new(seq: i64, at: DateTime<Utc>, kind: &str, body: &str) -> Self {
        let (at, fields) = (at.to_rfc3339_opts(SecondsFormat::Millis, true), body.get(1..).unwrap_or("}"));
        let ends_reply = matches!(kind, "assistant_message" | "tool_call" | "turn_ended");
        Self { seq, ends_reply, json: format!(r#"{{"seq":{seq},"at":"{at}",{fields}"#) }
    }

    pub fn parse(&self) -> Result<Event> {
        Ok(serde_json::from_str(&self.json)?)
    }
}

/// Events that are about to be stored together.
pub(crate) struct Batch {
    pub at: DateTime<Utc>,
    pub kinds: Vec<String>,
    pub bodies: Vec<String>,
}

impl Batch {
    pub fn new() -> Self {
        Self { at: Utc::now().trunc_subsecs(3), kinds: Vec::new(), bodies: Vec::new() }
    }

    pub fn len(&self) -> i64 {
        self.kinds.len() as i64
    }

    pub fn push(&mut self, event: &EventBody) -> Result<()> {
        self.bodies.push(serde_json::to_string(event)?);
        self.kinds.push(event.kind().into());
        Ok(())
    }

    /// Tells listeners, once the events are committed and the last has `last_seq`.
    pub fn publish(&self, bus: &Bus, conversation: ConversationId, last_seq: i64) {
        let numbered = (last_seq - self.len() + 1..).zip(self.kinds.iter().zip(&self.bodies));
        let events: Vec<_> = numbered.map(|(seq, (kind, body))| RawEvent::new(seq, self.at, kind, body)).collect();
        if !events.is_empty() {
            bus.publish(conversation, Update::Events(events));
        }
    }
}

/// Some events in order, and whether more lie beyond them.
pub struct EventPage {
    pub events: Vec<RawEvent>,
    pub more: bool,
}

struct Row {
    seq: i64,
    at: DateTime<Utc>,
    kind: String,
    body: String,
    last: bool,
}

impl EventPage {
    fn new(rows: Vec<Row>) -> Self {
        let more = rows.last().is_some_and(|row| !row.last);
        Self { events: rows.iter().map(|row| RawEvent::new(row.seq, row.at, &row.kind, &row.body)).collect(), more }
    }
}

impl Store {
    pub async fn events_after(&self, conversation: ConversationId, after: i64, limit: i64) -> Result<EventPage> {
        let rows = sqlx::query_as!(
            Row,
            r#"SELECT seq, at, type AS kind, body, seq = (SELECT last_seq FROM conversations WHERE id = $1) AS "last!"
               FROM (
                   SELECT *, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS bytes_before
                   FROM events WHERE conversation_id = $1 AND seq > $2 ORDER BY seq LIMIT $3
               ) page WHERE bytes_before < $4 ORDER BY seq"#,
            conversation.0,
            after,
            limit,
            PAGE_BYTES
        );
        Ok(EventPage::new(rows.fetch_all(&self.pool).await?))
    }

    /// The newest events before `before`, oldest first.
    pub async fn events_before(&self, conversation: ConversationId, before: i64, limit: i64) -> Result<EventPage> {
        let rows = sqlx::query_as!(
            Row,
            r#"SELECT seq, at, type AS kind, body, seq = 1 AS "last!"
               FROM (
                   SELECT *, sum(octet_length(body)) OVER (ORDER BY seq DESC) - octet_length(body) AS bytes_before
                   FROM events WHERE conversation_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3
               ) page WHERE bytes_before < $4 ORDER BY seq DESC"#,
            conversation.0,
            before,
            limit,
            PAGE_BYTES
        );
        let mut page = EventPage::new(rows.fetch_all(&self.pool).await?);
        page.events.reverse();
        Ok(page)
    }

    pub async fn event(&self, conversation: ConversationId, seq: i64) -> Result<Option<Event>> {
        self.events_after(conversation, seq - 1, 1).await?.events.first().map(RawEvent::parse).transpose()
    }

    /// Tells this process's listeners how far their conversations have come, in case a wake-up was lost.
    pub async fn announce_progress(&self) -> Result<()> {
        let watched = self.bus.watched();
        if !watched.is_empty() {
            let rows = sqlx::query!("SELECT id, last_seq FROM conversations WHERE id = ANY($1)", &watched);
            for row in rows.fetch_all(&self.pool).await? {
                self.bus.publish_here(row.id.into(), Update::Advanced(row.last_seq));
            }
        }
        Ok(())
    }

    /// Repeats `check` whenever the conversation changes, until it gives a value or `limit` has passed.
    pub async fn wait_for<T, Check: Future<Output = Result<Option<T>>>>(
        &self,
        conversation: ConversationId,
        limit: Duration,
        check: impl Fn() -> Check,
    ) -> Result<Option<T>> {
        let mut updates = self.bus.subscribe(conversation);
        let deadline = tokio::time::Instant::now() + limit;
        loop {
            let found = check().await?;
            if found.is_some() || tokio::time::Instant::now() >= deadline {
                return Ok(found);
            }
            let _ = tokio::time::timeout(Duration::from_millis(500), updates.next()).await;
        }
    }
}
