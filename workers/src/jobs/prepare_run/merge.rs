//! What a `resolve` run starts from: a commit of the base, and on top of it the task's changes with their conflicts.

use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{ids::RunId, run::Run, task::Task, workflow::task::Merging};
use planloop_repo::scratch::{Merged, Scratch};

use super::Context;
use crate::failure::{Failure, Result};

/// The base's commit, and the merge. `None` if nothing conflicts any more.
pub(super) async fn starting_point(
    context: &Context<'_>,
    task: &Task,
    run: &Run,
) -> Result<Option<(String, Merging)>> {
    if let Some(kept) = run.resumes {
        return go_on(context, task, kept).await.map(Some);
    }
    let workers = context.workers;
    let Some(known) = &task.pull else {
        return Ok(None);
    };
    let pull = workers.forge.pull(&task.repo, known.link.number).await?;
    let trial = workers.try_merge(task, &pull.base_branch).await?;
    let Some(merged) = trial.merged.filter(|merged| !merged.conflicts.is_empty()) else {
        return Ok(None);
    };
    on_top_of(&trial.scratch, trial.base_head, trial.head, merged)
        .await
        .map(Some)
}

/// Kept work stays on the base that it was made on. Whatever was pushed to the branch since is merged into it.
async fn go_on(context: &Context<'_>, task: &Task, kept: RunId) -> Result<(String, Merging)> {
    let workers = context.workers;
    let runs = context.store.runs();
    let unusable = |why: &str| {
        Failure::Permanent(format!(
            "The kept work cannot be taken up: {why}. Discard it, and update again."
        ))
    };

    let earlier = runs.get(kept).await?;
    let (base, old_head) = earlier
        .base_commit
        .zip(earlier.merges)
        .ok_or_else(|| unusable("it is of no merge"))?;
    let head = workers
        .head_of(&task.repo, &task.branch)
        .await?
        .ok_or_else(|| unusable("the branch is gone"))?;

    let scratch = workers
        .scratch(&task.repo, &[&base, &old_head, &head])
        .await?;
    let patch = BASE64_STANDARD
        .decode(runs.patch(kept).await?)
        .map_err(Failure::passing)?;
    let work = scratch
        .apply(&base, &patch)
        .await?
        .map_err(|misfit| unusable(&misfit.0))?;
    let merged = scratch.merge_trees(&old_head, &work, &head).await?;
    on_top_of(&scratch, base, head, merged).await
}

async fn on_top_of(
    scratch: &Scratch,
    base: String,
    head: String,
    merged: Merged,
) -> Result<(String, Merging)> {
    let merging = Merging {
        head,
        patch: BASE64_STANDARD.encode(scratch.patch(&base, &merged.tree, &[]).await?),
        conflicts: merged.conflicts,
        messages: merged.messages,
    };
    Ok((base, merging))
}
