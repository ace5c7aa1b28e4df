//! Signing in and out, and linking an account.
//!
//! A provider sends the browser back to a page of the web app, which passes its answer on from there. So both cookies
//! can be `SameSite=Strict`.

use std::time::Duration;

use actix_web::{
    HttpRequest, HttpResponse,
    cookie::{Cookie, SameSite, time},
    delete, get,
    http::header,
    post,
    web::{self, Data, Path},
};
use planloop_domain::{
    account::{Account, Provider},
    ids::UserId,
};
use planloop_store::tokens::BROWSER_SESSION;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    Gateway,
    access::{COOKIE, Caller, check_origin},
    extract::Json,
    problem::Result,
};

const ATTEMPT_COOKIE: &str = "planloop_sign_in";
const ATTEMPT_TIME: Duration = Duration::from_secs(15 * 60);

/// What calls a provider counts against one rate limit, as if it were all one user's.
const ANYONE: UserId = UserId(Uuid::nil());

/// These need no token.
pub(super) fn configure_public(app: &mut ServiceConfig) {
    app.service(sign_in)
        .service(list_providers)
        .service(start_sign_in)
        .service(finish_sign_in);
}

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(sign_out)
        .service(link_account)
        .service(unlink_account);
}

impl Gateway {
    fn cookie(&self, name: &'static str, value: &str, life: Duration) -> Cookie<'static> {
        Cookie::build(name, value.to_owned())
            .path("/")
            .http_only(true)
            .same_site(SameSite::Strict)
            .secure(self.settings.public_url.scheme() == "https")
            .max_age(time::Duration::seconds(life.as_secs() as i64))
            .finish()
    }

    fn session_cookie(&self, session: &SecretString) -> Cookie<'static> {
        self.cookie(COOKIE, session.expose_secret(), BROWSER_SESSION)
    }

    fn no_cookie(&self, name: &'static str) -> Cookie<'static> {
        self.cookie(name, "", Duration::ZERO)
    }

    async fn who_came_back(
        &self,
        request: &HttpRequest,
        provider: Provider,
        answer: ProviderAnswer,
    ) -> Result<Account> {
        self.count_request(ANYONE)?;
        let cookie = request.cookie(ATTEMPT_COOKIE);
        let attempt = cookie.as_ref().map(Cookie::value);
        Ok(self
            .settings
            .sign_in
            .finish(provider, attempt, answer.code, &answer.state)
            .await?)
    }
}

fn client(request: &HttpRequest) -> &str {
    let agent = request.headers().get(header::USER_AGENT);
    agent
        .and_then(|agent| agent.to_str().ok())
        .unwrap_or_default()
}

#[derive(Deserialize, ToSchema)]
struct SignIn {
    /// An access token, or the code of a sign-in link.
    token: String,
}

/// Trades a token for the browser's cookie.
#[utoipa::path(request_body = SignIn, security(()), responses((status = 204)))]
#[post("/api/v1/sign-in")]
async fn sign_in(
    gateway: Data<Gateway>,
    request: HttpRequest,
    body: Json<SignIn>,
) -> Result<HttpResponse> {
    check_origin(&request, &gateway, false)?;
    let token = body.0.token.trim().into();
    if let Ok(bearer) = gateway.store.tokens().authenticate(&token).await {
        gateway.count_request(bearer.user.id)?;
    }
    let session = gateway
        .store
        .tokens()
        .sign_in(&token, client(&request))
        .await?;
    Ok(HttpResponse::NoContent()
        .cookie(gateway.session_cookie(&session))
        .finish())
}

/// Ends the browser's session.
#[utoipa::path(responses((status = 204)))]
#[post("/sign-out")]
async fn sign_out(gateway: Data<Gateway>, caller: Caller) -> Result<HttpResponse> {
    caller.store.tokens().sign_out(caller.token).await?;
    Ok(HttpResponse::NoContent()
        .cookie(gateway.no_cookie(COOKIE))
        .finish())
}

#[derive(Serialize, ToSchema)]
struct SignInProvider {
    name: Provider,
    /// As in "Sign in with …".
    label: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = List_SignInProvider)]
struct WaysToSignIn {
    items: Vec<SignInProvider>,
    /// Always null.
    #[schema(required)]
    next: Option<String>,
    /// Run on the server with a user's name after it, this prints a sign-in link.
    link_command: String,
}

/// What one can sign in with, besides a token.
#[utoipa::path(security(()), responses((status = 200, body = WaysToSignIn)))]
#[get("/api/v1/sign-in/providers")]
async fn list_providers(gateway: Data<Gateway>) -> web::Json<WaysToSignIn> {
    let providers = gateway.settings.sign_in.providers().into_iter();
    web::Json(WaysToSignIn {
        items: providers
            .map(|(name, label)| SignInProvider { name, label })
            .collect(),
        next: None,
        link_command: gateway.settings.link_command.clone(),
    })
}

#[derive(Serialize, ToSchema)]
struct SignInStart {
    /// Where the browser goes next. It comes back to the page `/sign-in/{provider}`, with `code` and `state`.
    url: String,
}

/// Begins a sign-in or the linking of an account, and sets the cookie that finishing it needs.
#[utoipa::path(params(("provider" = Provider, Path)), security(()), responses((status = 200, body = SignInStart)))]
#[post("/api/v1/sign-in/{provider}/start")]
async fn start_sign_in(
    gateway: Data<Gateway>,
    request: HttpRequest,
    provider: Path<Provider>,
) -> Result<HttpResponse> {
    check_origin(&request, &gateway, false)?;
    gateway.count_request(ANYONE)?;
    let (url, attempt) = gateway.settings.sign_in.start(*provider).await?;
    Ok(HttpResponse::Ok()
        .cookie(gateway.cookie(ATTEMPT_COOKIE, &attempt.to_cookie(), ATTEMPT_TIME))
        .json(SignInStart { url: url.into() }))
}

#[derive(Deserialize, ToSchema)]
struct ProviderAnswer {
    code: String,
    state: String,
}

/// Trades the provider's answer for the browser's cookie. An account that PLANLOOP_ALLOWED_USERS admits becomes a user.
#[utoipa::path(params(("provider" = Provider, Path)), request_body = ProviderAnswer, security(()), responses((status = 204)))]
#[post("/api/v1/sign-in/{provider}/finish")]
async fn finish_sign_in(
    gateway: Data<Gateway>,
    request: HttpRequest,
    provider: Path<Provider>,
    body: Json<ProviderAnswer>,
) -> Result<HttpResponse> {
    check_origin(&request, &gateway, false)?;
    let account = gateway.who_came_back(&request, *provider, body.0).await?;
    let allowed = &gateway.settings.sign_in.allowed;
    let session = gateway
        .store
        .accounts()
        .sign_in(&account, allowed, client(&request))
        .await?;
    Ok(HttpResponse::NoContent()
        .cookie(gateway.session_cookie(&session))
        .cookie(gateway.no_cookie(ATTEMPT_COOKIE))
        .finish())
}

/// Links the account that the provider's answer proves to the caller.
#[utoipa::path(params(("provider" = Provider, Path)), request_body = ProviderAnswer, responses((status = 204)))]
#[post("/me/accounts/{provider}")]
async fn link_account(
    gateway: Data<Gateway>,
    caller: Caller,
    request: HttpRequest,
    provider: Path<Provider>,
    body: Json<ProviderAnswer>,
) -> Result<HttpResponse> {
    let account = gateway.who_came_back(&request, *provider, body.0).await?;
    caller
        .store
        .accounts()
        .link(caller.user.id, &account)
        .await?;
    Ok(HttpResponse::NoContent()
        .cookie(gateway.no_cookie(ATTEMPT_COOKIE))
        .finish())
}

/// Refused for the account that the caller joined with.
#[utoipa::path(params(("provider" = Provider, Path)), responses((status = 204)))]
#[delete("/me/accounts/{provider}")]
async fn unlink_account(caller: Caller, provider: Path<Provider>) -> Result<HttpResponse> {
    caller
        .store
        .accounts()
        .unlink(caller.user.id, *provider)
        .await?;
    Ok(HttpResponse::NoContent().finish())
}
