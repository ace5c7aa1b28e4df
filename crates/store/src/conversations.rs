//! Conversations, and the commands that any gateway accepts for them by storing them.

use chrono::{DateTime, Utc};
use planloop_domain::{
    audit::Act,
    conversation::{self, Conversation, NewMessage, StepRef},
    event::{EventBody, TurnEnd},
    ids::{ConversationId, UserId},
    input::require_text,
    limits,
    refusal::Refusal,
    session::Session,
    text,
};
use serde_json::json;
use sqlx::PgExecutor;
use uuid::Uuid;

use crate::{
    Entity, Error, Result, Store,
    bus::Signal,
    error::decode,
    events::{Batch, decode_body},
    paging::{Cursor, PAGE, Paged},
    search,
    tx::Writer,
};

#[derive(Clone, Copy)]
pub struct Conversations<'a>(pub(crate) &'a Store);

struct ConversationRow {
    id: Uuid,
    owner_id: Uuid,
    owner: String,
    seat: String,
    repos: Vec<String>,
    title: Option<String>,
    last_seq: i64,
    busy: bool,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

/// A checked query for the [`ConversationRow`]s that the user `$1` owns or is a member of, from what follows `AND`.
macro_rules! select_conversations {
    ($rest:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            ConversationRow,
            r#"SELECT id, user_id AS owner_id, (SELECT name FROM users WHERE id = c.user_id) AS "owner!",
                   coalesce((SELECT role FROM members WHERE conversation_id = c.id AND user_id = $1), 'owner') AS "seat!",
                   repos, title, last_seq, in_turn OR asked_seq > read_seq AS "busy!", created_at, updated_at
               FROM conversations c
               WHERE (user_id = $1 OR id = ANY(ARRAY(SELECT conversation_id FROM members WHERE user_id = $1))) AND "# + $rest
            $(, $argument)*
        )
    };
}

impl TryFrom<ConversationRow> for Conversation {
    type Error = Error;

    fn try_from(row: ConversationRow) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            owner_id: row.owner_id.into(),
            owner: row.owner,
            seat: decode("members.role", &row.seat)?,
            repos: row.repos,
            title: row.title,
            last_seq: row.last_seq,
            busy: row.busy,
            created_at: row.created_at,
            updated_at: row.updated_at,
        })
    }
}

impl Conversations<'_> {
    /// A `client_id` that the user has given before leads to that conversation.
    pub async fn create(self, user: UserId, client_id: Option<&str>) -> Result<Conversation> {
        if let Some(client_id) = client_id {
            require_text("client_id", client_id, limits::CLIENT_ID)?;
        }
        let id = sqlx::query_scalar!(
            "INSERT INTO conversations (id, user_id, client_id) VALUES ($1, $2, $3)
             ON CONFLICT (user_id, client_id) WHERE client_id IS NOT NULL DO UPDATE SET client_id = $3 RETURNING id",
            ConversationId::generate().0,
            user.0,
            client_id
        );
        let id = id.fetch_one(&self.0.pool).await?;
        self.get_for(user, id.into()).await
    }

    /// Not found unless `user` has a seat in it. [`crate::access::Access::enter`] also asks the forge.
    pub async fn get_for(self, user: UserId, id: ConversationId) -> Result<Conversation> {
        let row = select_conversations!("id = $2", user.0, id.0)
            .fetch_optional(&self.0.pool)
            .await?;
        row.ok_or(Error::NotFound(Entity::Conversation))?.try_into()
    }

    /// Those in which the user has a seat, latest first. `search` looks in titles, messages, repositories and each
    /// session's newest plan.
    pub async fn list(
        self,
        user: UserId,
        search: Option<&str>,
        cursor: Cursor,
    ) -> Result<Paged<Conversation>> {
        let words = search::words(search)?;
        // Only a body that holds the word as JSON spells it is worth parsing.
        let spell =
            |word| serde_json::to_string(word).map(|json| json[1..json.len() - 1].to_owned());
        let spelled = words.iter().map(spell).collect::<Result<Vec<_>, _>>()?;
        let rows = select_conversations!(
            "(updated_at, id) < ($2, $3) AND NOT EXISTS (
                 SELECT FROM unnest($4::text[], $6::text[]) AS w(word, spelled)
                 WHERE NOT (
                     strpos(lower(coalesce(title, '')), lower(word)) > 0
                     OR EXISTS (
                         SELECT FROM sessions s
                         LEFT JOIN revisions r ON r.session_id = s.id AND r.revision = s.revision
                         WHERE s.conversation_id = c.id AND strpos(lower(concat_ws(' ', s.repo, r.text)), lower(word)) > 0
                     )
                     OR EXISTS (
                         SELECT FROM events WHERE conversation_id = c.id AND CASE
                             WHEN type IN ('user_message', 'assistant_message') AND strpos(lower(body), lower(spelled)) > 0
                             THEN strpos(lower(event_text(body)), lower(word)) > 0
                         END
                     )
                 )
             ) ORDER BY updated_at DESC, id DESC LIMIT $5",
            user.0,
            cursor.time,
            cursor.id,
            &words,
            PAGE + 1,
            &spelled
        );
        let rows = rows.fetch_all(&self.0.pool).await?.into_iter();
        let items = rows.map(Conversation::try_from).collect::<Result<_>>()?;
        Ok(Paged::new(items, |item: &Conversation| Cursor {
            time: item.updated_at,
            id: item.id.0,
        }))
    }

    pub async fn rename(
        self,
        user: UserId,
        id: ConversationId,
        title: &str,
    ) -> Result<Conversation> {
        require_text("title", title, limits::TITLE)?;
        let title = text::one_line(title, limits::TITLE);
        sqlx::query!(
            "UPDATE conversations SET title = $3 WHERE id = $1 AND user_id = $2",
            id.0,
            user.0,
            title
        )
        .execute(&self.0.pool)
        .await?;
        self.get_for(user, id).await
    }

    /// Call it before anything of these repositories is shown in the conversation.
    pub async fn note_repos(self, id: ConversationId, keys: &[String]) -> Result<()> {
        note_repos(id, keys, &self.0.pool).await
    }

    /// Refused while there is still something to do or undo on the forge or in a cluster.
    pub async fn delete(self, id: ConversationId) -> Result<()> {
        let mut tx = self.0.begin(id, Writer::Request).await?;
        let pending = sqlx::query!(
            r#"SELECT
                   (
                       SELECT id FROM tasks WHERE conversation_id = $1 AND status NOT IN ('completed', 'cancelled') LIMIT 1
                   ) AS task,
                   EXISTS (
                       SELECT FROM jobs WHERE state IN ('queued', 'running') AND (kind, subject) IN (
                           SELECT 'file_issue', id FROM sessions WHERE conversation_id = $1
                           UNION ALL SELECT 'close_task', id FROM tasks WHERE conversation_id = $1
                           UNION ALL SELECT 'execute_run', r.id FROM runs r JOIN tasks t ON t.id = r.task_id
                               WHERE t.conversation_id = $1
                       )
                   ) AS "job!""#,
            id.0
        );
        let pending = pending.fetch_one(tx.db()).await?;
        if pending.task.is_some() || pending.job {
            let message = match pending.task {
                Some(task) => format!("This conversation has an unfinished task. Finish or cancel that first, at /tasks/{task}."), None => {
                    "Work on this conversation's issue or run is still finishing, or waits for the forge. Try again later.".into() }
            };
            return Err(Refusal::conflict("conversation_in_use", message).into());
        }
        sqlx::query!(
            "WITH own_checklist AS (DELETE FROM checklists WHERE user_id = $2 AND key = $1::uuid::text)
             DELETE FROM conversations WHERE id = $1",
            id.0,
            tx.user.0
        )
        .execute(tx.db()).await?;
        // planloop itself only clears away a submitted plan that has failed its checks.
        if self.0.actor.is_some() {
            tx.record(Act::new(
                "conversation.delete",
                json!({ "conversation_id": id }),
            ))
            .await?;
        }
        tx.commit().await?;
        self.0.bus.signal(Signal::Stop(id));
        Ok(())
    }

    /// Stores the owner's message, which asks for a turn, and returns its `seq`. Not found for anyone else.
    pub async fn post_message(
        self,
        user: UserId,
        id: ConversationId,
        message: NewMessage,
    ) -> Result<i64> {
        self.post(user, id, message, None, None).await
    }

    /// The same for a comment on a step, by the owner or by the `reviewer` of that name.
    pub async fn post_comment(
        self,
        session: &Session,
        message: NewMessage,
        about: StepRef,
        reviewer: Option<String>,
    ) -> Result<i64> {
        self.post(
            session.user_id,
            session.conversation_id,
            message,
            Some(about),
            reviewer,
        )
        .await
    }

    async fn post(
        self,
        user: UserId,
        id: ConversationId,
        message: NewMessage,
        about: Option<StepRef>,
        author: Option<String>,
    ) -> Result<i64> {
        message.validate()?;
        let NewMessage {
            text,
            client_id,
            seen_seq,
            attachments,
        } = message;
        if !attachments.is_empty() {
            self.get_for(user, id).await?.seat.require_owner()?;
        }
        let attachments = self.0.attachments().send(id, &attachments).await?;

        let unworded = attachments.first().filter(|_| text.is_empty());
        let title = conversation::title_from(unworded.map_or(&text, |first| &first.name));
        let mut batch = Batch::new();
        batch.push(&EventBody::UserMessage {
            text,
            client_id: client_id.clone(),
            seen_seq,
            about,
            attachments,
            author,
        })?;
        let stored = sqlx::query_scalar!(
            "WITH asked AS (
                 UPDATE conversations
                 SET last_seq = last_seq + 1, asked_seq = last_seq + 1, updated_at = now(), title = coalesce(title, $3)
                 WHERE id = $1 AND user_id = $2 RETURNING last_seq
             )
             INSERT INTO events (conversation_id, seq, type, body, client_id, at, trace_id)
             SELECT $1, last_seq, 'user_message', $4, $5, $6, $7 FROM asked RETURNING seq",
            id.0,
            user.0,
            title,
            batch.bodies[0],
            client_id,
            batch.at,
            self.0.trace
        );
        match stored.fetch_optional(&self.0.pool).await {
            Ok(Some(seq)) => {
                batch.publish(&self.0.bus, id, seq);
                Ok(seq)
            }
            Ok(None) => Err(Error::NotFound(Entity::Conversation)),
            Err(sqlx::Error::Database(error)) if error.constraint() == Some("events_client_id") => {
                let earlier = sqlx::query_scalar!(
                    "SELECT seq FROM events WHERE conversation_id = $1 AND client_id = $2",
                    id.0,
                    client_id
                );
                Ok(earlier.fetch_one(&self.0.pool).await?)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Ends the running turn or, if it has not begun yet, the next one. Does nothing if there is neither.
    pub async fn request_stop(self, id: ConversationId) -> Result<()> {
        sqlx::query!("UPDATE conversations SET stop_requested = in_turn OR asked_seq > read_seq WHERE id = $1", id.0)
            .execute(&self.0.pool)
            .await?;
        self.0.bus.signal(Signal::Stop(id));
        Ok(())
    }

    /// Asks for another turn after one that did not finish.
    pub async fn request_retry(self, id: ConversationId) -> Result<()> {
        let mut tx = self.0.begin(id, Writer::Request).await?;
        let last = sqlx::query_scalar!(
            "SELECT body FROM events JOIN conversations c ON c.id = conversation_id
             WHERE c.id = $1 AND type = 'turn_ended' AND NOT in_turn AND asked_seq = read_seq ORDER BY seq DESC LIMIT 1",
            id.0
        );
        let last = last
            .fetch_optional(tx.db())
            .await?
            .as_deref()
            .map(decode_body);
        if !matches!(last, Some(EventBody::TurnEnded { reason, .. }) if reason != TurnEnd::Done) {
            let message = "There is nothing to retry: the last turn finished, or one is running.";
            return Err(Refusal::conflict("nothing_to_retry", message).into());
        }
        tx.emit(&EventBody::RetryRequested)?;
        tx.commit().await
    }
}

pub(crate) async fn note_repos(
    id: ConversationId,
    keys: &[String],
    db: impl PgExecutor<'_>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE conversations SET repos = ARRAY(SELECT DISTINCT unnest(repos || $2) ORDER BY 1) WHERE id = $1 AND NOT repos @> $2",
        id.0,
        keys
    )
    .execute(db)
    .await?;
    Ok(())
}
