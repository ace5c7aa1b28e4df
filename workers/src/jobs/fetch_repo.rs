//! Pins a new session to the head of its branch, or brings back the commit of one that is pinned.
//! Also checks the plan that an agent has submitted with the session.

use async_trait::async_trait;
use planloop_domain::{
    access::Level,
    ids::SessionId,
    issue,
    job::Queue,
    repo_name::RepoName,
    session::{Phase, Session},
    workflow::session::News,
};
use planloop_forge::{Repository, unless_gone};
use planloop_repo::{
    briefing::{approvals_asked, briefing},
    fetch::{Branch, FetchError},
};

use planloop_store::access::Freshness;

use super::{Context, Handler, Next, Policy, TimeLimit, read_issue};
use crate::{
    Workers,
    failure::{Failure, Result},
};

pub(super) struct FetchRepo(pub SessionId);

#[async_trait]
impl Handler for FetchRepo {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Repos,
            attempts: 5,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let Context {
            workers,
            store,
            claim,
        } = context;
        let session = store.sessions().get(self.0).await?;
        if session.phase != Some(Phase::Cloning) {
            if let Some(commit) = &session.commit {
                workers.fetch(&session.repo, commit).await?;
            }
            return check_submission(context, &session).await;
        }

        // Before anything is said of the repository, even that it exists. However the session began, it passes here.
        let allowed =
            store
                .access()
                .require(session.user_id, Level::Read, &session.repo, Freshness::Now);
        allowed.await.map_err(Failure::of_access)?;

        let found = usable_repository(workers, &session.repo).await?;
        let Branch {
            name: branch,
            commit,
        } = chosen_branch(workers, &session, &found).await?;
        // The forge's spelling, which also follows a rename.
        let repo = found.full_name;
        if repo.key() != session.repo.key() {
            // The cache keeps what open sessions name, so the session must have the new name before the fetch.
            store
                .sessions()
                .report(claim, self.0, News::Renamed(repo.clone()))
                .await?;
        }
        let issue = match session.issue_number {
            Some(number) => Some(
                read_issue::with_comments(workers, &repo, number, issue::BRIEFING_BYTES).await?,
            ),
            None => None,
        };
        workers.fetch(&repo, &commit).await?;

        let briefing = workers.with_cache({
            let repo = repo.clone();
            let commit = commit.clone();
            move |cache| Ok(briefing(&cache.commit(&repo, &commit)?))
        });
        let repo_file = workers.repo_file(&repo, &commit).await?;
        let agents = &workers.roster.agents;
        let preferred = workers
            .settings
            .environments
            .of(&repo)
            .over(repo_file.environment())
            .agent;
        let (agent, unknown_agent) = match preferred.map(|name| agents.get(&name).map_err(|_| name))
        {
            Some(Ok(agent)) => (agent.name.clone(), None),
            other => (agents.default.clone(), other.and_then(|found| found.err())),
        };
        let mut briefing = briefing.await?;
        briefing.extend(issue.iter().flat_map(|(_, text)| ["\n\n", text]));
        let issue_url = issue
            .filter(|(issue, _)| !issue.is_pull)
            .map(|(issue, _)| issue.link.url);

        let asked = workers.with_cache({
            let (repo, commit, file) = (repo.clone(), commit.clone(), repo_file.clone());
            move |cache| Ok(approvals_asked(&cache.commit(&repo, &commit)?, &file))
        });
        let approvals_needed = workers
            .settings
            .environments
            .of(&repo)
            .approvals
            .unwrap_or(asked.await?);

        let fetched = News::Fetched {
            approvals_needed,
            briefing,
            issue_url,
            repo_file: repo_file.into(),
            agent,
            unknown_agent,
            repo,
            branch,
            commit,
        };
        let session = store.sessions().report(claim, self.0, fetched).await?;
        check_submission(context, &session).await
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let sessions = context.store.sessions();
        let news = match sessions.unchecked_submission(self.0).await? {
            Some(_) => News::SubmissionRefused(error.into()),
            None => News::FetchFailed(error.into()),
        };
        sessions
            .report(&context.claim, self.0, news)
            .await
            .map(drop)
    }
}

async fn check_submission(context: &Context<'_>, session: &Session) -> Result<Next> {
    let sessions = context.store.sessions();
    let (Some(plan), Some(commit)) = (
        sessions.unchecked_submission(session.id).await?,
        session.commit.clone(),
    ) else {
        return Ok(Next::Done);
    };
    let repo = session.repo.clone();
    let site = context.workers.settings.site.clone();
    let checking = context
        .workers
        .with_cache(move |cache| Ok(cache.commit(&repo, &commit)?.check(plan, &site)));
    let news = match checking.await? {
        Ok(plan) => News::Submitted(plan.into()),
        Err(refusal) => News::SubmissionRefused(refusal.message),
    };
    sessions.report(&context.claim, session.id, news).await?;
    Ok(Next::Done)
}

pub(crate) async fn usable_repository(workers: &Workers, asked: &RepoName) -> Result<Repository> {
    let Some(found) = unless_gone(workers.forge.repository(asked).await)? else {
        return Err(Failure::Permanent(format!(
            "git clone failed: {asked} does not exist, or it is private and planloop's token cannot see it. \
             Check the name, or give the token access to it."
        )));
    };
    let repo = &found.full_name;
    workers
        .settings
        .site
        .allow(repo)
        .map_err(|refusal| Failure::Permanent(refusal.message))?;
    if found.archived {
        return Err(Failure::Permanent(format!(
            "{repo} is archived, so it takes no issues or pull requests. Unarchive it first."
        )));
    }
    if !found.has_issues {
        return Err(Failure::Permanent(format!(
            "{repo} has issues turned off, and an approved plan is filed as one. Turn them on in its settings."
        )));
    }
    let limit = workers.cache.limits.repo_bytes;
    if found.size_kb.saturating_mul(1024) > limit {
        return Err(FetchError::TooLarge {
            repo: repo.clone(),
            limit,
        }
        .into());
    }
    Ok(found)
}

async fn chosen_branch(workers: &Workers, session: &Session, found: &Repository) -> Result<Branch> {
    let repo = &found.full_name;
    let branches = workers.branches(repo).await?;
    if branches.is_empty() {
        return Err(Failure::Permanent(format!(
            "{repo} is empty. Push a first commit to it, then try again."
        )));
    }
    let names: Vec<_> = branches.iter().map(|branch| branch.name.clone()).collect();
    let name = session
        .branch_choice
        .resolve(&found.default_branch, &names)
        .map_err(Failure::Permanent)?;
    let branch = branches.into_iter().find(|branch| branch.name == name);
    branch.ok_or_else(|| Failure::Permanent(format!("{repo} has no branch `{name}`.")))
}
