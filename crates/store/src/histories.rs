//! A conversation's model history, and the summaries that shorten it.
//!
//! Entries are numbered from 0 and never change. A history is a [`Head`] and the entries from `starts_at` on.

use planloop_domain::{
    event::{EventBody, Level},
    history::{self, Entry},
    ids::{ConversationId, UserId},
};

use crate::{Entity, Error, Result, Store, jobs::Claim, turns::Lease, tx::Writer};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    /// Identifies the prompt, tools and model that the history was begun with.
    pub fingerprint: String,
    pub system: String,
    /// Stands for the entries before `starts_at`.
    pub opening: Option<String>,
    pub starts_at: i64,
    /// Entries before this position were written under another head.
    pub fresh_from: i64,
}

/// The entries that no summary covers yet.
pub struct Unsummarised {
    pub user: UserId,
    pub summary: Option<String>,
    pub from: i64,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Histories<'a>(pub(crate) &'a Store);

impl Histories<'_> {
    pub async fn head(self, conversation: ConversationId) -> Result<Option<Head>> {
        let head = sqlx::query_as!(
            Head,
            "SELECT fingerprint, system, opening, starts_at, fresh_from FROM history_heads WHERE conversation_id = $1",
            conversation.0
        );
        Ok(head.fetch_optional(&self.0.pool).await?)
    }

    pub async fn entries(self, conversation: ConversationId, from: i64) -> Result<Vec<Entry>> {
        let bodies = sqlx::query_scalar!(
            "SELECT body FROM history_entries WHERE conversation_id = $1 AND position >= $2 ORDER BY position",
            conversation.0,
            from
        );
        let bodies = bodies.fetch_all(&self.0.pool).await?;
        Ok(history::fill_gaps(
            bodies
                .iter()
                .map(|body| serde_json::from_str(body).ok())
                .collect(),
        ))
    }

    /// Starts a new history, and returns its number.
    pub async fn begin(self, lease: &Lease, head: &Head) -> Result<i32> {
        let conversation = lease.conversation;
        let mut tx = self.0.begin(conversation, Writer::Turn(lease)).await?;
        let number = sqlx::query_scalar!(
            "WITH head AS (
                 INSERT INTO history_heads VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (conversation_id)
                 DO UPDATE SET fingerprint = $2, system = $3, opening = $4, starts_at = $5, fresh_from = $6
             )
             UPDATE conversations SET history_number = history_number + 1 WHERE id = $1 RETURNING history_number",
            conversation.0,
            head.fingerprint,
            head.system,
            head.opening,
            head.starts_at,
            head.fresh_from
        );
        let number = number.fetch_one(tx.db()).await?;
        tx.commit().await?;
        Ok(number)
    }

    /// The newest summary, and the position before which it covers the history.
    pub async fn summary(self, conversation: ConversationId) -> Result<Option<(i64, String)>> {
        let row = sqlx::query!(
            "SELECT covers, text FROM summaries WHERE conversation_id = $1 ORDER BY covers DESC LIMIT 1",
            conversation.0
        );
        Ok(row
            .fetch_optional(&self.0.pool)
            .await?
            .map(|row| (row.covers, row.text)))
    }

    pub async fn unsummarised(self, conversation: ConversationId) -> Result<Unsummarised> {
        let user = sqlx::query_scalar!(
            "SELECT user_id FROM conversations WHERE id = $1",
            conversation.0
        );
        let user = user
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::Conversation))?;
        let (from, summary) = self.summary(conversation).await?.unzip();
        let from = from.unwrap_or(0);
        Ok(Unsummarised {
            user: user.into(),
            summary,
            from,
            entries: self.entries(conversation, from).await?,
        })
    }

    /// Stores a summary. The conversation's actor takes it up at its next turn, or at once if it waits for one.
    pub async fn save_summary(
        self,
        claim: &Claim,
        conversation: ConversationId,
        covers: i64,
        text: &str,
    ) -> Result<()> {
        let mut tx = self.0.begin(conversation, Writer::Job(claim)).await?;
        sqlx::query!(
            "WITH saved AS (INSERT INTO summaries VALUES ($1, $2, $3) ON CONFLICT DO NOTHING)
             UPDATE conversations SET summarised_len = greatest(summarised_len, $2) WHERE id = $1",
            conversation.0,
            covers,
            planloop_domain::text::storable(text)
        )
        .execute(tx.db())
        .await?;
        let text =
            "Earlier messages were summarised for the model. You still see all of them.".into();
        tx.emit(&EventBody::Notice {
            level: Level::Info,
            text,
        })?;
        tx.commit().await
    }
}
