//! Reading the event log, and waiting for it to grow.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use planloop_domain::{
    event::{Event, EventBody, Level},
    ids::ConversationId,
    text,
};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use strum::VariantNames;

use crate::{
    Result, Store,
    bus::{Bus, Update},
    jobs::Claim,
    turns::Lease,
    tx::Writer,
};

/// A page stops after the event that takes it past this size.
const PAGE_BYTES: i64 = 2 * 1024 * 1024;
const POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Events<'a>(pub(crate) &'a Store);

/// An event as JSON, which most are sent on as.
#[derive(Debug, Clone)]
pub struct RawEvent {
    pub seq: i64,
    /// Its `type`.
    pub kind: String,
    pub json: Box<RawValue>,
}

impl RawEvent {
    fn new(seq: i64, at: DateTime<Utc>, kind: &str, body: &str) -> serde_json::Result<Self> {
        #[derive(Serialize)]
        struct Numbered<'a> {
            seq: i64,
            at: String,
            #[serde(flatten)]
            fields: BTreeMap<&'a str, &'a RawValue>,
        }
        let at = at.to_rfc3339_opts(SecondsFormat::Millis, true);
        let json = to_raw_value(&Numbered {
            seq,
            at,
            fields: serde_json::from_str(body)?,
        })?;
        Ok(Self {
            seq,
            kind: kind.into(),
            json,
        })
    }

    /// Whether it takes the place of the text streamed before it.
    pub fn ends_reply(&self) -> bool {
        matches!(
            self.kind.as_str(),
            "assistant_message" | "tool_call" | "turn_ended"
        )
    }
}

/// What stands for an event that is damaged, so that the rest of its conversation can be read.
fn placeholder() -> EventBody {
    EventBody::Notice {
        level: Level::Warning,
        text: "An event that was stored here cannot be read.".into(),
    }
}

pub(crate) fn decode_body(body: &str) -> EventBody {
    serde_json::from_str(body).unwrap_or_else(|error| {
        tracing::warn!(
            line = error.line(),
            column = error.column(),
            "a stored event cannot be read"
        );
        placeholder()
    })
}

/// Events that are about to be stored together.
pub(crate) struct Batch {
    pub at: DateTime<Utc>,
    pub kinds: Vec<String>,
    pub bodies: Vec<String>,
}

impl Batch {
    pub fn new() -> Self {
        Self {
            at: Utc::now().trunc_subsecs(3),
            kinds: Vec::new(),
            bodies: Vec::new(),
        }
    }

    pub fn len(&self) -> i64 {
        self.kinds.len() as i64
    }

    pub fn push(&mut self, event: &EventBody) -> Result<()> {
        self.bodies.push(serde_json::to_string(event)?);
        self.kinds.push(<&str>::from(event).into());
        Ok(())
    }

    /// Tells listeners, once the events are committed and the last has `last_seq`.
    pub fn publish(&self, bus: &Bus, conversation: ConversationId, last_seq: i64) {
        if self.kinds.is_empty() {
            return;
        }
        let numbered = (last_seq - self.len() + 1..).zip(self.kinds.iter().zip(&self.bodies));
        let events: Result<_, _> = numbered
            .map(|(seq, (kind, body))| RawEvent::new(seq, self.at, kind, body))
            .collect();
        bus.publish(
            conversation,
            events.map_or(Update::Advanced(last_seq), Update::Events),
        );
    }
}

/// Some events in order, and whether more lie beyond them.
pub struct EventPage {
    pub events: Vec<RawEvent>,
    pub more: bool,
}

struct EventRow {
    seq: i64,
    at: DateTime<Utc>,
    kind: String,
    body: String,
    last: bool,
}

impl EventRow {
    /// A type that only a newer release knows is passed on unread.
    fn to_raw(&self) -> Result<RawEvent> {
        let is_known = EventBody::VARIANTS.contains(&self.kind.as_str());
        if (!is_known || serde_json::from_str::<EventBody>(&self.body).is_ok())
            && let Ok(event) = RawEvent::new(self.seq, self.at, &self.kind, &self.body)
        {
            return Ok(event);
        }
        let placeholder = placeholder();
        Ok(RawEvent::new(
            self.seq,
            self.at,
            (&placeholder).into(),
            &serde_json::to_string(&placeholder)?,
        )?)
    }
}

impl EventPage {
    fn new(rows: &[EventRow]) -> Result<Self> {
        let more = rows.last().is_some_and(|row| !row.last);
        Ok(Self {
            events: rows.iter().map(EventRow::to_raw).collect::<Result<_>>()?,
            more,
        })
    }
}

impl Events<'_> {
    pub async fn after(
        self,
        conversation: ConversationId,
        after: i64,
        limit: i64,
    ) -> Result<EventPage> {
        let rows = sqlx::query_as!(
            EventRow,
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
        EventPage::new(&rows.fetch_all(&self.0.pool).await?)
    }

    /// The newest events before `before`, oldest first.
    pub async fn before(
        self,
        conversation: ConversationId,
        before: i64,
        limit: i64,
    ) -> Result<EventPage> {
        let rows = sqlx::query_as!(
            EventRow,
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
        let mut page = EventPage::new(&rows.fetch_all(&self.0.pool).await?)?;
        page.events.reverse();
        Ok(page)
    }

    pub async fn get(self, conversation: ConversationId, seq: i64) -> Result<Option<Event>> {
        let row = sqlx::query!(
            "SELECT at, body FROM events WHERE conversation_id = $1 AND seq = $2",
            conversation.0,
            seq
        );
        Ok(row.fetch_optional(&self.0.pool).await?.map(|row| Event {
            seq,
            at: row.at,
            body: decode_body(&row.body),
        }))
    }

    pub async fn emit(self, lease: &Lease, event: &EventBody) -> Result<()> {
        self.append(Writer::Turn(lease), lease.conversation, event)
            .await
    }

    /// Tells the user of something that a job could not do.
    pub async fn warn(
        self,
        claim: &Claim,
        conversation: ConversationId,
        warning: &str,
    ) -> Result<()> {
        let notice = EventBody::Notice {
            level: Level::Warning,
            text: text::error_text(warning),
        };
        self.append(Writer::Job(claim), conversation, &notice).await
    }

    async fn append(
        self,
        writer: Writer<'_>,
        conversation: ConversationId,
        event: &EventBody,
    ) -> Result<()> {
        let mut tx = self.0.begin(conversation, writer).await?;
        tx.emit(event)?;
        tx.commit().await
    }

    /// Tells this process's listeners how far their conversations have come, in case a wake-up was lost.
    pub async fn announce_progress(self) -> Result<()> {
        let watched = self.0.bus.watched();
        if !watched.is_empty() {
            let rows = sqlx::query!(
                "SELECT id, last_seq FROM conversations WHERE id = ANY($1)",
                &watched
            );
            for row in rows.fetch_all(&self.0.pool).await? {
                self.0
                    .bus
                    .publish_here(row.id.into(), Update::Advanced(row.last_seq));
            }
        }
        Ok(())
    }

    /// Repeats `check` whenever the conversation has a new event, until it gives a value or `limit` has passed.
    pub async fn wait_for<T, Check: Future<Output = Result<Option<T>>>>(
        self,
        conversation: ConversationId,
        limit: Duration,
        check: impl Fn() -> Check,
    ) -> Result<Option<T>> {
        let mut updates = self.0.bus.subscribe(conversation);
        let deadline = tokio::time::Instant::now() + limit;
        let mut seen = 0;
        loop {
            let found = check().await?;
            if found.is_some() || tokio::time::Instant::now() >= deadline {
                return Ok(found);
            }
            let stored = async {
                loop {
                    if let Some(seq) = updates.next().await.last_seq().filter(|seq| *seq > seen) {
                        return seq;
                    }
                }
            };
            seen = tokio::time::timeout(POLL, stored).await.unwrap_or(seen);
        }
    }
}
