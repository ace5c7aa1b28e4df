//! The configured model, called over HTTP with time-outs and retries.

use std::time::Duration;

use async_trait::async_trait;

use planloop_domain::{
    history::Entry,
    text,
    usage::{Price, Usage},
};
use reqwest::{RequestBuilder, Response, StatusCode, header::HeaderMap};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::{
    anthropic,
    model::{Model, ModelError, OnProgress, Progress, Reply, Request},
    openai,
    patience::Patience,
    responses, stream,
};

const CALL_LIMIT: Duration = Duration::from_secs(30 * 60);
const ERROR_BODY_BYTES: usize = 16 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Anthropic,
    /// Chat Completions.
    OpenAi,
    Responses,
}

#[derive(Debug, Clone)]
pub struct ModelSettings {
    /// As `PLANLOOP_MODEL` gives it.
    pub name: String,
    pub api: Api,
    pub id: String,
    pub base_url: Url,
    pub key: Option<SecretString>,
    /// Sent with each request. Their values are marked as sensitive.
    pub headers: HeaderMap,
    pub context_tokens: usize,
    pub max_output_tokens: Option<u32>,
    /// More fields for each request's body, such as `thinking`.
    pub options: serde_json::Map<String, Value>,
    /// How long the model may send nothing.
    pub idle_timeout: Duration,
    pub price: Option<Price>,
}

#[derive(Clone)]
pub struct Provider {
    pub settings: ModelSettings,
    http: reqwest::Client,
}

impl Provider {
    pub fn new(settings: ModelSettings) -> reqwest::Result<Self> {
        // A redirect would carry `x-api-key` to wherever it points.
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(15))
            .timeout(CALL_LIMIT)
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("planloop/", env!("CARGO_PKG_VERSION")))
            .build()?;
        Ok(Self { settings, http })
    }

    /// As `PLANLOOP_MODEL` gives it.
    pub fn name(&self) -> String {
        self.settings.name.clone()
    }

    /// Like [`Model::reply`], which has little patience.
    pub async fn reply_with(
        &self,
        patience: Patience,
        request: &Request<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Reply, ModelError> {
        let mut pauses = patience.pauses();
        let mut used = Usage::default();
        loop {
            on_progress(Progress::Begin);
            let earlier = used;
            let mut add_up = |progress: Progress| match progress {
                Progress::Used(this_attempt) => {
                    used = earlier + this_attempt;
                    on_progress(Progress::Used(used));
                }
                other => on_progress(other),
            };
            let result = self.attempt(request, &mut add_up).await;
            let Err(ModelError::Transient {
                message,
                retry_after,
            }) = &result
            else {
                return result.map(|reply| Reply {
                    usage: used,
                    ..reply
                });
            };
            let Some(pause) = pauses.next(*retry_after, used.total() > earlier.total()) else {
                return result;
            };
            tracing::warn!(error = message, "retrying a model call");
            on_progress(Progress::Waiting {
                error: message,
                pause,
            });
            tokio::time::sleep(pause).await;
        }
    }

    /// One call, with no retry.
    pub async fn attempt(
        &self,
        request: &Request<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Reply, ModelError> {
        // Budgets must also bind with a server that reports no usage, or is cut off before it does.
        let estimate = request.estimated_tokens() as i64;
        let filled_in = |mut usage: Usage| {
            if usage.total() == usage.output_tokens {
                usage.input_tokens = estimate;
            }
            Usage {
                cost: self.settings.price.map(|price| price.of(&usage)),
                ..usage
            }
        };

        on_progress(Progress::Used(filled_in(Usage::default())));
        let (call, apply) = self.call(request);
        let response = self
            .send(call)
            .await
            .inspect_err(|_| on_progress(Progress::Used(Usage::default())))?;

        let mut fill_in = |progress: Progress| match progress {
            Progress::Used(usage) => on_progress(Progress::Used(filled_in(usage))),
            other => on_progress(other),
        };
        let read = stream::read(
            response.bytes_stream(),
            apply,
            self.settings.idle_timeout,
            &mut fill_in,
        )
        .await;
        let mut reply = read.map_err(|error| match error {
            ModelError::Transient { message, .. } => ModelError::transient(self.redact(message)),
            error => error,
        })?;

        if reply.usage.total() == 0 {
            reply.usage.output_tokens = Entry::Assistant {
                blocks: reply.blocks.clone(),
            }
            .weight() as i64
                / 3;
        }
        reply.usage = filled_in(reply.usage);
        on_progress(Progress::Used(reply.usage));
        Ok(reply)
    }

    /// The HTTP request, and how to read the events that answer it.
    fn call(&self, request: &Request<'_>) -> (RequestBuilder, stream::Apply) {
        let settings = &self.settings;
        let base = settings.base_url.as_str().trim_end_matches('/');
        let key = settings.key.iter().map(ExposeSecret::expose_secret);
        match settings.api {
            Api::Anthropic => {
                let call = self
                    .http
                    .post(format!("{}/v1/messages", base.trim_end_matches("/v1")));
                let call = key.fold(call, |call, key| call.header("x-api-key", key));
                let call = call.header("anthropic-version", anthropic::VERSION);
                (
                    call.json(&anthropic::body(settings, request)),
                    anthropic::apply,
                )
            }
            Api::OpenAi => {
                let call = key.fold(
                    self.http.post(format!("{base}/chat/completions")),
                    RequestBuilder::bearer_auth,
                );
                (call.json(&openai::body(settings, request)), openai::apply)
            }
            Api::Responses => {
                let call = key.fold(
                    self.http.post(format!("{base}/responses")),
                    RequestBuilder::bearer_auth,
                );
                (
                    call.json(&responses::body(settings, request)),
                    responses::apply,
                )
            }
        }
    }

    /// The response, if it is the start of a reply.
    async fn send(&self, call: RequestBuilder) -> Result<Response, ModelError> {
        let idle = self.settings.idle_timeout;
        let silent = |_| {
            ModelError::transient(format!(
                "The model did not answer within {} seconds.",
                idle.as_secs()
            ))
        };
        let response =
            tokio::time::timeout(idle, call.headers(self.settings.headers.clone()).send())
                .await
                .map_err(silent)?
                .map_err(|error| {
                    let cause = text::error_chain(&error.without_url());
                    ModelError::transient(format!("The model could not be reached: {cause}."))
                })?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.refusal(response).await)
        }
    }

    async fn refusal(&self, mut response: Response) -> ModelError {
        let status = response.status();
        let header = |name| {
            response
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let retry_after = header("retry-after")
            .and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
        let should_retry = header("x-should-retry").map(|value| value == "true");
        let mut body = Vec::new();
        while body.len() < ERROR_BODY_BYTES
            && let Ok(Ok(Some(chunk))) =
                tokio::time::timeout(Duration::from_secs(5), response.chunk()).await
        {
            body.extend_from_slice(&chunk);
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        if status == StatusCode::PAYLOAD_TOO_LARGE
            || status != StatusCode::TOO_MANY_REQUESTS && stream::says_too_long(&body)
        {
            return ModelError::ContextTooLong;
        }
        let out_of_money =
            body.contains("enforced_spend_limit_reached") || body.contains("insufficient_quota");
        let cause =
            stream::error_message(&serde_json::from_str(&body).unwrap_or(Value::String(body)));
        let hint = match (status.as_u16(), self.settings.api) {
            (401 | 403, Api::Anthropic) => " Check ANTHROPIC_API_KEY.",
            (401 | 403, Api::OpenAi | Api::Responses) => " Check OPENAI_API_KEY.",
            (400, Api::OpenAi) if cause.contains("responses") => {
                " Use PLANLOOP_MODEL=openai-responses/<id>."
            }
            (400, Api::Anthropic) if cause.contains("workspace") => " Set ANTHROPIC_WORKSPACE_ID.",
            (404, _) => " Check PLANLOOP_MODEL and the base URL.",
            _ => "",
        };
        let message = self.redact(format!(
            "The model answered {}: {}.{hint}",
            status.as_u16(),
            cause.trim_end_matches('.')
        ));
        match should_retry.unwrap_or(
            !out_of_money
                && (status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429)),
        ) {
            true => ModelError::Transient {
                message,
                retry_after,
            },
            false => ModelError::Permanent(message),
        }
    }

    /// Some servers quote the key or the header that they refuse.
    fn redact(&self, message: String) -> String {
        let key = self.settings.key.iter().map(ExposeSecret::expose_secret);
        let headers = self
            .settings
            .headers
            .values()
            .filter_map(|value| value.to_str().ok());
        let secrets = key
            .chain(headers.flat_map(str::split_whitespace))
            .filter(|secret| secret.len() >= 8);
        secrets.fold(message, |message, secret| message.replace(secret, "[key]"))
    }
}

#[async_trait]
impl Model for Provider {
    async fn reply(
        &self,
        request: &Request<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Reply, ModelError> {
        self.reply_with(Patience::SHORT, request, on_progress).await
    }
}
