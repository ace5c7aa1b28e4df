//! Why a provider did not begin to answer.

use std::time::Duration;

use planloop_domain::agents::Api;
use reqwest::{Response, StatusCode};
use serde_json::Value;

use super::Provider;
use crate::{model::ModelError, stream};

const ERROR_BODY_BYTES: usize = 16 * 1024;

pub struct Rejection {
    pub error: ModelError,
    /// The provider's own status and words, without any secret, where the fault lies with this one request.
    pub of_request: Option<(u16, String)>,
    /// The request arrived, and its answer was lost or late.
    pub may_have_worked: bool,
}

impl Rejection {
    pub(super) fn unanswered(message: String, may_have_worked: bool) -> Self {
        Self {
            error: ModelError::transient(message),
            of_request: None,
            may_have_worked,
        }
    }
}

impl Provider {
    pub(super) async fn rejection(&self, mut response: Response) -> Rejection {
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
        let body = self.redact(String::from_utf8_lossy(&body).into_owned());

        let is_too_long = status == StatusCode::PAYLOAD_TOO_LARGE
            || status != StatusCode::TOO_MANY_REQUESTS && stream::says_too_long(&body);
        let out_of_money =
            body.contains("enforced_spend_limit_reached") || body.contains("insufficient_quota");
        let may_pass = !out_of_money
            && (status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429));
        let error = if is_too_long {
            ModelError::ContextTooLong
        } else if should_retry.unwrap_or(may_pass) {
            ModelError::Transient {
                message: self.explain(status, &body),
                retry_after,
            }
        } else {
            ModelError::Permanent(self.explain(status, &body))
        };
        let is_of_request = is_too_long || !out_of_money && matches!(status.as_u16(), 400 | 422);
        Rejection {
            error,
            of_request: is_of_request.then_some((status.as_u16(), body)),
            may_have_worked: matches!(status.as_u16(), 504 | 524),
        }
    }

    fn explain(&self, status: StatusCode, body: &str) -> String {
        let settings = &self.settings;
        let cause = stream::error_message(
            &serde_json::from_str(body).unwrap_or_else(|_| Value::from(body)),
        );
        let hint = match (status.as_u16(), settings.api) {
            (401 | 403, _) => format!(" Check {}.", settings.key_setting),
            (400, Api::OpenAi) if cause.contains("responses") => {
                format!(" Use {}=openai-responses/<id>.", settings.id_setting)
            }
            (400, Api::Anthropic) if cause.contains("workspace") => {
                " Set ANTHROPIC_WORKSPACE_ID.".into()
            }
            (404, _) => format!(" Check {} and the base URL.", settings.id_setting),
            _ => String::new(),
        };
        // JSON may have escaped a part of a secret.
        self.redact(format!(
            "The model answered {}: {}.{hint}",
            status.as_u16(),
            cause.trim_end_matches('.')
        ))
    }
}
