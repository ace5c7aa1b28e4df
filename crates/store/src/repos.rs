//! The repositories that people work on.

use chrono::{DateTime, Utc};
use planloop_domain::{ids::UserId, repo_name::RepoName};

use crate::{Result, Store, conversations, error::decode, mentions, tx::Tx};

#[derive(Clone, Copy)]
pub struct Repos<'a>(pub(crate) &'a Store);

pub struct RecentRepo {
    pub repo: RepoName,
    pub used_at: DateTime<Utc>,
}

impl Repos<'_> {
    /// Latest first.
    pub async fn recent(self, user: UserId, limit: i64) -> Result<Vec<RecentRepo>> {
        let rows = sqlx::query!(
            "SELECT repo, used_at FROM recent_repos WHERE user_id = $1 ORDER BY used_at DESC LIMIT $2",
            user.0,
            limit
        );
        let rows = rows.fetch_all(&self.0.pool).await?.into_iter();
        rows.map(|row| {
            Ok(RecentRepo {
                repo: decode("recent_repos.repo", &row.repo)?,
                used_at: row.used_at,
            })
        })
        .collect()
    }

    /// The keys of the repositories that an open session or task rests on, which the cache must keep.
    pub async fn in_use(self) -> Result<Vec<String>> {
        let repos = sqlx::query_scalar!(
            r#"SELECT lower(repo) AS "repo!" FROM sessions WHERE status = 'active'
               UNION SELECT lower(repo) FROM tasks WHERE status NOT IN ('completed', 'cancelled')"#
        );
        Ok(repos.fetch_all(&self.0.pool).await?)
    }
}

pub(crate) async fn remember(tx: &mut Tx<'_>, repo: &RepoName) -> Result<()> {
    let user = tx.user;
    sqlx::query!(
        "INSERT INTO recent_repos (user_id, repo) VALUES ($1, $2)
         ON CONFLICT (user_id, repo) DO UPDATE SET used_at = now()",
        user.0,
        repo.as_str()
    )
    .execute(tx.db())
    .await?;
    conversations::note_repos(tx.conversation, &[repo.key()], tx.db()).await?;
    mentions::watch(tx.db(), repo).await
}
