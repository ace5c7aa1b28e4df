//! A provider's answer on its way to an agent, and what it has used so far.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use planloop_domain::{agents::Api, run::RELAY_FAILURE, text, usage::Usage};
use reqwest::{Response, header::CONTENT_TYPE};
use serde_json::Value;
use sse_stream::Sse;

use super::{Call, error_body};
use crate::{
    model::ModelError,
    provider::Provider,
    stream::{self, Draft},
};

pub struct Answer<'a> {
    provider: &'a Provider,
    api: Api,
    estimated_input: i64,
    /// What the attempts before this one have used.
    earlier: Usage,
    is_streamed: bool,
    /// An answer that is not streamed is one event, whose data is all of it.
    events: BoxStream<'static, Result<Sse, ModelError>>,
    draft: Draft,
    is_over: bool,
}

impl<'a> Answer<'a> {
    pub(super) fn new(
        provider: &'a Provider,
        call: &Call,
        response: Response,
        earlier: Usage,
    ) -> Self {
        let content_type = response.headers().get(CONTENT_TYPE);
        let is_json =
            content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
        let is_streamed = call.is_streamed && !is_json;

        let idle = provider.settings.idle_timeout;
        let events = if is_streamed {
            stream::events(response.bytes_stream(), idle).boxed()
        } else {
            let chunks = stream::chunks(response.bytes_stream(), idle).map_ok(Vec::from);
            futures::stream::once(chunks.try_concat())
                .map_ok(|body| Sse::default().data(String::from_utf8_lossy(&body)))
                .map_err(|error| stream::broke_off(&error))
                .boxed()
        };
        Self {
            provider,
            api: call.route.api(),
            estimated_input: call.estimated_tokens(),
            earlier,
            is_streamed,
            events,
            draft: Draft::default(),
            is_over: false,
        }
    }

    pub fn is_streamed(&self) -> bool {
        self.is_streamed
    }

    /// No piece follows the one that was taken last.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn usage(&self) -> Usage {
        let is_reported = self.is_over && self.draft.complete && self.draft.usage.total() > 0;
        let usage = if is_reported {
            self.draft.usage
        } else {
            self.draft.usage_so_far()
        };
        self.earlier + self.provider.complete(usage, self.estimated_input)
    }

    /// All of an answer that is not streamed.
    pub async fn whole(&mut self) -> Result<Bytes, ModelError> {
        let body = self
            .events
            .try_next()
            .await?
            .and_then(|all| all.data)
            .unwrap_or_default();
        let event = match self.api {
            Api::Responses => &format!(r#"{{"type":"response.completed","response":{body}}}"#),
            Api::Anthropic | Api::OpenAi => &body,
        };
        let is_failure = self.meter(event).is_some();
        self.draft.unfinished_bytes = body.len();
        self.draft.complete = true;
        self.is_over = true;
        Ok(if is_failure {
            self.provider.redact(body)
        } else {
            body
        }
        .into())
    }

    /// The next event of a streamed answer. One that breaks off ends with an error event. Safe to cancel.
    pub async fn next(&mut self) -> Bytes {
        let next = self.events.next().await.unwrap_or_else(stream::ended_early);
        let is_providers = next.is_ok();
        let (mut event, failure) = match next {
            Ok(event) => {
                let failure = self.meter(event.data.as_deref().unwrap_or_default());
                (event, failure)
            }
            Err(error) => {
                let body = error_body("api_error", &error.to_string());
                (
                    Sse::default().event("error").data(body.to_string()),
                    Some(error),
                )
            }
        };
        // Responses may follow an error with `response.failed`, which says more and has the usage.
        let may_go_on =
            self.api == Api::Responses && is_providers && event.event.as_deref() == Some("error");
        self.is_over = self.draft.complete || failure.is_some() && !may_go_on;

        let Some(failure) = failure else {
            return event.encode().unwrap_or_default();
        };
        let cause = text::one_line(&self.provider.redact(failure.to_string()), 1_000);
        event.data = event.data.map(|data| self.provider.redact(data));
        let comment = format!("{RELAY_FAILURE}{cause}\n");
        [comment.as_bytes(), &event.encode().unwrap_or_default()]
            .concat()
            .into()
    }

    /// Reading to the end lets the connection be used again.
    pub async fn finish(mut self) {
        let _ = tokio::time::timeout(stream::LAST_BYTES, self.events.next()).await;
    }

    /// Returns the error that the provider reports in this event, if it does. An event that planloop merely cannot read
    /// is none, since the agent may well know it.
    fn meter(&mut self, data: &str) -> Option<ModelError> {
        let error = stream::reader(self.api)(&mut self.draft, data.trim(), &mut |_| {}).err()?;
        let event: Value = serde_json::from_str(data).ok()?;
        let is_reported = event["type"] == "error"
            || !event["error"].is_null()
            || !event["response"]["error"].is_null();
        is_reported.then_some(error)
    }
}
