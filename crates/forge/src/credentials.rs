//! A personal token, or a GitHub App whose installation tokens are renewed as they expire.

use std::sync::Arc;

use anyhow::Context;
use octocrab::{FromResponse, Octocrab, models::InstallationId};
use planloop_domain::repo_name::RepoName;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::{ForgeError, Result, rest::client};

#[derive(Debug, Clone)]
pub enum ForgeAuth {
    Token(SecretString),
    App { id: u64, private_key: SecretString },
}

pub(crate) enum Credentials {
    Token(SecretString),
    /// Each installation's client holds its current token. A clone of the client would not share that.
    App {
        app: Box<Octocrab>,
        installations: quick_cache::sync::Cache<String, Arc<Octocrab>>,
    },
}

impl Credentials {
    pub fn new(api_url: &Url, auth: ForgeAuth, transport: reqwest::Client) -> anyhow::Result<Self> {
        Ok(match auth {
            ForgeAuth::Token(token) => Self::Token(token),
            ForgeAuth::App { id, private_key } => {
                let app = client(api_url.as_str())?
                    .app_from_rsa_pem(id.into(), private_key.expose_secret())
                    .ok();
                let app = app.context(
                    "GITHUB_APP_PRIVATE_KEY is not an RSA key in PEM form; use the file that GitHub generated",
                )?;
                Self::App {
                    app: app.build_with_reqwest(transport)?.into(),
                    installations: quick_cache::sync::Cache::new(1024),
                }
            }
        })
    }

    pub async fn token(&self, repo: &RepoName) -> Result<SecretString> {
        let (app, installations) = match self {
            Self::Token(token) => return Ok(token.clone()),
            Self::App { app, installations } => (app, installations),
        };
        let find = async {
            let mut answer = app._get(format!("/repos/{repo}/installation")).await?;
            // Under a repository's old name, the token is needed to learn the new one.
            let moved_to = answer
                .headers()
                .get(http::header::LOCATION)
                .and_then(|location| location.to_str().ok());
            if let Some((_, id)) =
                moved_to.and_then(|location| location.split_once("/repositories/"))
            {
                answer = app._get(format!("/repositories/{id}")).await?;
            }
            let found =
                serde_json::Value::from_response(octocrab::map_github_error(answer).await?).await?;
            app.installation(InstallationId(found["id"].as_u64().unwrap_or_default()))
                .map(Arc::new)
        };
        let token = async {
            installations
                .get_or_insert_async(&repo.key(), find)
                .await?
                .installation_token()
                .await
        };
        token.await.map_err(|error| {
            self.forget(repo);
            ForgeError::of_octocrab(error)
        })
    }

    /// Drops a token that was refused. Returns whether the next request will have another.
    pub fn forget(&self, repo: &RepoName) -> bool {
        matches!(self, Self::App { installations, .. } if installations.remove(&repo.key()).is_some())
    }
}
