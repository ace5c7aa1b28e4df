//! An outside agent's model calls, in the provider's own format: what of them is passed on, and how they are answered.
//!
//! Only what is listed passes, so a tool or a field that a provider adds later stays out until someone has looked at it.

mod answer;
mod chat;
mod messages;
mod responses;

use std::time::Duration;

use bytes::Bytes;
use planloop_domain::{agents::Api, usage::Usage};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Map, Value, json};

pub use self::answer::Answer;
pub use crate::stream::error_message;
use crate::{
    anthropic,
    model::{ModelError, OnProgress, Progress},
    patience::Patience,
    provider::{CALL_LIMIT, Provider, Rejection},
};

/// They choose between forms of an API, or keep a session on one cache.
pub const HEADERS: [&str; 5] = [
    "anthropic-version",
    "anthropic-beta",
    "session-id",
    "x-codex-beta-features",
    "x-openai-internal-codex-responses-lite",
];
/// What the model reads in place of a part that was taken out.
const REMOVED: &str =
    "[Removed by planloop: a run may not have the provider fetch or run anything.]";

/// Each value takes far more memory than its text, so their number has a limit of its own.
const MOST_VALUES: usize = 500_000;
/// A larger request is not held twice for as long as its call lasts.
const KEPT_BYTES: usize = 1024 * 1024;

type Object = Map<String, Value>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Messages,
    CountTokens,
    Responses,
    ChatCompletions,
}

impl Route {
    const ALL: [Self; 4] = [
        Self::Messages,
        Self::CountTokens,
        Self::Responses,
        Self::ChatCompletions,
    ];

    /// `path` is what follows `/v1/`.
    pub fn at(path: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|route| route.path() == path)
    }

    pub(crate) fn of(api: Api) -> Self {
        match api {
            Api::Anthropic => Self::Messages,
            Api::OpenAi => Self::ChatCompletions,
            Api::Responses => Self::Responses,
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::CountTokens => "messages/count_tokens",
            Self::Responses => "responses",
            Self::ChatCompletions => "chat/completions",
        }
    }

    pub(crate) fn api(self) -> Api {
        match self {
            Self::Messages | Self::CountTokens => Api::Anthropic,
            Self::Responses => Api::Responses,
            Self::ChatCompletions => Api::OpenAi,
        }
    }
}

/// A request as an agent has sent it.
pub struct Asked {
    route: Route,
    headers: HeaderMap,
    body: Object,
    bytes: usize,
}

impl Asked {
    /// `headers` are those of [`HEADERS`] that it has.
    pub fn read(route: Route, headers: HeaderMap, body: &[u8]) -> Result<Self, String> {
        let is_before_value = |byte: &&u8| matches!(byte, b',' | b'[' | b'{');
        if body.len() > MOST_VALUES && body.iter().filter(is_before_value).count() > MOST_VALUES {
            return Err(format!(
                "The prompt is too long: it has more than {MOST_VALUES} commas and opening brackets."
            ));
        }
        let bytes = body.len();
        let body = serde_json::from_slice(body)
            .map_err(|error| format!("The body is not a JSON object: {error}."))?;

        Ok(Self {
            route,
            headers,
            body,
            bytes,
        })
    }
}

/// A request that may go to the provider.
pub struct Call {
    route: Route,
    body: Bytes,
    headers: HeaderMap,
    is_streamed: bool,
    /// Freeing this takes time, which is better spent once the answer is under way.
    _parsed: Option<Object>,
}

impl Call {
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// For a provider that reports no usage, or is cut off before it does.
    fn estimated_tokens(&self) -> i64 {
        self.body.len() as i64 / 4
    }
}

/// An error in a form that the clients of all three APIs read, as a body and as an event.
pub fn error_body(code: &str, message: &str) -> Value {
    json!({
        "type": "error",
        "code": code,
        "message": message,
        "error": { "type": code, "code": code, "message": message },
    })
}

impl Provider {
    /// What may be passed on of an agent's request, or why none of it.
    pub fn vet(&self, asked: Asked) -> Result<Call, String> {
        let Asked {
            route,
            mut headers,
            mut body,
            bytes,
        } = asked;
        let settings = &self.settings;
        // A server that has one of OpenAI's two APIs often has the other.
        if (route.api() == Api::Anthropic) != (settings.api == Api::Anthropic) {
            return Err(format!(
                "This run's model, {}, speaks {} and not {}.",
                settings.name,
                settings.api,
                route.api()
            ));
        }
        match route.api() {
            Api::Anthropic => messages::vet(&mut body),
            Api::Responses => responses::vet(&mut body)?,
            Api::OpenAi => chat::vet(&mut body, settings),
        }
        if route != Route::CountTokens {
            impose(&mut body, &settings.options);
        }
        body.insert("model".into(), settings.id.clone().into());
        let limit = settings.relayed_output_tokens().into();
        match route {
            Route::Messages => messages::cap(&mut body, limit),
            Route::CountTokens => {}
            Route::Responses => _ = cap(&mut body, "max_output_tokens", limit),
            Route::ChatCompletions => chat::cap(&mut body, settings, limit),
        }

        if route.api() == Api::Anthropic {
            let ours = HeaderValue::from_static(anthropic::VERSION);
            headers.entry("anthropic-version").or_insert(ours);
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut written = Vec::with_capacity(bytes + 1024);
        serde_json::to_writer(&mut written, &body).map_err(|error| error.to_string())?;
        Ok(Call {
            route,
            headers,
            is_streamed: body.get("stream") == Some(&Value::Bool(true)),
            body: written.into(),
            _parsed: (bytes <= KEPT_BYTES).then_some(body),
        })
    }

    /// Sends a call until the provider begins to answer it.
    pub async fn open(
        &self,
        call: &Call,
        on_progress: OnProgress<'_>,
    ) -> Result<Answer<'_>, Rejection> {
        let wait = if call.is_streamed {
            self.settings.idle_timeout
        } else {
            CALL_LIMIT
        };
        let mut pauses = Patience::LONG.pauses(self.settings.retry_for);
        let sent = self.complete(Usage::default(), call.estimated_tokens());
        let mut earlier = Usage::default();
        loop {
            on_progress(Progress::Used(earlier + sent));
            let request = self.request(call.route, call.headers.clone());
            let rejection = match self.send(request.body(call.body.clone()), wait).await {
                Ok(response) => return Ok(Answer::new(self, call, response, earlier)),
                Err(rejection) => rejection,
            };
            // Where nothing is streamed, all the work is done before the answer begins.
            let is_paid = !call.is_streamed && rejection.may_have_worked;
            if is_paid {
                earlier = earlier + sent;
            }
            on_progress(Progress::Used(earlier));

            let ModelError::Transient {
                message,
                retry_after,
            } = &rejection.error
            else {
                return Err(rejection);
            };
            let Some(pause) = pauses.next(*retry_after, is_paid) else {
                return Err(rejection);
            };
            on_progress(Progress::Waiting {
                error: message,
                pause,
            });
            tokio::time::sleep(pause).await;
        }
    }

    /// Costs nothing, and an agent can do without it, so it is tried once.
    pub async fn count_tokens(&self, call: &Call) -> Result<Answer<'_>, Rejection> {
        let request = self.request(call.route, call.headers.clone());
        let sent = self.send(request.body(call.body.clone()), Duration::from_secs(60));
        Ok(Answer::new(self, call, sent.await?, Usage::default()))
    }
}

/// The operator's fields win. An object keeps the agent's other keys, unless the operator gives it a type of its own.
fn impose(body: &mut Object, options: &Object) {
    for (name, option) in options {
        match (body.get_mut(name), option) {
            (Some(Value::Object(asked)), Value::Object(option)) if !option.contains_key("type") => {
                asked.extend(option.clone())
            }
            _ => _ = body.insert(name.clone(), option.clone()),
        }
    }
}

fn keep_only(object: &mut Object, fields: &[&str]) {
    object.retain(|name, _| fields.contains(&name.as_str()));
}

fn kind(value: &Value) -> &str {
    value["type"].as_str().unwrap_or_default()
}

fn is_inline(url: &Value) -> bool {
    url.as_str().is_some_and(|url| url.starts_with("data:"))
}

/// The items of a list. Some servers take a lone object for a list of one.
fn items(list: Option<&mut Value>) -> &mut [Value] {
    match list {
        Some(Value::Array(items)) => items,
        Some(one @ Value::Object(_)) => std::slice::from_mut(one),
        _ => &mut [],
    }
}

/// Keeps the items of `holder[field]` that `may_stay`. Anything but a list is emptied.
fn retain(holder: &mut Value, field: &str, may_stay: impl FnMut(&mut Value) -> bool) {
    match holder.get_mut(field) {
        Some(Value::Array(items)) => items.retain_mut(may_stay),
        Some(other) => *other = json!([]),
        None => {}
    }
}

/// Keeps the tools that the agent itself runs, and a choice among them only if it can still be made.
fn keep_own_tools(body: &mut Object, is_own: fn(&mut Value) -> bool) {
    let Some(Value::Array(tools)) = body.get_mut("tools") else {
        body.shift_remove("tools");
        return;
    };
    let offered = tools.len();
    tools.retain_mut(is_own);
    if tools.len() == offered {
        return;
    }

    let names: Vec<_> = tools.iter().map(|tool| tool["name"].clone()).collect();
    let is_possible = |choice: &Value| choice.get("name").is_none_or(|name| names.contains(name));
    if names.is_empty() {
        body.retain(|name, _| !matches!(&**name, "tools" | "tool_choice" | "parallel_tool_calls"));
    } else if !body.get("tool_choice").is_none_or(is_possible) {
        body.shift_remove("tool_choice");
    }
}

/// Sets `field` to what it asks for, within `limit`, and returns that.
fn cap(body: &mut Object, field: &str, limit: u64) -> u64 {
    let asked = body
        .get(field)
        .and_then(Value::as_u64)
        .filter(|asked| *asked > 0);
    let capped = asked.map_or(limit, |asked| asked.min(limit));
    body.insert(field.into(), capped.into());
    capped
}
