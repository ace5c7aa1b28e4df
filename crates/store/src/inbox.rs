//! Each user's inbox. An item is written in the same transaction as the session or task that it is about.

use planloop_domain::{
    ids::{SessionId, TaskId, UserId},
    inbox::{InboxItem, InboxKind},
    repo_name::RepoName,
};
use sqlx::types::Json;
use uuid::Uuid;

use crate::{
    Result, Store,
    paging::{Cursor, PAGE, Paged},
    rows,
    tx::Tx,
};

pub(crate) struct Subject<'a> {
    pub session: SessionId,
    pub task: Option<TaskId>,
    pub title: &'a str,
    pub repo: &'a RepoName,
}

impl Tx<'_> {
    /// An item that says something new counts as unread again.
    pub(crate) async fn set_inbox(&mut self, subject: Subject<'_>, item: Option<(InboxKind, String)>) -> Result<()> {
        let id = subject.task.map_or(subject.session.0, |task| task.0);
        let change = match item {
            None => sqlx::query!("DELETE FROM inbox WHERE id = $1", id),
            Some((kind, detail)) => sqlx::query!(
                "INSERT INTO inbox (id, user_id, conversation_id, session_id, task_id, kind, title, detail, repo)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                 ON CONFLICT (id) DO UPDATE SET kind = $6, title = $7, detail = $8, read = false, created_at = now()
                 WHERE (inbox.kind, inbox.detail) <> ($6, $8)",
                id,
                self.user.0,
                self.conversation.0,
                subject.session.0,
                subject.task.map(|id| id.0),
                kind.as_str(),
                subject.title,
                detail,
                subject.repo.as_str()
            ),
        };
        change.execute(self.db()).await?;
        Ok(())
    }
}

impl Store {
    /// A page of items, newest first, and how many of all of them are unread.
    pub async fn inbox(&self, user: UserId, cursor: Cursor) -> Result<(Paged<InboxItem>, i64)> {
        let items = sqlx::query_scalar!(
            r#"SELECT to_jsonb(i) AS "i!: Json<InboxItem>" FROM inbox i
               WHERE user_id = $1 AND (created_at, id) < ($2, $3) ORDER BY created_at DESC, id DESC LIMIT $4"#,
            user.0,
            cursor.time,
            cursor.id,
            PAGE + 1
        );
        let items = rows(items.fetch_all(&self.pool).await?);
        let unread =
            sqlx::query_scalar!(r#"SELECT count(*) AS "n!" FROM inbox WHERE user_id = $1 AND NOT read"#, user.0);
        let page = Paged::new(items, |item| Cursor { time: item.created_at, id: item.id });
        Ok((page, unread.fetch_one(&self.pool).await?))
    }

    pub async fn mark_read(&self, user: UserId, ids: &[Uuid]) -> Result<()> {
        sqlx::query!("UPDATE inbox SET read = true WHERE user_id = $1 AND id = ANY($2)", user.0, ids)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
