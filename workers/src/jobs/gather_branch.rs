//! Fetches the history of a task's newest commit, for the chat to read.

use async_trait::async_trait;
use planloop_domain::{ids::TaskId, job::Queue};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{failure::Result, gathering::OnTrouble};

pub(super) struct GatherBranch(pub TaskId);

#[async_trait]
impl Handler for GatherBranch {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Repos,
            attempts: 3,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let workers = context.workers;
        let task = context.store.tasks().get(self.0).await?;
        workers.fetch(&task.repo, task.newest_commit()).await?;
        workers
            .gather(
                &task.repo,
                task.newest_commit(),
                task.user_id,
                OnTrouble::Fail,
            )
            .await?;
        Ok(Next::Done)
    }

    /// The tool that waits for it says that there is no history.
    async fn last_words(&self, _: &Context<'_>, _: &str) -> planloop_store::Result<()> {
        Ok(())
    }
}
