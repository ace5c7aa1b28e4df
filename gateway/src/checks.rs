//! The checks behind `planloop doctor` and the set-up page.

use std::time::{Duration, Instant};

use planloop_agent::{model::Request, provider::Provider};
use planloop_domain::{
    history::Entry,
    job::{Diagnosis, Queue},
};
use planloop_repo::cache::Cache;
use planloop_store::{Store, workers::WorkerHealth};
use strum::VariantArray;

const MODEL_WAIT: Duration = Duration::from_secs(60);
const WORKER_WAIT: Duration = Duration::from_secs(10);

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
        .map_err(|error| format!("Redis: {error}"));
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

pub async fn model(model: &Provider) -> Diagnosis {
    let entries = [Entry::User {
        text: "Say OK.".into(),
    }];
    let request = Request::new(
        "This is a connection test. Answer in one word.",
        &[],
        &entries,
    );
    let found = match tokio::time::timeout(MODEL_WAIT, model.attempt(&request, &mut |_| {})).await {
        Ok(Ok(_)) => Ok(format!("{} answers.", model.name())),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!(
            "{} did not finish a short reply in {} seconds.",
            model.name(),
            MODEL_WAIT.as_secs()
        )),
    };
    Diagnosis::new(
        "model",
        found,
        "Check PLANLOOP_MODEL, and the provider's API key and base URL.",
    )
}

/// Whether every queue has a worker and all share this cache, and what the workers say of their own parts.
pub async fn workers(store: &Store, cache: &Cache) -> Vec<Diagnosis> {
    let fix =
        "Start `planloop worker` with the same DATABASE_URL and REDIS_URL, or use `planloop up`.";
    let workers = match ask_workers(store).await {
        Ok(workers) => workers,
        Err(error) => return vec![Diagnosis::new("workers", Err(error.to_string()), fix)],
    };
    let is_served = |queue: &Queue| {
        workers
            .iter()
            .any(|worker| worker.diagnoses.is_some() && worker.queues.contains(queue))
    };
    let unserved: Vec<_> = Queue::VARIANTS
        .iter()
        .filter(|queue| !is_served(queue))
        .map(Queue::to_string)
        .collect();
    let served = match unserved.is_empty() {
        true => Ok(format!(
            "Every queue is served, by {}.",
            planloop_domain::text::count(workers.len(), "worker")
        )),
        false => Err(format!(
            "No worker answers for these queues: {}.",
            unserved.join(", ")
        )),
    };
    let mut found = vec![Diagnosis::new("workers", served, fix)];
    if workers.is_empty() {
        return found;
    }
    let own = cache.id().ok();
    let shared = match workers
        .iter()
        .find(|worker| Some(&worker.cache_id) != own.as_ref())
    {
        Some(worker) => Err(format!(
            "The worker on {} writes to another repository cache than {}.",
            worker.host,
            cache.root().display()
        )),
        None => Ok(format!("All workers share {}.", cache.root().display())),
    };
    found.push(Diagnosis::new(
        "cache",
        shared,
        "Give gateways and workers the same volume as PLANLOOP_CACHE_DIR.",
    ));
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

async fn ask_workers(store: &Store) -> planloop_store::Result<Vec<WorkerHealth>> {
    store.workers().request_diagnoses().await?;
    let deadline = Instant::now() + WORKER_WAIT;
    loop {
        let workers = store.workers().health().await?;
        if workers.iter().all(|worker| worker.diagnoses.is_some()) || Instant::now() > deadline {
            return Ok(workers);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
