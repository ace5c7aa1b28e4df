//! The scripted model. It speaks Anthropic's API and both of OpenAI's, and refuses what the real ones refuse.

mod outside;
mod persona;
mod reasoning;
mod request;
mod wire;

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use actix_web::{HttpRequest, HttpResponse, http::StatusCode, web};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use self::{
    outside::Form,
    reasoning::Thoughts,
    request::{Api, Request, Role},
    wire::Piece,
};
use crate::{Journal, Options, lock};

/// A held or stalled reply ends by itself after this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub(crate) struct Model {
    key: String,
    pace: Duration,
    scripts: Mutex<Vec<Script>>,
    has_vision: AtomicBool,
    releases: watch::Sender<()>,
    thoughts: Thoughts,
    journal: Journal,
}

#[derive(Deserialize)]
struct Vision {
    sees: bool,
}

#[derive(Deserialize)]
struct Script {
    role: Role,
    /// Only for requests that contain this text.
    when: Option<String>,
    replies: VecDeque<Reply>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reply {
    text: String,
    thinking: Option<String>,
    calls: Vec<Call>,
    /// Fail with this HTTP status and `error` instead.
    status: Option<u16>,
    error: Option<String>,
    /// What the provider behind OpenRouter said, beside `error`.
    raw: Option<String>,
    headers: BTreeMap<String, String>,
    fault: Option<Fault>,
    /// Pause after the first piece of text, until `/_control/model/release`.
    hold: bool,
    /// In place of the usual stop reason.
    stop: Option<String>,
    /// Why, when `stop` is `refusal`.
    explanation: Option<String>,
    /// Send only comments for this long before the first event.
    keep_alive_ms: u64,
}

#[derive(Deserialize)]
struct Call {
    #[serde(skip, default = "Call::new_id")]
    id: String,
    name: String,
    input: Option<Value>,
    /// The arguments as text, which need not be JSON.
    raw: Option<String>,
    #[serde(skip)]
    form: Form,
}

impl Call {
    fn new_id() -> String {
        format!("toolu_{}", uuid::Uuid::new_v4().simple())
    }

    fn arguments(&self) -> String {
        let input = self.input.as_ref().map(Value::to_string);
        self.raw.clone().or(input).unwrap_or_default()
    }
}

/// What happens after the reply's text, in place of its end.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fault {
    ErrorEvent,
    Cut,
    Stall,
}

impl Model {
    pub fn new(options: &Options) -> Self {
        let key = options.model_key.clone();
        let journal = Journal::new(options.control);
        Self {
            key,
            pace: options.pace,
            scripts: Mutex::default(),
            has_vision: AtomicBool::new(true),
            releases: watch::Sender::new(()),
            thoughts: Thoughts::default(),
            journal,
        }
    }

    fn scripted(&self, role: Role, body: &str) -> Option<Reply> {
        let mut scripts = lock(&self.scripts);
        scripts.retain(|script| !script.replies.is_empty());
        let fits = |script: &&mut Script| {
            script.role == role && script.when.as_ref().is_none_or(|text| body.contains(text))
        };
        scripts.iter_mut().find(fits)?.replies.pop_front()
    }
}

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    app.route(
        "/v1/messages",
        web::post().to(|model, http, body| answer(Api::Anthropic, model, http, body)),
    );
    app.route(
        "/v1/chat/completions",
        web::post().to(|model, http, body| answer(Api::OpenAi, model, http, body)),
    );
    app.route(
        "/v1/responses",
        web::post().to(|model, http, body| answer(Api::Responses, model, http, body)),
    );
}

pub(crate) fn control(app: &mut web::ServiceConfig) {
    let script = async |model: web::Data<Model>, script: web::Json<Script>| {
        lock(&model.scripts).push(script.0);
        web::Json(json!({}))
    };
    let release = async |model: web::Data<Model>| {
        model.releases.send_replace(());
        web::Json(json!({}))
    };
    let vision = async |model: web::Data<Model>, vision: web::Json<Vision>| {
        model.has_vision.store(vision.sees, Ordering::Relaxed);
        web::Json(json!({}))
    };
    let forget_scripts = async |model: web::Data<Model>| {
        model.has_vision.store(true, Ordering::Relaxed);
        lock(&model.scripts).clear();
        HttpResponse::NoContent().finish()
    };
    let forget_requests = async |model: web::Data<Model>| {
        model.journal.clear();
        HttpResponse::NoContent().finish()
    };
    app.route(
        "/_control/model/requests",
        web::delete().to(forget_requests),
    );
    app.route("/_control/model/script", web::post().to(script))
        .route("/_control/model/script", web::delete().to(forget_scripts))
        .route("/_control/model/vision", web::post().to(vision))
        .route("/_control/model/release", web::post().to(release));
    app.route(
        "/_control/model/requests",
        web::get().to(async |model: web::Data<Model>| model.journal.list()),
    );
}

fn headers_without_key(http: &HttpRequest) -> BTreeMap<&str, &str> {
    http.headers()
        .iter()
        .map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()))
        .filter(|(name, _)| !["authorization", "x-api-key"].contains(name))
        .collect()
}

async fn answer(
    api: Api,
    model: web::Data<Model>,
    http: HttpRequest,
    text: String,
) -> HttpResponse {
    let header = |name| {
        http.headers()
            .get(name)
            .and_then(|value| value.to_str().ok())
    };
    let key = header("x-api-key")
        .filter(|_| api == Api::Anthropic)
        .or(header("authorization").and_then(|value| value.strip_prefix("Bearer ")));
    if key != Some(&model.key) {
        return HttpResponse::Unauthorized().json(wire::error(
            api,
            "authentication_error",
            "invalid API key",
        ));
    }
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    let request = Request::read(api, &body);
    let refused = request
        .check(&body, header("anthropic-version"))
        .and_then(|()| request.check_images(model.has_vision.load(Ordering::Relaxed)))
        .and_then(|()| model.thoughts.check(&request))
        .err();
    // First, since a test may release the reply as soon as it sees the request.
    let releases = model.releases.subscribe();
    model.journal.record(|| {
        let mut entry = json!(request);
        entry["body"] = body.clone();
        entry["headers"] = json!(headers_without_key(&http));
        entry["refused"] = json!(refused);
        entry
    });
    if let Some(reason) = refused {
        return HttpResponse::BadRequest().json(wire::error(api, "invalid_request_error", &reason));
    }
    let mut reply = model
        .scripted(request.role, &text)
        .unwrap_or_else(|| persona::reply(&request));
    if let Some(dialect) = &request.outside {
        reply
            .calls
            .iter_mut()
            .for_each(|call| dialect.translate(call, &request.tools));
    }
    let mut response = HttpResponse::build(
        reply
            .status
            .and_then(|status| StatusCode::from_u16(status).ok())
            .unwrap_or(StatusCode::OK),
    );
    reply
        .headers
        .iter()
        .for_each(|(name, value)| _ = response.insert_header((name.as_str(), value.as_str())));
    if reply.status.is_some() {
        return response.json(wire::failure(api, &reply, "api_error", "scripted failure"));
    }
    model.thoughts.keep(&request, &reply);

    let pace = model.pace;
    let stream = futures::stream::iter(wire::pieces(&request, &reply, text.len())).filter_map(
        move |piece| {
            let mut releases = releases.clone();
            async move {
                match piece {
                    Piece::Event(event) => {
                        return Some(Ok::<_, Infallible>(web::Bytes::from(event)));
                    }
                    Piece::Pace if pace.is_zero() => {}
                    Piece::Pace => tokio::time::sleep(pace).await,
                    Piece::Hold => {
                        drop(tokio::time::timeout(LONGEST_PAUSE, releases.changed()).await)
                    }
                    Piece::Pause(length) => tokio::time::sleep(length).await,
                }
                None
            }
        },
    );
    response.content_type("text/event-stream").streaming(stream)
}
