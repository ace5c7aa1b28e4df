//! The `ConversationActor`, its registry, the turn that it runs and the chat tools.

mod actor;
mod history;
mod notes;
mod registry;
mod tools;
mod turn;

use std::{sync::Arc, time::Duration};

use planloop_agent::provider::Provider;
use planloop_domain::{
    history::ToolSpec, job::Job, plan::Plan, refusal::Refusal, repo_name::ForgeSite,
    session::Session,
};
use planloop_repo::{cache::Cache, commit::Commit};
use planloop_store::Store;

pub use crate::registry::Registry;

const FETCH_WAIT: Duration = Duration::from_secs(60);

/// What every conversation of a gateway shares.
pub struct Chat {
    pub store: Store,
    pub model: Provider,
    pub cache: Cache,
    pub site: ForgeSite,
    pub auto_start: bool,
    pub daily_tokens: Option<i64>,
}

impl Chat {
    /// Runs `read` on the session's pinned commit, on a thread that may block.
    pub async fn read_code<T: Send + 'static>(
        &self,
        session: &Session,
        read: impl FnOnce(&Commit) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        if !self.cache.holds(&session.repo, session.pinned()?) {
            // It was evicted, or lost with the cache's volume. If fetching it fails, the read says what is wrong.
            let _ = self
                .store
                .jobs()
                .enqueue_and_wait(
                    session.conversation_id,
                    Job::FetchRepo(session.id),
                    FETCH_WAIT,
                )
                .await;
        }
        let cache = self.cache.clone();
        let repo = session.repo.clone();
        let commit = session.pinned()?.to_owned();
        let done = tokio::task::spawn_blocking(move || read(&cache.commit(&repo, &commit)?)).await;
        done.unwrap_or_else(|_| {
            Err(Refusal::conflict(
                "code_unavailable",
                "Reading the repository failed unexpectedly.",
            ))
        })
    }

    /// The check that every revision passes, whether the model or the user wrote it.
    pub async fn check_plan(&self, session: &Session, plan: Plan) -> Result<Plan, Refusal> {
        let site = self.site.clone();
        self.read_code(session, move |commit| commit.check(plan, &site))
            .await
    }
}

/// [`Chat`], with the tools that the model gets and the fingerprint of its set-up, which are worked out once.
struct Assistant {
    chat: Arc<Chat>,
    tools: Vec<ToolSpec>,
    fingerprint: String,
}
