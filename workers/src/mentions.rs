//! Polls repositories for `/planloop` comments on their issues. Each one that is found gets a job.
//!
//! A look that fails needs no retry of its own: the next one reads on from the same place.

use std::time::Duration;

use chrono::TimeDelta;
use futures::future::join_all;
use planloop_domain::{issue::Mention, job::Queue};
use planloop_forge::{ForgeError, unless_gone};
use planloop_store::mentions::Watch;

use crate::{Workers, failure::Result};

const TICK: Duration = Duration::from_secs(1);
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// A forge can list a comment later than one that was written after it.
const OVERLAP: TimeDelta = TimeDelta::minutes(2);

pub(crate) async fn watch(workers: &Workers) {
    while workers.settings.queues.contains(&Queue::Forge) {
        tokio::time::sleep(TICK).await;
        let due = workers
            .store
            .mentions()
            .take_due(workers.settings.poll)
            .await;
        let looks = due.iter().flatten().map(async |watch| {
            if let Ok(Err(failure)) = tokio::time::timeout(TIME_LIMIT, look(workers, watch)).await {
                tracing::info!(repo = %watch.repo, %failure, "could not read a repository's comments");
            }
        });
        join_all(looks).await;
    }
}

async fn look(workers: &Workers, watch: &Watch) -> Result<()> {
    let mentions = workers.store.mentions();
    let repo = &watch.repo;
    if workers.settings.site.allow(repo).is_err() {
        return Ok(mentions.move_watch(repo, None).await?);
    }

    let recent = match workers
        .forge
        .recent_comments(repo, watch.read_until - OVERLAP)
        .await
    {
        Err(ForgeError::Limited(pause)) => return Ok(mentions.postpone(repo, pause).await?),
        // It has another name, or is gone.
        Err(ForgeError::Moved(_) | ForgeError::Rejected { status: 404, .. }) => {
            let found = unless_gone(workers.forge.repository(repo).await)?;
            let name = found.map(|found| found.full_name);
            if name.as_ref().is_none_or(|name| name.key() != repo.key()) {
                mentions.move_watch(repo, name.as_ref()).await?;
            }
            return Ok(());
        }
        recent => recent?,
    };

    let Some(read_until) = recent.iter().map(|listed| listed.updated_at).max() else {
        return Ok(());
    };
    // An old comment is listed again when it is edited.
    let new = recent
        .into_iter()
        .filter(|listed| listed.created_at >= watch.started_at);
    let found: Vec<_> = new
        .filter_map(|listed| Mention::of(repo, listed.issue?, listed.comment))
        .collect();
    Ok(mentions.record(repo, &found, read_until).await?)
}
