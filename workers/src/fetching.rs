//! Getting commits into the shared cache, and keeping that within its size.

use std::time::Duration;

use planloop_domain::{
    environment::repo_file::{Allowed, RepoFile},
    repo_name::RepoName,
    task::Task,
};
use planloop_repo::{
    briefing,
    cache::Cache,
    fetch::{Branch, FetchError},
    git::Remote,
    merge_base::merge_base,
    scratch::Scratch,
};

use crate::{
    Workers,
    failure::{Failure, Result},
};

const LOCK_POLL: Duration = Duration::from_millis(25);

/// The job's own time limit bounds this wait.
pub(crate) async fn wait_for_lock<Lock>(
    try_lock: impl Fn() -> std::io::Result<Option<Lock>>,
) -> Result<Lock> {
    loop {
        match try_lock()? {
            Some(lock) => return Ok(lock),
            None => tokio::time::sleep(LOCK_POLL).await,
        }
    }
}

impl Workers {
    /// Runs `work` on a thread that may block.
    pub(crate) async fn with_cache<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cache) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let cache = self.cache.clone();
        tokio::task::spawn_blocking(move || work(&cache))
            .await
            .map_err(Failure::passing)?
    }

    /// The same for work that reaches the forge, where a refusal is not final if the token can be renewed.
    async fn with_remote<T: Send + 'static>(
        &self,
        repo: &RepoName,
        work: impl FnOnce(&Cache) -> Result<T, FetchError> + Send + 'static,
    ) -> Result<T> {
        self.with_cache(|cache| Ok(work(cache)))
            .await?
            .map_err(|error| match error {
                FetchError::Denied(_) if self.forge.renew_token(repo) => {
                    Failure::Passing(error.to_string())
                }
                error => error.into(),
            })
    }

    pub(crate) async fn remote(&self, repo: &RepoName) -> Result<Remote> {
        let url = format!(
            "{}/{repo}.git",
            self.settings.git_url.as_str().trim_end_matches('/')
        );
        Ok(Remote {
            url,
            token: self.forge.token(repo).await?,
        })
    }

    pub(crate) async fn branches(&self, repo: &RepoName) -> Result<Vec<Branch>> {
        let remote = self.remote(repo).await?;
        self.with_remote(repo, move |cache| cache.branches(&remote))
            .await
    }

    /// The commit that a branch has on the forge now.
    pub(crate) async fn head_of(&self, repo: &RepoName, branch: &str) -> Result<Option<String>> {
        Ok(self
            .branches(repo)
            .await?
            .into_iter()
            .find(|found| found.name == branch)
            .map(|found| found.commit))
    }

    /// Makes sure that the cache holds `commit`. Of many who ask at once, one downloads and the others wait.
    pub(crate) async fn fetch(&self, repo: &RepoName, commit: &str) -> Result<()> {
        let lock = wait_for_lock(|| self.cache.try_lock(repo)).await?;
        let remote = self.remote(repo).await?;
        let commit = commit.to_owned();
        if self
            .with_remote(repo, move |cache| cache.fetch(&lock, &remote, &commit))
            .await?
        {
            self.evict().await?;
        }
        Ok(())
    }

    /// The `.planloop.toml` of a commit that the cache holds.
    pub(crate) async fn repo_file(&self, repo: &RepoName, commit: &str) -> Result<RepoFile> {
        // An agent that is not offered here stops nothing: another can do the work.
        let allowed = Allowed {
            agents: None,
            ..self.allowed_in(repo)
        };
        let repo = repo.clone();
        let commit = commit.to_owned();
        self.with_cache(move |cache| {
            Ok(briefing::repo_file(
                &cache.commit(&repo, &commit)?,
                &allowed,
            ))
        })
        .await
    }

    /// Where the operator names an image or an agent, the repository's is never used.
    pub(crate) fn allowed_in(&self, repo: &RepoName) -> Allowed {
        let operators = self.settings.environments.of(repo);
        Allowed {
            images: operators
                .image
                .is_none()
                .then(|| self.settings.run_images.clone()),
            agents: operators
                .agent
                .is_none()
                .then(|| self.roster.agents.names()),
        }
    }

    /// A repository to compare and build commits in, which holds these.
    pub(crate) async fn scratch(&self, repo: &RepoName, commits: &[&str]) -> Result<Scratch> {
        for commit in commits {
            self.fetch(repo, commit).await?;
        }
        Ok(Scratch::new(&self.cache.path(repo), commits).await?)
    }

    /// Where `head` of the task's branch parted from `base_branch`. If they share nothing, the last answer stands.
    pub(crate) async fn merge_base(
        &self,
        task: &Task,
        base_branch: &str,
        head: &str,
    ) -> Result<String> {
        let found = merge_base(
            &self.remote(&task.repo).await?,
            base_branch,
            head,
            &task.base_commit,
        )
        .await?;
        Ok(found.unwrap_or_else(|| task.base_commit.clone()))
    }

    /// Removes the least recently used repositories that nothing rests on, until the cache is within its limit.
    pub(crate) async fn evict(&self) -> Result<()> {
        let contents = self.with_cache(|cache| Ok(cache.contents())).await?;
        let mut total: u64 = contents.iter().map(|cached| cached.bytes).sum();
        for cached in contents {
            if total <= self.cache.limits.total_bytes {
                return Ok(());
            }
            // A session exists before its fetch takes the lock. Asking under the lock therefore misses none.
            if let Some(lock) = self.cache.try_lock(&cached.repo)?
                && !self
                    .store
                    .repos()
                    .in_use()
                    .await?
                    .contains(&cached.repo.key())
            {
                self.with_cache(move |_| Ok(lock.evict()?)).await?;
                total -= cached.bytes;
                tracing::info!(repo = %cached.repo, "evicted from the cache");
            }
        }
        if total > self.cache.limits.total_bytes {
            tracing::warn!("open sessions and tasks need more than PLANLOOP_CACHE_MB allows");
        }
        Ok(())
    }
}
