//! Fetches the commit that a run starts from, and carries kept work over to it. Stops to ask if the plan's files
//! have changed.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{
    ids::RunId,
    job::{Job, Queue},
    run::{Run, RunState},
    task::Task,
    workflow::task::{Carried, RunNews},
};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{
    failure::{Failure, Result},
    renames,
};

pub(super) struct PrepareRun(pub RunId);

#[async_trait]
impl Handler for PrepareRun {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Repos,
            attempts: 12,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let Context {
            workers,
            store,
            claim,
        } = context;
        let run = store.runs().get(self.0).await?;
        if run.state != RunState::Preparing {
            return Ok(Next::Done);
        }
        // A forge may serve git under the old name of a repository that has left the allow-list.
        renames::follow(context, Job::PrepareRun(self.0)).await?;
        let task = store.tasks().get(run.task_id).await?;
        let branch = if task.pull.is_some() {
            &task.branch
        } else {
            &task.base_branch
        };
        let gone = || {
            Failure::Permanent(format!(
                "The branch `{branch}` no longer exists in {}.",
                task.repo
            ))
        };
        let head = workers
            .head_of(&task.repo, branch)
            .await?
            .ok_or_else(gone)?;
        workers.fetch(&task.repo, &head).await?;

        let paths = drift(context, &task, &head).await?;
        let news = match paths.is_empty() {
            true => RunNews::Prepared {
                carried: carry(context, &task, &run, &head).await?,
                base: head,
            },
            false => RunNews::Drifted { head, paths },
        };
        store.runs().report(claim, &run, news).await?;
        Ok(Next::Done)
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

/// The files that the plan changes or quotes, and that differ at the base branch's `head`. Once there is a pull
/// request, the forge shows how that stands to its base.
async fn drift(context: &Context<'_>, task: &Task, head: &str) -> Result<Vec<String>> {
    if task.pull.is_some() || head == task.accepted_commit {
        return Ok(Vec::new());
    }
    let plan = context
        .store
        .sessions()
        .revision(task.session_id, task.revision)
        .await?
        .plan;
    context
        .workers
        .fetch(&task.repo, &task.accepted_commit)
        .await?;

    let repo = task.repo.clone();
    let accepted = task.accepted_commit.clone();
    let head = head.to_owned();
    let compare = context.workers.with_cache(move |cache| {
        Ok(cache
            .commit(&repo, &accepted)?
            .changed_among(&cache.commit(&repo, &head)?, plan.paths()))
    });
    compare.await
}

/// The run's kept work on top of `head`. `None` if it has none, or that was made there.
async fn carry(
    context: &Context<'_>,
    task: &Task,
    run: &Run,
    head: &str,
) -> Result<Option<Carried>> {
    let Some(kept) = run.resumes else {
        return Ok(None);
    };
    let runs = context.store.runs();
    let Some(base) = runs
        .get(kept)
        .await?
        .base_commit
        .filter(|base| base != head)
    else {
        return Ok(None);
    };
    let patch = BASE64_STANDARD
        .decode(runs.patch(kept).await?)
        .map_err(Failure::passing)?;

    let scratch = context.workers.scratch(&task.repo, &[&base, head]).await?;
    let moved = scratch.carry(&patch, &base, head).await?;
    Ok(Some(Carried {
        patch: BASE64_STANDARD.encode(moved.patch),
        clashes: moved.clashes,
        left_over: moved.left_over,
    }))
}
