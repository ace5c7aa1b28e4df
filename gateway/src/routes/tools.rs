use actix_web::{
    post,
    web::{self, Path},
};
use planloop_domain::{
    checklist::{self, PlanTool, PlanToolResult},
    input::one_of,
    refusal::Refusal,
};
use serde_json::Value;

use crate::{access::Caller, extract::Json, problem::Result};

/// Calls a plan tool: `update_plan`, `start_step`, `complete_step`, `get_plan_status` or `delete_plan`.
#[utoipa::path(request_body = Object, responses((status = 200, body = PlanToolResult)))]
#[post("/tools/{name}")]
pub(super) async fn call_tool(
    caller: Caller,
    name: Path<String>,
    body: Json<Value>,
) -> Result<web::Json<PlanToolResult>> {
    let tool: PlanTool =
        one_of(&name).map_err(|choices| Refusal::not_found(&format!("tool; {choices}")))?;
    let key = checklist::key_of(&body.0)?;
    Ok(web::Json(
        caller
            .store
            .checklists()
            .command(caller.user.id, &key, tool.command(body.0)?)
            .await?,
    ))
}
