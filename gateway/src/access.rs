//! Who is calling. The check wraps whole scopes, so a new route has it without asking.

mod entering;

use std::future::{Ready, ready};

use actix_web::{
    FromRequest, HttpMessage, HttpRequest,
    body::MessageBody,
    dev::{Payload, ServiceRequest, ServiceResponse},
    http::{StatusCode, header},
    middleware::Next,
    web::Data,
};
use governor::clock::{Clock, DefaultClock};
use planloop_domain::{
    ids::{TokenId, UserId},
    refusal::{Refusal, RefusalKind},
    user::{Role, User},
};
use planloop_store::{Store, tokens::Bearer};
use secrecy::SecretString;
use tracing::Instrument;
use url::Url;

use crate::{
    Gateway,
    problem::{Problem, Result},
};

pub(crate) const COOKIE: &str = "planloop_session";
/// The user whom a page takes itself to be for. All of a browser's windows share one cookie, so that may have changed.
const EXPECTED_USER: &str = "planloop-user";

#[derive(Clone)]
pub(crate) struct Caller {
    pub user: User,
    pub token: TokenId,
    /// Carries this request's trace id, and acts in the user's name.
    pub store: Store,
}

impl FromRequest for Caller {
    type Error = Problem;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(request.extensions().get().cloned().ok_or_else(no_token))
    }
}

fn no_token() -> Problem {
    Refusal::new(
        RefusalKind::Unauthenticated,
        "unauthenticated",
        "Sign in, or send `Authorization: Bearer <token>`.",
    )
    .into()
}

pub(crate) fn bearer(request: &HttpRequest) -> Result<SecretString> {
    let value = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok());
    let token = value
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    token
        .map(|(_, token)| token.trim().into())
        .ok_or_else(no_token)
}

/// Refuses a request that a page of another site made. With `required`, also one that does not say.
pub(crate) fn check_origin(request: &HttpRequest, gateway: &Gateway, required: bool) -> Result<()> {
    let header = |name| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let is_ours = |origin: Url| {
        origin.origin() == gateway.settings.public_url.origin()
            || header(header::HOST)
                == Some(&origin[url::Position::BeforeHost..url::Position::AfterPort])
    };
    if header(header::ORIGIN).map_or(!required, |origin| origin.parse().is_ok_and(is_ours)) {
        return Ok(());
    }
    Err(foreign_origin())
}

pub(crate) fn foreign_origin() -> Problem {
    let message =
        "This request's Origin is not planloop's own. Behind a proxy, set PLANLOOP_PUBLIC_URL.";
    Refusal::new(RefusalKind::Forbidden, "invalid_origin", message).into()
}

impl Gateway {
    pub(crate) fn count_request(&self, user: UserId) -> Result<()> {
        let Some(Err(denied)) = self
            .limiter
            .as_ref()
            .map(|limiter| limiter.check_key(&user))
        else {
            return Ok(());
        };
        let seconds = denied
            .wait_time_from(DefaultClock::default().now())
            .as_secs()
            + 1;
        let detail = format!("Too many requests (PLANLOOP_RATE_LIMIT). Try again in {seconds} s.");
        Err(
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail)
                .retry_after(seconds),
        )
    }
}

/// A token that is limited to the MCP tools opens these, and nothing else.
fn is_for_tools(request: &HttpRequest) -> bool {
    let path = request.match_info().as_str();
    path == "/mcp" || path.starts_with("/mcp/") || path.starts_with("/api/v1/tools/")
}

fn check_expected_user(request: &HttpRequest, user: &User) -> Result<(), Refusal> {
    match request.headers().get(EXPECTED_USER) {
        Some(expected) if *expected != user.id.to_string() => Err(Refusal::conflict(
            "user_changed",
            format!(
                "This browser is now signed in as {}, so nothing was done.",
                user.name
            ),
        )),
        _ => Ok(()),
    }
}

async fn identify(request: &HttpRequest, gateway: &Gateway) -> Result<Caller> {
    let cookie = request
        .cookie(COOKIE)
        .filter(|_| !request.headers().contains_key(header::AUTHORIZATION));
    let token = cookie
        .as_ref()
        .map_or_else(|| bearer(request), |cookie| Ok(cookie.value().into()))?;
    let bearer = gateway.store.tokens().authenticate(&token).await?;
    if !is_for_tools(request) {
        bearer.require_full()?;
    }
    let Bearer { user, token, .. } = bearer;
    if !request.method().is_safe() || request.head().upgrade() {
        check_origin(request, gateway, cookie.is_some())?;
    }
    gateway.count_request(user.id)?;
    check_expected_user(request, &user)?;
    Ok(Caller {
        store: gateway.store.traced(uuid::Uuid::new_v4()).acting_as(&user),
        user,
        token,
    })
}

pub(crate) async fn require_user(
    gateway: Data<Gateway>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let caller = identify(request.request(), &gateway).await?;
    let span =
        tracing::info_span!("request", user = caller.user.name, trace = %caller.store.trace());
    request.extensions_mut().insert(caller);
    next.call(request).instrument(span).await
}

/// Goes inside [`require_user`].
pub(crate) async fn require_admin(
    caller: Caller,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    if caller.user.role != Role::Admin {
        return Err(Problem::from(Refusal::new(
            RefusalKind::Forbidden,
            "admin_only",
            "Only an admin can do this.",
        ))
        .into());
    }
    next.call(request).await
}
