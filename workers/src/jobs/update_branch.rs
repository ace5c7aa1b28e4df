//! Merges the base into a task's branch, or reports that this takes a run.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use planloop_domain::{
    house_rules,
    ids::TaskId,
    job::Queue,
    task::{Stage, Task},
    workflow::task::{BranchNews, ForgeNews},
};

use super::{Context, Handler, Next, Policy, TimeLimit, follow_pull::ending};
use crate::{
    failure::{Failure, Result},
    merging::{self, Trial},
};

pub(super) struct UpdateBranch(pub TaskId);

#[async_trait]
impl Handler for UpdateBranch {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 8,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let task = context.store.tasks().get(self.0).await?;
        let known = task
            .pull
            .as_ref()
            .filter(|_| task.stage == Stage::UnderReview);
        let Some((known, asked_at)) = known.and_then(|known| Some((known, known.landing.update?)))
        else {
            return Ok(Next::Done);
        };

        let pull = context
            .workers
            .forge
            .pull(&task.repo, known.link.number)
            .await?;
        let news = match ending(&pull) {
            Some(ended) => ended,
            None => ForgeNews::Branch(
                match update(context, &task, &pull.base_branch, asked_at).await {
                    Err(Failure::Permanent(why)) => BranchNews::UpdateRefused(why),
                    news => news?,
                },
            ),
        };
        let next = match &news {
            ForgeNews::Branch(BranchNews::UpdateRefused(why)) => Next::Failed(why.clone()),
            _ => Next::Done,
        };
        context
            .store
            .tasks()
            .report(&context.claim, self.0, news)
            .await?;
        Ok(next)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let news = ForgeNews::Branch(BranchNews::UpdateRefused(error.into()));
        context
            .store
            .tasks()
            .report(&context.claim, self.0, news)
            .await
            .map(drop)
    }
}

async fn update(
    context: &Context<'_>,
    task: &Task,
    base_branch: &str,
    asked_at: DateTime<Utc>,
) -> Result<BranchNews> {
    let workers = context.workers;
    let Trial {
        scratch,
        head,
        base_head,
        merged,
    } = workers.try_merge(task, base_branch).await?;
    let head = match merged {
        None => head,
        Some(merged) if !merged.conflicts.is_empty() => return Ok(BranchNews::Conflicts),
        Some(merged) => {
            let author = workers.commit_author(&task.repo).await?;
            let message = house_rules::commit_message(task, &merging::subject(task), &author);
            let commit = scratch
                .commit(
                    &merged.tree,
                    &[&head, &base_head],
                    &message,
                    &author,
                    asked_at,
                )
                .await?;
            merging::push(context, task, &scratch, &commit).await?;
            commit
        }
    };

    let against = format!("{base_branch} {base_head}");
    Ok(BranchNews::Updated {
        from: task.newest_commit().into(),
        change: scratch.change(against, base_head, head).await?,
    })
}
