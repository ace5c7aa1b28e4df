//! A run's entry in the warm cache. The gateway works out which that is, and takes one only before any model has acted.

use std::time::Duration;

use actix_web::{
    HttpResponse,
    web::{self, Data, Payload},
};
use futures::TryStreamExt;
use planloop_domain::{
    refusal::Refusal,
    repo_name::RepoName,
    run::{Run, RunKind, Warmth},
    task::Task,
};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{
    Running,
    files::{cached_name, gathered},
};
use crate::{
    Gateway,
    problem::{Problem, Result},
};

const UPLOAD_TIME: Duration = Duration::from_secs(600);

pub(super) struct Entry {
    repo: RepoName,
    key: String,
    pub warmth: Warmth,
}

impl Entry {
    /// `None` if the run has no set-up, or the cache is off. A proof has none either: what was built from the base could
    /// let a broken commit pass.
    pub async fn of(gateway: &Gateway, task: &Task, run: &Run) -> Result<Option<Self>> {
        let warm = gateway.chat.cache.warm();
        let environment = gateway.chat.environments.for_task(task);
        if environment.setup.is_none() || warm.limit == 0 || run.kind == RunKind::Prove {
            return Ok(None);
        }
        let commit = run.base_commit.clone().unwrap_or_default();
        let repo = cached_name(gateway, task, &commit).await?;
        let sandbox = gateway.store.workers().sandbox().await?;
        let image = environment
            .image
            .clone()
            .or(sandbox.and_then(|sandbox| sandbox.image));
        let wanted = environment.cache_files().map_err(Problem::internal)?;
        let mut settings =
            serde_json::json!([task.base_branch, image, environment.setup, environment.env]);
        if let Some(reader) = gateway.store.access().reader(task.user_id) {
            // Set-up can leave copies of a submodule, which another user may not be allowed to read.
            let submodules = gathered(gateway, task, &repo, &commit)?.submodules;
            let paths: Vec<_> = submodules
                .iter()
                .map(|module| (reader, &module.path))
                .collect();
            settings = serde_json::json!([settings, paths]);
        }

        let cache = gateway.chat.cache.clone();
        let name = repo.clone();
        let key = web::block(move || {
            let commit = cache.commit(&name, &commit)?;
            let all = serde_json::json!([settings, commit.ids_of(&wanted)]);
            Ok::<_, Refusal>(hex::encode(Sha256::digest(all.to_string())))
        });
        let key = key.await.map_err(Problem::internal)??;
        let warmth = Warmth {
            is_cached: warm.holds(&repo, &key),
            // One entry must not push all others out.
            room: run.is_untouched(task).then_some(warm.limit / 2),
        };
        Ok(Some(Self { repo, key, warmth }))
    }
}

pub(super) async fn download(
    gateway: Data<Gateway>,
    Running(pass): Running,
) -> Result<HttpResponse> {
    let task = gateway.store.tasks().get(pass.run.task_id).await?;
    let entry = Entry::of(&gateway, &task, &pass.run).await?;
    let file = entry.and_then(|entry| gateway.chat.cache.warm().open(&entry.repo, &entry.key).ok());
    let file = tokio::fs::File::from_std(file.ok_or_else(|| Refusal::not_found("warm cache"))?);
    let archive = ReaderStream::with_capacity(file, 1024 * 1024);
    Ok(HttpResponse::Ok()
        .content_type("application/x-tar")
        .streaming(archive))
}

pub(super) async fn upload(
    gateway: Data<Gateway>,
    Running(pass): Running,
    payload: Payload,
) -> Result<HttpResponse> {
    let unwanted = || {
        Refusal::conflict(
            "cache_not_wanted",
            "The cache is written only from the base branch, before any model call.",
        )
    };
    let task = gateway.store.tasks().get(pass.run.task_id).await?;
    let Some(Entry {
        repo,
        key,
        warmth: Warmth {
            room: Some(bytes), ..
        },
    }) = Entry::of(&gateway, &task, &pass.run).await?
    else {
        return Err(unwanted().into());
    };
    let unwritten = |error: std::io::Error| {
        Refusal::conflict(
            "cache_not_written",
            format!("The gateway could not write the cache: {error}."),
        )
    };

    let warm = gateway.chat.cache.warm();
    let draft = warm.draft().map_err(unwritten)?;
    let receive = async {
        let body = StreamReader::new(payload.map_err(std::io::Error::other));
        let mut file = tokio::io::BufWriter::with_capacity(
            1024 * 1024,
            tokio::fs::File::from_std(draft.reopen()?),
        );
        let received = tokio::io::copy_buf(&mut body.take(bytes + 1), &mut file).await?;
        file.flush().await.map(|()| received)
    };
    let received = tokio::time::timeout(UPLOAD_TIME, receive).await;
    if received
        .unwrap_or_else(|late| Err(late.into()))
        .map_err(unwritten)?
        > bytes
    {
        return Err(Refusal::too_large(format!(
            "An entry of the cache may have {} MB.",
            bytes >> 20
        ))
        .into());
    }
    // A model may have been called while the body was on its way.
    if !gateway
        .store
        .runs()
        .get(pass.run.id)
        .await?
        .is_untouched(&task)
    {
        return Err(unwanted().into());
    }
    web::block(move || warm.keep(draft, &repo, &key))
        .await
        .map_err(Problem::internal)?
        .map_err(unwritten)?;
    Ok(HttpResponse::NoContent().finish())
}
