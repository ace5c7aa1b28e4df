//! The configured model, called over HTTP with time-outs and retries.

mod rejection;

use std::time::Duration;

use async_trait::async_trait;
use planloop_domain::{
    agents::{Api, ModelCard},
    history::Entry,
    text,
    usage::{Price, Usage},
};
use reqwest::{
    RequestBuilder, Response,
    header::{HeaderMap, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

pub use self::rejection::Rejection;
use crate::{
    anthropic,
    model::{Model, ModelError, OnProgress, Progress, Reply, Request},
    openai,
    patience::Patience,
    relay::Route,
    responses, stream,
};

pub(crate) const CALL_LIMIT: Duration = Duration::from_secs(30 * 60);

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
    pub has_vision: bool,
    pub max_output_tokens: Option<u32>,
    /// More fields for each request's body, such as `thinking`.
    pub options: serde_json::Map<String, Value>,
    /// How long the model may send nothing.
    pub idle_timeout: Duration,
    /// How long a call that someone waits for is tried again.
    pub retry_for: Duration,
    pub price: Option<Price>,
    /// Where the operator sets its id and its key, for an error to name.
    pub id_setting: String,
    pub key_setting: String,
}

impl ModelSettings {
    /// The longest reply that an outside agent gets.
    pub(crate) fn relayed_output_tokens(&self) -> u32 {
        let quarter = u32::try_from(self.context_tokens / 4).unwrap_or(u32::MAX);
        self.max_output_tokens
            .unwrap_or(anthropic::DEFAULT_OUTPUT_TOKENS.min(quarter))
    }

    pub fn card(&self) -> ModelCard {
        ModelCard {
            api: self.api,
            id: self.id.clone(),
            context_tokens: self.context_tokens,
            output_tokens: self.relayed_output_tokens(),
            has_vision: self.has_vision,
        }
    }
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
        let mut blind = None;
        if !self.settings.has_vision && request.has_images() {
            on_progress(Progress::Blind("It is set up as a model without vision."));
            blind = Some(request.without_images());
        }

        let mut pauses = patience.pauses(self.settings.retry_for);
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
            let request = blind.as_ref().unwrap_or(request);
            let result = self.attempt(request, &mut add_up).await;
            if let Err(error) = &result
                && request.has_images()
                && error.is_about_images()
            {
                on_progress(Progress::Blind(&error.to_string()));
                blind = Some(request.without_images());
                continue;
            }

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
        let estimate = request.estimated_tokens() as i64;
        let filled_in = |usage| self.complete(usage, estimate);

        on_progress(Progress::Used(filled_in(Usage::default())));
        let response = self
            .send(self.call(request), self.settings.idle_timeout)
            .await
            .map_err(|rejection| {
                on_progress(Progress::Used(Usage::default()));
                rejection.error
            })?;

        let mut fill_in = |progress: Progress| match progress {
            Progress::Used(usage) => on_progress(Progress::Used(filled_in(usage))),
            other => on_progress(other),
        };
        let read = stream::read_reply(
            response.bytes_stream(),
            self.settings.api,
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

    /// `usage` with its cost. Budgets must also bind with a server that reports no input, or is cut off before it does.
    pub(crate) fn complete(&self, mut usage: Usage, estimated_input: i64) -> Usage {
        if usage.total() == usage.output_tokens {
            usage.input_tokens = estimated_input;
        }
        Usage {
            cost: self.settings.price.map(|price| price.of(&usage)),
            ..usage
        }
    }

    fn call(&self, request: &Request<'_>) -> RequestBuilder {
        let settings = &self.settings;
        let mut headers = HeaderMap::new();
        if settings.api == Api::Anthropic {
            headers.insert(
                "anthropic-version",
                HeaderValue::from_static(anthropic::VERSION),
            );
        }
        let call = self.request(Route::of(settings.api), headers);
        match settings.api {
            Api::Anthropic => call.json(&anthropic::body(settings, request)),
            Api::OpenAi => call.json(&openai::body(settings, request)),
            Api::Responses => call.json(&responses::body(settings, request)),
        }
    }

    /// A request with the key. The operator's headers replace those of the same name among `headers`, except that betas add up.
    pub(crate) fn request(&self, route: Route, headers: HeaderMap) -> RequestBuilder {
        let settings = &self.settings;
        let base = settings.base_url.as_str().trim_end_matches('/');
        let key = settings.key.iter().map(ExposeSecret::expose_secret);
        let request = if settings.api == Api::Anthropic {
            let url = format!("{}/v1/{}", base.trim_end_matches("/v1"), route.path());
            key.fold(self.http.post(url), |request, key| {
                request.header("x-api-key", key)
            })
        } else {
            let url = format!("{base}/{}", route.path());
            key.fold(self.http.post(url), RequestBuilder::bearer_auth)
        };

        let mut operators = settings.headers.clone();
        for beta in headers.get_all("anthropic-beta") {
            operators.append("anthropic-beta", beta.clone());
        }
        request.headers(headers).headers(operators)
    }

    /// The response, if a reply begins within `limit`.
    pub(crate) async fn send(
        &self,
        request: RequestBuilder,
        limit: Duration,
    ) -> Result<Response, Rejection> {
        let silent = |_| {
            Rejection::unanswered(
                format!(
                    "The model did not answer within {} seconds.",
                    limit.as_secs()
                ),
                true,
            )
        };
        let response = tokio::time::timeout(limit, request.send())
            .await
            .map_err(silent)?
            .map_err(|error| {
                let has_connected = !error.is_connect();
                let cause = text::error_chain(&error.without_url());
                Rejection::unanswered(
                    format!("The model could not be reached: {cause}."),
                    has_connected,
                )
            })?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.rejection(response).await)
        }
    }

    /// Some servers quote the key or the header that they refuse.
    pub(crate) fn redact(&self, message: String) -> String {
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
