//! Every SQL statement, the job records and the wake-up bus.
//!
//! A change of state is decided in `domain` and written by one method of [`Store`], together with its events and
//! the jobs that it causes. Each such change first locks its conversation's row, so changes cannot deadlock.

pub mod bus;
mod checklists;
pub mod conversations;
pub mod delivery;
pub mod events;
pub mod histories;
pub mod inbox;
mod issues;
pub mod jobs;
pub mod lease;
pub mod paging;
pub mod queues;
pub mod reviews;
pub mod runs;
pub mod sessions;
mod task_actions;
pub mod tasks;
pub mod tokens;
pub mod turns;
mod tx;
pub mod usage;

use std::{str::FromStr, time::Duration};

use planloop_domain::refusal::Refusal;
use secrecy::{ExposeSecret, SecretString};
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use uuid::Uuid;

use crate::{bus::Bus, tx::Fence};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The lease that this writer held has passed to another, so it must stop.
    #[error("the lease has passed to another process")]
    Fenced,
    #[error("Postgres: {0}")]
    Postgres(#[from] sqlx::Error),
    #[error("the schema could not be brought up to date: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("Redis: {0}")]
    Redis(#[from] redis::RedisError),
    #[error("a stored value could not be read: {0}")]
    Json(#[from] serde_json::Error),
}

impl Error {
    /// Whether the same write may well succeed later: Postgres is restarting, full or out of reach.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Postgres(sqlx::Error::Database(error)) => error
                .code()
                .is_some_and(|code| ["08", "25", "40", "53", "57"].iter().any(|class| code.starts_with(class))),
            Self::Postgres(error) => {
                matches!(
                    error,
                    sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::PoolTimedOut
                )
            }
            Self::Redis(_) => true,
            Self::Refused(_) | Self::Fenced | Self::Migration(_) | Self::Json(_) => false,
        }
    }
}

/// A handle on Postgres and the bus. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    bus: Bus,
    fence: Option<Fence>,
    trace: Uuid,
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

impl Store {
    /// Connects and applies pending migrations. Redis is connected in the background, and may come and go.
    /// A command that runs no jobs can do without it.
    pub async fn open(database_url: &SecretString, redis_url: Option<&SecretString>, connections: u32) -> Result<Self> {
        let options = PgConnectOptions::from_str(database_url.expose_secret())?
            .application_name("planloop")
            .disable_statement_logging();
        let mut first = (tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await)
            .map_err(|_| sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()))??;
        // sqlx holds an advisory lock while it migrates, so several roles may start at once.
        sqlx::migrate!("../../migrations").run(&mut first).await?;
        let installation = sqlx::query_scalar!("SELECT id FROM installation").fetch_one(&mut first).await?;
        first.close().await?;

        // A frozen process must not keep its row locks for longer than its lease.
        let options = options.options([("statement_timeout", "30s"), ("idle_in_transaction_session_timeout", "5s")]);
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, meta| {
                Box::pin(
                    async move { Ok(meta.idle_for < Duration::from_millis(500) || connection.ping().await.is_ok()) },
                )
            })
            .connect_lazy_with(options);
        let bus = Bus::start(redis_url.map(|url| redis::Client::open(url.expose_secret())).transpose()?, installation);
        Ok(Self { pool, bus, fence: None, trace: Uuid::nil() })
    }

    /// A handle whose messages and jobs carry `trace`, the id that ties their log lines together.
    pub fn traced(&self, trace: Uuid) -> Self {
        Self { trace, ..self.clone() }
    }

    pub fn trace(&self) -> Uuid {
        self.trace
    }

    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// The version of Postgres, which shows that it answers.
    pub async fn ping(&self) -> Result<String> {
        Ok(sqlx::query_scalar!(r#"SELECT current_setting('server_version') AS "v!""#).fetch_one(&self.pool).await?)
    }
}

/// Unwraps a row that was selected as JSON.
fn found<T>(row: Option<sqlx::types::Json<T>>, what: &str) -> Result<T> {
    row.map(|row| row.0).ok_or_else(|| Refusal::not_found(what).into())
}

fn rows<T>(rows: Vec<sqlx::types::Json<T>>) -> Vec<T> {
    rows.into_iter().map(|row| row.0).collect()
}
