//! Reading requests, with refusals that name the cause, and the shape of lists.

use std::time::Duration;

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::StatusCode, web, web::Data};
use futures::{StreamExt, future::LocalBoxFuture};
use planloop_domain::{input, refusal::Refusal, text};
use planloop_store::paging::{Cursor, Paged};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Gateway,
    problem::{Problem, Result},
};

const BODY_TIME: Duration = Duration::from_secs(120);

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    app.app_data(
        web::PathConfig::default()
            .error_handler(|_, _| Problem::from(Refusal::not_found("resource")).into()),
    );
    app.app_data(web::QueryConfig::default().error_handler(|error, _| {
        let cause = text::one_line(&error.to_string(), 300);
        Problem::new(
            StatusCode::BAD_REQUEST,
            "invalid_query",
            format!("{cause}. /api/v1/openapi.json lists this route's parameters."),
        )
        .into()
    }));
}

pub(crate) async fn read_body(mut payload: Payload, limit: usize) -> Result<Vec<u8>> {
    let read = async {
        let mut body = Vec::new();
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(|error| {
                Problem::new(
                    StatusCode::BAD_REQUEST,
                    "invalid_body",
                    format!("The body broke off: {error}."),
                )
            })?;
            if body.len() + chunk.len() > limit {
                return Err(Refusal::too_large(format!(
                    "The request's body is over the limit of {limit} bytes."
                ))
                .into());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    };
    let too_slow = |_| {
        Problem::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            "The request's body took too long to arrive.",
        )
    };
    tokio::time::timeout(BODY_TIME, read)
        .await
        .map_err(too_slow)?
}

/// No body at all counts as `{}`.
pub(crate) fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body);
    let invalid = |cause: String| {
        Problem::new(
            StatusCode::BAD_REQUEST,
            "invalid_json",
            format!("The body is not a JSON object: {cause}."),
        )
    };
    match serde_json::from_slice(if body.trim_ascii().is_empty() {
        b"{}"
    } else {
        body
    }) {
        Ok(object @ Value::Object(_)) => Ok(input::parse(object)?),
        Ok(_) => Err(invalid("it is another kind of value".into())),
        Err(error) => Err(invalid(error.to_string())),
    }
}

/// A JSON body within the configured size limit, or within `AT_LEAST` bytes if that is more.
pub(crate) struct Json<T, const AT_LEAST: usize = 0>(pub T);

impl<T: DeserializeOwned, const AT_LEAST: usize> FromRequest for Json<T, AT_LEAST> {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let limit = request
            .app_data::<Data<Gateway>>()
            .map_or(0, |gateway| gateway.settings.max_body_bytes);
        let payload = payload.take();
        Box::pin(
            async move { parse_json(&read_body(payload, limit.max(AT_LEAST)).await?).map(Self) },
        )
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page.
    #[schema(required)]
    pub next: Option<String>,
}

impl<T> From<Paged<T>> for List<T> {
    fn from(Paged { items, next }: Paged<T>) -> Self {
        Self { items, next }
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

/// A list that is paged by number: `next` goes into `after` or `before`.
#[derive(Serialize, ToSchema)]
pub(crate) struct Sequence<T> {
    pub items: Vec<T>,
    #[schema(required)]
    pub next: Option<i64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Page {
    /// The `next` of the page before.
    cursor: Option<String>,
}

impl Page {
    pub fn cursor(&self) -> Result<Cursor, Refusal> {
        Cursor::parse(self.cursor.as_deref().filter(|cursor| !cursor.is_empty()))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct After {
    /// Start after this number; 0 by default.
    after: Option<i64>,
}

impl After {
    pub fn get(&self) -> Result<i64, Refusal> {
        Some(self.after.unwrap_or(0))
            .filter(|after| *after >= 0)
            .ok_or_else(|| Refusal::invalid("`after` must not be negative."))
    }
}
