use actix_web::{
    HttpResponse, get, post,
    web::Data,
    web::{self, Path, Query},
};
use planloop_actors::Snapshot;
use planloop_domain::{
    access::{Seat, SessionAction},
    conversation::{NewMessage, StepRef},
    limits::PLAN_JSON_BYTES,
    plan::{Plan, Revision},
    plan_diff::{self, PlanDiff},
    refusal::Refusal,
    text,
    workflow::session::{Approve, Command},
};
use planloop_repo::source::Source;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use super::conversations::Accepted;
use crate::{
    Gateway,
    access::Caller,
    extract::Json,
    problem::{Problem, Result},
    views::{self, Session},
};

const VIEW_BYTES: usize = 512 * 1024;

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(get_session)
        .service(approve_session)
        .service(cancel_session)
        .service(get_revision);
    app.service(edit_plan)
        .service(diff_revisions)
        .service(comment_on_step)
        .service(view_file);
}

#[utoipa::path(responses((status = 200, body = Session)))]
#[get("/sessions/{id}")]
async fn get_session(caller: Caller, id: Path<Uuid>) -> Result<web::Json<Session>> {
    let (session, grant) = caller.session(*id).await?;
    views::session(&caller.store, session, &grant)
        .await
        .map(web::Json)
}

#[derive(Deserialize, ToSchema)]
struct Approval {
    /// Must be the newest.
    revision: i32,
    /// Start the task as soon as it exists.
    start: Option<bool>,
    /// The name of the agent that is to implement it, in place of the session's.
    agent: Option<String>,
}

/// Approves one revision, and queues its issue once it has the approvals that it needs. Harmless to repeat.
#[utoipa::path(request_body = Approval, responses((status = 202, body = Session)))]
#[post("/sessions/{id}/approve")]
async fn approve_session(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    body: Json<Approval>,
) -> Result<HttpResponse> {
    let Approval {
        revision,
        start,
        agent,
    } = body.0;
    let (session, grant) = caller.session_for(SessionAction::Approve, *id).await?;
    if start == Some(true) || agent.is_some() {
        grant.allow_on_session(SessionAction::Start, &session.repo)?;
    }

    let approve = Approve {
        by: caller.store.users().person(caller.user.id).await?,
        revision,
        start: start.unwrap_or(false) || gateway.chat.auto_start,
        agent: gateway.chosen_agent(agent)?,
        needed: gateway.chat.environments.of(&session.repo).approvals,
    };
    let session = caller
        .store
        .sessions()
        .command(session.id, Command::Approve(approve.into()))
        .await?;
    Ok(HttpResponse::Accepted().json(views::session(&caller.store, session, &grant).await?))
}

/// Cancels an active session. An issue that was being filed is closed.
#[utoipa::path(responses((status = 200, body = Session)))]
#[post("/sessions/{id}/cancel")]
async fn cancel_session(caller: Caller, id: Path<Uuid>) -> Result<web::Json<Session>> {
    let (session, grant) = caller.session_for(SessionAction::Cancel, *id).await?;
    let session = caller
        .store
        .sessions()
        .command(session.id, Command::Cancel)
        .await?;
    views::session(&caller.store, session, &grant)
        .await
        .map(web::Json)
}

#[utoipa::path(responses((status = 200, body = Revision)))]
#[get("/sessions/{id}/revisions/{revision}")]
async fn get_revision(caller: Caller, path: Path<(Uuid, i32)>) -> Result<web::Json<Revision>> {
    Ok(web::Json(
        caller
            .store
            .sessions()
            .revision(caller.session(path.0).await?.0.id, path.1)
            .await?,
    ))
}

#[derive(Deserialize, ToSchema)]
struct PlanEdit {
    /// The revision that was edited. Must be the newest.
    base_revision: i32,
    plan: Plan,
}

/// Stores the user's edit as the next revision, if it passes the same checks as the model's plans.
#[utoipa::path(request_body = PlanEdit, responses((status = 201, body = Revision)))]
#[post("/sessions/{id}/revisions")]
async fn edit_plan(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    body: Json<PlanEdit, PLAN_JSON_BYTES>,
) -> Result<HttpResponse> {
    let (session, _) = caller.session_for(SessionAction::Edit, *id).await?;
    let PlanEdit {
        base_revision,
        plan,
    } = body.0;
    let plan = gateway.chat.check_plan(&session, plan).await?;
    Ok(HttpResponse::Created().json(
        caller
            .store
            .sessions()
            .edit(session.id, plan, base_revision)
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
struct Revisions {
    from: i32,
    to: i32,
}

/// The difference between any two revisions.
#[utoipa::path(params(Revisions), responses((status = 200, body = PlanDiff)))]
#[get("/sessions/{id}/diff")]
async fn diff_revisions(
    caller: Caller,
    id: Path<Uuid>,
    revisions: Query<Revisions>,
) -> Result<web::Json<PlanDiff>> {
    let id = caller.session(*id).await?.0.id;
    let from = caller.store.sessions().revision(id, revisions.from).await?;
    let to = caller.store.sessions().revision(id, revisions.to).await?;
    web::block(move || plan_diff::between(&from, &to))
        .await
        .map(web::Json)
        .map_err(Problem::internal)
}

#[derive(Deserialize, ToSchema)]
struct StepComment {
    revision: i32,
    /// From 1.
    step: usize,
    text: String,
    client_id: String,
}

/// Sends a message about one step, under the caller's name. It never counts as an approval.
#[utoipa::path(request_body = StepComment, responses((status = 202, body = Accepted)))]
#[post("/sessions/{id}/comments")]
async fn comment_on_step(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    body: Json<StepComment>,
) -> Result<HttpResponse> {
    let (session, grant) = caller.session_for(SessionAction::Comment, *id).await?;
    let StepComment {
        revision,
        step,
        text,
        client_id,
    } = body.0;
    let steps = caller
        .store
        .sessions()
        .revision(session.id, revision)
        .await?
        .plan
        .steps
        .len();
    if !(1..=steps).contains(&step) {
        return Err(Refusal::invalid(format!(
            "Revision {revision} has no step {step}; its steps are 1 to {steps}."
        ))
        .into());
    }
    let message = NewMessage {
        text,
        client_id,
        seen_seq: None,
        attachments: Vec::new(),
    };
    let about = StepRef {
        session_id: session.id,
        revision,
        step,
    };
    let reviewer = (grant.seat != Seat::Owner).then(|| caller.user.name.clone());
    if reviewer.is_some() && session.phase.is_none() {
        return Err(session.wrong_state().into());
    }
    let seq = caller
        .store
        .conversations()
        .post_comment(&session, message, about, reviewer)
        .await?;
    gateway.actors.wake(session.conversation_id);
    Ok(HttpResponse::Accepted().json(Accepted { seq }))
}

#[derive(Deserialize, IntoParams)]
struct FileQuery {
    path: String,
}

#[derive(Serialize, ToSchema)]
struct FileView {
    path: String,
    commit: String,
    url: String,
    text: String,
    /// The file is longer than `text`.
    cut: bool,
}

/// A text file at the session's commit.
#[utoipa::path(params(FileQuery), responses((status = 200, body = FileView)))]
#[get("/sessions/{id}/file")]
async fn view_file(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    query: Query<FileQuery>,
) -> Result<web::Json<FileView>> {
    let (session, _) = caller.session(*id).await?;
    let (path, content) = gateway
        .chat
        .read_code(Snapshot::of_session(&session)?, move |commit, _| {
            (commit as &dyn Source).open(&query.0.path)
        })
        .await?;
    let (whole, _) = content.text(&path).map_err(Refusal::invalid)?;
    let commit = session.pinned()?.to_owned();
    let url = gateway
        .chat
        .site
        .file_url(&session.repo, &commit, &path, None);
    Ok(web::Json(FileView {
        path,
        commit,
        url,
        text: text::head(whole, VIEW_BYTES).into(),
        cut: whole.len() > VIEW_BYTES,
    }))
}
