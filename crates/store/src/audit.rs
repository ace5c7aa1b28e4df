//! The audit trail. A line is written in the transaction of its act, and is never changed.

use chrono::{DateTime, Utc};
use planloop_domain::{
    audit::{Act, AuditEntry},
    ids::UserId,
    text,
};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{
    Result, Store,
    paging::{Cursor, PAGE, Paged},
    tx::Tx,
};

#[derive(Clone, Copy)]
pub struct Audit<'a>(pub(crate) &'a Store);

#[derive(Clone, Default)]
pub struct AuditFilter {
    pub user: Option<String>,
    /// A whole action, or what stands before its dot.
    pub action: Option<String>,
    pub repo: Option<String>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

impl Audit<'_> {
    /// Newest first.
    pub async fn list(self, filter: &AuditFilter, cursor: Cursor) -> Result<Paged<AuditEntry>> {
        let rows = sqlx::query!(
            "SELECT id, at, user_id, user_name, action, repo, details FROM audit
             WHERE (at, id) < ($1, $2) AND ($3::text IS NULL OR lower(user_name) = lower($3))
                 AND ($4::text IS NULL OR lower($4) IN (action, split_part(action, '.', 1)))
                 AND ($5::text IS NULL OR lower(repo) = lower($5))
                 AND ($6::timestamptz IS NULL OR at >= $6) AND ($7::timestamptz IS NULL OR at < $7)
             ORDER BY at DESC, id DESC LIMIT $8",
            cursor.time,
            cursor.id,
            filter.user.as_deref().map(text::storable),
            filter.action.as_deref().map(text::storable),
            filter.repo.as_deref().map(text::storable),
            filter.since,
            filter.until,
            PAGE + 1
        );
        let entries = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|row| AuditEntry {
                id: row.id,
                at: row.at,
                user: row.user_name,
                user_id: row.user_id.map(Into::into),
                action: row.action,
                repo: row.repo,
                details: row.details,
            });
        Ok(Paged::new(entries.collect(), |entry: &AuditEntry| Cursor {
            time: entry.at,
            id: entry.id,
        }))
    }
}

impl Store {
    /// In the name of this handle's actor.
    pub(crate) async fn record(&self, db: &mut PgConnection, act: Act) -> Result<()> {
        record(db, self.actor.as_ref().map(|user| user.id), act).await
    }
}

impl Tx<'_> {
    pub(crate) async fn record(&mut self, act: Act) -> Result<()> {
        let store = self.store;
        store.record(self.db(), act).await
    }
}

pub(crate) async fn record(db: &mut PgConnection, by: Option<UserId>, act: Act) -> Result<()> {
    sqlx::query!(
        "INSERT INTO audit (id, user_id, user_name, action, repo, details)
         VALUES ($1, $2, (SELECT name FROM users WHERE id = $2), $3, $4, $5)",
        Uuid::now_v7(),
        by.map(|user| user.0),
        act.action,
        act.repo.as_ref().map(|repo| repo.as_str()),
        act.details
    )
    .execute(db)
    .await?;
    Ok(())
}
