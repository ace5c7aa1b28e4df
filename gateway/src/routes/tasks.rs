use actix_web::{
    HttpResponse, get, post,
    web::{self, Path, Query},
};
use planloop_domain::{
    checklist::Checklist,
    conformance::Conformance,
    ids::{ConversationId, TaskId},
    run::{LogChunk, Run},
    task::{Task, TaskAction, TaskStatus},
    usage::Usage,
};
use planloop_store::tasks::{TaskFilter, TaskRecord};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    Shared,
    access::Caller,
    extract::{After, Json, List, Page, Sequence},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_tasks).service(get_task).service(get_progress).service(get_log).service(get_diff);
    app.service(start_task).service(cancel_task).service(retry_task).service(answer_task).service(follow_up);
}

impl Caller {
    async fn task(&self, id: Path<Uuid>) -> Result<TaskRecord> {
        Ok(self.store.task_of(self.user.id, TaskId(*id)).await?)
    }

    async fn act(&self, id: Path<Uuid>, action: TaskAction, text: &str) -> Result<HttpResponse> {
        Ok(HttpResponse::Accepted().json(self.store.act_on_task(self.task(id).await?.task.id, action, text).await?))
    }
}

#[derive(Deserialize, IntoParams)]
struct Filter {
    /// `owner/name`.
    repo: Option<String>,
    status: Option<TaskStatus>,
    conversation_id: Option<Uuid>,
}

/// The user's tasks, newest first.
#[utoipa::path(params(Filter, Page), responses((status = 200, body = List<Task>)))]
#[get("/tasks")]
async fn list_tasks(caller: Caller, filter: Query<Filter>, page: Query<Page>) -> Result<web::Json<List<Task>>> {
    let repo = filter.repo.as_deref().filter(|repo| !repo.is_empty());
    let filter = TaskFilter { repo, status: filter.status, conversation: filter.conversation_id.map(ConversationId) };
    Ok(web::Json(caller.store.tasks(caller.user.id, filter, page.cursor()?).await?.into()))
}

#[utoipa::path(responses((status = 200, body = Task)))]
#[get("/tasks/{id}")]
async fn get_task(caller: Caller, id: Path<Uuid>) -> Result<web::Json<Task>> {
    Ok(web::Json(caller.task(id).await?.task))
}

#[derive(Serialize, ToSchema)]
struct TaskProgress {
    checklist: Checklist,
    runs: Vec<Run>,
    usage: Usage,
    /// Null until there is a pull request.
    conformance: Option<Conformance>,
}

/// The task's checklist, runs and usage, and how its diff compares with the plan.
#[utoipa::path(responses((status = 200, body = TaskProgress)))]
#[get("/tasks/{id}/progress")]
async fn get_progress(caller: Caller, id: Path<Uuid>) -> Result<web::Json<TaskProgress>> {
    let (store, record) = (&caller.store, caller.task(id).await?);
    let runs = store.runs(record.task.id).await?;
    Ok(web::Json(TaskProgress {
        checklist: store.task_checklist(record.task.id).await?,
        usage: store.task_usage(record.task.id).await?,
        conformance: store.current_conformance(&record, &runs).await?,
        runs,
    }))
}

/// The log of the task's runs, oldest first.
#[utoipa::path(params(After), responses((status = 200, body = Sequence<LogChunk>)))]
#[get("/tasks/{id}/log")]
async fn get_log(caller: Caller, id: Path<Uuid>, after: Query<After>) -> Result<web::Json<Sequence<LogChunk>>> {
    let (items, more) = caller.store.log(caller.task(id).await?.task.id, after.get()?).await?;
    Ok(web::Json(Sequence { next: items.last().filter(|_| more).map(|chunk| chunk.id), items }))
}

#[derive(Serialize, ToSchema)]
struct TaskDiff {
    /// Empty until a run has been delivered.
    diff: String,
    cut: bool,
}

/// The diff of the task's branch, as of the last run that was delivered.
#[utoipa::path(responses((status = 200, body = TaskDiff)))]
#[get("/tasks/{id}/diff")]
async fn get_diff(caller: Caller, id: Path<Uuid>) -> Result<web::Json<TaskDiff>> {
    let (diff, cut) = caller.store.task_diff(caller.task(id).await?.task.id).await?;
    Ok(web::Json(TaskDiff { diff, cut }))
}

/// Queues the first run of a task that is `ready_to_implement`.
#[utoipa::path(responses((status = 202, body = Task)))]
#[post("/tasks/{id}/start")]
async fn start_task(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller.act(id, TaskAction::Start, "").await
}

/// Stops the task's run, and closes its issue and pull request.
#[utoipa::path(responses((status = 202, body = Task)))]
#[post("/tasks/{id}/cancel")]
async fn cancel_task(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller.act(id, TaskAction::Cancel, "").await
}

/// Takes up a failed task, from whatever work it has kept.
#[utoipa::path(responses((status = 202, body = Task)))]
#[post("/tasks/{id}/retry")]
async fn retry_task(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller.act(id, TaskAction::Retry, "").await
}

#[derive(Deserialize, ToSchema)]
struct TaskText {
    text: String,
}

/// Answers the task's question.
#[utoipa::path(request_body = TaskText, responses((status = 202, body = Task)))]
#[post("/tasks/{id}/answer")]
async fn answer_task(gateway: Shared, caller: Caller, id: Path<Uuid>, body: Json<TaskText>) -> Result<HttpResponse> {
    let task = caller.store.act_on_task(caller.task(id).await?.task.id, TaskAction::Answer, &body.0.text).await?;
    // "Plan again" asks for a turn.
    gateway.actors.wake(task.conversation_id);
    Ok(HttpResponse::Accepted().json(task))
}

/// Queues a run that makes a further change on the task's pull request.
#[utoipa::path(request_body = TaskText, responses((status = 202, body = Task)))]
#[post("/tasks/{id}/follow-up")]
async fn follow_up(caller: Caller, id: Path<Uuid>, body: Json<TaskText>) -> Result<HttpResponse> {
    caller.act(id, TaskAction::FollowUp, &body.0.text).await
}
