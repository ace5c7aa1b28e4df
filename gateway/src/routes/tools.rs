use actix_web::{
    post,
    web::{self, Data, Path},
};
use planloop_domain::{checklist::PlanToolResult, limits::PLAN_JSON_BYTES, refusal::Refusal};
use serde_json::Value;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::{
    Gateway,
    access::Caller,
    extract::Json,
    problem::Result,
    tools::{GetTask, SubmitPlan, Submitted, TaskList, TaskSummary, Tool},
};

/// The routes with a name of their own come first, since `{name}` matches those too.
pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(submit_plan)
        .service(list_tasks_tool)
        .service(get_task_tool)
        .service(call_tool);
}

/// Checks an agent's plan, and opens a conversation in which it waits for approval.
#[utoipa::path(request_body = SubmitPlan, responses((status = 200, body = Submitted)))]
#[post("/tools/submit_plan")]
async fn submit_plan(
    gateway: Data<Gateway>,
    caller: Caller,
    body: Json<Value, PLAN_JSON_BYTES>,
) -> Result<web::Json<Value>> {
    call(&gateway, &caller, Tool::SubmitPlan, body.0).await
}

/// The user's newest tasks in brief, and the plans that wait for approval.
#[utoipa::path(request_body = Object, responses((status = 200, body = TaskList)))]
#[post("/tools/list_tasks")]
async fn list_tasks_tool(
    gateway: Data<Gateway>,
    caller: Caller,
    body: Json<Value>,
) -> Result<web::Json<Value>> {
    call(&gateway, &caller, Tool::ListTasks, body.0).await
}

/// One task in brief.
#[utoipa::path(request_body = GetTask, responses((status = 200, body = TaskSummary)))]
#[post("/tools/get_task")]
async fn get_task_tool(
    gateway: Data<Gateway>,
    caller: Caller,
    body: Json<Value>,
) -> Result<web::Json<Value>> {
    call(&gateway, &caller, Tool::GetTask, body.0).await
}

/// Calls a plan tool: `update_plan`, `start_step`, `complete_step`, `get_plan_status` or `delete_plan`.
#[utoipa::path(request_body = Object, responses((status = 200, body = PlanToolResult)))]
#[post("/tools/{name}")]
async fn call_tool(
    gateway: Data<Gateway>,
    caller: Caller,
    name: Path<String>,
    body: Json<Value>,
) -> Result<web::Json<Value>> {
    let tool =
        Tool::named(&name).map_err(|choices| Refusal::not_found(&format!("tool; {choices}")))?;
    call(&gateway, &caller, tool, body.0).await
}

async fn call(
    gateway: &Gateway,
    caller: &Caller,
    tool: Tool,
    arguments: Value,
) -> Result<web::Json<Value>> {
    let toolbox = gateway.toolbox().traced(caller.store.trace());
    Ok(web::Json(
        toolbox.call(caller.user.id, tool, arguments).await?.value,
    ))
}
