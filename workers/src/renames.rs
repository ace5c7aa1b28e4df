//! Following a repository that is renamed or transferred while planloop works on it.

use planloop_domain::{
    job::Job,
    repo_name::RepoName,
    workflow::{session::News, task::ForgeNews},
};

use crate::{
    failure::{Failure, Result},
    jobs::Context,
};

/// Gives the job's session or task its repository's new name, if it has one. Returns whether it did.
pub(crate) async fn follow(context: &Context<'_>, job: Job) -> Result<bool> {
    let Context { store, claim, .. } = context;
    let task = match job {
        Job::Compact(_)
        | Job::ExecuteRun(_)
        | Job::FetchHistory(_)
        | Job::ReadIssue(_)
        | Job::AnswerMention(_)
        | Job::Notify(_) => return Ok(false),
        Job::FetchRepo(id) | Job::FileIssue(id) => {
            let Some(repo) = new_name(context, &store.sessions().get(id).await?.repo).await? else {
                return Ok(false);
            };
            store
                .sessions()
                .report(claim, id, News::Renamed(repo))
                .await?;
            return Ok(true);
        }
        Job::PrepareRun(run) | Job::DeliverRun(run) => store.runs().get(run).await?.task_id,
        Job::FetchBranch(task)
        | Job::FollowPull(task)
        | Job::MirrorTask(task)
        | Job::CloseTask(task)
        | Job::GatherBranch(task)
        | Job::UpdateBranch(task)
        | Job::MergePull(task) => task,
    };
    let Some(repo) = new_name(context, &store.tasks().get(task).await?.repo).await? else {
        return Ok(false);
    };
    store
        .tasks()
        .report(claim, task, ForgeNews::Renamed(repo))
        .await?;
    Ok(true)
}

async fn new_name(context: &Context<'_>, known: &RepoName) -> Result<Option<RepoName>> {
    let name = context.workers.forge.repository(known).await?.full_name;
    if name.key() == known.key() {
        return Ok(None);
    }
    let allowed = context.workers.settings.site.allow(&name);
    allowed.map_err(|refusal| Failure::Permanent(format!("{known} has moved, and {refusal}")))?;
    Ok(Some(name))
}
