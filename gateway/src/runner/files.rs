//! The files of a run's checkout, and the LFS content that it adds.

use actix_web::{
    HttpResponse,
    web::{Data, Path, Payload},
};
use futures::StreamExt;
use planloop_domain::{
    checkout::Checkout, lfs::Oid, limits, refusal::Refusal, repo_name::RepoName, task::Task,
};
use planloop_repo::{archive, commit::CommitError, git::Git, whole::Whole};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::{Implementing, Running};
use crate::{
    Gateway,
    extract::read_body,
    problem::{Problem, Result},
};

/// If the repository has just been renamed, the commit was fetched under the name that its session has.
pub(super) async fn cached_name(gateway: &Gateway, task: &Task, commit: &str) -> Result<RepoName> {
    let names = [
        task.repo.clone(),
        gateway.store.sessions().get(task.session_id).await?.repo,
    ];
    let found = names
        .into_iter()
        .find(|repo| gateway.chat.cache.holds(repo, commit));
    Ok(found.ok_or(Refusal::from(CommitError::NotCached))?)
}

fn whole(gateway: &Gateway, task: &Task, repo: &RepoName) -> Whole {
    gateway
        .chat
        .cache
        .whole(repo, gateway.store.access().reader(task.user_id))
}

pub(super) fn gathered(
    gateway: &Gateway,
    task: &Task,
    repo: &RepoName,
    commit: &str,
) -> Result<Checkout> {
    whole(gateway, task, repo)
        .checkout(commit)
        .map_err(Problem::internal)
}

/// A git pack of the base commit alone, straight from the cache.
pub(super) async fn snapshot(
    gateway: Data<Gateway>,
    Running(pass): Running,
) -> Result<HttpResponse> {
    let cache = &gateway.chat.cache;
    let task = gateway.store.tasks().get(pass.run.task_id).await?;
    let commit = pass.run.base_commit.unwrap_or_default();
    let repo = cached_name(&gateway, &task, &commit).await?;
    let mut git = Git::new(
        &cache.path(&repo),
        [
            "pack-objects",
            "--revs",
            "--stdout",
            "--quiet",
            "--window=0",
        ],
    )
    .spawn()
    .map_err(Problem::internal)?;
    let (mut input, output) = git
        .stdin
        .take()
        .zip(git.stdout.take())
        .ok_or_else(|| Problem::internal("git has no pipes"))?;
    input
        .write_all(format!("--shallow {commit}\n{commit}\n").as_bytes())
        .await
        .map_err(Problem::internal)?;
    // The stream owns the process, which is killed if the runner hangs up.
    let pack =
        tokio_util::io::ReaderStream::with_capacity(output, 64 * 1024).inspect(move |_| _ = &git);
    Ok(HttpResponse::Ok()
        .content_type("application/x-git-packfile")
        .streaming(pack))
}

/// A tar archive of the history, submodules and LFS content that the brief lists.
pub(super) async fn checkout(
    gateway: Data<Gateway>,
    Running(pass): Running,
) -> Result<HttpResponse> {
    let task = gateway.store.tasks().get(pass.run.task_id).await?;
    let commit = pass.run.base_commit.unwrap_or_default();
    let repo = cached_name(&gateway, &task, &commit).await?;
    let checkout = gathered(&gateway, &task, &repo, &commit)?;
    let whole = whole(&gateway, &task, &repo);
    let archive = archive::write(move |archive| whole.pack(&checkout, archive));
    Ok(HttpResponse::Ok()
        .content_type("application/x-tar")
        .streaming(archive))
}

fn oid(path: Path<String>) -> Result<Oid> {
    Ok(path.into_inner().try_into().map_err(Refusal::invalid)?)
}

pub(super) async fn save_lfs(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
    path: Path<String>,
    payload: Payload,
) -> Result<HttpResponse> {
    let oid = oid(path)?;
    let content = read_body(payload.into_inner(), limits::LFS_BYTES).await?;
    if Oid::of_hash(&Sha256::digest(&content)) != oid {
        return Err(Refusal::invalid("The content has another SHA-256 than its name.").into());
    }
    gateway.store.runs().save_lfs(&pass, &oid, &content).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Content that belongs to the task's kept work.
pub(super) async fn lfs(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
    path: Path<String>,
) -> Result<HttpResponse> {
    let content = gateway
        .store
        .runs()
        .lfs_content(pass.run.task_id, &oid(path)?)
        .await?;
    Ok(HttpResponse::Ok().body(content.ok_or_else(|| Refusal::not_found("LFS object"))?))
}
