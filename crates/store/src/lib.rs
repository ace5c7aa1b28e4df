//! Loading and saving: every SQL statement, the job records and the wake-up bus.
//!
//! What happens next is decided in `domain`. [`Store`] hands out one small handle for each aggregate, and a write
//! that needs a lease takes it as an argument: a turn's [`turns::Lease`], a job's [`jobs::Claim`] or a run's
//! [`runs::RunPass`].

pub mod access;
pub mod accounts;
pub mod attachments;
pub mod audit;
pub mod bus;
pub mod checklists;
pub mod conversations;
mod effects;
mod error;
pub mod events;
pub mod histories;
pub mod inbox;
pub mod issue_reads;
pub mod jobs;
pub mod lease;
pub mod logs;
pub mod members;
pub mod mentions;
pub mod notifications;
pub mod outcomes;
pub mod paging;
pub mod queues;
pub mod repos;
mod retention;
pub mod runs;
mod schema;
mod search;
pub mod sessions;
pub mod tasks;
pub mod tokens;
pub mod turns;
mod tx;
pub mod usage;
pub mod users;
pub mod waits;
pub mod workers;

use std::{str::FromStr, sync::Arc, time::Duration};

use planloop_domain::{
    job::{Job, Queue},
    user::User,
};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use uuid::Uuid;

use crate::bus::Bus;
pub use crate::error::{Entity, Error, Result};

/// A handle on Postgres and the bus. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    bus: Bus,
    queue_of: fn(Job) -> Queue,
    trace: Uuid,
    /// Whom the audit trail names for what this handle does.
    actor: Option<Arc<User>>,
    /// The forge whose permissions bind users, if any does.
    deciding_forge: Option<Arc<str>>,
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

impl Store {
    /// Connects and applies pending migrations. Redis is connected in the background, and may come and go.
    /// A command that runs no jobs can do without it. `queue_of` says where each job goes.
    pub async fn open(
        database_url: &SecretString,
        redis_url: Option<&SecretString>,
        connections: u32,
        queue_of: fn(Job) -> Queue,
    ) -> Result<Self> {
        let options = PgConnectOptions::from_str(database_url.expose_secret())?
            .application_name(schema::STARTING)
            .disable_statement_logging();
        let mut first = (tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await)
            .map_err(|_| sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()))??;
        schema::migrate(&mut first).await?;
        let installation = sqlx::query_scalar!("SELECT id FROM installation")
            .fetch_one(&mut first)
            .await?;
        first.close().await?;

        // A frozen process must not keep its row locks for longer than its lease.
        let options = options.application_name(schema::AT_WORK).options([
            ("statement_timeout", "30s"),
            ("idle_in_transaction_session_timeout", "5s"),
        ]);
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, meta| {
                Box::pin(async move {
                    Ok(meta.idle_for < Duration::from_millis(500)
                        || connection.ping().await.is_ok())
                })
            })
            .connect_lazy_with(options);
        let bus = Bus::start(
            redis_url
                .map(|url| redis::Client::open(url.expose_secret()))
                .transpose()?,
            installation,
        )?;
        Ok(Self {
            pool,
            bus,
            queue_of,
            trace: Uuid::nil(),
            actor: None,
            deciding_forge: None,
        })
    }

    /// A handle whose messages and jobs carry `trace`, the id that ties their log lines together.
    pub fn traced(&self, trace: Uuid) -> Self {
        Self {
            trace,
            ..self.clone()
        }
    }

    /// A handle whose acts are `user`'s.
    pub fn acting_as(self, user: &User) -> Self {
        Self {
            actor: Some(user.clone().into()),
            ..self
        }
    }

    /// Has [`Self::access`] go by what the forge at `issuer` says.
    pub fn bound_by_forge(self, issuer: &str) -> Self {
        Self {
            deciding_forge: Some(issuer.into()),
            ..self
        }
    }

    pub fn trace(&self) -> Uuid {
        self.trace
    }

    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// The version of Postgres, which shows that it answers.
    pub async fn ping(&self) -> Result<String> {
        Ok(
            sqlx::query_scalar!(r#"SELECT current_setting('server_version') AS "v!""#)
                .fetch_one(&self.pool)
                .await?,
        )
    }

    /// Lets commands that run beside a gateway print links to it.
    pub async fn note_public_url(&self, url: &str) -> Result<()> {
        sqlx::query!("UPDATE installation SET public_url = $1", url)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// That of the gateway which started last.
    pub async fn public_url(&self) -> Result<Option<String>> {
        let url = sqlx::query_scalar!("SELECT public_url FROM installation");
        Ok(url.fetch_one(&self.pool).await?)
    }

    /// Deletes records that have served their purpose. Dead jobs stay until they are retried, discarded or solved.
    pub async fn tidy(&self) -> Result<()> {
        sqlx::query!(
            "WITH old_jobs AS (
                 DELETE FROM jobs WHERE id = ANY(ARRAY(
                     SELECT id FROM jobs WHERE state IN ('done', 'discarded') AND finished_at < now() - interval '1 day'
                         AND (retried_at IS NULL OR retried_at < now() - interval '1 day')
                     LIMIT 20000 FOR UPDATE SKIP LOCKED
                 ))
             ), old_samples AS (DELETE FROM queue_samples WHERE minute < now() - interval '7 days'),
             old_tokens AS (DELETE FROM tokens WHERE expires_at < now()),
            old_permissions AS (DELETE FROM permissions WHERE wanted_at < now() - interval '1 hour'),
            old_reads AS (DELETE FROM issue_reads WHERE created_at < now() - interval '1 hour'),
            answered AS (
                UPDATE mentions m SET words = '' WHERE words <> '' AND NOT EXISTS (
                    SELECT FROM jobs WHERE kind = 'answer_mention' AND subject = m.id AND state IN ('queued', 'running', 'dead')
                )
            ),
            old_watches AS (DELETE FROM watches WHERE wanted_at < now() - interval '30 days'),
            old_notifications AS (DELETE FROM notifications WHERE created_at < now() - interval '7 days'),
            unsent AS (DELETE FROM attachments WHERE NOT sent AND created_at < now() - interval '7 days')
             DELETE FROM workers WHERE seen_at < now() - interval '1 day'"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

/// The aggregates.
impl Store {
    pub fn access(&self) -> access::Access<'_> {
        access::Access(self)
    }

    pub fn accounts(&self) -> accounts::Accounts<'_> {
        accounts::Accounts(self)
    }

    pub fn attachments(&self) -> attachments::Attachments<'_> {
        attachments::Attachments(self)
    }

    pub fn audit(&self) -> audit::Audit<'_> {
        audit::Audit(self)
    }

    pub fn checklists(&self) -> checklists::Checklists<'_> {
        checklists::Checklists(self)
    }

    pub fn conversations(&self) -> conversations::Conversations<'_> {
        conversations::Conversations(self)
    }

    pub fn events(&self) -> events::Events<'_> {
        events::Events(self)
    }

    pub fn histories(&self) -> histories::Histories<'_> {
        histories::Histories(self)
    }

    pub fn inbox(&self) -> inbox::Inbox<'_> {
        inbox::Inbox(self)
    }

    pub fn issue_reads(&self) -> issue_reads::IssueReads<'_> {
        issue_reads::IssueReads(self)
    }

    pub fn jobs(&self) -> jobs::Jobs<'_> {
        jobs::Jobs(self)
    }

    pub fn logs(&self) -> logs::Logs<'_> {
        logs::Logs(self)
    }

    pub fn members(&self) -> members::Members<'_> {
        members::Members(self)
    }

    pub fn mentions(&self) -> mentions::Mentions<'_> {
        mentions::Mentions(self)
    }

    pub fn notifications(&self) -> notifications::Notifications<'_> {
        notifications::Notifications(self)
    }

    pub fn outcomes(&self) -> outcomes::Outcomes<'_> {
        outcomes::Outcomes(self)
    }

    pub fn queues(&self) -> queues::Queues<'_> {
        queues::Queues(self)
    }

    pub fn repos(&self) -> repos::Repos<'_> {
        repos::Repos(self)
    }

    pub fn runs(&self) -> runs::Runs<'_> {
        runs::Runs(self)
    }

    pub fn sessions(&self) -> sessions::Sessions<'_> {
        sessions::Sessions(self)
    }

    pub fn tasks(&self) -> tasks::Tasks<'_> {
        tasks::Tasks(self)
    }

    pub fn tokens(&self) -> tokens::Tokens<'_> {
        tokens::Tokens(self)
    }

    pub fn turns(&self) -> turns::Turns<'_> {
        turns::Turns(self)
    }

    pub fn usage(&self) -> usage::Ledger<'_> {
        usage::Ledger(self)
    }

    pub fn users(&self) -> users::Users<'_> {
        users::Users(self)
    }

    pub fn waits(&self) -> waits::Waits<'_> {
        waits::Waits(self)
    }

    pub fn workers(&self) -> workers::Workers<'_> {
        workers::Workers(self)
    }
}
