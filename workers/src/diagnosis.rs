//! What a worker finds when it tries its own parts, for `planloop doctor` and the set-up page.

use std::time::Duration;

use futures::future::join_all;
use planloop_domain::{
    access::RepoAccess,
    agents::{Agent, Agents, Launch},
    job::Diagnosis,
    repo_name::RepoName,
};
use planloop_forge::Forge;
use planloop_repo::git::Git;
use tokio::time::timeout;

use crate::{
    Workers,
    executor::{Executor, Probe},
    failure::{Failure, Result},
};

/// Both are less than a gateway waits for the answer, so that it can name the part that hangs.
const FORGE_WAIT: Duration = Duration::from_secs(10);
const REPO_WAIT: Duration = Duration::from_secs(85);

pub async fn diagnose_forge(forge: &dyn Forge) -> Diagnosis {
    let Ok(identity) = timeout(FORGE_WAIT, forge.identity()).await else {
        let seconds = FORGE_WAIT.as_secs();
        return Diagnosis::new(
            "forge",
            Err(format!("The forge did not answer in {seconds} seconds.")),
            "Check that the forge is up, GITHUB_API_URL, and any proxy or firewall on the way.",
        );
    };
    Diagnosis::new(
        "forge",
        identity.map_err(|failure| failure.to_string()),
        "Check GITHUB_TOKEN (or the GitHub App's id and key) and GITHUB_API_URL.",
    )
}

pub async fn diagnose_git() -> Diagnosis {
    let version = Git::new("/".as_ref(), ["--version"])
        .text()
        .await
        .map_err(|error| error.to_string());
    let version = version.map(|version| {
        let mut numbers = version
            .split([' ', '.'])
            .filter_map(|part| part.parse::<u32>().ok());
        match (numbers.next(), numbers.next()) {
            (Some(2), Some(..38)) => {
                format!("{version}. Finding conflicts and updating a branch need 2.38.")
            }
            _ => version,
        }
    });
    Diagnosis::new("git", version, "Install git 2.38 or later.")
}

pub async fn diagnose_agents(executor: &dyn Executor, agents: &Agents) -> Vec<Diagnosis> {
    let fix = "Install it where runs can find it, or correct its table in PLANLOOP_CONFIG. See docs/agents.md.";
    let diagnose = async |(agent, launch): (&Agent, &Launch)| {
        let found = executor.try_agent(launch).await.map(|program| {
            let program = program.unwrap_or_else(|| launch.kind.label().into());
            format!(
                "It starts and opens a session, with {}: {program}.",
                agent.model_id
            )
        });
        Diagnosis::new(
            &format!("agent {}", agent.name),
            found.map_err(|failure| failure.to_string()),
            fix,
        )
    };
    join_all(agents.outside().map(diagnose)).await
}

impl Workers {
    pub(crate) async fn diagnose(&self, repo: Option<&RepoName>) -> Vec<Diagnosis> {
        let of_runs = async {
            let executor = self.executor.as_ref()?;
            let probe = if repo.is_some() {
                Probe::Always
            } else {
                Probe::IfQuick
            };
            let (own, mut found) = tokio::join!(
                executor.diagnose(probe),
                diagnose_agents(&**executor, &self.roster.agents)
            );
            found.push(own);
            Some(found)
        };
        let of_repo = async { Some(self.diagnose_repo(repo?).await) };
        let (forge, git, of_runs, of_repo) = tokio::join!(
            diagnose_forge(&*self.forge),
            diagnose_git(),
            of_runs,
            of_repo
        );
        let rest = of_runs.into_iter().chain(of_repo).flatten();
        [forge, git].into_iter().chain(rest).collect()
    }

    /// Tries all that a task needs on a repository, and changes nothing there.
    pub async fn diagnose_repo(&self, repo: &RepoName) -> Vec<Diagnosis> {
        let too_slow = |_| {
            let seconds = REPO_WAIT.as_secs();
            vec![Diagnosis::new(
                "fetch",
                Err(format!("Trying {repo} took more than {seconds} seconds.")),
                "Check that the forge is up, and PLANLOOP_GIT_URL. A very large repository may only need longer.",
            )]
        };
        timeout(REPO_WAIT, self.try_repo(repo))
            .await
            .unwrap_or_else(too_slow)
    }

    async fn try_repo(&self, repo: &RepoName) -> Vec<Diagnosis> {
        let fix = "Check the name, PLANLOOP_GIT_URL, and that the token can read the repository's contents.";
        let (repo, commit) = match self.fetch_default_branch(repo).await {
            Ok(fetched) => fetched,
            Err(failure) => return vec![Diagnosis::new("fetch", Err(failure.to_string()), fix)],
        };
        let mut found = vec![Diagnosis::new(
            "fetch",
            Ok(format!("git fetches {repo}.")),
            fix,
        )];

        let pushed = self
            .try_push(&repo, &commit)
            .await
            .map_err(|failure| failure.to_string());
        let fix = "Give the token, and its account, the right to write the repository's contents.";
        found.push(Diagnosis::new(
            "push",
            pushed.map(|()| "git may push.".into()),
            fix,
        ));
        found.extend(self.forge.try_permissions(&repo, &commit).await);
        if self.store.access().mode() == RepoAccess::Forge {
            let tried = self.forge.try_levels(&repo).await;
            let told = tried
                .map(|()| "The forge tells what each user may do.".into())
                .map_err(|error| error.to_string());
            found.push(Diagnosis::new(
                "access",
                told,
                "Add planloop's account to the organisation's Owners team.",
            ));
        }
        found
    }

    async fn fetch_default_branch(&self, asked: &RepoName) -> Result<(RepoName, String)> {
        let found = crate::jobs::usable_repository(self, asked).await?;
        let empty = || Failure::Permanent(format!("{asked} is empty. Push a first commit to it."));
        let commit = self
            .head_of(&found.full_name, &found.default_branch)
            .await?
            .ok_or_else(empty)?;
        self.fetch(&found.full_name, &commit).await?;
        Ok((found.full_name, commit))
    }

    async fn try_push(&self, repo: &RepoName, commit: &str) -> Result<()> {
        let scratch = self.scratch(repo, &[commit]).await?;
        scratch
            .try_push(&self.remote(repo).await?, commit)
            .await
            .map_err(Failure::passing)?;
        Ok(self.forge.try_branching(repo).await?)
    }
}
