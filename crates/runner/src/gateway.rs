//! The runner's one connection to the world: the gateway's `/runner/v1` routes.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use planloop_agent::{
    model::{Model, ModelError, OnProgress, Reply, Request},
    relay::Route,
};
use planloop_domain::{
    checklist::{PlanTool, PlanToolResult},
    ids::AttachmentId,
    lfs::Oid,
    run::{Brief, Checkpoint, RELAY_VERDICT, RelayVerdict, RunResult},
    task::reason::Steer,
    text,
};
use reqwest::{Method, RequestBuilder, Response, header::HeaderMap};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::io::AsyncRead;

/// About five minutes in all: long enough for a gateway or its Postgres to restart.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(10))
    .with_max_times(34);

#[derive(Clone)]
pub(crate) struct Gateway {
    http: reqwest::Client,
    base: String,
    token: SecretString,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Problem {
    pub code: String,
    pub detail: String,
    /// The gateway understood the request, and turned it down.
    #[serde(skip)]
    is_refusal: bool,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

impl Problem {
    fn unreachable(error: reqwest::Error) -> Self {
        Self {
            code: "unreachable".into(),
            detail: format!(
                "The gateway could not be reached: {}",
                text::error_chain(&error)
            ),
            is_refusal: false,
        }
    }

    async fn of(response: Response) -> Self {
        let status = response.status();
        // A gateway that was frozen answers 408 to the connections that it had just accepted.
        let is_refusal = status.is_client_error() && status != reqwest::StatusCode::REQUEST_TIMEOUT;
        match response.json().await {
            Ok(problem) => Self {
                is_refusal,
                ..problem
            },
            Err(_) => Self {
                code: "unreachable".into(),
                detail: format!("The gateway answered {status}."),
                is_refusal,
            },
        }
    }
}

pub(crate) fn verdict(response: &Response) -> Option<RelayVerdict> {
    response
        .headers()
        .get(RELAY_VERDICT)?
        .to_str()
        .ok()?
        .parse()
        .ok()
}

impl Gateway {
    pub fn new(url: &str, socket: Option<PathBuf>, token: SecretString) -> anyhow::Result<Self> {
        let mut http = reqwest::Client::builder()
            .no_proxy()
            .connect_timeout(Duration::from_secs(10));
        if !url.starts_with("https:") {
            // An image without CA certificates would otherwise fail here.
            http = http.tls_certs_only([]);
        }
        if let Some(socket) = socket {
            http = http.unix_socket(socket);
        }
        Ok(Self {
            http: http.build()?,
            base: format!("{}/runner/v1", url.trim_end_matches('/')),
            token,
        })
    }

    fn request(&self, method: Method, path: &str, seconds: u64) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/{path}", self.base));
        request
            .bearer_auth(self.token.expose_secret())
            .timeout(Duration::from_secs(seconds))
    }

    /// Repeats the request while the gateway is away. A refusal is final. One from the relay is for the agent to read.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Problem> {
        let attempt = || async {
            let response = request().send().await.map_err(Problem::unreachable)?;
            let is_relayed =
                verdict(&response).is_some_and(|verdict| verdict != RelayVerdict::Unavailable);
            if response.status().is_success() || is_relayed {
                Ok(response)
            } else {
                Err(Problem::of(response).await)
            }
        };
        attempt
            .retry(RETRIES)
            .when(|problem| !problem.is_refusal)
            .await
    }

    /// Whether planloop's own gateway answers, which it shows by how it refuses a wrong token.
    pub async fn probe(&self) -> anyhow::Result<()> {
        let response = self
            .request(Method::GET, "brief", 5)
            .send()
            .await
            .map_err(Problem::unreachable)?;
        let problem = Problem::of(response).await;
        anyhow::ensure!(
            problem.code == "invalid_run_token",
            "What answers is not a working gateway: {problem}"
        );
        Ok(())
    }

    pub async fn brief(&self) -> anyhow::Result<Brief> {
        Ok(self
            .send(|| self.request(Method::GET, "brief", 120))
            .await?
            .json()
            .await?)
    }

    /// `what` is `snapshot`, `checkout` or `cache`.
    pub async fn download(&self, what: &str) -> anyhow::Result<impl AsyncRead + Unpin + use<>> {
        let response = self.send(|| self.request(Method::GET, what, 600)).await?;
        Ok(tokio_util::io::StreamReader::new(
            response.bytes_stream().map_err(std::io::Error::other),
        ))
    }

    /// Tried once: a run can do without.
    pub async fn save_cache(
        &self,
        archive: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
    ) -> Result<(), Problem> {
        let request = self
            .request(Method::PUT, "cache", 600)
            .body(reqwest::Body::wrap_stream(archive));
        let response = request.send().await.map_err(Problem::unreachable)?;
        match response.status().is_success() {
            true => Ok(()),
            false => Err(Problem::of(response).await),
        }
    }

    /// `None` for a pointer whose content no run has made.
    pub async fn lfs_content(&self, oid: &Oid) -> Result<Option<Bytes>, Problem> {
        match self
            .send(|| self.request(Method::GET, &format!("lfs/{}", oid.as_str()), 300))
            .await
        {
            Err(problem) if problem.code == "not_found" => Ok(None),
            response => response?
                .bytes()
                .await
                .map(Some)
                .map_err(Problem::unreachable),
        }
    }

    pub async fn attachment(&self, id: AttachmentId) -> Result<Bytes, Problem> {
        let response = self
            .send(|| self.request(Method::GET, &format!("attachments/{id}"), 120))
            .await?;
        response.bytes().await.map_err(Problem::unreachable)
    }

    /// All that the user has said to this run.
    pub async fn steering(&self) -> Result<Vec<Steer>, Problem> {
        // The gateway now takes it as heard, so an answer that breaks off must be asked for again.
        let fetch = || async {
            let response = self
                .send(|| self.request(Method::POST, "steering", 60))
                .await?;
            response.json().await.map_err(Problem::unreachable)
        };
        fetch
            .retry(RETRIES.with_max_times(3))
            .when(|problem| !problem.is_refusal)
            .await
    }

    pub async fn save_lfs(&self, oid: &Oid, content: Bytes) -> Result<(), Problem> {
        let request = || {
            self.request(Method::PUT, &format!("lfs/{}", oid.as_str()), 300)
                .body(content.clone())
        };
        self.send(request).await.map(drop)
    }

    pub async fn save_checkpoint(&self, work: &Checkpoint) -> Result<(), Problem> {
        self.send(|| self.request(Method::PUT, "checkpoint", 300).json(work))
            .await
            .map(drop)
    }

    pub async fn plan_tool(
        &self,
        tool: PlanTool,
        arguments: &serde_json::Value,
    ) -> Result<PlanToolResult, Problem> {
        let response = self
            .send(|| {
                self.request(Method::POST, &format!("tools/{tool}"), 60)
                    .json(arguments)
            })
            .await?;
        response.json().await.map_err(Problem::unreachable)
    }

    /// An outside agent's model call.
    pub async fn relay(
        &self,
        route: Route,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Problem> {
        let path = format!("relay/v1/{}", route.path());
        self.send(|| {
            self.request(Method::POST, &path, 3600)
                .headers(headers.clone())
                .body(body.clone())
        })
        .await
    }

    pub async fn log(&self, text: &str) -> Result<(), Problem> {
        self.send(|| {
            self.request(Method::POST, "log", 60)
                .json(&serde_json::json!({ "text": text }))
        })
        .await
        .map(drop)
    }

    pub async fn upload(&self, result: &RunResult) -> anyhow::Result<()> {
        match self
            .send(|| self.request(Method::PUT, "result", 300).json(result))
            .await
        {
            // The token ends with the first result: ours, whose answer was lost, or that of a second start.
            Err(problem) if problem.code == "invalid_run_token" => Ok(()),
            sent => sent.map(drop).context("the result could not be uploaded"),
        }
    }
}

#[async_trait]
impl Model for Gateway {
    async fn reply(&self, request: &Request<'_>, _: OnProgress<'_>) -> Result<Reply, ModelError> {
        let response = self
            .send(|| self.request(Method::POST, "model", 3600).json(request))
            .await;
        let reply = async { response?.json().await.map_err(Problem::unreachable) };
        reply
            .await
            .map_err(|Problem { code, detail, .. }| match code.as_str() {
                "budget_exhausted" => ModelError::OverBudget(detail),
                "context_too_long" | "too_large" => ModelError::ContextTooLong,
                _ => ModelError::Permanent(detail),
            })
    }
}

#[cfg(test)]
mod tests {
    use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

    use super::Gateway;

    #[tokio::test]
    async fn a_time_out_is_tried_again_and_a_refusal_is_not() {
        let server = MockServer::start().await;
        for status in [408, 204, 401] {
            Mock::given(any())
                .respond_with(ResponseTemplate::new(status))
                .up_to_n_times(1)
                .mount(&server)
                .await;
        }
        let gateway = Gateway::new(&server.uri(), None, "token".into()).unwrap();

        gateway.log("first").await.unwrap();
        assert!(
            gateway
                .log("second")
                .await
                .unwrap_err()
                .detail
                .contains("401")
        );
    }
}
