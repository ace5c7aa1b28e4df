//! The tools over MCP: at `/mcp`, and on standard input and output.

use std::sync::Arc;

use actix_web::{
    HttpMessage,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::header,
    middleware::{Next, from_fn},
    web,
    web::Data,
};
use planloop_domain::{checklist::PlanTool, ids::UserId};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
        ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use rmcp_actix_web::transport::{
    LocalSessionManager, StreamableHttpService, on_request_extensions,
};
use serde_json::Value;

use crate::{
    Gateway,
    access::{Caller, bearer, foreign_origin, require_user},
    problem::Problem,
    tools::{self, Toolbox},
};

const INSTRUCTIONS: &str = "Keeps step-by-step plans that outlive your context. Choose one conversation_id for a piece of \
    work, write the steps with update_plan, and tick them with start_step and complete_step as you go. To have planloop \
    implement a change, send its plan with submit_plan, and follow it with get_task.";
const TOOL_LIST_MS: u64 = 3_600_000;

#[derive(Clone)]
struct PlanServer {
    toolbox: Toolbox,
    /// Over HTTP each request names its own.
    user: Option<UserId>,
}

fn object(schema: Value) -> Arc<JsonObject> {
    Arc::new(schema.as_object().cloned().unwrap_or_default())
}

fn describe(tool: tools::Tool) -> Tool {
    use tools::Tool::{GetTask, ListTasks, Plan};

    let spec = tool.spec();
    let hints = ToolAnnotations::new()
        .read_only(matches!(tool, Plan(PlanTool::Status) | ListTasks | GetTask))
        .destructive(matches!(tool, Plan(PlanTool::Update | PlanTool::Delete)));
    Tool::new(spec.name, spec.description, object(spec.schema))
        .with_raw_output_schema(object(tool.output_schema()))
        .with_annotations(hints.idempotent(true).open_world(false))
}

impl ServerHandler for PlanServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("planloop", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = ListToolsResult::with_all_items(tools::Tool::all().map(describe).collect());
        tools.ttl_ms = Some(TOOL_LIST_MS);
        tools.cache_scope = Some(CacheScope::Public);
        Ok(tools)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::Tool::named(&request.name).map_err(|choices| {
            ErrorData::invalid_params(format!("Unknown tool; {choices}."), None)
        })?;
        let user = self
            .user
            .or_else(|| on_request_extensions(&context.extensions)?.get().copied());
        let user =
            user.ok_or_else(|| ErrorData::internal_error("The request has no user.", None))?;
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let toolbox = self.toolbox.traced(uuid::Uuid::new_v4());
        let result = match toolbox.call(user, tool, arguments).await {
            Ok(tools::Answer { value, text }) => {
                let mut answer = CallToolResult::success(vec![ContentBlock::text(text)]);
                answer.structured_content = Some(value);
                answer
            }
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(Problem::from(error).detail)])
            }
        };
        Ok(result.into())
    }
}

/// Serves `user` until standard input closes.
pub async fn serve_stdio(toolbox: Toolbox, user: UserId) -> anyhow::Result<()> {
    PlanServer {
        toolbox,
        user: Some(user),
    }
    .serve(rmcp::transport::stdio())
    .await?
    .waiting()
    .await?;
    Ok(())
}

pub(crate) fn configure(app: &mut web::ServiceConfig, gateway: &Data<Gateway>) {
    let server = PlanServer {
        toolbox: gateway.toolbox(),
        user: None,
    };
    // Stateless, so that any gateway can answer. Any `Host` will do, since a token is needed whatever the name.
    let service = StreamableHttpService::builder()
        .service_factory(Arc::new(move || Ok(server.clone())))
        .session_manager(Arc::new(LocalSessionManager::default()))
        .stateful_mode(false)
        .json_response(true)
        .allowed_hosts(Vec::new())
        .max_request_body_bytes(gateway.settings.max_body_bytes)
        .on_request_fn(|request, extensions| {
            if let Some(caller) = request.extensions().get::<Caller>() {
                extensions.insert(caller.user.id);
            }
        })
        .build();
    app.service(
        web::scope("/mcp")
            .wrap(from_fn(require_user))
            .wrap(from_fn(guard))
            .service(service.scope()),
    );
}

/// MCP takes no cookie, and no `Origin` but the public one: a match with `Host` could come from DNS rebinding.
async fn guard(
    gateway: Data<Gateway>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let public = gateway.settings.public_url.origin().ascii_serialization();
    if request
        .headers()
        .get(header::ORIGIN)
        .is_some_and(|origin| *origin != *public)
    {
        return Err(foreign_origin().into());
    }
    bearer(request.request())?;
    next.call(request).await
}
