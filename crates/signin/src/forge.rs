//! Signing in with GitHub, GitHub Enterprise, Gitea or Forgejo.

use http::{StatusCode, header};
use oauth2::{
    AccessToken, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet,
    EndpointSet, RedirectUrl, Scope, TokenResponse, TokenUrl, basic::BasicClient,
};
use planloop_domain::{
    account::{Account, AllowList, Provider},
    refusal::Refusal,
    repo_name::{ForgeKind, ForgeSite, percent_encode},
};
use secrecy::ExposeSecret;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use crate::{
    Attempt, Registration, failed,
    transport::{Transport, no_token},
    unavailable,
};

type Client = BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

pub struct ForgeSignIn {
    site: ForgeSite,
    api_url: Url,
    registration: Registration,
    transport: Transport,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    login: String,
}

#[derive(Deserialize)]
struct Address {
    email: String,
    verified: bool,
}

impl ForgeSignIn {
    pub fn new(site: ForgeSite, api_url: Url, registration: Registration) -> reqwest::Result<Self> {
        Ok(Self {
            site,
            api_url,
            registration,
            transport: Transport::new()?,
        })
    }

    pub(crate) fn label(&self) -> String {
        match self.site.url.host_str().unwrap_or_default() {
            "github.com" => "GitHub".into(),
            host if self.site.kind == ForgeKind::GitHub => format!("GitHub at {host}"),
            host => format!("Gitea at {host}"),
        }
    }

    fn client(&self, back: RedirectUrl) -> Result<Client, Refusal> {
        let address = |name| format!("{}/login/oauth/{name}", self.site.base());
        let invalid = |error| unavailable("GITHUB_SERVER_URL is not valid", &error);
        Ok(
            BasicClient::new(ClientId::new(self.registration.id.clone()))
                .set_client_secret(ClientSecret::new(
                    self.registration.secret.expose_secret().into(),
                ))
                .set_auth_type(AuthType::RequestBody)
                .set_auth_uri(AuthUrl::new(address("authorize")).map_err(invalid)?)
                .set_token_uri(TokenUrl::new(address("access_token")).map_err(invalid)?)
                .set_redirect_uri(back),
        )
    }

    /// None of them opens a repository.
    fn scopes(&self, allowed: &AllowList) -> Vec<&'static str> {
        match self.site.kind {
            ForgeKind::GitHub => {
                let mail = allowed.goes_by_mail().then_some("user:email");
                mail.into_iter()
                    .chain(allowed.organisations().next().map(|_| "read:org"))
                    .collect()
            }
            // Gitea refuses a user whose earlier grant had other scopes, and gives every right where none is named.
            ForgeKind::Gitea => vec!["read:user", "read:organization"],
        }
    }

    pub(crate) fn authorize_url(
        &self,
        back: RedirectUrl,
        attempt: &Attempt,
        allowed: &AllowList,
    ) -> Result<Url, Refusal> {
        let scopes = self
            .scopes(allowed)
            .into_iter()
            .map(|scope| Scope::new(scope.into()));
        let client = self.client(back)?;
        let request = client.authorize_url(|| attempt.state()).add_scopes(scopes);
        Ok(request.set_pkce_challenge(attempt.challenge()).url().0)
    }

    pub(crate) async fn account(
        &self,
        back: RedirectUrl,
        attempt: &Attempt,
        code: AuthorizationCode,
        allowed: &AllowList,
    ) -> Result<Account, Refusal> {
        let client = self.client(back)?;
        let exchange = client
            .exchange_code(code)
            .set_pkce_verifier(attempt.verifier());
        let granted = exchange
            .request_async(&self.transport)
            .await
            .map_err(no_token)?;
        let token = granted.access_token();

        let user: User = self
            .get(token, "/user")
            .await?
            .ok_or_else(|| failed("The forge does not say whose account this is."))?;
        let addresses: Vec<Address> = match allowed.goes_by_mail() {
            true => self
                .get(token, "/user/emails?per_page=100")
                .await?
                .unwrap_or_default(),
            false => Vec::new(),
        };
        let mut organisations = Vec::new();
        for name in allowed.organisations() {
            if self.is_member(token, name, &user.login).await? {
                organisations.push(name.to_owned());
            }
        }
        Ok(Account {
            provider: Provider::Forge,
            issuer: self.site.base().into(),
            subject: user.id.to_string(),
            login: user.login,
            addresses: addresses
                .into_iter()
                .filter(|address| address.verified)
                .map(|address| address.email)
                .collect(),
            organisations,
        })
    }

    async fn is_member(
        &self,
        token: &AccessToken,
        organisation: &str,
        login: &str,
    ) -> Result<bool, Refusal> {
        match self.site.kind {
            ForgeKind::GitHub => {
                let membership: Option<Value> = self
                    .get(token, &format!("/user/memberships/orgs/{organisation}"))
                    .await?;
                // Someone who is only invited has a membership too, and so has a billing manager.
                Ok(membership.is_some_and(|found| {
                    found["state"] == "active" && found["role"] != "billing_manager"
                }))
            }
            ForgeKind::Gitea => {
                let path = format!("/orgs/{organisation}/members/{}", percent_encode(login));
                Ok(self.ask(token, &path).await?.status() == StatusCode::NO_CONTENT)
            }
        }
    }

    /// `None` if the forge will not tell.
    async fn get<T: DeserializeOwned>(
        &self,
        token: &AccessToken,
        path: &str,
    ) -> Result<Option<T>, Refusal> {
        let answer = self.ask(token, path).await?;
        let read = answer
            .status()
            .is_success()
            .then(|| serde_json::from_slice(answer.body()));
        read.transpose()
            .map_err(|error| unavailable("The forge's answer could not be read", &error))
    }

    async fn ask(&self, token: &AccessToken, path: &str) -> Result<oauth2::HttpResponse, Refusal> {
        let cannot = |error: &dyn std::error::Error| {
            unavailable("The forge could not be asked about the account", error)
        };
        let request = http::Request::get(format!(
            "{}{path}",
            self.api_url.as_str().trim_end_matches('/')
        ))
        .header(header::AUTHORIZATION, format!("Bearer {}", token.secret()))
        .header(header::ACCEPT, "application/json")
        .body(Vec::new());
        let answer = self
            .transport
            .send(request.map_err(|error| cannot(&error))?)
            .await
            .map_err(|error| cannot(&error))?;
        match answer.status() {
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => Err(
                cannot(&std::io::Error::other(format!("it answered {status}"))),
            ),
            _ => Ok(answer),
        }
    }
}
