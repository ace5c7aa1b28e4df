//! Leaves nothing of a finished task open on the forge, but for someone else's issue that it has not solved.

use std::time::Duration;

use async_trait::async_trait;
use chrono::Utc;
use planloop_domain::{
    ids::TaskId,
    job::Queue,
    task::{Stage, Task},
    workflow::task::{ForgeNews, LeftOpen},
};
use planloop_forge::{ForgeError, PullState, unless_gone};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::failure::{Failure, Result};

/// A refusal may end when someone mends a token or unarchives the repository, so it is outwaited for this long.
const PATIENCE: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub(super) struct CloseTask(pub TaskId);

#[async_trait]
impl Handler for CloseTask {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 20,
            time_limit: TimeLimit::Minutes(10),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let mut task = context.store.tasks().get(self.0).await?;
        if !task.is_finished() {
            return Ok(Next::Done);
        }
        // A request for a pull request may have been under way when the task was cancelled.
        let may_land_late = task.pull.is_none() && task.pull_requests > 0;
        let next = if may_land_late {
            context.once_settled(task.updated_at)
        } else {
            Next::Done
        };

        match close_pull(context, &task).await {
            Ok(Some(PullState::Merged)) if task.stage != Stage::Completed => {
                task = self.report(context, ForgeNews::Merged).await?;
            }
            Ok(_) => {}
            Err(error) => {
                return self
                    .outwait(context, task.stage != Stage::Completed, error)
                    .await;
            }
        }
        if let Err(error) = close_issue(context, &task).await {
            return self.outwait(context, false, error).await;
        }
        if task.activity.is_some() {
            self.report(context, ForgeNews::LeftOpen(None)).await?;
        }
        Ok(next)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let task = context.store.tasks().get(self.0).await?;
        let warning = format!(
            "planloop has given up closing {} and its pull request. {error}",
            task.issue.url
        );
        context
            .store
            .events()
            .warn(&context.claim, task.conversation_id, &warning)
            .await
    }
}

impl CloseTask {
    async fn report(&self, context: &Context<'_>, news: ForgeNews) -> Result<Task> {
        Ok(context
            .store
            .tasks()
            .report(&context.claim, self.0, news)
            .await?)
    }

    /// Has the task say what is still open, and tries again after a pause that grows with the wait so far.
    async fn outwait(
        &self,
        context: &Context<'_>,
        pull_too: bool,
        error: ForgeError,
    ) -> Result<Next> {
        if matches!(error, ForgeError::Moved(_)) {
            return Err(error.into());
        }
        let left_open = LeftOpen {
            pull_too,
            error: error.to_string(),
        };
        let reason = self
            .report(context, ForgeNews::LeftOpen(Some(left_open)))
            .await?
            .activity
            .unwrap_or_default();
        let waited = (Utc::now() - context.claim.queued_at)
            .to_std()
            .unwrap_or_default();
        Err(match error {
            _ if waited > PATIENCE => Failure::Permanent(error.to_string()),
            ForgeError::Limited(after) => Failure::HeldUp { reason, after },
            _ => Failure::HeldUp {
                reason,
                after: (waited / 4).clamp(Duration::from_secs(1), LONGEST_PAUSE),
            },
        })
    }
}

/// A merge closes the issue by itself only on the default branch.
async fn close_issue(context: &Context<'_>, task: &Task) -> Result<(), ForgeError> {
    let is_solved = task.stage == Stage::Completed;
    if is_solved || task.plan_comment.is_none() {
        let forge = &context.workers.forge;
        unless_gone(
            forge
                .close_issue(&task.repo, task.issue.number, is_solved)
                .await,
        )?;
    }
    Ok(())
}

/// Returns how the task's pull request has ended, if it has one.
async fn close_pull(context: &Context<'_>, task: &Task) -> Result<Option<PullState>, ForgeError> {
    let forge = &context.workers.forge;
    let pull = match &task.pull {
        Some(pull) => unless_gone(forge.pull(&task.repo, pull.link.number).await)?,
        None if task.pull_requests > 0 => {
            forge
                .find_pull(&task.repo, &task.base_branch, &task.branch)
                .await?
        }
        None => None,
    };
    match pull {
        // The answer tells whether a merge came first after all.
        Some(pull) if pull.state == PullState::Open => Ok(Some(
            forge.close_pull(&task.repo, pull.link.number).await?.state,
        )),
        pull => Ok(pull.map(|pull| pull.state)),
    }
}
