//! One change to a conversation: its state, events and jobs commit together, and listeners hear of it afterwards.

use std::time::Duration;

use planloop_domain::{
    event::{EventBody, Level},
    ids::{ConversationId, JobId, UserId},
    job::{Job, Queue},
    refusal::Refusal,
};
use sqlx::{PgConnection, Postgres, Transaction};
use uuid::Uuid;

use crate::{Error, Result, Store, bus::Signal, events::Batch};

/// The lease under which a handle writes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fence {
    Turn { holder: Uuid, epoch: i64 },
    Job { id: JobId, claim: i64 },
}

pub(crate) struct Tx<'a> {
    pub store: &'a Store,
    inner: Transaction<'static, Postgres>,
    pub conversation: ConversationId,
    pub user: UserId,
    /// The user's message that began the latest turn.
    pub turn_seq: i64,
    stored_seq: i64,
    events: Batch,
    due: Vec<Queue>,
}

impl Store {
    pub(crate) fn fenced(&self, fence: Fence) -> Self {
        Self { fence: Some(fence), ..self.clone() }
    }

    pub(crate) async fn begin(&self, conversation: ConversationId) -> Result<Tx<'_>> {
        let mut inner = self.pool.begin().await?;
        let row = sqlx::query!(
            "SELECT user_id, last_seq, turn_seq, lease_holder, lease_epoch FROM conversations
             WHERE id = $1 FOR NO KEY UPDATE",
            conversation.0
        )
        .fetch_optional(&mut *inner)
        .await?
        .ok_or_else(|| Refusal::not_found("conversation"))?;
        let holds_lease = match self.fence {
            None => true,
            Some(Fence::Turn { holder, epoch }) => row.lease_holder == Some(holder) && row.lease_epoch == epoch,
            Some(Fence::Job { id, claim }) => sqlx::query!(
                "SELECT id FROM jobs WHERE id = $1 AND claim = $2 AND state = 'running' FOR SHARE",
                id.0,
                claim
            )
            .fetch_optional(&mut *inner)
            .await?
            .is_some(),
        };
        if !holds_lease {
            return Err(Error::Fenced);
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

    /// Appends one event.
    pub async fn emit(&self, conversation: ConversationId, event: &EventBody) -> Result<()> {
        let mut tx = self.begin(conversation).await?;
        tx.emit(event)?;
        tx.commit().await
    }

    /// Queues a job that follows from no change of state.
    pub async fn enqueue(&self, conversation: ConversationId, job: Job) -> Result<()> {
        let mut tx = self.begin(conversation).await?;
        tx.enqueue(job).await?;
        tx.commit().await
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

    pub fn emit(&mut self, event: &EventBody) -> Result<()> {
        self.events.push(event)
    }

    pub fn notice(&mut self, level: Level, text: impl Into<String>) -> Result<()> {
        self.emit(&EventBody::Notice { level, text: text.into() })
    }

    pub async fn enqueue(&mut self, job: Job) -> Result<()> {
        self.enqueue_in(job, Duration::ZERO).await
    }

    /// A job that is already queued is brought forward, and one that is running will run once more.
    pub async fn enqueue_in(&mut self, job: Job, delay: Duration) -> Result<()> {
        let (kind, subject) = job.key();
        sqlx::query!(
            "INSERT INTO jobs (id, queue, kind, subject, trace_id, run_at)
             VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))
             ON CONFLICT (kind, subject) WHERE state IN ('queued', 'running') DO UPDATE SET
                 run_at = least(jobs.run_at, excluded.run_at),
                 attempts = CASE jobs.state WHEN 'queued' THEN 0 ELSE jobs.attempts END,
                 again_at = CASE jobs.state WHEN 'running' THEN least(jobs.again_at, excluded.run_at) END",
            JobId::generate().0,
            job.queue().as_str(),
            kind,
            subject,
            self.store.trace,
            delay.as_secs_f64()
        )
        .execute(&mut *self.inner)
        .await?;
        if delay.is_zero() && !self.due.contains(&job.queue()) {
            self.due.push(job.queue());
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
        self.due.iter().for_each(|queue| self.store.bus.signal(Signal::Due(*queue)));
        self.events.publish(&self.store.bus, self.conversation, last_seq);
        Ok(())
    }
}
