//! The jobs. Each reads the present state and does what that calls for, so running one twice does no harm.

mod answer_mention;
mod close_task;
mod compact;
mod deliver_run;
mod execute_run;
mod fetch_branch;
mod fetch_history;
mod fetch_repo;
mod file_issue;
mod follow_pull;
mod gather_branch;
mod merge_pull;
mod mirror_task;
mod notify;
mod prepare_run;
mod read_issue;
mod update_branch;

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use planloop_domain::job::{Job, Queue};
use planloop_store::{
    Store,
    jobs::{Claim, LEASE},
};

pub(crate) use self::fetch_repo::usable_repository;
use crate::{Workers, failure::Result};

pub(crate) fn handler(job: Job) -> Box<dyn Handler> {
    match job {
        Job::FetchRepo(session) => Box::new(fetch_repo::FetchRepo(session)),
        Job::FetchHistory(session) => Box::new(fetch_history::FetchHistory(session)),
        Job::FileIssue(session) => Box::new(file_issue::FileIssue(session)),
        Job::Compact(conversation) => Box::new(compact::Compact(conversation)),
        Job::PrepareRun(run) => Box::new(prepare_run::PrepareRun(run)),
        Job::ExecuteRun(run) => Box::new(execute_run::ExecuteRun(run)),
        Job::DeliverRun(run) => Box::new(deliver_run::DeliverRun(run)),
        Job::FetchBranch(task) => Box::new(fetch_branch::FetchBranch(task)),
        Job::FollowPull(task) => Box::new(follow_pull::FollowPull(task)),
        Job::MirrorTask(task) => Box::new(mirror_task::MirrorTask(task)),
        Job::CloseTask(task) => Box::new(close_task::CloseTask(task)),
        Job::GatherBranch(task) => Box::new(gather_branch::GatherBranch(task)),
        Job::UpdateBranch(task) => Box::new(update_branch::UpdateBranch(task)),
        Job::MergePull(task) => Box::new(merge_pull::MergePull(task)),
        Job::ReadIssue(request) => Box::new(read_issue::ReadIssue(request)),
        Job::AnswerMention(mention) => Box::new(answer_mention::AnswerMention(mention)),
        Job::Notify(notification) => Box::new(notify::Notify(notification)),
    }
}

pub fn queue_of(job: Job) -> Queue {
    handler(job).policy().queue
}

#[async_trait]
pub(crate) trait Handler: Send + Sync {
    fn policy(&self) -> Policy;

    async fn run(&self, context: &Context<'_>) -> Result<Next>;

    /// The job is about to die of `error`: leave its subject in a true state, and tell the user.
    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()>;

    /// How long an attempt goes on while Postgres is away. Past its lease, another worker may be at the same job.
    fn outlives_postgres_by(&self) -> Duration {
        LEASE
    }

    /// This worker has lost the job, and may have sent a request after its successor last looked.
    async fn after_losing(&self, _store: &Store) -> planloop_store::Result<()> {
        Ok(())
    }
}

pub(crate) struct Policy {
    pub queue: Queue,
    /// Few where a person is waiting for the answer, more where nobody is.
    pub attempts: i32,
    pub time_limit: TimeLimit,
}

/// For one attempt.
pub(crate) enum TimeLimit {
    Minutes(u64),
    /// On top of the time that a run is allowed.
    MinutesAfterRun(u64),
}

pub(crate) struct Context<'a> {
    pub workers: &'a Workers,
    /// Carries the job's trace id.
    pub store: Store,
    pub claim: Claim,
}

pub(crate) enum Next {
    Done,
    /// The work has failed, and its user has been told. No admin needs to hear of it.
    Failed(String),
    /// Run the job again after this time.
    After(Duration),
}

impl Context<'_> {
    /// A request sent at `sent` may still land. Look again when that time is over.
    fn once_settled(&self, sent: DateTime<Utc>) -> Next {
        (sent + self.workers.settings.settle - Utc::now())
            .to_std()
            .map_or(Next::Done, Next::After)
    }
}
