//! Merges a task's pull request at the commit that a person named, or reports why the forge will not.

use async_trait::async_trait;
use planloop_domain::{
    ids::TaskId,
    job::Queue,
    task::{
        PullRequest, Task,
        landing::{BranchState, MergeOrder},
    },
    text,
    workflow::task::{BranchNews, ForgeNews},
};
use planloop_forge::ForgeError;

use super::{Context, Handler, Next, Policy, TimeLimit, follow_pull::ending};
use crate::failure::{Failure, Result};

pub(super) struct MergePull(pub TaskId);

#[async_trait]
impl Handler for MergePull {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 7,
            time_limit: TimeLimit::Minutes(5),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let task = context.store.tasks().get(self.0).await?;
        let known = task.pull.as_ref().filter(|_| !task.is_finished());
        let Some((known, order)) =
            known.and_then(|known| Some((known, known.landing.merge.as_ref()?)))
        else {
            return Ok(Next::Done);
        };
        let news = merge(context, &task, known, order).await?;
        let next = match &news {
            ForgeNews::Branch(BranchNews::MergeRefused(why)) => Next::Failed(why.clone()),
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
        let news = ForgeNews::Branch(BranchNews::MergeRefused(error.into()));
        context
            .store
            .tasks()
            .report(&context.claim, self.0, news)
            .await
            .map(drop)
    }
}

async fn merge(
    context: &Context<'_>,
    task: &Task,
    known: &PullRequest,
    order: &MergeOrder,
) -> Result<ForgeNews> {
    let forge = &context.workers.forge;
    let number = known.link.number;
    let refused = |why: String| Ok(ForgeNews::Branch(BranchNews::MergeRefused(why)));

    // An earlier request may have worked, although its answer was lost.
    let pull = forge.pull(&task.repo, number).await?;
    if let Some(ended) = ending(&pull) {
        return Ok(ended);
    }
    if pull.base_branch != task.base_branch {
        return refused(format!(
            "Someone has pointed it at `{}`, in place of `{}`. Point it back, or merge it on the forge.",
            pull.base_branch, task.base_branch
        ));
    }
    let head = context.workers.head_of(&task.repo, &task.branch).await?;
    if let Some(head) = head.filter(|head| *head != order.commit) {
        return refused(format!(
            "Its branch has moved on to {}. Look at those changes first.",
            text::head(&head, 12)
        ));
    }

    let allowed = forge.merge_methods(&task.repo).await?;
    if allowed != known.landing.methods {
        let news = ForgeNews::Branch(BranchNews::Methods(allowed.clone()));
        context
            .store
            .tasks()
            .report(&context.claim, task.id, news)
            .await?;
    }
    let method = match order.method.or(allowed.first().copied()) {
        Some(method) if allowed.contains(&method) => method,
        Some(method) => {
            return refused(format!(
                "The repository does not allow the method `{method}`."
            ));
        }
        None => return refused("The repository allows no method of merging.".into()),
    };

    // No forge merges a draft, and a person may overrule the checks that keep it one.
    if !known.is_marked_ready {
        forge.mark_ready(&task.repo, &pull).await?;
    }
    match forge.merge(&task.repo, number, &order.commit, method).await {
        Ok(()) => Ok(ForgeNews::Merged),
        // For a moment after an update, Gitea still counts the branch as behind.
        Err(ForgeError::Rejected { message, .. })
            if message.contains("is behind")
                && known.landing.state() == Some(BranchState::Current) =>
        {
            Err(Failure::Passing(message))
        }
        Err(ForgeError::Rejected { message, .. }) => {
            match ending(&forge.pull(&task.repo, number).await?) {
                Some(ended) => Ok(ended),
                None => refused(message),
            }
        }
        Err(error) => Err(error.into()),
    }
}
