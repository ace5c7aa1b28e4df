//! The queue dashboard and the set-up checks.

use actix_web::{
    HttpResponse, delete, get, post,
    web::Data,
    web::{self, Path, Query},
};
use planloop_domain::{
    ids::JobId,
    job::{Diagnosis, JobRecord, JobState, Queue, QueueSample, QueueStatus, Worker},
    refusal::Refusal,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    Gateway,
    access::Caller,
    checks,
    extract::{List, Page},
    problem::Result,
};

const WEEK_MINUTES: u32 = 7 * 24 * 60;

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_queues)
        .service(queue_history)
        .service(pause_queue)
        .service(resume_queue)
        .service(list_workers)
        .service(forget_worker);
    app.service(list_jobs)
        .service(get_job)
        .service(retry_job)
        .service(discard_job)
        .service(run_checks);
}

#[derive(Serialize, ToSchema)]
#[schema(as = List_QueueStatus)]
struct Queues {
    items: Vec<QueueStatus>,
    /// Always null.
    #[schema(required)]
    next: Option<String>,
    /// This gateway cannot reach it. Without it, no job starts.
    redis_is_down: bool,
}

#[utoipa::path(responses((status = 200, body = Queues)))]
#[get("/queues")]
async fn list_queues(caller: Caller) -> Result<web::Json<Queues>> {
    Ok(web::Json(Queues {
        items: caller.store.queues().statuses().await?,
        next: None,
        redis_is_down: caller.store.bus().is_cut_off(),
    }))
}

#[derive(Deserialize, IntoParams)]
struct Span {
    /// 60 by default, and at most a week.
    minutes: Option<u32>,
}

/// One sample for each minute in which a queue had work.
#[utoipa::path(params(Span), responses((status = 200, body = List<QueueSample>)))]
#[get("/queues/history")]
async fn queue_history(caller: Caller, span: Query<Span>) -> Result<web::Json<List<QueueSample>>> {
    Ok(web::Json(
        caller
            .store
            .queues()
            .history(span.minutes.unwrap_or(60).min(WEEK_MINUTES) as i32)
            .await?
            .into(),
    ))
}

async fn set_paused(caller: Caller, queue: &str, paused: bool) -> Result<HttpResponse> {
    caller
        .store
        .queues()
        .set_paused(
            queue.parse().map_err(|_| Refusal::not_found("queue"))?,
            paused,
        )
        .await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Starts no more jobs of this queue. Those that are running finish.
#[utoipa::path(responses((status = 204)))]
#[post("/queues/{queue}/pause")]
async fn pause_queue(caller: Caller, queue: Path<String>) -> Result<HttpResponse> {
    set_paused(caller, &queue, true).await
}

#[utoipa::path(responses((status = 204)))]
#[post("/queues/{queue}/resume")]
async fn resume_queue(caller: Caller, queue: Path<String>) -> Result<HttpResponse> {
    set_paused(caller, &queue, false).await
}

#[derive(Serialize, ToSchema)]
#[schema(as = List_Worker)]
struct Workers {
    /// Those that have been heard from in the last 15 seconds.
    items: Vec<Worker>,
    /// Always null.
    #[schema(required)]
    next: Option<String>,
    /// Those that fell silent in the last day, without shutting down.
    lost: Vec<Worker>,
}

#[utoipa::path(responses((status = 200, body = Workers)))]
#[get("/workers")]
async fn list_workers(caller: Caller) -> Result<web::Json<Workers>> {
    Ok(web::Json(Workers {
        items: caller.store.workers().live().await?,
        next: None,
        lost: caller.store.workers().lost().await?,
    }))
}

/// Takes a lost worker off the list.
#[utoipa::path(responses((status = 204)))]
#[delete("/workers/{id}")]
async fn forget_worker(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller.store.workers().forget_lost(*id).await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Deserialize, IntoParams)]
struct JobFilter {
    state: Option<JobState>,
    queue: Option<Queue>,
}

impl Gateway {
    /// A job with no issue or pull request leads to its repository.
    fn link_job(&self, job: &mut JobRecord) {
        let repo = job.about.repo.as_ref().and_then(|repo| repo.parse().ok());
        if let (None, Some(repo)) = (&job.about.url, repo) {
            job.about.url = Some(self.chat.site.repo_url(&repo));
        }
    }
}

/// Newest first. Finished jobs are kept for a day, and dead ones until they are retried, discarded or solved.
#[utoipa::path(params(JobFilter, Page), responses((status = 200, body = List<JobRecord>)))]
#[get("/jobs")]
async fn list_jobs(
    gateway: Data<Gateway>,
    caller: Caller,
    filter: Query<JobFilter>,
    page: Query<Page>,
) -> Result<web::Json<List<JobRecord>>> {
    let queues = caller.store.queues();
    let mut jobs = queues
        .jobs(filter.state, filter.queue, page.cursor()?)
        .await?;
    jobs.items.iter_mut().for_each(|job| gateway.link_job(job));
    Ok(web::Json(jobs.into()))
}

#[utoipa::path(responses((status = 200, body = JobRecord)))]
#[get("/jobs/{id}")]
async fn get_job(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
) -> Result<web::Json<JobRecord>> {
    let mut job = caller.store.queues().job(JobId(*id)).await?;
    gateway.link_job(&mut job);
    Ok(web::Json(job))
}

/// Queues a dead job again. If its death failed a task, that task is retried. Refused if the job has a `retry_refusal`.
#[utoipa::path(responses((status = 204)))]
#[post("/jobs/{id}/retry")]
async fn retry_job(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller.store.queues().retry_job(JobId(*id)).await?;
    Ok(HttpResponse::NoContent().finish())
}

#[utoipa::path(responses((status = 204)))]
#[post("/jobs/{id}/discard")]
async fn discard_job(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller.store.queues().discard_job(JobId(*id)).await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Deserialize, IntoParams)]
struct Trial {
    /// Also try all that a task needs on this repository, without changing it.
    repo: Option<String>,
}

/// Checks every configured part. Makes two small calls to each model, and asks the workers about their own parts.
#[utoipa::path(params(Trial), responses((status = 200, body = List<Diagnosis>)))]
#[get("/checks")]
async fn run_checks(
    gateway: Data<Gateway>,
    trial: Query<Trial>,
) -> Result<web::Json<List<Diagnosis>>> {
    let chat = &gateway.chat;
    let named = trial.repo.as_deref().filter(|repo| !repo.trim().is_empty());
    let repo = named
        .map(|repo| chat.site.parse(repo))
        .transpose()?
        .map(|target| target.repo);
    let (mut found, models, workers) = tokio::join!(
        checks::stores(&chat.store),
        checks::models(&chat.roster),
        checks::workers(&chat.store, &chat.cache, repo.as_ref(), &chat.roster.agents)
    );
    found.extend(models);
    found.extend(workers);
    Ok(web::Json(found.into()))
}
