//! All that a run's token allows: its brief and files, the model within its budget, its progress, its result.
//!
//! No route takes an id. The token names the run, and ends with it.

mod files;
mod metering;
mod model;
mod relay;
mod warm;

use actix_web::{
    FromRequest, HttpRequest, HttpResponse,
    dev::Payload,
    web::Data,
    web::{self, Json, Path},
};
use futures::future::LocalBoxFuture;
use planloop_domain::{
    attachment::Attachment,
    checklist::{PlanTool, PlanToolResult},
    ids::{AttachmentId, ConversationId},
    limits,
    plan::FileAction,
    proof::Proof,
    record,
    refusal::Refusal,
    run::{Brief, RunKind},
    task::reason::Steer,
};
use planloop_store::runs::RunPass;
use serde::Deserialize;

pub(crate) use self::relay::Slots;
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
        .route("/snapshot", web::get().to(files::snapshot))
        .route("/checkout", web::get().to(files::checkout))
        .route("/lfs/{oid}", web::get().to(files::lfs))
        .route("/lfs/{oid}", web::put().to(files::save_lfs))
        .route("/cache", web::get().to(warm::download))
        .route("/cache", web::put().to(warm::upload))
        .route("/checkpoint", web::put().to(checkpoint))
        .route("/model", web::post().to(model::call))
        .route("/relay/v1/{path:.*}", web::post().to(relay::call))
        .route("/tools/{name}", web::post().to(plan_tool))
        .route("/log", web::post().to(log))
        .route("/steering", web::post().to(steering))
        .route("/attachments/{id}", web::get().to(attachment))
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

/// A running run that is no proof.
struct Implementing(RunPass);

impl FromRequest for Implementing {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let running = Running::from_request(request, payload);
        Box::pin(async move {
            let Running(pass) = running.await?;
            pass.run.require_implementing()?;
            Ok(Self(pass))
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
    let diff = store.tasks().diff(task.id).await?.for_model();
    let (agent, model) = gateway.chat.roster.agent(run.agent())?;
    let context_tokens = model.settings.context_tokens;
    let commit = run.base_commit.clone().unwrap_or_default();
    let cached = files::cached_name(&gateway, &task, &commit).await?;
    let warm = warm::Entry::of(&gateway, &task, &run).await?;
    let attachments = store
        .attachments()
        .cited(task.conversation_id, &approved.text)
        .await?;
    let written = approved
        .plan
        .files()
        .filter(|file| file.action != FileAction::Delete);
    Ok(Json(Brief {
        checkout: files::gathered(&gateway, &task, &cached, &commit)?,
        planned_files: written.map(|file| file.path.clone()).collect(),
        warmth: warm.map(|entry| entry.warmth).unwrap_or_default(),
        is_base: run.kind == RunKind::Prove && task.proof().is_some_and(Proof::is_on_base),
        record: record::briefing(&task, &earlier, &diff, context_tokens),
        verify: task.verify_commands(&approved.plan),
        verify_waived: task.verify_waived,
        sandbox: store.workers().sandbox().await?,
        checkpoint: store.runs().starting_point(&run).await?,
        environment: gateway.chat.environments.for_task(&task),
        secret_variables: gateway
            .chat
            .environments
            .of(&task.repo)
            .env
            .into_keys()
            .collect(),
        seconds_left: run.seconds_left(chrono::Utc::now()).max(0).unsigned_abs(),
        context_tokens,
        agent: agent.launch.clone(),
        attachments,
        is_before_pull: task.pull.is_none(),
        kind: run.kind,
        reason: run.reason,
        base_commit: commit,
        repo: task.repo,
        plan_text: approved.text,
    }))
}

/// All that has been said to the run, which thereby counts as heard.
async fn steering(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
) -> Result<Json<Vec<Steer>>> {
    let store = gateway.store.traced(pass.run.trace_id);
    Ok(Json(store.runs().hear_steering(&pass).await?))
}

/// The attachments that the run's plan cites, and their conversation. It may have no others.
async fn cited(gateway: &Gateway, pass: &RunPass) -> Result<(ConversationId, Vec<Attachment>)> {
    let store = &gateway.store;
    let task = store.tasks().get(pass.run.task_id).await?;
    let approved = store
        .sessions()
        .revision(task.session_id, task.revision)
        .await?;
    Ok((
        task.conversation_id,
        store
            .attachments()
            .cited(task.conversation_id, &approved.text)
            .await?,
    ))
}

async fn attachment(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
    id: Path<AttachmentId>,
) -> Result<Vec<u8>> {
    let (conversation, cited) = cited(&gateway, &pass).await?;
    if !cited.iter().any(|attachment| attachment.id == *id) {
        return Err(Refusal::not_found("attachment").into());
    }
    Ok(gateway.store.attachments().get(conversation, *id).await?.1)
}

async fn plan_tool(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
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

async fn checkpoint(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let work = parse_json(&read_body(payload.into_inner(), RESULT_BYTES).await?)?;
    gateway
        .store
        .traced(pass.run.trace_id)
        .runs()
        .save_checkpoint(&pass, &work)
        .await?;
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
