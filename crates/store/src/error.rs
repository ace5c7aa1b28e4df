use std::str::FromStr;

use planloop_domain::refusal::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Also for what belongs to another user.
    #[error("There is no such {0}.")]
    NotFound(Entity),
    /// The request was understood, and the rules turn it down.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The lease that this writer held has passed to another, so it must stop.
    #[error("the lease has passed to another process")]
    Fenced,
    #[error("Postgres: {0}")]
    Postgres(#[from] sqlx::Error),
    #[error("the schema could not be brought up to date: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error(
        "release 1 or 2 of planloop is still using this database, and cannot run beside this one; nothing was changed. \
         Stop all its gateways and workers, and then start this release: unfinished work goes on (see Upgrades in docs/operations.md)"
    )]
    EarlierReleaseRuns,
    #[error("Redis: {0}")]
    Redis(#[from] redis::RedisError),
    #[error("a stored value could not be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a stored value could not be read: `{value}` does not fit {column}")]
    Undecodable { column: &'static str, value: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Entity {
    Conversation,
    #[strum(to_string = "planning session")]
    Session,
    Revision,
    Task,
    Run,
    Job,
    #[strum(to_string = "lost worker")]
    LostWorker,
    User,
    Token,
    #[strum(to_string = "linked account")]
    Account,
    Attachment,
    Notification,
    #[strum(to_string = "notification target")]
    Target,
}

impl Error {
    /// Whether the same write may well succeed later: Postgres is restarting, full or out of reach.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Postgres(sqlx::Error::Database(error)) => error.code().is_some_and(|code| {
                ["08", "25", "40", "53", "57"]
                    .iter()
                    .any(|class| code.starts_with(class))
            }),
            Self::Postgres(error) => {
                matches!(
                    error,
                    sqlx::Error::Io(_)
                        | sqlx::Error::Tls(_)
                        | sqlx::Error::Protocol(_)
                        | sqlx::Error::PoolTimedOut
                )
            }
            Self::Redis(_) => true,
            Self::NotFound(_)
            | Self::Refused(_)
            | Self::Fenced
            | Self::Migration(_)
            | Self::EarlierReleaseRuns
            | Self::Json(_)
            | Self::Undecodable { .. } => false,
        }
    }

    pub fn is_disk_full(&self) -> bool {
        matches!(self, Self::Postgres(sqlx::Error::Database(error)) if error.code().as_deref() == Some("53100"))
    }

    /// Whether the subject is gone, or no longer in the state that the writer took it to be in.
    pub fn has_moved_on(&self) -> bool {
        matches!(self, Self::NotFound(_) | Self::Refused(_))
    }

    /// What may be said to whoever asked, or else the error itself.
    pub fn into_refusal(self) -> Result<Refusal, Self> {
        match self {
            Self::NotFound(entity) => Ok(Refusal::not_found(&entity.to_string())),
            Self::Refused(refusal) => Ok(refusal),
            error => Err(error),
        }
    }
}

/// Reads a column that holds a name.
pub(crate) fn decode<T: FromStr>(column: &'static str, value: &str) -> Result<T> {
    value.parse().map_err(|_| Error::Undecodable {
        column,
        value: value.into(),
    })
}
