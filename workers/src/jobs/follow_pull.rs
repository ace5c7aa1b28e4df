//! Polls a task's pull request until it is merged or closed, and reports what it finds to the workflow.

mod base;
mod checks;
mod feedback;
mod pace;

use std::time::Duration;

use async_trait::async_trait;
use chrono::Utc;
use planloop_domain::{
    ids::TaskId,
    job::Queue,
    task::{PullRequest, Stage, Task},
    workflow::task::ForgeNews,
};
use planloop_forge::{Pull, PullState};

use self::pace::Pace;
use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::failure::{Result, unless_moved_on};

pub(super) struct FollowPull(pub TaskId);

#[async_trait]
impl Handler for FollowPull {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 20,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let task = context.store.tasks().get(self.0).await?;
        let Some(known) = task.pull.as_ref().filter(|_| !task.is_finished()) else {
            return Ok(Next::Done);
        };
        let pull = context
            .workers
            .forge
            .pull(&task.repo, known.link.number)
            .await?;
        let mut poll = Poll {
            context,
            task,
            pull,
        };
        if let Some(news) = ending(&poll.pull) {
            poll.report(news).await?;
            return Ok(Next::Done);
        }

        let (jobs, interval) = (context.store.jobs(), context.workers.settings.poll);
        let began = Utc::now();
        let mut pace = Pace::resume(jobs.memo(&context.claim).await?, poll.stamp(), began);
        // If the user has acted on the task meanwhile, the next poll sees what came of that.
        if pace.begin_look(interval, began) {
            unless_moved_on(poll.follow().await)?;
        } else {
            unless_moved_on(poll.follow_open_checks().await)?;
        }

        let pace = Pace::resume(Some(pace), poll.stamp(), began);
        jobs.leave_memo(&context.claim, &pace).await?;
        Ok(Next::After(poll.pause(pace.pause(interval, began))))
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let news = ForgeNews::CannotFollow(Some(error.into()));
        context
            .store
            .tasks()
            .report(&context.claim, self.0, news)
            .await
            .map(drop)
    }
}

/// `None` while the pull request is open.
pub(super) fn ending(pull: &Pull) -> Option<ForgeNews> {
    match pull.state {
        PullState::Open => None,
        PullState::Merged => Some(ForgeNews::Merged),
        PullState::Closed => Some(ForgeNews::Closed),
    }
}

/// One look at an open pull request.
struct Poll<'a> {
    context: &'a Context<'a>,
    /// Kept up to date by each report.
    task: Task,
    pull: Pull,
}

impl Poll<'_> {
    async fn follow(&mut self) -> Result<()> {
        if let Some(known) = self.at_rest() {
            self.follow_head(&known).await?;
        }
        if self.at_rest().is_some() {
            self.follow_feedback().await?;
        }
        // Before the checks, so that a conflict is resolved before anything is repaired, and the inbox tells of both at once.
        if let Some(known) = self.at_rest().filter(|known| known.head == self.pull.head) {
            self.follow_base(&known).await?;
        }
        // For a moment after a push, the forge may still report the head from before it.
        if let Some(known) = self.at_rest().filter(|known| known.head == self.pull.head) {
            self.follow_checks(&known).await?;
        }
        if self.at_rest().is_some() && self.task.activity.is_some() {
            self.report(ForgeNews::CannotFollow(None)).await?;
        }
        Ok(())
    }

    /// Checks change without a trace on the pull request. Those that have passed seldom do.
    async fn follow_open_checks(&mut self) -> Result<()> {
        let is_open =
            |known: &PullRequest| known.head == self.pull.head && !known.checks.lets_pass();
        match self.at_rest().filter(is_open) {
            Some(known) => self.follow_checks(&known).await,
            None => Ok(()),
        }
    }

    /// Changes whenever the pull request or its task does.
    fn stamp(&self) -> String {
        format!(
            "{} {}",
            self.pull.stamp(),
            self.task.updated_at.timestamp_millis()
        )
    }

    /// What the task knows of its pull request, unless a run is at work. All is looked at afresh when that has pushed.
    fn at_rest(&self) -> Option<PullRequest> {
        self.task
            .pull
            .clone()
            .filter(|_| self.task.stage != Stage::Implementing)
    }

    async fn report(&mut self, news: ForgeNews) -> Result<()> {
        self.task = self
            .context
            .store
            .tasks()
            .report(&self.context.claim, self.task.id, news)
            .await?;
        Ok(())
    }

    async fn follow_head(&mut self, known: &PullRequest) -> Result<()> {
        let against = self.pull.base_state();
        let is_measured = known.measured_against.as_ref() == Some(&against);
        if is_measured && known.head == self.pull.head {
            return Ok(());
        }
        // git's word on the branch never lags.
        let workers = self.context.workers;
        let head = workers.head_of(&self.task.repo, &self.task.branch).await?;
        let Some(head) = head.filter(|head| !is_measured || *head != known.head) else {
            return Ok(());
        };

        let merge_base = workers
            .merge_base(&self.task, &self.pull.base_branch, &head)
            .await?;
        let scratch = workers
            .scratch(&self.task.repo, &[&merge_base, &head])
            .await?;
        let change = scratch.change(against, merge_base, head).await?;
        self.report(ForgeNews::Measured {
            from: known.head.clone(),
            change,
        })
        .await
    }

    /// While checks are awaited, look again when their time to appear is over, if that is sooner than the next poll.
    fn pause(&self, usual: Duration) -> Duration {
        let settings = &self.context.workers.settings;
        let checks_due = self
            .task
            .pull
            .as_ref()
            .map(|known| known.head_seen_at + settings.checks_wait);
        let until_due = checks_due.and_then(|due| (due - Utc::now()).to_std().ok());
        until_due.map_or(usual, |due| usual.min(due + Duration::from_millis(100)))
    }
}
