//! Each user's inbox. An item is written in the same transaction as the session or task that it is about.

use planloop_domain::{
    ids::UserId,
    inbox::{InboxEntry, InboxItem, InboxKind},
    notification::Notice,
};
use uuid::Uuid;

use crate::{
    Result, Store,
    error::decode,
    notifications,
    paging::{Cursor, PAGE, Paged},
    tx::Tx,
};

#[derive(Clone, Copy)]
pub struct Inbox<'a>(pub(crate) &'a Store);

impl Inbox<'_> {
    /// Newest first.
    pub async fn list(self, user: UserId, cursor: Cursor) -> Result<Paged<InboxItem>> {
        let rows = sqlx::query!(
            "SELECT id, kind, title, detail, repo, conversation_id, session_id, task_id, read, created_at FROM inbox
             WHERE user_id = $1 AND (created_at, id) < ($2, $3) ORDER BY created_at DESC, id DESC LIMIT $4",
            user.0,
            cursor.time,
            cursor.id,
            PAGE + 1
        );
        let items = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(InboxItem {
                id: row.id,
                kind: match decode("inbox.kind", &row.kind)? {
                    InboxKind::Plan if row.task_id.is_some() => InboxKind::Start,
                    kind => kind,
                },
                title: row.title,
                detail: row.detail,
                repo: decode("inbox.repo", &row.repo)?,
                conversation_id: row.conversation_id.into(),
                session_id: row.session_id.into(),
                task_id: row.task_id.map(Into::into),
                read: row.read,
                created_at: row.created_at,
            })
        });
        Ok(Paged::new(
            items.collect::<Result<_>>()?,
            |item: &InboxItem| Cursor {
                time: item.created_at,
                id: item.id,
            },
        ))
    }

    /// How many are unread, by repository.
    pub async fn unread(self, user: UserId) -> Result<Vec<(String, i64)>> {
        let rows = sqlx::query!(
            r#"SELECT repo, count(*) AS "n!" FROM inbox WHERE user_id = $1 AND NOT read GROUP BY repo"#,
            user.0
        );
        let rows = rows.fetch_all(&self.0.pool).await?;
        Ok(rows.into_iter().map(|row| (row.repo, row.n)).collect())
    }

    pub async fn mark_read(self, user: UserId, ids: &[Uuid]) -> Result<()> {
        sqlx::query!(
            "UPDATE inbox SET read = true WHERE user_id = $1 AND id = ANY($2)",
            user.0,
            ids
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }
}

/// A gateway of an earlier release knows no `start`, and could not list an inbox that held one.
fn stored_as(kind: InboxKind) -> InboxKind {
    match kind {
        InboxKind::Start => InboxKind::Plan,
        other => other,
    }
}

/// An item that says something new counts as unread again, and its user is called back.
pub(crate) async fn set(
    tx: &mut Tx<'_>,
    user: UserId,
    id: Uuid,
    entry: Option<InboxEntry>,
) -> Result<()> {
    let change = match &entry {
        None => sqlx::query!("DELETE FROM inbox WHERE id = $1", id),
        Some(entry) => sqlx::query!(
            "INSERT INTO inbox (id, user_id, conversation_id, session_id, task_id, kind, title, detail, repo)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (id) DO UPDATE SET kind = $6, title = $7, detail = $8, read = false, created_at = now()
             WHERE (inbox.kind, inbox.detail) <> ($6, $8)",
            id,
            user.0,
            tx.conversation.0,
            entry.session_id.0,
            entry.task_id.map(|id| id.0),
            stored_as(entry.kind).to_string(),
            entry.title,
            entry.detail,
            entry.repo.as_str()
        ),
    };
    let is_news = change.execute(tx.db()).await?.rows_affected() > 0;
    match entry.filter(|entry| is_news && !entry.is_expected) {
        Some(entry) => notifications::send(tx, user, &Notice::of(&entry, tx.conversation)).await,
        None => Ok(()),
    }
}
