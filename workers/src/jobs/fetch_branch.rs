//! Fetches the newest commit of a task, for the chat to read.

use async_trait::async_trait;
use planloop_domain::{ids::TaskId, job::Queue};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::failure::Result;

pub(super) struct FetchBranch(pub TaskId);

#[async_trait]
impl Handler for FetchBranch {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Repos,
            attempts: 5,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let task = context.store.tasks().get(self.0).await?;
        context
            .workers
            .fetch(&task.repo, task.newest_commit())
            .await?;
        Ok(Next::Done)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let task = context.store.tasks().get(self.0).await?;
        let warning = format!("The branch {} could not be fetched. {error}", task.branch);
        context
            .store
            .events()
            .warn(&context.claim, task.conversation_id, &warning)
            .await
    }
}
