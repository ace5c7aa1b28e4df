//! Fetches all that a run starts from, settles its environment, and carries kept work over. Stops to ask if the plan's
//! files have changed.

mod merge;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{
    access::RepoAccess,
    environment::{Environment, repo_file},
    ids::RunId,
    job::{Job, Queue},
    plan::Plan,
    run::{Run, RunKind, RunState},
    task::Task,
    workflow::task::{Carried, RunNews},
};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{
    failure::{Failure, Result},
    gathering::OnTrouble,
    renames,
};

/// After this many, a run goes without the history, submodule or LFS content that will not come.
pub(super) const ATTEMPTS_AT_WHOLE: i32 = 3;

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
        let implementer = match workers.roster.agents.get(&task.agent) {
            _ if run.kind == RunKind::Prove => None,
            Ok(agent) => Some(agent.implementer()),
            Err(gone) => {
                let error = format!("{gone} Retry the task with one of those.");
                store
                    .runs()
                    .report(claim, &run, RunNews::Failed(error))
                    .await?;
                return Ok(Next::Done);
            }
        };
        let plan = store
            .sessions()
            .revision(task.session_id, task.revision)
            .await?
            .plan;
        let branches = workers.branches(&task.repo).await?;
        let head_of = |name: &str| {
            Some(
                branches
                    .iter()
                    .find(|branch| branch.name == name)?
                    .commit
                    .clone(),
            )
        };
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
        let (head, merging) = match run.kind {
            RunKind::Prove => (run.base_commit.clone(), None),
            RunKind::Resolve => match merge::starting_point(context, &task, &run).await? {
                Some((base, merging)) => (Some(base), Some(merging.into())),
                None => {
                    store
                        .runs()
                        .report(claim, &run, RunNews::NothingToResolve)
                        .await?;
                    return Ok(Next::Done);
                }
            },
            _ => (head_of(branch), None),
        };
        let head = head.ok_or_else(gone)?;
        workers.fetch(&task.repo, &head).await?;

        let paths = drift(context, &task, &plan, &head).await?;
        if !paths.is_empty() {
            store
                .runs()
                .report(claim, &run, RunNews::Drifted { head, paths })
                .await?;
            return Ok(Next::Done);
        }

        // A pull request outlives its base branch if that is merged into another.
        let base_head = head_of(&task.base_branch).unwrap_or_else(|| task.base_commit.clone());
        let environment = match environment(context, &task, &plan, &base_head).await? {
            Ok(environment) => environment,
            Err(fault) => {
                store
                    .runs()
                    .report(claim, &run, RunNews::Failed(fault))
                    .await?;
                return Ok(Next::Done);
            }
        };
        let is_idle = environment.setup.is_none()
            && environment.required_verify().is_empty()
            && task.own_verify(&plan).is_empty();
        if run.kind == RunKind::Prove && is_idle {
            store
                .runs()
                .report(claim, &run, RunNews::NothingToProve)
                .await?;
            return Ok(Next::Done);
        }

        gather(context, &task, &head).await?;

        let prepared = RunNews::Prepared {
            carried: carry(context, &task, &run, &head).await?,
            merging,
            base: head,
            environment: environment.into(),
            implementer,
        };
        store.runs().report(claim, &run, prepared).await?;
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

/// Has the cache hold a prepared run's checkout again, if it has been lost since.
pub(super) async fn restore_checkout(
    context: &Context<'_>,
    task: &Task,
    commit: &str,
) -> Result<()> {
    let cache = &context.workers.cache;
    let whole = cache.whole(&task.repo, context.store.access().reader(task.user_id));
    if cache.holds(&task.repo, commit) && whole.is_gathered(commit) {
        return Ok(());
    }
    context.workers.fetch(&task.repo, commit).await?;
    gather(context, task, commit).await
}

async fn gather(context: &Context<'_>, task: &Task, commit: &str) -> Result<()> {
    let Context {
        workers,
        store,
        claim,
    } = context;
    let on_trouble = if claim.attempt < ATTEMPTS_AT_WHOLE {
        OnTrouble::Fail
    } else {
        OnTrouble::GoWithout
    };
    let submodules = workers
        .gather(&task.repo, commit, task.user_id, on_trouble)
        .await?;
    if store.access().mode() == RepoAccess::Forge {
        // The run's log can show them to whoever sees the conversation.
        let keys: Vec<_> = submodules.iter().map(|repo| repo.key()).collect();
        store
            .conversations()
            .note_repos(task.conversation_id, &keys)
            .await?;
    }
    Ok(())
}

/// The operator's settings over the repository's own, which are read from the base branch and never from the task's.
/// A wrong file stops the run, unless the plan is to change it.
async fn environment(
    context: &Context<'_>,
    task: &Task,
    plan: &Plan,
    base_head: &str,
) -> Result<Result<Environment, String>> {
    let workers = context.workers;
    workers.fetch(&task.repo, base_head).await?;
    let file = workers.repo_file(&task.repo, base_head).await?;
    let is_planned = plan.files().any(|file| file.path == repo_file::NAME);
    if let Some(fault) = file.fault().filter(|_| !is_planned) {
        return Ok(Err(format!(
            "{fault} Mend it on {}, and try again.",
            task.base_branch
        )));
    }
    let operators = workers
        .settings
        .environments
        .of(&task.repo)
        .without_variables();
    Ok(Ok(operators.over(file.environment())))
}

/// The files that the plan changes or quotes, and that differ at the base branch's `head`. Once there is a pull
/// request, the forge shows how that stands to its base.
async fn drift(context: &Context<'_>, task: &Task, plan: &Plan, head: &str) -> Result<Vec<String>> {
    if task.pull.is_some() || head == task.accepted_commit {
        return Ok(Vec::new());
    }
    context
        .workers
        .fetch(&task.repo, &task.accepted_commit)
        .await?;

    let repo = task.repo.clone();
    let accepted = task.accepted_commit.clone();
    let head = head.to_owned();
    let plan = plan.clone();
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
