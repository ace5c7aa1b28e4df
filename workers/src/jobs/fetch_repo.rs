//! Pins a new session to the head of its branch, or brings back the commit of one that is pinned.

use planloop_domain::{
    ids::SessionId,
    session::{Phase, SessionEvent},
};
use planloop_repo::{briefing::briefing, fetch::FetchError};

use super::{Context, Next};
use crate::failure::{Failure, Result, unless_gone};

pub(super) async fn run(context: &Context<'_>, id: SessionId) -> Result<Next> {
    let (workers, record) = (context.workers, context.store.session(id).await?);
    if record.session.phase != Some(Phase::Cloning) {
        if let Some(commit) = &record.session.commit {
            workers.fetch(&record.session.repo, commit).await?;
        }
        return Ok(Next::Done);
    }
    let asked = &record.session.repo;
    let Some(found) = unless_gone(workers.forge.repository(asked).await)? else {
        return Err(Failure::Permanent(format!(
            "git clone failed: {asked} does not exist, or it is private and planloop's token cannot see it. \
             Check the name, or give the token access to it."
        )));
    };
    // The forge's spelling, which also follows a rename.
    let repo = found.full_name;
    workers.settings.site.allow(&repo).map_err(|refusal| Failure::Permanent(refusal.message))?;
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
        return Err(FetchError::TooLarge { repo, limit }.into());
    }

    let branches = workers.branches(&repo).await?;
    if branches.is_empty() {
        return Err(Failure::Permanent(format!("{repo} is empty. Push a first commit to it, then try again.")));
    }
    let names: Vec<_> = branches.iter().map(|branch| branch.name.clone()).collect();
    let name = record.branch_choice.resolve(&found.default_branch, &names).map_err(Failure::Permanent)?;
    let branch = branches.into_iter().find(|branch| branch.name == name);
    let branch = branch.ok_or_else(|| Failure::Permanent(format!("{repo} has no branch `{name}`.")))?;
    if repo.key() != asked.key() {
        // The cache keeps what open sessions name, so the session must have the new name before the fetch.
        context.store.session_renamed(id, &repo).await?;
    }
    workers.fetch(&repo, &branch.commit).await?;

    let (name, commit) = (repo.clone(), branch.commit.clone());
    let briefing = workers.with_cache(move |cache| Ok(briefing(&cache.commit(&name, &commit)?))).await?;
    context
        .store
        .session_fetched(id, SessionEvent::Fetched { repo, branch: branch.name, commit: branch.commit }, &briefing)
        .await?;
    Ok(Next::Done)
}
