//! planloop's tools for an outside agent, over MCP.
//!
//! Every ACP agent can start an MCP server as a program. That program is the runner's own, which then only pipes its
//! input and output to a socket of the runner that started the agent.

use std::{io, path::PathBuf, sync::Arc};

use agent_client_protocol::v1::schema::{EnvVariable, McpServer, McpServerStdio};
use planloop_domain::history::{ToolCall, ToolOutput, ToolSpec};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
        Tool,
    },
    service::RequestContext,
};
use tempfile::TempDir;
use tokio::{
    net::{UnixListener, UnixStream},
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::tools;

pub(super) const NAME: &str = "planloop";
/// Set to the socket's path, it makes the runner that pipe.
pub(super) const SOCKET: &str = "PLANLOOP_RUN_TOOL_SOCKET";
/// An agent may open one for each of its helpers.
const CONNECTIONS: usize = 64;

pub(crate) struct PendingCall {
    pub call: ToolCall,
    pub answer: oneshot::Sender<ToolOutput>,
}

pub(super) struct ToolServer {
    /// How the agent is to start it.
    pub entry: McpServer,
    pub calls: mpsc::Receiver<PendingCall>,
    _serving: AbortOnDropHandle<()>,
    _folder: TempDir,
}

/// Pipes until either side ends, if that is what this process was started for.
pub(crate) async fn act_as_pipe() -> Option<io::Result<()>> {
    let socket = std::env::var_os(SOCKET)?;
    let pipe = async {
        let (mut from_runner, mut to_runner) = UnixStream::connect(socket).await?.into_split();
        let mut input = tokio::io::stdin();
        let mut output = tokio::io::stdout();
        tokio::select! {
            sent = tokio::io::copy(&mut input, &mut to_runner) => sent.map(drop),
            // Returning would wait for the thread that reads standard input.
            _ = tokio::io::copy(&mut from_runner, &mut output) => std::process::exit(0),
        }
    };
    Some(pipe.await)
}

impl ToolServer {
    pub fn start() -> io::Result<Self> {
        // Not the run's own folder, whose path can be too long for a socket.
        let folder = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let socket: PathBuf = folder.path().join("tools");
        let listener = UnixListener::bind(&socket)?;
        let entry = McpServerStdio::new(NAME, std::env::current_exe()?)
            .args(std::env::args().skip(1).collect())
            .env(vec![EnvVariable::new(SOCKET, socket.to_string_lossy())]);

        let (sender, calls) = mpsc::channel(1);
        let handler = Handler {
            specs: tools::planloops_own().into(),
            calls: sender,
        };
        Ok(Self {
            entry: McpServer::Stdio(entry),
            calls,
            _serving: AbortOnDropHandle::new(tokio::spawn(serve(listener, handler))),
            _folder: folder,
        })
    }
}

async fn serve(listener: UnixListener, handler: Handler) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        if connections.len() >= CONNECTIONS {
            continue;
        }
        let handler = handler.clone();
        connections.spawn(async move { handler.serve(client).await.ok()?.waiting().await.ok() });
    }
}

#[derive(Clone)]
struct Handler {
    specs: Arc<[ToolSpec]>,
    calls: mpsc::Sender<PendingCall>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |spec: &ToolSpec| {
            let schema = spec.schema.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name.clone(), spec.description.clone(), schema)
        };
        let mut tools = ListToolsResult::with_all_items(self.specs.iter().map(describe).collect());
        tools.ttl_ms = Some(0);
        tools.cache_scope = Some(CacheScope::Private);
        Ok(tools)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.specs.iter().any(|spec| spec.name == request.name) {
            return Err(ErrorData::invalid_params("There is no such tool.", None));
        }
        let call = ToolCall {
            id: String::new(),
            name: request.name.into(),
            input: request.arguments.unwrap_or_default().into(),
            fault: None,
            extra: None,
        };
        let (answer, answered) = oneshot::channel();
        let _ = self.calls.send(PendingCall { call, answer }).await;
        let output = answered
            .await
            .unwrap_or_else(|_| ToolOutput::error("The run is ending."));

        let content = vec![ContentBlock::text(output.text)];
        Ok(if output.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        }
        .into())
    }
}
