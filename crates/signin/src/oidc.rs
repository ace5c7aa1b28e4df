//! Signing in with OpenID Connect.

use std::time::{Duration, Instant};

use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, RedirectUrl, Scope, TokenResponse,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
        CoreUserInfoClaims,
    },
};
use planloop_domain::{
    account::{Account, Provider},
    refusal::Refusal,
    text,
};
use secrecy::ExposeSecret;
use tokio::sync::RwLock;
use url::Url;

use crate::{
    Attempt, Registration, failed,
    transport::{Transport, no_token},
    unavailable,
};

/// How long the provider's description and keys are kept. Anyone can start a sign-in, and must not make us fetch them at will.
const KEEP: Duration = Duration::from_secs(60);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct OidcSignIn {
    /// As the provider writes it: a slash at its end counts.
    issuer: String,
    registration: Registration,
    transport: Transport,
    described: RwLock<Option<(Instant, CoreProviderMetadata)>>,
}

impl OidcSignIn {
    pub fn new(issuer: String, registration: Registration) -> reqwest::Result<Self> {
        Ok(Self {
            issuer,
            registration,
            transport: Transport::new()?,
            described: RwLock::default(),
        })
    }

    pub(crate) fn label(&self) -> String {
        let host = Url::parse(&self.issuer)
            .ok()
            .and_then(|url| url.host_str().map(String::from));
        host.unwrap_or_else(|| "OpenID Connect".into())
    }

    async fn metadata(&self) -> Result<CoreProviderMetadata, Refusal> {
        if let Some((_, kept)) = self
            .described
            .read()
            .await
            .as_ref()
            .filter(|(at, _)| at.elapsed() < KEEP)
        {
            return Ok(kept.clone());
        }
        let cannot = |error: &dyn std::error::Error| {
            unavailable(
                "The OpenID provider at PLANLOOP_OIDC_ISSUER cannot be used",
                error,
            )
        };
        let issuer = IssuerUrl::new(self.issuer.clone()).map_err(|error| cannot(&error))?;
        let found = CoreProviderMetadata::discover_async(issuer, &self.transport)
            .await
            .map_err(|error| cannot(&error))?;
        *self.described.write().await = Some((Instant::now(), found.clone()));
        Ok(found)
    }

    async fn client(&self, back: RedirectUrl) -> Result<Client, Refusal> {
        let metadata = self.metadata().await?;
        let auth_type = match metadata.token_endpoint_auth_methods_supported() {
            Some(methods) if !methods.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
                AuthType::RequestBody
            }
            _ => AuthType::BasicAuth,
        };
        let id = ClientId::new(self.registration.id.clone());
        let secret = ClientSecret::new(self.registration.secret.expose_secret().into());
        Ok(
            CoreClient::from_provider_metadata(metadata, id, Some(secret))
                .set_auth_type(auth_type)
                .set_redirect_uri(back),
        )
    }

    pub(crate) async fn authorize_url(
        &self,
        back: RedirectUrl,
        attempt: &Attempt,
    ) -> Result<Url, Refusal> {
        let client = self.client(back).await?;
        let state = attempt.state();
        let nonce = Nonce::new(attempt.nonce.clone());
        let request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                || state,
                || nonce,
            )
            .add_scopes(["email", "profile"].map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(attempt.challenge());
        Ok(request.url().0)
    }

    pub(crate) async fn account(
        &self,
        back: RedirectUrl,
        attempt: &Attempt,
        code: AuthorizationCode,
    ) -> Result<Account, Refusal> {
        let client = self.client(back).await?;
        let exchange = client
            .exchange_code(code)
            .map_err(|_| failed("The provider has no token endpoint."))?;
        let exchange = exchange.set_pkce_verifier(attempt.verifier());
        let granted = exchange
            .request_async(&self.transport)
            .await
            .map_err(no_token)?;

        let id_token = granted
            .id_token()
            .ok_or_else(|| failed("The provider sent no ID token."))?;
        let claims = id_token
            .claims(
                &client.id_token_verifier(),
                &Nonce::new(attempt.nonce.clone()),
            )
            .map_err(|error| {
                failed(&format!(
                    "The provider's ID token is not valid: {}.",
                    text::error_chain(&error)
                ))
            })?;

        // A provider may keep the profile out of the ID token.
        let more = client.user_info(
            granted.access_token().clone(),
            Some(claims.subject().clone()),
        );
        let more: Option<CoreUserInfoClaims> = match more {
            Ok(request) if claims.email().is_none() => {
                let told = request.request_async(&self.transport).await;
                Some(told.map_err(|error| {
                    unavailable("The provider could not be asked about the account", &error)
                })?)
            }
            _ => None,
        };
        let (name, address, is_verified) = match &more {
            Some(more) => (
                more.preferred_username(),
                more.email(),
                more.email_verified(),
            ),
            None => (
                claims.preferred_username(),
                claims.email(),
                claims.email_verified(),
            ),
        };

        let address = address.map(|address| address.to_string());
        let subject = claims.subject().to_string();
        Ok(Account {
            provider: Provider::Oidc,
            issuer: self.issuer.clone(),
            login: name
                .map(|name| name.to_string())
                .or(address.clone())
                .unwrap_or(subject.clone()),
            subject,
            addresses: address
                .filter(|_| is_verified == Some(true))
                .into_iter()
                .collect(),
            organisations: Vec::new(),
        })
    }
}
