//! HTTP to a provider, in the form that the OAuth and OpenID crates take.

use std::{pin::Pin, time::Duration};

use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use oauth2::{
    AsyncHttpClient, HttpRequest, HttpResponse, RequestTokenError, basic::BasicErrorResponse,
};
use planloop_domain::{refusal::Refusal, text};
use serde_json::Value;

use crate::{failed, unavailable};

const TIMEOUT: Duration = Duration::from_secs(15);
const BODY_BYTES: usize = 1024 * 1024;

pub(crate) struct Transport(reqwest::Client);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreachable(String);

impl Transport {
    /// It follows no redirect, which would take a secret elsewhere.
    pub fn new() -> reqwest::Result<Self> {
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        client
            .user_agent("planloop")
            .timeout(TIMEOUT)
            .build()
            .map(Self)
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Unreachable> {
        let broke = |error: reqwest::Error| Unreachable(text::error_chain(&error.without_url()));
        let answer = self
            .0
            .execute(request.try_into().map_err(broke)?)
            .await
            .map_err(broke)?;
        let (mut head, body) = http::Response::from(answer).into_parts();
        let body = Limited::new(body, BODY_BYTES).collect().await;
        let body = body
            .map_err(|_| Unreachable("its answer broke off, or is too long".into()))?
            .to_bytes();

        // GitHub sends OAuth's errors with a 200.
        if head.status.is_success()
            && serde_json::from_slice::<Value>(&body).is_ok_and(|json| json["error"].is_string())
        {
            head.status = StatusCode::BAD_REQUEST;
        }
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

impl<'c> AsyncHttpClient<'c> for Transport {
    type Error = Unreachable;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, Unreachable>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

/// An answer that cannot be read is not quoted, since it may hold a token.
pub(crate) fn no_token(error: RequestTokenError<Unreachable, BasicErrorResponse>) -> Refusal {
    match error {
        RequestTokenError::ServerResponse(refusal) => {
            failed(&format!("The provider says: {refusal}"))
        }
        RequestTokenError::Request(error) => {
            unavailable("The provider could not be reached", &error)
        }
        RequestTokenError::Parse(error, _) => failed(&format!(
            "The provider's answer could not be read, at `{}`.",
            error.path()
        )),
        RequestTokenError::Other(why) => failed(&why),
    }
}
