//! The jobs. Each reads the present state and does what that calls for, so running one twice does no harm.

mod close_task;
mod compact;
mod deliver_run;
mod execute_run;
mod fetch_repo;
mod file_issue;
mod follow_pull;
mod mirror_task;
mod prepare_run;

use std::time::Duration;

use chrono::{DateTime, Utc};
use planloop_domain::{
    event::{EventBody, Level},
    job::Job,
    text,
};
use planloop_store::{Store, delivery::Remedy};

use crate::{Workers, failure::Result};

pub(crate) struct Context<'a> {
    pub workers: &'a Workers,
    /// Fenced by the job's claim.
    pub store: Store,
    pub attempt: i32,
}

pub enum Next {
    Done,
    /// Run the job again after this time.
    After(Duration),
}

impl Context<'_> {
    /// A request sent at `sent` may still land. Look again when that time is over.
    fn once_settled(&self, sent: DateTime<Utc>) -> Next {
        (sent + self.workers.settings.settle - Utc::now()).to_std().map_or(Next::Done, Next::After)
    }
}

pub(crate) async fn run(context: &Context<'_>, job: Job) -> Result<Next> {
    match job {
        Job::FetchRepo(session) => fetch_repo::run(context, session).await,
        Job::FileIssue(session) => file_issue::run(context, session).await,
        Job::Compact(conversation) => compact::run(context, conversation).await,
        Job::PrepareRun(run) => prepare_run::run(context, run).await,
        Job::ExecuteRun(run) => execute_run::run(context, run).await,
        Job::DeliverRun(run) => deliver_run::run(context, run).await,
        Job::FollowPull(task) => follow_pull::run(context, task).await,
        Job::MirrorTask(task) => mirror_task::run(context, task).await,
        Job::CloseTask(task) => close_task::run(context, task).await,
    }
}

/// Leaves the job's subject in a true state, and tells its user.
pub(crate) async fn give_up(context: &Context<'_>, job: Job, error: &str) -> planloop_store::Result<()> {
    let store = &context.store;
    let warning =
        |what: &str| EventBody::Notice { level: Level::Warning, text: text::error_text(&format!("{what} {error}")) };
    match job {
        Job::FetchRepo(session) => store.session_fetch_failed(session, error).await,
        Job::FileIssue(session) => store.issue_failed(session, error).await,
        Job::Compact(conversation) => {
            store.emit(conversation, &warning("Earlier messages could not be summarised.")).await
        }
        Job::PrepareRun(run) | Job::ExecuteRun(run) => store.run_failed(run, error).await,
        Job::DeliverRun(run) => {
            let error =
                format!("The result could not be delivered. {error} The work is kept, and a retry pushes it again.");
            store.delivery_failed(run, &error, Remedy::PushAgain).await
        }
        Job::FollowPull(task) => store.set_follow_trouble(task, Some(error)).await,
        Job::MirrorTask(task) | Job::CloseTask(task) => {
            let task = store.task(task).await?.task;
            store
                .emit(
                    task.conversation_id,
                    &warning(&format!("{} or its pull request could not be updated.", task.issue_url)),
                )
                .await
        }
    }
}

/// A worker that lost its job may have sent a request after its successor last looked. Have the forge looked at again.
pub(crate) async fn after_losing(store: &Store, job: Job) -> planloop_store::Result<()> {
    match job {
        Job::FileIssue(session) => store.look_for_late_issue(session).await,
        Job::DeliverRun(run) => {
            let task = store.task(store.run(run).await?.task_id).await?.task;
            store.enqueue(task.conversation_id, Job::CloseTask(task.id)).await
        }
        _ => Ok(()),
    }
}
