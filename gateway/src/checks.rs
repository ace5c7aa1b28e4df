//! The checks behind `planloop doctor` and the set-up page.

use std::time::{Duration, Instant};

use planloop_agent::{
    model::{ModelError, Request},
    provider::Provider,
    roster::{DEFAULT_MODEL, Roster},
};
use planloop_domain::{
    agents::Agents,
    history::{Entry, ToolCall, ToolOutput, ToolResult, ToolSpec},
    job::{Diagnosis, Queue},
    repo_name::RepoName,
};
use planloop_repo::cache::Cache;
use planloop_store::{Store, workers::WorkerHealth};
use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantArray;

const MODEL_WAIT: Duration = Duration::from_secs(100);
/// With a fetch or an agent's start, and on Kubernetes a trial Job.
const TRIAL_WAIT: Duration = Duration::from_secs(110);
/// Without Redis a worker hears of the request at its next heartbeat, and it then gives the forge ten seconds.
const WORKER_WAIT: Duration = Duration::from_secs(20);

pub async fn stores(store: &Store) -> Vec<Diagnosis> {
    let postgres = store
        .ping()
        .await
        .map(|version| format!("Postgres {version} answers."))
        .map_err(|error| error.to_string());
    let redis = store
        .bus()
        .ping()
        .await
        .map(|()| "Redis answers.".into())
        .map_err(|error| format!("Redis is not answering, so no job starts: {error}"));
    vec![
        Diagnosis::new(
            "postgres",
            postgres,
            "Check that Postgres is running and that DATABASE_URL is right.",
        ),
        Diagnosis::new(
            "redis",
            redis,
            "Check that Redis is running and that REDIS_URL is right.",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Ready {
    #[expect(dead_code, reason = "it gives the call an argument to stream")]
    word: String,
}

pub async fn models(roster: &Roster) -> Vec<Diagnosis> {
    futures::future::join_all(
        roster
            .models
            .iter()
            .map(|(name, provider)| model(name, provider)),
    )
    .await
}

async fn model(listed_as: &str, model: &Provider) -> Diagnosis {
    let name = model.name();
    let found = match tokio::time::timeout(MODEL_WAIT, use_a_tool(model)).await {
        Ok(Ok(true)) => Ok(format!("{name} calls a tool, and takes its result.")),
        Ok(Ok(false)) => Err(format!(
            "{name} answers, but did not call the tool that it was asked to. planloop needs tools."
        )),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!(
            "{name} did not finish two short replies in {} seconds.",
            MODEL_WAIT.as_secs()
        )),
    };
    let fix = format!(
        "Check {}, the provider's API key and base URL, and that the server has tool calls turned on.",
        model.settings.id_setting
    );
    let part = match listed_as {
        DEFAULT_MODEL => "model".into(),
        other => format!("model {other}"),
    };
    Diagnosis::new(&part, found, &fix)
}

/// A round as a chat makes it, which many set-ups fail at although they answer plain text. Returns whether the model
/// made the call.
async fn use_a_tool(model: &Provider) -> Result<bool, ModelError> {
    let system = "This is a connection test. Call report_ready once, and then answer in one word.";
    let tools = [ToolSpec::new::<Ready>(
        "report_ready",
        "Report that you are ready.",
    )];
    let mut entries = vec![Entry::user("Call report_ready with the word \"ready\".")];
    let reply = model
        .attempt(&Request::new(system, &tools, &entries), &mut |_| {})
        .await?;

    let reply = Entry::Assistant {
        blocks: reply.blocks,
    };
    let result = |call: &ToolCall| ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        output: ToolOutput::ok("Noted."),
    };
    let results: Vec<_> = reply.calls().map(result).collect();
    if results.is_empty() {
        return Ok(false);
    }
    entries.extend([reply, Entry::Results { results }]);
    model
        .attempt(&Request::new(system, &tools, &entries), &mut |_| {})
        .await
        .map(|_| true)
}

/// Whether every queue has a worker and all share this cache, and what the workers say of their own parts.
pub async fn workers(
    store: &Store,
    cache: &Cache,
    repo: Option<&RepoName>,
    agents: &Agents,
) -> Vec<Diagnosis> {
    let wait = if repo.is_some() || agents.outside().next().is_some() {
        TRIAL_WAIT
    } else {
        WORKER_WAIT
    };
    let workers = match ask_workers(store, repo, wait).await {
        Ok(workers) => workers,
        Err(error) => {
            let detail = format!("The workers could not be asked. {error}");
            return vec![Diagnosis::new(
                "workers",
                Err(detail),
                "Mend Postgres first.",
            )];
        }
    };
    let mut found = vec![service(&workers, wait)];
    if workers.is_empty() {
        return found;
    }
    found.push(shared_cache(cache, &workers));
    // One line for each part, and a failure outranks a success.
    let mut reported: Vec<_> = workers
        .into_iter()
        .filter_map(|worker| worker.diagnoses)
        .flatten()
        .collect();
    reported.sort_by(|a, b| (&a.part, a.ok).cmp(&(&b.part, b.ok)));
    reported.dedup_by(|later, first| later.part == first.part);
    found.extend(reported);
    found
}

fn shared_cache(cache: &Cache, workers: &[WorkerHealth]) -> Diagnosis {
    let root = cache.root().display();
    if cache.is_full() {
        let fix = "Make room on it, and keep PLANLOOP_CACHE_MB and PLANLOOP_WARM_CACHE_MB together below its size.";
        return Diagnosis::new("cache", Err(format!("The disk is full under {root}.")), fix);
    }

    let own = cache.id().ok();
    let shared = match workers
        .iter()
        .find(|worker| Some(&worker.cache_id) != own.as_ref())
    {
        Some(worker) => Err(format!(
            "The worker {} writes to another repository cache than {root}.",
            worker.name
        )),
        None => Ok(format!("All workers share {root}.")),
    };
    Diagnosis::new(
        "cache",
        shared,
        "Give gateways and workers the same volume as PLANLOOP_CACHE_DIR.",
    )
}

/// A worker that beats is running, whether or not it has answered in `waited`.
fn service(workers: &[WorkerHealth], waited: Duration) -> Diagnosis {
    let is_served = |queue: &Queue| workers.iter().any(|worker| worker.queues.contains(queue));
    let unserved: Vec<_> = Queue::VARIANTS
        .iter()
        .filter(|queue| !is_served(queue))
        .map(Queue::to_string)
        .collect();
    if !unserved.is_empty() {
        return Diagnosis::new(
            "workers",
            Err(format!(
                "No worker answers for these queues: {}.",
                unserved.join(", ")
            )),
            "Start `planloop worker` with the same DATABASE_URL and REDIS_URL, or use `planloop up`.",
        );
    }
    let found = match workers.iter().find(|worker| worker.diagnoses.is_none()) {
        Some(slow) => Err(format!(
            "The worker {} was running, but has not checked its parts in {} seconds.",
            slow.name,
            waited.as_secs()
        )),
        None => Ok(format!(
            "Every queue is served, by {}.",
            planloop_domain::text::count(workers.len(), "worker")
        )),
    };
    Diagnosis::new("workers", found, "Read that worker's log, and check again.")
}

async fn ask_workers(
    store: &Store,
    repo: Option<&RepoName>,
    wait: Duration,
) -> planloop_store::Result<Vec<WorkerHealth>> {
    store.workers().request_diagnoses(repo).await?;
    let deadline = Instant::now() + wait;
    loop {
        let workers = store.workers().health().await?;
        if workers.iter().all(|worker| worker.diagnoses.is_some()) || Instant::now() > deadline {
            return Ok(workers);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
