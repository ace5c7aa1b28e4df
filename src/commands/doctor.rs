//! Checks every part that the settings name, and goes on after a failure.

use anyhow::{Result, ensure};
use planloop_domain::{
    job::{Diagnosis, Queue},
    text,
};
use planloop_gateway::checks;
use planloop_workers::{Metrics, executor::Probe};

use super::serve;
use crate::{
    settings::Settings,
    stores::{Need, Stores},
};

/// A setting's error already says what to do.
fn unusable(part: &str, error: anyhow::Error) -> Diagnosis {
    Diagnosis {
        part: part.into(),
        ok: false,
        detail: text::error_chain(&*error),
        fix: None,
    }
}

pub async fn run(settings: &Settings, stores: &mut Stores, repo: Option<&str>) -> Result<()> {
    let repo = repo
        .map(|repo| settings.site().parse(repo))
        .transpose()?
        .map(|target| target.repo);
    let roster = settings.roster();
    let agents = roster
        .as_ref()
        .map(|roster| roster.agents.clone())
        .unwrap_or_default();
    let mut found = Vec::new();
    match stores.open(settings, Need::Both).await {
        Ok(store) => {
            found.extend(checks::stores(&store).await);
            // Before the first start there are no workers to ask, and nothing is wrong with that.
            if !store.workers().live().await?.is_empty() {
                found.extend(
                    checks::workers(&store, &settings.cache()?, repo.as_ref(), &agents).await,
                );
            } else if let Some(repo) = &repo {
                let parts = async {
                    serve::worker_parts(settings, settings.roster()?, vec![Queue::Forge]).await
                };
                match parts.await {
                    Ok(parts) => {
                        found.extend(parts(store, Metrics::default()).diagnose_repo(repo).await)
                    }
                    Err(error) => found.push(unusable("fetch", error)),
                }
            }
        }
        Err(error) => found.push(unusable("stores", error)),
    }
    match roster {
        Ok(roster) => found.extend(checks::models(&roster).await),
        Err(error) => found.push(unusable("model", error)),
    }
    let forge = match settings.forge_client() {
        Ok(forge) => Some(planloop_workers::diagnose_forge(&*forge).await),
        // A gateway has no forge token of its own.
        Err(error) => found
            .iter()
            .all(|known| known.part != "forge")
            .then(|| unusable("forge", error)),
    };
    found.extend(forge);
    if found.iter().all(|known| known.part != "executor") {
        found.push(planloop_workers::diagnose_git().await);
        match settings.executor(&agents).await {
            Ok(executor) => {
                found.push(executor.diagnose(Probe::Never).await);
                found.extend(planloop_workers::diagnose_agents(&*executor, &agents).await);
            }
            Err(error) => found.push(unusable("executor", error)),
        }
    }
    found.sort_by(|a, b| a.part.cmp(&b.part));
    found.dedup();

    let width = found
        .iter()
        .map(|known| known.part.len())
        .fold(9, usize::max);
    for Diagnosis {
        part,
        ok,
        detail,
        fix,
    } in &found
    {
        println!(
            "{:<4}  {part:<width$}  {detail}",
            if *ok { "ok" } else { "FAIL" }
        );
        fix.iter()
            .for_each(|fix| println!("{:<8}{:<width$}Fix: {fix}", "", ""));
    }
    if repo.is_none() {
        println!(
            "To try a fetch and each permission too, name a repository: planloop doctor --repo owner/name"
        );
    }
    let failed = found.iter().filter(|diagnosis| !diagnosis.ok).count();
    ensure!(failed == 0, "{} failed", text::count(failed, "check"));
    Ok(())
}
