//! HTTP to the forge through octocrab: time-outs, paging, ETags, and what each failure means.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_body_util::BodyExt;
use octocrab::{Octocrab, service::middleware::retry::RetryConfig};
use planloop_domain::{repo_name::RepoName, text};
use quick_cache::{Weighter, sync::Cache};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{ForgeAuth, ForgeError, Result, credentials::Credentials};

/// Shorter than the time after which the forge is looked at again for late requests.
const TIMEOUT: Duration = Duration::from_secs(30);
const PAGE: usize = 100;
const MAX_PAGES: usize = 100;
/// Of a longer answer only the end is kept, which suits logs and fails JSON.
const BODY_BYTES: usize = 16 * 1024 * 1024;
const ETAG_CACHE_BYTES: u64 = 32 * 1024 * 1024;

type Builder = octocrab::OctocrabBuilder<
    octocrab::NoSvc,
    octocrab::DefaultOctocrabBuilderConfig,
    octocrab::NoAuth,
    octocrab::NotLayerReady,
>;

/// octocrab's own retries would send a failed POST again without looking first.
pub(crate) fn client(base: &str) -> octocrab::Result<Builder> {
    Octocrab::builder()
        .add_retry_config(RetryConfig::None)
        .base_uri(base)
}

/// The client that git and the model use too, so that the same proxy and certificate settings hold. It follows no
/// redirect: that would turn a write into a read, and could lead past the allow-list.
fn transport() -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    builder.connect_timeout(TIMEOUT).timeout(TIMEOUT).build()
}

/// Out of reach of other crates, so that they speak to the forge only in its own terms.
pub trait SpeaksRest {
    fn rest(&self) -> &Rest;
}

pub struct Rest {
    /// Knows only the origin: given a path, octocrab would put it in front of Enterprise's `/api/graphql` too.
    client: Octocrab,
    prefix: String,
    pub(crate) api_url: Url,
    transport: reqwest::Client,
    pub(crate) credentials: Credentials,
    answers: Cache<String, Arc<Answer>, BySize>,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, Arc<Answer>> for BySize {
    fn weight(&self, _: &String, answer: &Arc<Answer>) -> u64 {
        4096 + answer.body.capacity() as u64
    }
}

impl Answer {
    fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(unreadable)
    }

    fn checked(self) -> Result<Self> {
        if self.status.is_success() || self.status == StatusCode::NOT_MODIFIED {
            return Ok(self);
        }
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = body["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|error| {
                error["message"]
                    .as_str()
                    .map_or_else(|| error.to_string(), Into::into)
            });
        let message: Vec<_> = body["message"]
            .as_str()
            .map(Into::into)
            .into_iter()
            .chain(details)
            .collect();
        Err(ForgeError::of_answer(
            self.status,
            &self.headers,
            &message.join(": "),
        ))
    }
}

fn keep_end(body: &mut Vec<u8>, more: &[u8]) {
    body.extend_from_slice(more);
    if body.len() > BODY_BYTES {
        body.drain(..BODY_BYTES / 2);
    }
}

fn unreadable(error: serde_json::Error) -> ForgeError {
    ForgeError::Passing(format!("The forge's answer could not be read: {error}."))
}

impl Rest {
    pub(crate) fn new(api_url: &Url, auth: ForgeAuth) -> anyhow::Result<Self> {
        let transport = transport()?;
        Ok(Self {
            client: client(&api_url.origin().ascii_serialization())?
                .build_with_reqwest(transport.clone())?,
            prefix: api_url.path().trim_end_matches('/').into(),
            credentials: Credentials::new(api_url, auth, transport.clone())?,
            api_url: api_url.as_str().trim_end_matches('/').parse()?,
            transport,
            answers: Cache::with_weighter(1024, ETAG_CACHE_BYTES, BySize),
        })
    }

    async fn exchange(
        &self,
        request: http::request::Builder,
        token: &SecretString,
        body: &Value,
    ) -> Result<Answer> {
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
            .map_err(|_| {
                ForgeError::Permanent("The forge's token cannot be sent in a header.".into())
            })?;
        authorization.set_sensitive(true);
        let request = request
            .header(header::AUTHORIZATION, authorization)
            .header(header::ACCEPT, "application/vnd.github+json");
        let request = self
            .client
            .build_request(request, Some(body).filter(|body| !body.is_null()))
            .map_err(ForgeError::of_octocrab)?;
        let exchange = async {
            let (head, mut stream) = self.client.execute(request).await?.into_parts();
            let mut body = Vec::new();
            while let Some(frame) = stream.frame().await {
                keep_end(&mut body, &frame?.into_data().unwrap_or_default());
            }
            Ok(Answer {
                status: head.status,
                headers: head.headers,
                body,
            })
        };
        let timed_out = |_| {
            ForgeError::Passing(format!(
                "The forge did not answer within {} seconds.",
                TIMEOUT.as_secs()
            ))
        };
        tokio::time::timeout(TIMEOUT, exchange)
            .await
            .map_err(timed_out)?
            .map_err(ForgeError::of_octocrab)?
            .checked()
    }

    async fn call(
        &self,
        repo: &RepoName,
        request: http::request::Builder,
        body: &Value,
    ) -> Result<Answer> {
        match self
            .exchange(request, &self.credentials.token(repo).await?, body)
            .await
        {
            Err(ForgeError::Rejected {
                status: 401,
                message,
            }) if self.credentials.forget(repo) => Err(ForgeError::Passing(message)),
            answer => answer,
        }
    }

    fn request(&self, method: Method, repo: &RepoName, path: &str) -> http::request::Builder {
        http::Request::builder()
            .method(method)
            .uri(self.uri(repo, path))
    }

    fn uri(&self, repo: &RepoName, path: &str) -> String {
        format!("{}/repos/{repo}{path}", self.prefix)
    }

    /// A GET that costs no rate limit if nothing has changed. Also returns whether that was so.
    async fn conditional(&self, repo: &RepoName, uri: String) -> Result<(Arc<Answer>, bool)> {
        let known = self.answers.get(&uri);
        let etag = known
            .iter()
            .filter_map(|known| known.headers.get(header::ETAG));
        let request = etag.fold(http::Request::get(&uri), |request, etag| {
            request.header(header::IF_NONE_MATCH, etag)
        });
        let answer = Arc::new(self.call(repo, request, &Value::Null).await?);
        if let Some(known) = known.filter(|_| answer.status == StatusCode::NOT_MODIFIED) {
            return Ok((known, true));
        }
        if answer.headers.contains_key(header::ETAG) {
            self.answers.insert(uri, answer.clone());
        }
        Ok((answer, false))
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, repo: &RepoName, path: &str) -> Result<T> {
        self.conditional(repo, self.uri(repo, path)).await?.0.json()
    }

    /// A GET of a path that is not under the repository's.
    pub(crate) async fn get_elsewhere<T: DeserializeOwned>(
        &self,
        repo: &RepoName,
        path: &str,
    ) -> Result<T> {
        self.conditional(repo, format!("{}{path}", self.prefix))
            .await?
            .0
            .json()
    }

    /// A GET that the forge answers with its status alone.
    pub(crate) async fn confirm(&self, repo: &RepoName, path: &str) -> Result<()> {
        self.conditional(repo, self.uri(repo, path)).await.map(drop)
    }

    /// A GET that follows one redirect within the forge.
    pub(crate) async fn get_wherever<T: DeserializeOwned>(
        &self,
        repo: &RepoName,
        path: &str,
    ) -> Result<T> {
        match self.get(repo, path).await {
            Err(ForgeError::Moved(location)) => {
                let url = self
                    .api_url
                    .join(&location)
                    .map_err(|_| ForgeError::Moved(location))?;
                self.call(repo, http::Request::get(url.path()), &Value::Null)
                    .await?
                    .json()
            }
            found => found,
        }
    }

    /// The end of a text, such as a log, that the forge may send on to a storage service.
    pub(crate) async fn text(&self, repo: &RepoName, path: &str) -> Result<String> {
        match self
            .call(repo, self.request(Method::GET, repo, path), &Value::Null)
            .await
        {
            Err(ForgeError::Moved(location)) => self.download(&location).await,
            answer => Ok(String::from_utf8_lossy(&answer?.body).into()),
        }
    }

    /// The end of a text, asked for without the token.
    pub(crate) async fn download(&self, location: &str) -> Result<String> {
        let failed =
            |error: reqwest::Error| ForgeError::Passing(text::error_chain(&error.without_url()));
        let url = self
            .api_url
            .join(location)
            .map_err(|error| ForgeError::Permanent(error.to_string()))?;
        let mut response = self.transport.get(url).send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(ForgeError::of_answer(
                response.status(),
                response.headers(),
                "",
            ));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            keep_end(&mut body, &chunk);
        }
        Ok(String::from_utf8_lossy(&body).into())
    }

    /// Every page of a list, which is the whole answer or its `field`.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        repo: &RepoName,
        path: &str,
        field: Option<&str>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let separator = if path.contains('?') { '&' } else { '?' };
            // Gitea takes no notice of `per_page`, and links to the next of its own smaller pages.
            let (answer, unchanged) = self
                .conditional(
                    repo,
                    self.uri(
                        repo,
                        &format!("{path}{separator}per_page={PAGE}&page={page}"),
                    ),
                )
                .await?;
            let mut body: Value = answer.json()?;
            let list = field.map_or(Value::Null, |field| {
                body.get_mut(field).map(Value::take).unwrap_or_default()
            });
            let list: Option<Vec<T>> =
                serde_json::from_value(if field.is_some() { list } else { body })
                    .map_err(unreadable)?;
            let list = list.unwrap_or_default();
            let links_on = answer.headers.get_all(header::LINK).iter().any(|link| {
                link.to_str()
                    .is_ok_and(|link| link.contains("rel=\"next\""))
            });
            // A full page keeps its ETag when item 101 is added, so its remembered links prove nothing.
            let more = !list.is_empty() && (links_on || unchanged && list.len() >= PAGE);
            items.extend(list);
            if !more {
                return Ok(items);
            }
        }
        Err(ForgeError::Permanent(format!(
            "The forge has more than {MAX_PAGES} pages at {repo}{path}."
        )))
    }

    pub(crate) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        repo: &RepoName,
        path: &str,
        body: Value,
    ) -> Result<T> {
        self.call(repo, self.request(method, repo, path), &body)
            .await?
            .json()
    }

    /// A write whose answer is of no interest.
    pub(crate) async fn change(
        &self,
        method: Method,
        repo: &RepoName,
        path: &str,
        body: Value,
    ) -> Result<()> {
        self.call(repo, self.request(method, repo, path), &body)
            .await
            .map(drop)
    }

    pub(crate) async fn graphql(&self, repo: &RepoName, body: Value) -> Result<()> {
        let path = format!("{}/graphql", self.prefix.trim_end_matches("/v3"));
        let answer: Value = self
            .call(repo, http::Request::post(path), &body)
            .await?
            .json()?;
        match answer["errors"][0]["message"].as_str() {
            Some(error) => Err(ForgeError::Passing(format!(
                "The forge answered: {}",
                text::one_line(error, 500)
            ))),
            None => Ok(()),
        }
    }

    /// The credential's own user, or its App.
    pub(crate) async fn account(&self) -> Result<Value> {
        match &self.credentials {
            Credentials::Token(token) => self
                .exchange(
                    http::Request::get(format!("{}/user", self.prefix)),
                    token,
                    &Value::Null,
                )
                .await?
                .json(),
            Credentials::App { app, .. } => app
                .get("/app", None::<&()>)
                .await
                .map_err(ForgeError::of_octocrab),
        }
    }
}
