//! The Agent Client Protocol, on an agent's standard input and output.

use std::{
    io,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, Lines, is_connection_terminated, is_incoming_transport_closed,
    on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo, Responder,
        schema::{
            CancelNotification, ContentBlock, ImageContent, Implementation, InitializeRequest,
            McpServer, NewSessionRequest, PermissionOption, PermissionOptionKind, PromptRequest,
            RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
            SelectedPermissionOutcome, SessionId, SessionNotification, SetSessionModeRequest,
        },
    },
};
use futures::{FutureExt, SinkExt, TryStreamExt};
use planloop_domain::{history::Image, text};
use tokio::{
    process::{ChildStdin, ChildStdout},
    sync::oneshot,
};
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead, FramedWrite, LinesCodec},
    task::AbortOnDropHandle,
};

use super::{Answer, lock, pulse::Pulse, transcript::Transcript};

const MESSAGE_BYTES: usize = 64 * 1024 * 1024;

pub(super) struct Connection {
    agent: ConnectionTo<Agent>,
    _serving: AbortOnDropHandle<Result<(), Error>>,
}

pub(super) struct Session {
    id: SessionId,
    /// The agent's own name and version.
    pub program: String,
    pub takes_images: bool,
}

pub(super) enum Trouble {
    /// It has ended, or closed its output.
    Gone,
    Silent(Duration),
    WantsLogin(String),
    /// It answered with this error.
    Refused(String),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        if is_incoming_transport_closed(&error) || is_connection_terminated(&error) {
            return Self::Gone;
        }
        let details = error.data.as_ref().filter(|data| !data.is_null());
        let words = details.map_or_else(
            || error.message.clone(),
            |data| format!("{}: {data}", error.message),
        );
        let words = text::one_line(&words, 600);
        match error.code {
            ErrorCode::AUTH_REQUIRED => Self::WantsLogin(words),
            _ => Self::Refused(words),
        }
    }
}

impl Connection {
    pub async fn open(
        input: ChildStdin,
        output: ChildStdout,
        transcript: Arc<Mutex<Transcript>>,
        pulse: Pulse,
    ) -> Result<Self, Trouble> {
        let outgoing = SinkExt::<String>::sink_map_err(
            FramedWrite::new(input, LinesCodec::new()),
            io::Error::other,
        );
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MESSAGE_BYTES);
        // Wrappers and plug-ins print lines of their own there.
        let incoming = FramedRead::new(output, lines)
            .map_err(io::Error::other)
            .map_ok(|line| String::from_utf8_lossy(&line).into_owned())
            .try_filter(|line| std::future::ready(line.trim_start().starts_with('{')))
            .inspect_ok(move |_| pulse.beat());

        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    lock(&transcript).add(notification.update);
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async |request: RequestPermissionRequest,
                       responder: Responder<RequestPermissionResponse>,
                       _| {
                    responder.respond(RequestPermissionResponse::new(allow(&request.options)))
                },
                on_receive_request!(),
            );
        let (connected, connection) = oneshot::channel();
        let serving = client.connect_with(
            Lines::new(outgoing, incoming),
            async |agent: ConnectionTo<Agent>| {
                let _ = connected.send(agent);
                std::future::pending().await
            },
        );
        Ok(Self {
            _serving: AbortOnDropHandle::new(tokio::spawn(serving)),
            agent: connection.await.map_err(|_| Trouble::Gone)?,
        })
    }

    /// planloop offers no files and no terminal: the agent is inside the sandbox, and uses its own.
    pub async fn begin(
        &self,
        folder: &Path,
        tools: McpServer,
        mode: Option<&'static str>,
    ) -> Result<Session, Trouble> {
        let planloop = Implementation::new("planloop", env!("CARGO_PKG_VERSION"));
        let greeting = InitializeRequest::new(ProtocolVersion::V1).client_info(planloop);
        let greeted = self.agent.send_request(greeting).block_task().await?;
        if greeted.protocol_version != ProtocolVersion::V1 {
            return Err(Trouble::Refused(format!(
                "it speaks version {} of the protocol, and planloop version 1",
                greeted.protocol_version
            )));
        }
        let program = greeted.agent_info.map_or_else(
            || "it gives no name".into(),
            |info| {
                text::one_line(
                    &format!("{} {}", info.title.unwrap_or(info.name), info.version),
                    100,
                )
            },
        );

        let request = NewSessionRequest::new(folder).mcp_servers(vec![tools]);
        let opened = self.agent.send_request(request).block_task().await?;
        if let Some(mode) = mode {
            self.agent
                .send_request(SetSessionModeRequest::new(opened.session_id.clone(), mode))
                .block_task()
                .await?;
        }
        Ok(Session {
            id: opened.session_id,
            program,
            takes_images: greeted.agent_capabilities.prompt_capabilities.image,
        })
    }

    pub fn prompt(&self, session: &Session, text: String, images: &[Image]) -> Answer {
        let images = images.iter().filter_map(|image| {
            Some(ContentBlock::Image(ImageContent::new(
                image.base64.as_deref()?,
                &image.media_type,
            )))
        });
        let prompt = [text.into()].into_iter().chain(images).collect();
        let sent = self
            .agent
            .send_request(PromptRequest::new(session.id.clone(), prompt));
        async { Ok(sent.block_task().await?.stop_reason) }.boxed()
    }

    /// An agent that cannot be told is gone already.
    pub fn cancel(&self, session: &Session) {
        let _ = self
            .agent
            .send_notification(CancelNotification::new(session.id.clone()));
    }
}

/// The sandbox is the boundary, so everything is allowed: once if that is offered, since an agent writes down what it
/// may always do.
fn allow(options: &[PermissionOption]) -> RequestPermissionOutcome {
    let of_kind = |kind| options.iter().find(|option| option.kind == kind);
    of_kind(PermissionOptionKind::AllowOnce)
        .or_else(|| of_kind(PermissionOptionKind::AllowAlways))
        .map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            ))
        })
}
