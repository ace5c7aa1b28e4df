//! The lease on a conversation, and the steps of a turn. Each step is one statement, fenced by the lease.

use std::time::Duration;

use planloop_domain::{
    event::{Event, EventBody},
    history::Entry,
    ids::{ConversationId, UserId},
    usage::Usage,
};
use uuid::Uuid;

use crate::{
    Error, Result, Store,
    events::{Batch, decode_body},
};

/// How long a holder may be silent. With the sweep's interval, this bounds how late a lost turn resumes.
pub const LEASE: Duration = Duration::from_secs(6);

/// The right to run one turn. Its writes fail with [`Error::Fenced`] once it has passed to another.
#[derive(Debug, Clone, Copy)]
pub struct Lease {
    pub conversation: ConversationId,
    pub(crate) holder: Uuid,
    epoch: i64,
}

impl Lease {
    /// Against the conversation's row, once that is locked.
    pub(crate) fn prove(&self, holder: Option<Uuid>, epoch: i64) -> Result<()> {
        if holder == Some(self.holder) && epoch == self.epoch {
            Ok(())
        } else {
            Err(Error::Fenced)
        }
    }
}

/// Where a conversation stands when its lease is taken.
#[derive(Debug, Clone)]
pub struct TurnState {
    pub lease: Lease,
    pub user: UserId,
    /// The user's own budget, if they have one.
    pub daily_tokens: Option<i64>,
    pub stop_requested: bool,
    pub last_seq: i64,
    pub read_seq: i64,
    pub turn_seq: i64,
    /// The model's replies in this turn.
    pub rounds: i32,
    pub history_number: i32,
    pub history_len: i64,
    pub summarised_len: i64,
}

/// What one step adds.
pub struct Step<'a> {
    /// Begins a turn, which reads the events up to this `seq`.
    pub begins: Option<i64>,
    pub entries: &'a [Entry],
    pub events: &'a [EventBody],
    pub usage: Option<Usage>,
    /// Ends the turn, and gives up the lease.
    pub ends: bool,
}

/// The events that the model has not been told of, up to the first that asks for a turn.
pub struct Unread {
    pub events: Vec<Event>,
    pub trace: Option<Uuid>,
}

#[derive(Clone, Copy)]
pub struct Turns<'a>(pub(crate) &'a Store);

impl Turns<'_> {
    /// Takes the lease if a turn is due and nobody holds it. A turn that an earlier holder began has nothing unread.
    pub async fn acquire(
        self,
        conversation: ConversationId,
    ) -> Result<Option<(TurnState, Option<Unread>)>> {
        // Not waiting for the disk is safe: if a crash loses this, every later write names a holder that never was.
        let holder = Uuid::new_v4();
        let rows = sqlx::query!(
            r#"WITH taken AS (
                   UPDATE conversations
                   SET lease_holder = $2, lease_epoch = lease_epoch + 1, lease_until = now() + make_interval(secs => $3),
                       model_wait_until = NULL
                   WHERE id = $1 AND (in_turn OR asked_seq > read_seq) AND (lease_until IS NULL OR lease_until < now())
                   RETURNING user_id, lease_epoch, in_turn, stop_requested, last_seq, read_seq, turn_seq, turn_rounds,
                       history_number, history_len, summarised_len,
                       (SELECT daily_tokens FROM users WHERE id = user_id) AS daily_tokens,
                       set_config('synchronous_commit', 'off', true)
               )
               SELECT taken.*, seq AS "seq?", at AS "at?", body AS "body?", trace_id AS "trace_id?"
               FROM taken LEFT JOIN LATERAL (
                   SELECT seq, at, body, trace_id FROM events
                   WHERE NOT in_turn AND conversation_id = $1 AND seq > read_seq
                       AND type IN ('user_message', 'retry_requested', 'session_updated', 'task_updated', 'plan_proposed')
                       AND seq <= (
                           SELECT min(seq) FROM events
                           WHERE conversation_id = $1 AND seq > read_seq AND type IN ('user_message', 'retry_requested')
                       )
                   ORDER BY seq DESC LIMIT 200
               ) unread ON true ORDER BY seq"#,
            conversation.0,
            holder,
            LEASE.as_secs_f64()
        );
        let rows = rows.fetch_all(&self.0.pool).await?;
        let Some(row) = rows.last() else {
            return Ok(None);
        };

        let state = TurnState {
            lease: Lease {
                conversation,
                holder,
                epoch: row.lease_epoch,
            },
            user: row.user_id.into(),
            daily_tokens: row.daily_tokens,
            stop_requested: row.stop_requested,
            last_seq: row.last_seq,
            read_seq: row.read_seq,
            turn_seq: row.turn_seq,
            rounds: row.turn_rounds,
            history_number: row.history_number,
            history_len: row.history_len,
            summarised_len: row.summarised_len,
        };
        let events = rows.iter().filter_map(|row| {
            Some(Event {
                seq: row.seq?,
                at: row.at?,
                body: decode_body(row.body.as_ref()?),
            })
        });
        let unread = (!row.in_turn).then(|| Unread {
            events: events.collect(),
            trace: row.trace_id,
        });
        Ok(Some((state, unread)))
    }

    /// Extends the lease, and returns whether the user has asked for a stop.
    pub async fn renew(self, lease: Lease) -> Result<bool> {
        let stop = sqlx::query_scalar!(
            "UPDATE conversations SET lease_until = now() + make_interval(secs => $4)
             WHERE id = $1 AND lease_holder = $2 AND lease_epoch = $3 RETURNING stop_requested",
            lease.conversation.0,
            lease.holder,
            lease.epoch,
            LEASE.as_secs_f64()
        );
        stop.fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::Fenced)
    }

    /// Hands an unfinished turn to whichever gateway sweeps next.
    pub async fn release(self, lease: Lease) -> Result<()> {
        sqlx::query!(
            "UPDATE conversations SET lease_holder = NULL, lease_until = NULL WHERE id = $1 AND lease_holder = $2",
            lease.conversation.0,
            lease.holder
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// Conversations where a turn is due and nobody is running it.
    pub async fn unattended(self) -> Result<Vec<ConversationId>> {
        let ids = sqlx::query_scalar!(
            "SELECT id FROM conversations
             WHERE (in_turn OR asked_seq > read_seq) AND (lease_until IS NULL OR lease_until < now())
             ORDER BY random() LIMIT 2000"
        );
        Ok(ids
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(ConversationId)
            .collect())
    }

    /// Stores a step and brings `state` up to date. Returns whether another message waits for a turn.
    pub async fn record_step(self, state: &mut TurnState, step: Step<'_>) -> Result<bool> {
        let mut batch = Batch::new();
        step.events.iter().try_for_each(|event| batch.push(event))?;
        let entries = step.entries.iter().map(serde_json::to_string);
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let usage = step.usage.unwrap_or_default();
        // A step without events shows nothing to anyone, so it need not wait for the disk. If a crash loses it,
        // `history_len` no longer matches and the next step is fenced.
        let row = sqlx::query!(
            r#"WITH advanced AS (
                   UPDATE conversations SET
                       last_seq = last_seq + cardinality($5::text[]),
                       history_len = history_len + cardinality($8::text[]),
                       read_seq = coalesce($9, read_seq), turn_seq = $10, turn_rounds = $11,
                       in_turn = NOT $12, stop_requested = stop_requested AND NOT $12,
                       lease_holder = CASE WHEN NOT $12 THEN lease_holder END,
                       lease_until = CASE WHEN NOT $12 THEN lease_until END
                   WHERE id = $1 AND lease_holder = $2 AND lease_epoch = $3 AND history_len = $4
                   RETURNING user_id, last_seq, history_len, read_seq, asked_seq
               ), shown AS (
                   INSERT INTO events (conversation_id, seq, type, body, at)
                   SELECT $1, last_seq - cardinality($5) + n, type, body, $7
                   FROM advanced, unnest($5, $6::text[]) WITH ORDINALITY AS e(type, body, n)
               ), remembered AS (
                   INSERT INTO history_entries
                   SELECT $1, $4 + n - 1, body FROM advanced, unnest($8) WITH ORDINALITY AS h(body, n)
               ), counted AS (
                   INSERT INTO usage (user_id, conversation_id, turn_seq,
                       input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost)
                   SELECT user_id, $1, $10, $14, $15, $16, $17, $18 FROM advanced WHERE $13
               )
               SELECT last_seq, history_len, read_seq, asked_seq,
                   CASE cardinality($5) WHEN 0 THEN set_config('synchronous_commit', 'off', true) END AS lazy
               FROM advanced"#,
            state.lease.conversation.0,
            state.lease.holder,
            state.lease.epoch,
            state.history_len,
            &batch.kinds,
            &batch.bodies,
            batch.at,
            &entries,
            step.begins,
            state.turn_seq,
            state.rounds,
            step.ends,
            step.usage.is_some(),
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.output_tokens,
            usage.cost
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::Fenced)?;
        state.last_seq = row.last_seq;
        state.history_len = row.history_len;
        state.read_seq = row.read_seq;
        batch.publish(&self.0.bus, state.lease.conversation, row.last_seq);
        Ok(row.asked_seq > row.read_seq)
    }
}
