//! All that a run's token allows: its brief and snapshot, the model within its budget, its progress, its result.
//!
//! No route takes an id. The token names the run, and ends with it.

use actix_web::{
    FromRequest, HttpRequest, HttpResponse,
    dev::Payload,
    http::StatusCode,
    web::{self, Json, Path},
};
use futures::{StreamExt, future::LocalBoxFuture};
use planloop_agent::model::{Model, ModelError, Reply, Request};
use planloop_domain::{
    checklist::{PlanTool, PlanToolResult},
    limits,
    refusal::Refusal,
    run::{Brief, Run},
};
use planloop_repo::{commit::CommitError, git::Git};
use planloop_store::usage::Purpose;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use crate::{
    Shared,
    access::bearer,
    extract::{parse_json, read_body},
    problem::{Problem, Result},
    routes::no_route,
};

const SMALL_BYTES: usize = 2 * 1024 * 1024;
const HISTORY_BYTES: usize = 16 * 1024 * 1024;
const RESULT_BYTES: usize = limits::PATCH_BYTES / 3 * 4 + HISTORY_BYTES;

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    let routes = web::scope("/runner/v1")
        .route("/brief", web::get().to(brief))
        .route("/snapshot", web::get().to(snapshot))
        .route("/model", web::post().to(relay))
        .route("/tools/{name}", web::post().to(plan_tool))
        .route("/log", web::post().to(log))
        .route("/result", web::put().to(result));
    app.service(routes.default_service(web::to(no_route)));
}

struct Running(Run);

impl FromRequest for Running {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let (token, gateway) = (bearer(request), request.app_data::<Shared>().cloned());
        Box::pin(async move {
            let gateway = gateway.ok_or_else(|| Problem::internal("the gateway is missing from the app"))?;
            Ok(Self(gateway.store.authenticate_run(&token?).await?))
        })
    }
}

async fn brief(gateway: Shared, Running(run): Running) -> Result<Json<Brief>> {
    let store = &gateway.store;
    let task = store.task(run.task_id).await?.task;
    Ok(Json(Brief {
        verify: store.revision(task.session_id, task.revision).await?.plan.verify,
        checkpoint: match run.resumes {
            Some(earlier) => store.run_work(earlier).await?,
            None => None,
        },
        environment: gateway.settings.environments.of(&task.repo),
        seconds_left: run.seconds_left(chrono::Utc::now()).max(0).unsigned_abs(),
        context_tokens: gateway.chat.model.settings.context_tokens,
        kind: run.kind,
        reason: run.reason,
        base_commit: run.base_commit.unwrap_or_default(),
        repo: task.repo,
        plan_text: task.plan_text,
    }))
}

/// A git pack of the base commit alone, straight from the cache.
async fn snapshot(gateway: Shared, Running(run): Running) -> Result<HttpResponse> {
    let (cache, repo) = (&gateway.chat.cache, gateway.store.task(run.task_id).await?.task.repo);
    let commit =
        run.base_commit.filter(|commit| cache.holds(&repo, commit)).ok_or(Refusal::from(CommitError::NotCached))?;
    let mut git = Git::new(&cache.path(&repo), ["pack-objects", "--revs", "--stdout", "--quiet", "--window=0"])
        .spawn()
        .map_err(Problem::internal)?;
    let (mut input, output) =
        git.stdin.take().zip(git.stdout.take()).ok_or_else(|| Problem::internal("git has no pipes"))?;
    input.write_all(format!("--shallow {commit}\n{commit}\n").as_bytes()).await.map_err(Problem::internal)?;
    // The stream owns the process, which is killed if the runner hangs up.
    let pack = tokio_util::io::ReaderStream::with_capacity(output, 64 * 1024).inspect(move |_| _ = &git);
    Ok(HttpResponse::Ok().content_type("application/x-git-packfile").streaming(pack))
}

async fn relay(gateway: Shared, Running(run): Running, payload: web::Payload) -> Result<Json<Reply>> {
    let turns = gateway.relays.get(run.id);
    // A task of its own, so that a run cannot escape the count by hanging up.
    let call = actix_web::rt::spawn(async move {
        let _turn = turns.lock().await;
        let request: Request = parse_json(&read_body(payload.into_inner(), HISTORY_BYTES).await?)?;
        let (store, chat) = (&gateway.store, &gateway.chat);
        let user = store.task(run.task_id).await?.user_id;
        store.require_daily_budget(user, chat.daily_tokens).await?;
        store.spend_round(run.id).await?;
        let reply = chat.model.reply(&request, &mut |_| {}).await.map_err(|error| {
            let code = if error == ModelError::ContextTooLong { "context_too_long" } else { "model_failed" };
            Problem::new(StatusCode::FAILED_DEPENDENCY, code, error.to_string())
        })?;
        store.record_usage(user, Purpose::Run(run.task_id, run.id), reply.usage).await?;
        Ok(Json(reply))
    });
    call.await.map_err(Problem::internal)?
}

async fn plan_tool(
    gateway: Shared,
    Running(run): Running,
    name: Path<String>,
    payload: web::Payload,
) -> Result<Json<PlanToolResult>> {
    let tool = PlanTool::FOR_RUNS
        .into_iter()
        .find(|tool| tool.as_str() == *name)
        .ok_or_else(|| Refusal::not_found("tool for a run"))?;
    let command = tool.command(parse_json(&read_body(payload.into_inner(), SMALL_BYTES).await?)?)?;
    let user = gateway.store.task(run.task_id).await?.user_id;
    Ok(Json(gateway.store.traced(run.trace_id).run_plan_tool(user, &run.task_id.to_string(), command).await?))
}

#[derive(Deserialize)]
struct LogText {
    text: String,
}

async fn log(gateway: Shared, Running(run): Running, payload: web::Payload) -> Result<HttpResponse> {
    let LogText { text } = parse_json(&read_body(payload.into_inner(), SMALL_BYTES).await?)?;
    if !text.is_empty() {
        gateway.store.append_log(&run, &text).await?;
    }
    Ok(HttpResponse::NoContent().finish())
}

async fn result(gateway: Shared, Running(run): Running, payload: web::Payload) -> Result<HttpResponse> {
    let result = parse_json(&read_body(payload.into_inner(), RESULT_BYTES).await?)?;
    gateway.store.traced(run.trace_id).submit_result(run.id, result).await?;
    Ok(HttpResponse::NoContent().finish())
}
