//! Waits for a slot, has the executor see the run through, and clears up after it.

use std::time::Duration;

use planloop_domain::{ids::RunId, run::RunState};

use super::{Context, Next};
use crate::{executor::Progress, failure::Result};

/// A run that ends wakes those in line, so this only covers a wake-up that is lost.
const SLOT_POLL: Duration = Duration::from_secs(5);

pub(super) async fn run(context: &Context<'_>, id: RunId) -> Result<Next> {
    let (settings, executor, store) = (&context.workers.settings, &context.workers.executor, &context.store);
    let mut run = store.run(id).await?;
    if run.state == RunState::Queued {
        if !store.take_slot(id, settings.max_runs, settings.budget).await? {
            return Ok(Next::After(SLOT_POLL));
        }
        run = store.run(id).await?;
    }
    if run.state == RunState::Running {
        // Leaving the running state queues this job again, which then clears up.
        return match executor.advance(store, &run, &store.task(run.task_id).await?.task).await? {
            Progress::CheckAfter(delay) => Ok(Next::After(delay)),
            Progress::Over(reason) => Ok(store.run_failed(id, &reason).await.map(|()| Next::Done)?),
        };
    }
    store.wake_queued_runs(settings.max_runs).await?;
    executor.clean_up(id).await?;
    Ok(Next::Done)
}
