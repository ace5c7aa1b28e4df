//! Reading a session's or a task's code from the cache.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use planloop_domain::{
    history::ToolCall,
    ids::{ConversationId, UserId},
    job::Job,
    plan::Plan,
    refusal::Refusal,
    repo_name::RepoName,
    session::Session,
    task::Task,
};
use planloop_repo::commit::Commit;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::Chat;

const FETCH_WAIT: Duration = Duration::from_secs(60);
/// One user's reads beyond this many wait for each other, and never for anyone else's.
const READS_AT_ONCE: usize = 3;
/// More would take the processors from searches that someone waits for.
const READS_AHEAD_AT_ONCE: usize = 2;

pub struct ReadSlots {
    by_user: Mutex<HashMap<UserId, Arc<Semaphore>>>,
    ahead: Arc<Semaphore>,
}

/// A commit, whose it is, and the jobs that would fetch it and its history.
pub struct Snapshot {
    user: UserId,
    conversation: ConversationId,
    repo: RepoName,
    pub commit: String,
    fetch: Job,
    fetch_history: Job,
}

impl Snapshot {
    pub fn of_session(session: &Session) -> Result<Self, Refusal> {
        Ok(Self {
            user: session.user_id,
            conversation: session.conversation_id,
            repo: session.repo.clone(),
            commit: session.pinned()?.into(),
            fetch: Job::FetchRepo(session.id),
            fetch_history: Job::FetchHistory(session.id),
        })
    }

    pub fn of_task(task: &Task) -> Self {
        Self {
            user: task.user_id,
            conversation: task.conversation_id,
            repo: task.repo.clone(),
            commit: task.newest_commit().into(),
            fetch: Job::FetchBranch(task.id),
            fetch_history: Job::GatherBranch(task.id),
        }
    }
}

impl Chat {
    /// Runs `read` on a thread that may block. Its token is cancelled when nobody waits for it any more.
    pub async fn read_code<T: Send + 'static>(
        &self,
        snapshot: Snapshot,
        read: impl FnOnce(&Commit, &CancellationToken) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let Snapshot {
            user,
            conversation,
            repo,
            commit,
            fetch,
            ..
        } = snapshot;
        if !self.cache.holds(&repo, &commit) {
            // It was evicted, or lost with the cache's volume. If fetching it fails, the read says what is wrong.
            let _ = self
                .store
                .jobs()
                .enqueue_and_wait(conversation, fetch, FETCH_WAIT)
                .await;
        }

        let slot = self.readers.of(user).acquire_owned().await;
        let cache = self.cache.clone();
        let stop = CancellationToken::new();
        let _stop_when_dropped = stop.clone().drop_guard();
        let reading = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            read(&cache.commit(&repo, &commit)?, &stop)
        });
        let failed = |_| {
            Err(Refusal::conflict(
                "code_unavailable",
                "Reading the repository failed unexpectedly.",
            ))
        };
        reading.await.unwrap_or_else(failed)
    }

    /// Starts to read a commit's files into memory, if there is a slot for that. Nothing waits for it.
    pub(crate) fn read_ahead(&self, repo: &RepoName, commit: &str) {
        let Ok(slot) = self.readers.ahead.clone().try_acquire_owned() else {
            return;
        };
        let (cache, repo, commit) = (self.cache.clone(), repo.clone(), commit.to_owned());
        tokio::task::spawn_blocking(move || {
            let _slot = slot;
            // Whatever is wrong with it, the first real read says.
            if let Ok(commit) = cache.commit(&repo, &commit) {
                commit.read_ahead();
            }
        });
    }

    /// Runs one of the history tools, once the history has arrived.
    pub(crate) async fn read_history(
        &self,
        snapshot: Snapshot,
        call: &ToolCall,
    ) -> planloop_store::Result<String> {
        let Snapshot {
            user,
            conversation,
            repo,
            commit,
            fetch,
            fetch_history,
        } = snapshot;
        let jobs = self.store.jobs();
        let whole = self.cache.whole(&repo, None);
        if !whole.holds_history(&commit) {
            if !self.cache.holds(&repo, &commit) {
                jobs.enqueue_and_wait(conversation, fetch, FETCH_WAIT)
                    .await?;
            }
            jobs.enqueue(conversation, fetch_history).await?;
            // That job goes on to submodules and LFS content, which are not needed here.
            let has_come = || async {
                Ok(
                    (whole.holds_history(&commit) || jobs.is_over(fetch_history).await?)
                        .then_some(()),
                )
            };
            self.store
                .events()
                .wait_for(conversation, FETCH_WAIT, has_come)
                .await?;
        }

        let Some(history) = whole.history_of(&commit) else {
            let why = match jobs.is_over(fetch_history).await? {
                true => {
                    "could not be fetched, or is larger than PLANLOOP_MAX_HISTORY_MB. Go on without it"
                }
                false => "is still being fetched. Try again later",
            };
            return Err(
                Refusal::conflict("code_unavailable", format!("The history {why}.")).into(),
            );
        };
        let _slot = self.readers.of(user).acquire_owned().await;
        Ok(history.run(call).await?)
    }

    /// The check that every revision passes, whether the model or the user wrote it.
    pub async fn check_plan(&self, session: &Session, plan: Plan) -> Result<Plan, Refusal> {
        let site = self.site.clone();
        self.read_code(Snapshot::of_session(session)?, move |commit, _| {
            commit.check(plan, &site)
        })
        .await
    }
}

impl Default for ReadSlots {
    fn default() -> Self {
        Self {
            by_user: Mutex::default(),
            ahead: Semaphore::new(READS_AHEAD_AT_ONCE).into(),
        }
    }
}

impl ReadSlots {
    fn of(&self, user: UserId) -> Arc<Semaphore> {
        let mut slots = self.by_user.lock().unwrap_or_else(PoisonError::into_inner);
        slots
            .entry(user)
            .or_insert_with(|| Semaphore::new(READS_AT_ONCE).into())
            .clone()
    }
}
