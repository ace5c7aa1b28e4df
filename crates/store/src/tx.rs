//! One change to a conversation: its state, events and jobs commit together, and listeners hear of it afterwards.

use std::time::Duration;

use chrono::{SubsecRound, Utc};
use planloop_domain::{
    event::EventBody,
    ids::{ConversationId, UserId},
    job::{Job, Queue},
    workflow::Moment,
};
use sqlx::{PgConnection, Postgres, Transaction};
use uuid::Uuid;

use crate::{
    Entity, Error, Result, Store, bus::Signal, events::Batch, jobs::Claim, runs::RunPass,
    turns::Lease,
};

/// By what right a change is made. A lease is proved in the change's own transaction.
#[derive(Clone, Copy)]
pub(crate) enum Writer<'a> {
    /// A request that was just made, which nobody can have taken over.
    Request,
    Turn(&'a Lease),
    Job(&'a Claim),
    Runner(&'a RunPass),
}

pub(crate) struct Tx<'a> {
    pub store: &'a Store,
    inner: Transaction<'static, Postgres>,
    pub conversation: ConversationId,
    pub user: UserId,
    /// The user's message that began the latest turn to have stored a step.
    pub turn_seq: i64,
    stored_seq: i64,
    events: Batch,
    due: Vec<Queue>,
}

impl Store {
    /// Locks the conversation's row. Every change does that first, so changes cannot deadlock.
    pub(crate) async fn begin(
        &self,
        conversation: ConversationId,
        writer: Writer<'_>,
    ) -> Result<Tx<'_>> {
        self.lock(self.pool.begin().await?, conversation, writer)
            .await
    }

    /// Creates a conversation as part of the transaction `inner`, which then changes it like any other.
    pub(crate) async fn begin_new(
        &self,
        mut inner: Transaction<'static, Postgres>,
        user: UserId,
        title: &str,
    ) -> Result<Tx<'_>> {
        let id = ConversationId::generate();
        sqlx::query!(
            "INSERT INTO conversations (id, user_id, title) VALUES ($1, $2, $3)",
            id.0,
            user.0,
            title
        )
        .execute(&mut *inner)
        .await?;
        self.lock(inner, id, Writer::Request).await
    }

    async fn lock(
        &self,
        mut inner: Transaction<'static, Postgres>,
        conversation: ConversationId,
        writer: Writer<'_>,
    ) -> Result<Tx<'_>> {
        let row = sqlx::query!(
            "SELECT user_id, last_seq, turn_seq, lease_holder, lease_epoch FROM conversations
             WHERE id = $1 FOR NO KEY UPDATE",
            conversation.0
        );
        let row = row
            .fetch_optional(&mut *inner)
            .await?
            .ok_or(Error::NotFound(Entity::Conversation))?;
        match writer {
            Writer::Request => {}
            Writer::Turn(lease) => lease.prove(row.lease_holder, row.lease_epoch)?,
            Writer::Job(claim) => claim.prove(&mut inner).await?,
            Writer::Runner(pass) => pass.prove(&mut *inner).await?,
        }
        Ok(Tx {
            store: self,
            inner,
            conversation,
            user: row.user_id.into(),
            turn_seq: row.turn_seq,
            stored_seq: row.last_seq,
            events: Batch::new(),
            due: Vec::new(),
        })
    }
}

impl Tx<'_> {
    pub fn db(&mut self) -> &mut PgConnection {
        &mut self.inner
    }

    /// The `seq` that the next event will get.
    pub fn next_seq(&self) -> i64 {
        self.stored_seq + self.events.len() + 1
    }

    pub fn moment(&self) -> Moment {
        Moment {
            // As precise as Postgres, so that an event and its row give the same time.
            now: Utc::now().trunc_subsecs(6),
            fresh_id: Uuid::now_v7(),
            next_seq: self.next_seq(),
            trace: self.store.trace,
        }
    }

    pub fn emit(&mut self, event: &EventBody) -> Result<()> {
        self.events.push(event)
    }

    pub async fn enqueue(&mut self, job: Job, delay: Duration) -> Result<()> {
        let queue = self.store.queue_job(&mut self.inner, job, delay).await?;
        if delay.is_zero() && !self.due.contains(&queue) {
            self.due.push(queue);
        }
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        let last_seq = self.next_seq() - 1;
        if last_seq > self.stored_seq {
            sqlx::query!(
                "WITH advanced AS (
                     UPDATE conversations SET last_seq = $2::bigint + cardinality($3::text[]),
                         asked_seq = coalesce($2 + (
                             SELECT max(n) FROM unnest($3) WITH ORDINALITY AS e(type, n)
                             WHERE type IN ('user_message', 'retry_requested')
                         ), asked_seq)
                     WHERE id = $1
                 )
                 INSERT INTO events (conversation_id, seq, type, body, at, trace_id)
                 SELECT $1, $2 + n, type, body, $5, $6 FROM unnest($3, $4::text[]) WITH ORDINALITY AS e(type, body, n)",
                self.conversation.0,
                self.stored_seq,
                &self.events.kinds,
                &self.events.bodies,
                self.events.at,
                self.store.trace
            )
            .execute(&mut *self.inner)
            .await?;
        }
        self.inner.commit().await?;
        self.due
            .iter()
            .for_each(|queue| self.store.bus.signal(Signal::Due(*queue)));
        self.events
            .publish(&self.store.bus, self.conversation, last_seq);
        Ok(())
    }
}
