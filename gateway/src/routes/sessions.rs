use actix_web::{
    HttpResponse, get, post,
    web::Data,
    web::{self, Path, Query},
};
use planloop_actors::Snapshot;
use planloop_domain::{
    conversation::{NewMessage, StepRef},
    ids::SessionId,
    limits::PLAN_JSON_BYTES,
    plan::{Plan, Revision},
    plan_diff::{self, PlanDiff},
    refusal::Refusal,
    session, text,
    workflow::session::Command,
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

impl Caller {
    async fn session(&self, id: Uuid) -> Result<session::Session> {
        Ok(self
            .store
            .sessions()
            .get_own(self.user.id, SessionId(id))
            .await?)
    }

    async fn command_session(&self, id: Uuid, command: Command) -> Result<Session> {
        let session = self
            .store
            .sessions()
            .command(self.session(id).await?.id, command)
            .await?;
        views::session(&self.store, session).await
    }
}

#[utoipa::path(responses((status = 200, body = Session)))]
#[get("/sessions/{id}")]
async fn get_session(caller: Caller, id: Path<Uuid>) -> Result<web::Json<Session>> {
    views::session(&caller.store, caller.session(*id).await?)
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

/// Approves one revision, and queues its issue. Harmless to repeat.
#[utoipa::path(request_body = Approval, responses((status = 202, body = Session)))]
#[post("/sessions/{id}/approve")]
async fn approve_session(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    body: Json<Approval>,
) -> Result<HttpResponse> {
    let start = body.0.start.unwrap_or(false) || gateway.chat.auto_start;
    Ok(HttpResponse::Accepted().json(
        caller
            .command_session(
                *id,
                Command::Approve {
                    revision: body.0.revision,
                    start,
                    agent: gateway.chosen_agent(body.0.agent)?,
                },
            )
            .await?,
    ))
}

/// Cancels an active session. An issue that was being filed is closed.
#[utoipa::path(responses((status = 200, body = Session)))]
#[post("/sessions/{id}/cancel")]
async fn cancel_session(caller: Caller, id: Path<Uuid>) -> Result<web::Json<Session>> {
    caller
        .command_session(*id, Command::Cancel)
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
            .revision(caller.session(path.0).await?.id, path.1)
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
    let session = caller.session(*id).await?;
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
    let id = caller.session(*id).await?.id;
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

/// Sends a message about one step. It never counts as an approval.
#[utoipa::path(request_body = StepComment, responses((status = 202, body = Accepted)))]
#[post("/sessions/{id}/comments")]
async fn comment_on_step(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    body: Json<StepComment>,
) -> Result<HttpResponse> {
    let session = caller.session(*id).await?;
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
    let seq = caller
        .store
        .conversations()
        .post_message(
            caller.user.id,
            session.conversation_id,
            message,
            Some(about),
        )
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
    let session = caller.session(*id).await?;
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
