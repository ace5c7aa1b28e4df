//! Commits a run's result, pushes it to the task's own branch, and makes sure that there is one pull request.

mod scratch;

use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{
    forge_text,
    ids::RunId,
    result_check,
    run::{Run, RunKind, RunState},
    task::Task,
};
use planloop_repo::git::GitError;
use planloop_store::{
    delivery::{Delivered, Remedy},
    tasks::TaskRecord,
};

use self::scratch::Scratch;
use super::{Context, Next};
use crate::{
    failure::{Failure, Result},
    forge::{NewPull, Pull},
};

/// A token that has just expired is renewed by the next attempt. One that is refused this often is not going to work.
const ATTEMPTS_WHEN_DENIED: i32 = 3;

/// Why a result will not be pushed, and what a retry should do about it.
struct Unfit(String, Remedy);

pub(super) async fn run(context: &Context<'_>, id: RunId) -> Result<Next> {
    let (workers, store) = (context.workers, &context.store);
    let run = store.run(id).await?;
    let (RunState::Delivering, Some(base)) = (run.state, run.base_commit.as_deref()) else { return Ok(Next::Done) };
    let record = store.task(run.task_id).await?;
    let task = &record.task;
    if let Some(number) = task.pr_number {
        let pull = workers.forge.pull(&task.repo, number).await?;
        if !pull.is_open() {
            store.pull_closed(task.id, pull.is_merged()).await?;
            return Ok(Next::Done);
        }
    }
    let patch = store.run_work(id).await?.unwrap_or_default().patch;
    if patch.is_empty() {
        reply(context, task, &run, None).await?;
        store.run_changed_nothing(id).await?;
        return Ok(Next::Done);
    }

    let head = workers.head_of(&task.repo, &task.branch).await?;
    let (start, parent) = (record.start_commit.as_deref().unwrap_or(base), head.as_deref().unwrap_or(base));
    for commit in [start, base, parent] {
        workers.fetch(&task.repo, commit).await?;
    }
    let scratch = Scratch::new(&workers.cache.path(&task.repo), &[start, base, parent]).await?;
    let commit = match build_commit(context, &scratch, task, &run, &patch, (base, parent)).await? {
        Ok(commit) => commit,
        Err(Unfit(why, remedy)) => {
            store.delivery_failed(id, &format!("The run's result was refused: {why}."), remedy).await?;
            return Ok(Next::Done);
        }
    };
    if commit != parent {
        store.begin_push(id, &commit).await?;
        push(context, &scratch, task, &commit).await?;
    }
    let changed_files = scratch.changed(start, &commit).await?;
    let (pr_number, pr_url) = match task.pr_number.zip(task.pr_url.clone()) {
        Some(known) => known,
        None => {
            open_pull(context, &record, &run, &commit, &changed_files).await.map(|pull| (pull.number, pull.html_url))?
        }
    };
    reply(context, task, &run, Some(&commit)).await?;
    let diff = scratch.diff(start, &commit).await?;
    let delivered = Delivered {
        pr_number,
        pr_url: &pr_url,
        start_commit: start,
        head_commit: &commit,
        changed_files: &changed_files,
        diff: &diff,
    };
    store.run_delivered(id, delivered).await?;
    Ok(Next::Done)
}

/// The commit that the branch should have. It is `parent` itself if that already holds the change.
async fn build_commit(
    context: &Context<'_>,
    scratch: &Scratch,
    task: &Task,
    run: &Run,
    patch: &str,
    (base, parent): (&str, &str),
) -> Result<Result<String, Unfit>> {
    if run.commit.as_deref() == Some(parent) {
        return Ok(Ok(parent.into()));
    }
    let Ok(patch) = BASE64_STANDARD.decode(patch) else {
        return Ok(Err(Unfit("it is not a patch".into(), Remedy::StartOver)));
    };
    if let Err(why) = result_check::check_size(&patch) {
        return Ok(Err(Unfit(why, Remedy::StartOver)));
    }
    // git itself refuses every spelling of `.git`.
    let mut tree = match scratch.apply(base, &patch, false).await {
        Err(GitError::Failed(why)) => return Ok(Err(Unfit(format!("it does not apply ({why})"), Remedy::StartOver))),
        applied => applied?,
    };
    let plan = context.store.revision(task.session_id, task.revision).await?.plan;
    if let Err(why) = result_check::check_paths(&scratch.changed(base, &tree).await?, &plan) {
        return Ok(Err(Unfit(why, Remedy::Resume)));
    }
    if let Some(path) = scratch.new_submodule(base, &tree).await? {
        return Ok(Err(Unfit(
            format!("`{path}` is a git repository of its own, whose files would be lost"),
            Remedy::StartOver,
        )));
    }
    if parent != base {
        tree = match scratch.apply(parent, &patch, true).await {
            Err(GitError::Failed(_)) => {
                let why = "it conflicts with commits that were pushed to the branch meanwhile. Those are kept, and a retry starts from them";
                return Ok(Err(Unfit(why.into(), Remedy::StartOver)));
            }
            applied => applied?,
        };
        if scratch.changed(parent, &tree).await?.is_empty() {
            return Ok(Ok(parent.into()));
        }
    }
    let subject = match run.kind {
        RunKind::Implement => forge_text::title(&task.title),
        RunKind::Repair => "Repair failing checks".into(),
        RunKind::FollowUp => "Address feedback".into(),
    };
    let message = format!("{subject}\n\nPlan: {}\n", task.issue_url);
    Ok(Ok(scratch.commit(&tree, parent, &message, &context.workers.settings.git_author, run.created_at).await?))
}

async fn push(context: &Context<'_>, scratch: &Scratch, task: &Task, commit: &str) -> Result<()> {
    match scratch.push(&context.workers.remote(&task.repo).await?, commit, &task.branch).await {
        Err(GitError::Failed(why)) => {
            let denied =
                ["error: 401", "error: 403", "Authentication failed", "could not read Username", "[remote rejected]"];
            let message = format!("git push failed: {why}");
            let is_denied = denied.iter().any(|sign| why.contains(sign));
            if is_denied {
                context.workers.forge.renew_token(&task.repo);
            }
            match is_denied && context.attempt >= ATTEMPTS_WHEN_DENIED {
                true => {
                    Err(Failure::Permanent(format!("{message}. Check that the token can write to the repository.")))
                }
                false => Err(Failure::Passing(message)),
            }
        }
        pushed => Ok(pushed?),
    }
}

async fn open_pull(
    context: &Context<'_>,
    record: &TaskRecord,
    run: &Run,
    commit: &str,
    changed: &[String],
) -> Result<Pull> {
    let (forge, task) = (&context.workers.forge, &record.task);
    let find = || forge.find_pull(&task.repo, &task.base_branch, &task.branch);
    if record.pull_requests > 0
        && let Some(pull) = find().await?
    {
        return Ok(pull);
    }
    let report = context.store.conformance(task, commit, changed, Some(run)).await?;
    let link = context.workers.link(&format!("tasks/{}", task.id));
    let body = forge_text::pull_body(task, &report, run.summary.as_deref().unwrap_or_default(), &link);
    let new =
        NewPull { title: &forge_text::title(&task.title), body: &body, base: &task.base_branch, head: &task.branch };
    context.store.begin_pull_request(run.id).await?;
    match forge.create_pull(&task.repo, new).await {
        // A branch can have one open pull request, so this is also the answer when ours has just landed.
        Err(refused) if matches!(refused.status(), Some(409 | 422)) => find().await?.ok_or(refused),
        created => created,
    }
}

/// Answers the feedback that a follow-up run addressed, once.
async fn reply(context: &Context<'_>, task: &Task, run: &Run, commit: Option<&str>) -> Result<()> {
    let (RunKind::FollowUp, Some(number)) = (run.kind, task.pr_number) else { return Ok(()) };
    let (forge, marker) = (&context.workers.forge, forge_text::reply_marker(run.id));
    if !forge.comments(&task.repo, number).await?.iter().any(|comment| comment.text().starts_with(&marker)) {
        let body = forge_text::reply_body(run.id, commit, run.summary.as_deref().unwrap_or_default());
        forge.comment(&task.repo, number, &body).await?;
    }
    Ok(())
}
