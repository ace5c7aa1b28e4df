//! The model's API on a loopback port. Calls go on to the gateway's relay with the run's token.

use std::{
    convert::Infallible,
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use planloop_agent::{
    model::ModelError,
    relay::{self, Route},
};
use planloop_domain::{
    agents::{AgentKind, Launch},
    limits,
    run::{RELAY_FAILURE, RELAY_STEERABLE, RelayVerdict},
    text,
};
use reqwest::Body;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::{lock, pulse::Pulse};
use crate::gateway::{Gateway, verdict};

const CONNECTIONS: usize = 64;
const BODY_TIME: Duration = Duration::from_secs(120);
/// Long enough for an agent to cancel the call itself. One that only waits is then released by an error.
const HOLD: Duration = Duration::from_secs(3);

/// Where the agent finds its model.
pub(super) struct Access {
    /// Without `/v1`.
    pub url: String,
    /// It opens only this port, which without a sandbox other users of the machine can reach too.
    pub key: String,
}

pub(super) struct Bridge {
    pub access: Access,
    calls: Arc<Mutex<Calls>>,
    _serving: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Calls {
    started: u64,
    /// Of the call that started last.
    latest_failure: Option<String>,
    /// A call has been held back for steering since the last prompt.
    is_holding: bool,
    /// The agent cannot be interrupted, so that would only starve it.
    never_holds: bool,
    /// After this, no call will work.
    final_failure: Option<ModelError>,
}

/// One call's place among [`Calls`].
struct Ticket {
    calls: Arc<Mutex<Calls>>,
    /// `None` for a call that the agent's work does not rest on.
    number: Option<u64>,
    /// Some servers lack the route that counts tokens, and an agent can do without it.
    can_end_run: bool,
}

struct Service {
    gateway: Gateway,
    key: String,
    calls: Arc<Mutex<Calls>>,
    pulse: Pulse,
    /// Set for an agent whose calls to any other model are side calls, such as for a title.
    main_model: Option<String>,
}

impl Bridge {
    pub async fn start(gateway: Gateway, pulse: Pulse, launch: &Launch) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let access = Access {
            url: format!("http://{}", listener.local_addr()?),
            key: format!("planloop-{}", uuid::Uuid::new_v4().simple()),
        };
        let calls = Arc::<Mutex<Calls>>::default();
        let service = Service {
            gateway,
            key: access.key.clone(),
            calls: calls.clone(),
            pulse,
            main_model: (launch.kind == AgentKind::Codex).then(|| launch.model.id.clone()),
        };
        let serving = tokio::spawn(serve(listener, service.into()));
        Ok(Self {
            access,
            calls,
            _serving: AbortOnDropHandle::new(serving),
        })
    }

    pub fn final_failure(&self) -> Option<ModelError> {
        lock(&self.calls).final_failure.clone()
    }

    pub fn holds_a_call(&self) -> bool {
        lock(&self.calls).is_holding
    }

    pub fn forget_held_calls(&self) {
        lock(&self.calls).is_holding = false;
    }

    pub fn stop_holding_calls(&self) {
        let mut calls = lock(&self.calls);
        calls.is_holding = false;
        calls.never_holds = true;
    }

    pub fn latest_failure(&self) -> Option<String> {
        lock(&self.calls).latest_failure.clone()
    }
}

async fn serve(listener: TcpListener, service: Arc<Service>) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        if connections.len() >= CONNECTIONS {
            connections.join_next().await;
        }
        let _ = client.set_nodelay(true);
        let service = service.clone();
        connections.spawn(async move {
            let answer = |request| async { Ok::<_, Infallible>(service.answer(request).await) };
            hyper::server::conn::http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(BODY_TIME)
                .serve_connection(TokioIo::new(client), service_fn(answer))
                .await
        });
    }
}

impl Service {
    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        // Claude Code sends this to warm its connection.
        if request.method() == Method::HEAD {
            return Response::default();
        }
        if !self.has_key(request.headers()) {
            return error(
                StatusCode::UNAUTHORIZED,
                "This is not the key that the agent was given.",
            );
        }
        let route = request
            .uri()
            .path()
            .strip_prefix("/v1/")
            .and_then(Route::at);
        let Some(route) = route.filter(|_| request.method() == Method::POST) else {
            return error(StatusCode::NOT_FOUND, "planloop's relay has no such route.");
        };

        let wait = self.pulse.wait();

        let (head, body) = request.into_parts();
        let body = Limited::new(body, limits::RELAYED_BYTES).collect();
        let Ok(Ok(body)) = tokio::time::timeout(BODY_TIME, body).await else {
            let why = format!(
                "The request broke off, or has more than {} MB.",
                limits::RELAYED_BYTES >> 20
            );
            self.ticket(route, &[]).fail(&why);
            return error(StatusCode::PAYLOAD_TOO_LARGE, &why);
        };

        let body = body.to_bytes();
        let ticket = self.ticket(route, &body);
        let mut headers = passed_headers(&head.headers);
        if ticket.number.is_some() && !lock(&self.calls).never_holds {
            headers.insert(RELAY_STEERABLE, HeaderValue::from_static("1"));
        }
        let answer = match self.gateway.relay(route, headers, body).await {
            Ok(answer) => answer,
            Err(problem) => {
                ticket.end_run(ModelError::Permanent(problem.detail.clone()));
                return error(StatusCode::FAILED_DEPENDENCY, &problem.detail);
            }
        };
        let mut response = Response::<Body>::default();
        *response.status_mut() = answer.status();
        let content_type = answer.headers().get(header::CONTENT_TYPE).cloned();
        response
            .headers_mut()
            .extend(content_type.map(|kind| (header::CONTENT_TYPE, kind)));
        *response.body_mut() = match verdict(&answer) {
            Some(verdict) => ticket.refused(verdict, answer).await.into(),
            None => {
                let chunks = answer.bytes_stream().map_err(reqwest::Error::without_url);
                Body::wrap_stream(chunks.inspect(move |chunk| {
                    let _until_it_ends = &wait;
                    ticket.watch(chunk);
                }))
            }
        };
        response
    }

    fn has_key(&self, headers: &HeaderMap) -> bool {
        let sent = ["authorization", "x-api-key"]
            .into_iter()
            .filter_map(|name| headers.get(name)?.to_str().ok());
        sent.flat_map(str::split_whitespace)
            .any(|word| word == self.key)
    }

    fn ticket(&self, route: Route, body: &[u8]) -> Ticket {
        #[derive(serde::Deserialize)]
        struct Named {
            model: String,
        }
        let names_another = |main: &String| {
            serde_json::from_slice(body).is_ok_and(|Named { model }| model != *main)
        };
        let can_end_run = route != Route::CountTokens;
        let number =
            (can_end_run && !self.main_model.as_ref().is_some_and(names_another)).then(|| {
                let mut calls = lock(&self.calls);
                calls.latest_failure = None;
                calls.started += 1;
                calls.started
            });
        Ticket {
            calls: self.calls.clone(),
            number,
            can_end_run,
        }
    }
}

impl Ticket {
    fn fail(&self, why: &str) {
        let mut calls = lock(&self.calls);
        if self.number == Some(calls.started) {
            calls.latest_failure.get_or_insert_with(|| why.into());
        }
    }

    fn end_run(&self, failure: ModelError) {
        if self.can_end_run {
            lock(&self.calls).final_failure.get_or_insert(failure);
        }
    }

    /// Returns the error's body.
    async fn refused(&self, verdict: RelayVerdict, answer: reqwest::Response) -> Bytes {
        let status = answer.status().as_u16();
        let body = answer.bytes().await.unwrap_or_default();
        let words = || String::from_utf8_lossy(&body).into();
        let why = relay::error_message(&serde_json::from_slice(&body).unwrap_or_else(|_| words()));
        match verdict {
            RelayVerdict::Steered => {
                lock(&self.calls).is_holding = true;
                tokio::time::sleep(HOLD).await;
            }
            RelayVerdict::OverBudget => self.end_run(ModelError::OverBudget(why)),
            RelayVerdict::Failed => self.end_run(ModelError::Permanent(why)),
            RelayVerdict::Refused | RelayVerdict::Unavailable => {
                self.fail(&format!("It was answered {status}: {why}"))
            }
        }
        body
    }

    fn watch(&self, chunk: &reqwest::Result<Bytes>) {
        match chunk {
            Ok(chunk) => {
                let mut lines = chunk.split(|byte| *byte == b'\n');
                if let Some(why) =
                    lines.find_map(|line| line.strip_prefix(RELAY_FAILURE.as_bytes()))
                {
                    self.fail(&String::from_utf8_lossy(why));
                }
            }
            Err(error) => self.fail(&format!(
                "The gateway's answer broke off: {}.",
                text::error_chain(error)
            )),
        }
    }
}

fn passed_headers(all: &HeaderMap) -> HeaderMap {
    let passed = all
        .iter()
        .filter(|(name, _)| relay::HEADERS.contains(&name.as_str()));
    passed
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn error(status: StatusCode, message: &str) -> Response<Body> {
    let mut response = Response::new(
        relay::error_body("invalid_request_error", message)
            .to_string()
            .into(),
    );
    *response.status_mut() = status;
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    response
}
