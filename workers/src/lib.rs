//! The queue workers: one module for each job, and the executors.

mod diagnosis;
pub mod executor;
mod failure;
mod fetching;
mod gathering;
mod heartbeat;
mod jobs;
mod lfs;
mod mentions;
mod merging;
mod metrics;
mod notifying;
mod outside;
mod permissions;
mod proof_status;
mod queue;
mod renames;
mod replies;
mod retention;

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use planloop_agent::roster::Roster;
use planloop_domain::{
    egress::Network,
    environment::{Environments, Sandbox},
    job::Queue,
    notification::Destinations,
    repo_name::ForgeSite,
    usage::Budget,
    user::Author,
};
use planloop_forge::Forge;
use planloop_repo::cache::Cache;
use planloop_store::Store;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::executor::Executor;
pub use crate::{
    diagnosis::{diagnose_agents, diagnose_forge, diagnose_git},
    jobs::queue_of,
    metrics::Metrics,
};

/// What the jobs of one worker process share.
pub struct Workers {
    pub store: Store,
    pub cache: Cache,
    pub roster: Roster,
    pub forge: Box<dyn Forge>,
    /// Only for a worker that serves the `runs` queue.
    pub executor: Option<Box<dyn Executor>>,
    /// What its executor's sandboxes are like.
    pub sandbox: Option<Sandbox>,
    pub metrics: Metrics,
    pub settings: WorkerSettings,
}

pub struct WorkerSettings {
    pub queues: Vec<Queue>,
    /// Jobs at a time on the forge and summaries queues.
    pub concurrency: usize,
    pub site: ForgeSite,
    pub git_url: Url,
    /// By default, the forge credential's own account.
    pub git_author: Option<Author>,
    pub public_url: Url,
    pub environments: Environments,
    /// The images that a repository may name.
    pub run_images: Vec<String>,
    /// Where runs may connect to, and so where submodules may be fetched from.
    pub network: Network,
    pub notify_hosts: Destinations,
    /// Runs at a time, across all workers.
    pub max_runs: i64,
    pub budget: Budget,
    pub poll: Duration,
    /// How long checks may take to appear before a repository counts as having none.
    pub checks_wait: Duration,
    /// How long after an unanswered request the forge is looked at once more.
    pub settle: Duration,
    /// How long a failure that may pass is tried again, however few attempts its job has.
    pub retry_for: Duration,
    /// After which a finished task loses its logs, patches and histories.
    pub retention_days: Option<u16>,
}

impl Workers {
    /// Makes the worker known, so that the very first request finds it and its sandbox. What this returns works until
    /// `shutdown`, and then finishes or releases the jobs in hand.
    pub async fn start(self: Arc<Self>, shutdown: CancellationToken) -> impl Future<Output = ()> {
        let id = uuid::Uuid::new_v4();
        // The heartbeat tries again, and reports a failure.
        let _ = heartbeat::announce(&self, id).await;
        self.run(id, shutdown)
    }

    async fn run(self: Arc<Self>, id: uuid::Uuid, shutdown: CancellationToken) {
        let queues =
            self.settings.queues.iter().map(|queue| {
                tokio::spawn(queue::serve(self.clone(), id, *queue, shutdown.clone()))
            });
        tokio::join!(
            join_all(queues),
            shutdown.run_until_cancelled(heartbeat::run(&self, id)),
            shutdown.run_until_cancelled(mentions::watch(&self)),
            shutdown.run_until_cancelled(permissions::answer_questions(&self)),
            shutdown.run_until_cancelled(retention::keep_pruning(&self)),
            shutdown.run_until_cancelled(retention::keep_sweeping())
        );
        let _ = tokio::time::timeout(Duration::from_secs(2), self.store.workers().leave(id)).await;
    }

    /// A page of the web app.
    fn link(&self, path: &str) -> String {
        format!(
            "{}/{path}",
            self.settings.public_url.as_str().trim_end_matches('/')
        )
    }
}
