//! All that a run's token allows: its brief and snapshot, the model within its budget, its progress, its result.
//!
//! No route takes an id. The token names the run, and ends with it.

mod relay;

use actix_web::{
    FromRequest, HttpRequest, HttpResponse,
    dev::Payload,
    web::Data,
    web::{self, Json, Path},
};
use futures::{StreamExt, future::LocalBoxFuture};
use planloop_domain::{
    checklist::{PlanTool, PlanToolResult},
    limits, record,
    refusal::Refusal,
    run::Brief,
};
use planloop_repo::{commit::CommitError, git::Git};
use planloop_store::runs::RunPass;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use crate::{
    Gateway,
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
        .route("/model", web::post().to(relay::relay))
        .route("/tools/{name}", web::post().to(plan_tool))
        .route("/log", web::post().to(log))
        .route("/result", web::put().to(result));
    app.service(routes.default_service(web::to(no_route)));
}

struct Running(RunPass);

impl FromRequest for Running {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let token = bearer(request);
        let gateway = request.app_data::<Data<Gateway>>().cloned();
        Box::pin(async move {
            let gateway =
                gateway.ok_or_else(|| Problem::internal("the gateway is missing from the app"))?;
            Ok(Self(gateway.store.runs().authenticate(&token?).await?))
        })
    }
}

async fn brief(gateway: Data<Gateway>, Running(pass): Running) -> Result<Json<Brief>> {
    let store = &gateway.store;
    let run = pass.run;
    let task = store.tasks().get(run.task_id).await?;
    let approved = store
        .sessions()
        .revision(task.session_id, task.revision)
        .await?;
    let mut earlier = store.runs().of_task(task.id).await?;
    earlier.retain(|other| other.number < run.number);
    let (diff, _) = store.tasks().diff(task.id).await?;
    let context_tokens = gateway.chat.model.settings.context_tokens;
    Ok(Json(Brief {
        record: record::briefing(&task, &earlier, &diff, context_tokens),
        verify: task.verify_commands(&approved.plan).to_vec(),
        verify_waived: task.verify_waived,
        sandbox: store.workers().sandbox().await?,
        checkpoint: store.runs().starting_point(&run).await?,
        environment: gateway.chat.environments.of(&task.repo),
        seconds_left: run.seconds_left(chrono::Utc::now()).max(0).unsigned_abs(),
        context_tokens,
        kind: run.kind,
        reason: run.reason,
        base_commit: run.base_commit.unwrap_or_default(),
        repo: task.repo,
        plan_text: approved.text,
    }))
}

/// A git pack of the base commit alone, straight from the cache.
async fn snapshot(gateway: Data<Gateway>, Running(pass): Running) -> Result<HttpResponse> {
    let cache = &gateway.chat.cache;
    let task = gateway.store.tasks().get(pass.run.task_id).await?;
    let commit = pass.run.base_commit.unwrap_or_default();
    // If the repository has just been renamed, the commit was fetched under the name that its session has.
    let names = [
        task.repo,
        gateway.store.sessions().get(task.session_id).await?.repo,
    ];
    let repo = names
        .into_iter()
        .find(|repo| cache.holds(repo, &commit))
        .ok_or(Refusal::from(CommitError::NotCached))?;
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

async fn plan_tool(
    gateway: Data<Gateway>,
    Running(pass): Running,
    name: Path<String>,
    payload: web::Payload,
) -> Result<Json<PlanToolResult>> {
    let tool = PlanTool::FOR_RUNS
        .into_iter()
        .find(|tool| name.parse() == Ok(*tool))
        .ok_or_else(|| Refusal::not_found("tool for a run"))?;
    let command = tool.command(parse_json(
        &read_body(payload.into_inner(), SMALL_BYTES).await?,
    )?)?;
    Ok(Json(
        gateway
            .store
            .traced(pass.run.trace_id)
            .checklists()
            .command_in_run(&pass, command)
            .await?,
    ))
}

#[derive(Deserialize)]
struct LogText {
    text: String,
}

async fn log(
    gateway: Data<Gateway>,
    Running(pass): Running,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let LogText { text } = parse_json(&read_body(payload.into_inner(), SMALL_BYTES).await?)?;
    if !text.is_empty() {
        gateway.store.logs().append(&pass, &text).await?;
    }
    Ok(HttpResponse::NoContent().finish())
}

async fn result(
    gateway: Data<Gateway>,
    Running(pass): Running,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let result = parse_json(&read_body(payload.into_inner(), RESULT_BYTES).await?)?;
    gateway
        .store
        .traced(pass.run.trace_id)
        .runs()
        .submit(&pass, result)
        .await?;
    Ok(HttpResponse::NoContent().finish())
}
