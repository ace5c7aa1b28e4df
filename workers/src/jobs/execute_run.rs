//! Waits for a slot, has the executor see the run through, and clears up after it.

use std::time::Duration;

use async_trait::async_trait;
use planloop_domain::{ids::RunId, job::Queue, run::RunState, workflow::task::RunNews};

use super::{
    Context, Handler, Next, Policy, TimeLimit,
    prepare_run::{ATTEMPTS_AT_WHOLE, restore_checkout},
};
use crate::{
    executor::Progress,
    failure::{Failure, Result},
};

/// A run that ends wakes those in line, so this only covers a wake-up that is lost.
const SLOT_POLL: Duration = Duration::from_secs(5);
/// Between the runners of a run that keeps losing them, since each costs a checkout and a `setup`.
const RESTART_PAUSE: Duration = Duration::from_secs(8);

pub(super) struct ExecuteRun(pub RunId);

#[async_trait]
impl Handler for ExecuteRun {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Runs,
            attempts: 8,
            time_limit: TimeLimit::MinutesAfterRun(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let Context {
            workers,
            store,
            claim,
        } = context;
        let executor = workers
            .executor
            .as_ref()
            .ok_or_else(|| Failure::Passing("This worker takes no runs.".into()))?;
        let mut run = store.runs().get(self.0).await?;
        if run.state == RunState::Queued {
            store
                .runs()
                .ask_for_slot(
                    claim,
                    &run,
                    workers.settings.max_runs,
                    workers.settings.budget,
                )
                .await?;
            run = store.runs().get(self.0).await?;
        }

        match run.state {
            RunState::Preparing | RunState::Queued => Ok(Next::After(SLOT_POLL)),
            // Leaving the running state queues this job again, which then clears up.
            RunState::Running => {
                let task = store.tasks().get(run.task_id).await?;
                if let Some(commit) = &run.base_commit {
                    let restored = restore_checkout(context, &task, commit).await;
                    // A runner that has been launched may well have its checkout, so in the end it is watched regardless.
                    if !run.is_launched || claim.attempt < ATTEMPTS_AT_WHOLE {
                        restored?;
                    }
                }
                match executor.advance(store, claim, &run, &task).await? {
                    Progress::CheckAfter(delay) => Ok(Next::After(delay)),
                    Progress::Lost(reason) => {
                        let retry_for = workers.settings.retry_for;
                        let keeps_losing = store
                            .runs()
                            .lose_runner(claim, &run, reason, retry_for)
                            .await?;
                        Ok(Next::After(if keeps_losing {
                            RESTART_PAUSE
                        } else {
                            Duration::ZERO
                        }))
                    }
                    Progress::Over(reason) => {
                        store
                            .runs()
                            .report(claim, &run, RunNews::Failed(reason))
                            .await?;
                        Ok(Next::Done)
                    }
                }
            }
            RunState::Delivering | RunState::Ended => {
                store
                    .jobs()
                    .wake_queued_runs(workers.settings.max_runs)
                    .await?;
                executor.clean_up(&run).await?;
                Ok(Next::Done)
            }
        }
    }

    /// A run is costly to lose, and two cannot overlap: whoever takes the job over ends the first runner's token.
    fn outlives_postgres_by(&self) -> Duration {
        Duration::from_secs(10 * 60)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let runs = context.store.runs();
        runs.report(
            &context.claim,
            &runs.get(self.0).await?,
            RunNews::Failed(error.into()),
        )
        .await
    }
}
