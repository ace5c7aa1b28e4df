//! Chooses and fetches the commit that a run starts from, and stops to ask if the plan's files have changed.

use planloop_domain::{ids::RunId, run::RunState};
use planloop_store::tasks::TaskRecord;

use super::{Context, Next};
use crate::failure::{Failure, Result};

pub(super) async fn run(context: &Context<'_>, id: RunId) -> Result<Next> {
    let (workers, store) = (context.workers, &context.store);
    let run = store.run(id).await?;
    if run.state != RunState::Preparing {
        return Ok(Next::Done);
    }
    let record = store.task(run.task_id).await?;
    let task = &record.task;
    // Saved work is a patch against its own base. Delivery moves it onto whatever the branch has by then.
    let resumed_base = match run.resumes {
        Some(earlier) => store.run(earlier).await?.base_commit,
        None => None,
    };
    let is_first = resumed_base.is_none() && task.pr_number.is_none();
    let base = match resumed_base {
        Some(base) => base,
        None => {
            let branch = if is_first { &task.base_branch } else { &task.branch };
            let gone = || Failure::Permanent(format!("The branch `{branch}` no longer exists in {}.", task.repo));
            workers.head_of(&task.repo, branch).await?.ok_or_else(gone)?
        }
    };
    workers.fetch(&task.repo, &base).await?;
    let drifted =
        if is_first && base != record.accepted_commit { drift(context, &record, &base).await? } else { Vec::new() };
    match drifted.is_empty() {
        true => store.run_prepared(id, &base).await?,
        false => store.run_drifted(id, &base, &drifted).await?,
    }
    Ok(Next::Done)
}

/// The files that the plan changes or quotes, and that differ at `head`.
async fn drift(context: &Context<'_>, record: &TaskRecord, head: &str) -> Result<Vec<String>> {
    let plan = context.store.revision(record.task.session_id, record.task.revision).await?.plan;
    let (repo, accepted, head) = (record.task.repo.clone(), record.accepted_commit.clone(), head.to_owned());
    context.workers.fetch(&repo, &accepted).await?;
    (context.workers)
        .with_cache(move |cache| {
            Ok(cache.commit(&repo, &accepted)?.changed_among(&cache.commit(&repo, &head)?, plan.paths()))
        })
        .await
}
