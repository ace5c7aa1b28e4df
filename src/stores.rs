//! Opening Postgres and Redis: those that the settings name, or private ones.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use planloop_domain::access::RepoAccess;
use planloop_store::Store;
use secrecy::{ExposeSecret, SecretString};

use crate::{
    private::{self, Supervisor},
    settings::Settings,
};

const PRIVATE_START: Duration = Duration::from_secs(120);

/// What a command needs, and what it may start for itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Both stores, from the settings.
    Shared,
    Both,
    Postgres,
}

/// Keeps the private stores running until it is closed.
#[derive(Default)]
pub struct Stores(Vec<Supervisor>);

impl Stores {
    pub async fn open(&mut self, settings: &Settings, need: Need) -> Result<Store> {
        let given = &settings.stores;
        let database_url = match &given.database_url {
            Some(url) => checked(url, "DATABASE_URL", &["postgres://", "postgresql://"])?,
            None => {
                ensure!(
                    need != Need::Shared,
                    "DATABASE_URL is not set: give Postgres's address, or use `planloop up`, which starts its own"
                );
                self.supervise(private::postgres(&settings.writable_data_dir()?)?)
            }
        };
        let redis_url = match (&given.redis_url, need) {
            (Some(url), _) => Some(checked(
                url,
                "REDIS_URL",
                &["redis://", "rediss://", "unix://", "redis+unix://"],
            )?),
            (None, Need::Shared) => {
                return Err(anyhow!(
                    "REDIS_URL is not set: give Redis's address, or use `planloop up`, which starts its own"
                ));
            }
            (None, Need::Both) => {
                Some(self.supervise(private::redis(&settings.writable_data_dir()?)?))
            }
            (None, Need::Postgres) => None,
        };
        let open = || {
            Store::open(
                &database_url,
                redis_url.as_ref(),
                given.database_connections,
                planloop_workers::queue_of,
            )
        };
        let store =
            self.patiently(given.database_url.is_none(), open).await.map_err(|error| match error.downcast_ref() {
                Some(planloop_store::Error::Redis(_)) => anyhow!("REDIS_URL is not valid: {error}"),
                Some(planloop_store::Error::Postgres(_)) if given.database_url.is_some() => {
                    anyhow!("DATABASE_URL does not work ({error}); check it, and that Postgres is running")
                }
                _ => error,
            })?;
        let store = match settings.access.repo_access {
            RepoAccess::Shared => store,
            RepoAccess::Forge => store.bound_by_forge(settings.site().base()),
        };
        if need != Need::Postgres {
            let ping = || async { Ok(store.bus().ping().await?) };
            self.patiently(given.redis_url.is_none(), ping)
                .await
                .context("REDIS_URL does not work; check it, and that Redis is running")?;
        }
        Ok(store)
    }

    fn supervise(&mut self, (server, url): (private::Server, SecretString)) -> SecretString {
        self.0.push(Supervisor::start(server));
        url
    }

    /// Tries once, or for a private store, until it has started or given up.
    async fn patiently<T, Attempt: Future<Output = planloop_store::Result<T>>>(
        &self,
        is_private: bool,
        attempt: impl Fn() -> Attempt,
    ) -> Result<T> {
        let deadline = Instant::now() + PRIVATE_START;
        loop {
            match attempt().await {
                Err(error) if is_private && error.is_transient() && Instant::now() < deadline => {
                    self.0.iter().try_for_each(Supervisor::check)?;
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                result => return Ok(result?),
            }
        }
    }

    /// Stops the private stores that this process started, and waits until they have stopped.
    pub async fn close(self) {
        futures::future::join_all(self.0.into_iter().map(Supervisor::stop)).await;
    }
}

fn checked(url: &SecretString, name: &str, schemes: &[&str]) -> Result<SecretString> {
    ensure!(
        schemes
            .iter()
            .any(|scheme| url.expose_secret().starts_with(scheme)),
        "{name} is not valid: it must start with {}",
        schemes[0]
    );
    Ok(url.clone())
}
