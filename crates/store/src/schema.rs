//! Brings the schema up to date, unless that would harm a release that is still running.

use sqlx::PgConnection;

use crate::{Error, Result};

/// By which Postgres knows the connections of a process that is at work, in every release.
pub(crate) const AT_WORK: &str = "planloop";
/// Processes that start together must not take each other for an earlier release.
pub(crate) const STARTING: &str = "planloop, starting";

/// Release 3's schema. The releases before it misread what later ones store, and grant too much to their tokens.
const FIRST_TO_SHARE: i64 = 7;

pub(crate) async fn migrate(db: &mut PgConnection) -> Result<()> {
    // In this order: a process of this release is at work only once the schema is past that version.
    let connections = connections_at_work(db).await?;
    if connections > 0
        && version(db)
            .await?
            .is_some_and(|version| version < FIRST_TO_SHARE)
    {
        return Err(Error::EarlierReleaseRuns);
    }
    // sqlx holds an advisory lock while it migrates, so several roles may start at once.
    Ok(sqlx::migrate!("../../migrations").run(db).await?)
}

/// A pooler keeps connections after their client has gone, so those that have lain idle do not count. Postgres hides
/// that time from another role, whose connections all count.
async fn connections_at_work(db: &mut PgConnection) -> Result<i64> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM pg_stat_activity
           WHERE datname = current_database() AND application_name = $1
               AND coalesce(state_change, now()) > now() - interval '15 seconds'"#,
        AT_WORK
    );
    Ok(count.fetch_one(db).await?)
}

/// `None` for an empty database. The table is sqlx's own, so no migration describes it to the query macros.
async fn version(db: &mut PgConnection) -> Result<Option<i64>> {
    let exists =
        sqlx::query_scalar!(r#"SELECT to_regclass('_sqlx_migrations') IS NOT NULL AS "exists!""#);
    if !exists.fetch_one(&mut *db).await? {
        return Ok(None);
    }
    let latest = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
    Ok(latest.fetch_one(db).await?)
}
