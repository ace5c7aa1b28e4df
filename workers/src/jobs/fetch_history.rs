//! Gathers a session's whole checkout while its plan is being made, so that the first run need not wait for it.

use std::time::Duration;

use async_trait::async_trait;
use planloop_domain::{ids::SessionId, job::Queue, session::SessionStatus};
use tokio::sync::Semaphore;

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{failure::Result, gathering::OnTrouble};

/// Nobody is waiting for these downloads, so they leave the queue's other slots to the fetches that planning needs.
static AT_A_TIME: Semaphore = Semaphore::const_new(1);
const BUSY_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct FetchHistory(pub SessionId);

#[async_trait]
impl Handler for FetchHistory {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Repos,
            attempts: 5,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let workers = context.workers;
        let session = context.store.sessions().get(self.0).await?;
        let reader = context.store.access().reader(session.user_id);
        let is_wanted = |commit: &String| {
            session.status == SessionStatus::Active
                && workers.cache.holds(&session.repo, commit)
                && !workers
                    .cache
                    .whole(&session.repo, reader)
                    .is_gathered(commit)
        };
        let Some(commit) = session.commit.clone().filter(is_wanted) else {
            return Ok(Next::Done);
        };
        let Ok(_turn) = AT_A_TIME.try_acquire() else {
            return Ok(Next::After(BUSY_PAUSE));
        };
        // A run's preparation does this again, and is where a failure is retried and reported.
        if let Err(failure) = workers
            .gather(&session.repo, &commit, session.user_id, OnTrouble::Fail)
            .await
        {
            tracing::info!(%failure, "the history was not fetched ahead of a run");
        }
        workers.evict().await?;
        Ok(Next::Done)
    }

    async fn last_words(&self, _: &Context<'_>, _: &str) -> planloop_store::Result<()> {
        Ok(())
    }
}
