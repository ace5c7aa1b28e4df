//! Signing in, and what belongs to the user rather than to one conversation.

use actix_web::{
    HttpRequest, HttpResponse,
    cookie::{Cookie, SameSite, time::Duration},
    get, post, put,
    web::Data,
    web::{self, Query},
};
use chrono::{DateTime, Utc};
use planloop_domain::{
    inbox::InboxItem,
    repo_name::RepoName,
    usage::Usage,
    user::{self, User},
};
use planloop_store::{paging::PAGE, users::BROWSER_SESSION};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    Gateway,
    access::{COOKIE, Caller, check_origin},
    extract::{Json, List, Page},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(sign_out)
        .service(get_me)
        .service(set_forge_login)
        .service(list_repos)
        .service(get_inbox)
        .service(mark_read)
        .service(get_usage);
}

fn cookie(gateway: &Data<Gateway>, value: &str, seconds: u64) -> Cookie<'static> {
    let cookie = Cookie::build(COOKIE, value.to_owned())
        .path("/")
        .http_only(true)
        .same_site(SameSite::Strict);
    cookie
        .secure(gateway.settings.public_url.scheme() == "https")
        .max_age(Duration::seconds(seconds as i64))
        .finish()
}

#[derive(Deserialize, ToSchema)]
pub(super) struct SignIn {
    /// An access token, or the code of a sign-in link.
    token: String,
}

/// Trades a token for the browser's cookie.
#[utoipa::path(request_body = SignIn, security(()), responses((status = 204)))]
#[post("/api/v1/sign-in")]
pub(super) async fn sign_in(
    gateway: Data<Gateway>,
    request: HttpRequest,
    body: Json<SignIn>,
) -> Result<HttpResponse> {
    check_origin(&request, &gateway, false)?;
    let session = gateway
        .store
        .users()
        .sign_in(&body.0.token.trim().into())
        .await?;
    Ok(HttpResponse::NoContent()
        .cookie(cookie(
            &gateway,
            session.expose_secret(),
            BROWSER_SESSION.as_secs(),
        ))
        .finish())
}

/// Ends the browser's session.
#[utoipa::path(responses((status = 204)))]
#[post("/sign-out")]
async fn sign_out(gateway: Data<Gateway>, caller: Caller) -> Result<HttpResponse> {
    caller.store.users().sign_out(caller.token).await?;
    Ok(HttpResponse::NoContent()
        .cookie(cookie(&gateway, "", 0))
        .finish())
}

#[derive(Serialize, ToSchema)]
struct Me {
    user: User,
    version: &'static str,
    model: String,
    forge_url: String,
    banner: Option<String>,
    suggestion: Option<String>,
    auto_start: bool,
    /// The chat model is set up to see images.
    vision: bool,
    /// Whose `/planloop` comments are the caller's. Without it, those of the login that is the caller's name.
    forge_login: Option<String>,
}

/// The caller, and how this installation is set up.
#[utoipa::path(responses((status = 200, body = Me)))]
#[get("/me")]
async fn get_me(gateway: Data<Gateway>, caller: Caller) -> Result<web::Json<Me>> {
    Ok(web::Json(Me {
        forge_login: caller.store.users().forge_login(caller.user.id).await?,
        vision: gateway.chat.roster.chat.settings.has_vision,
        user: caller.user,
        version: env!("CARGO_PKG_VERSION"),
        model: gateway.chat.roster.chat.name(),
        forge_url: gateway.chat.site.url.as_str().trim_end_matches('/').into(),
        banner: gateway.settings.banner.clone(),
        suggestion: gateway.settings.suggestion.clone(),
        auto_start: gateway.chat.auto_start,
    }))
}

#[derive(Deserialize, ToSchema)]
struct ForgeLogin {
    login: Option<String>,
}

/// Says whose `/planloop` comments on issues open the caller's conversations.
#[utoipa::path(request_body = ForgeLogin, responses((status = 204)))]
#[put("/me/forge-login")]
async fn set_forge_login(caller: Caller, body: Json<ForgeLogin>) -> Result<HttpResponse> {
    let login = user::forge_login(body.0.login.as_deref().unwrap_or_default())?;
    caller
        .store
        .users()
        .set_forge_login(caller.user.id, login)
        .await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Serialize, ToSchema)]
struct RecentRepo {
    repo: RepoName,
    url: String,
    used_at: DateTime<Utc>,
}

/// The repositories that the user has planned on, latest first.
#[utoipa::path(responses((status = 200, body = List<RecentRepo>)))]
#[get("/repos")]
async fn list_repos(gateway: Data<Gateway>, caller: Caller) -> Result<web::Json<List<RecentRepo>>> {
    let recent = caller
        .store
        .repos()
        .recent(caller.user.id, PAGE)
        .await?
        .into_iter();
    let items = recent.map(|recent| RecentRepo {
        url: gateway.chat.site.repo_url(&recent.repo),
        repo: recent.repo,
        used_at: recent.used_at,
    });
    Ok(web::Json(items.collect::<Vec<_>>().into()))
}

#[derive(Serialize, ToSchema)]
struct Inbox {
    items: Vec<InboxItem>,
    next: Option<String>,
    unread: i64,
}

/// What waits for the user, newest first.
#[utoipa::path(params(Page), responses((status = 200, body = Inbox)))]
#[get("/inbox")]
async fn get_inbox(caller: Caller, page: Query<Page>) -> Result<web::Json<Inbox>> {
    let page = caller
        .store
        .inbox()
        .list(caller.user.id, page.cursor()?)
        .await?;
    let unread = caller.store.inbox().unread(caller.user.id).await?;
    Ok(web::Json(Inbox {
        items: page.items,
        next: page.next,
        unread,
    }))
}

#[derive(Deserialize, ToSchema)]
struct MarkRead {
    ids: Vec<Uuid>,
}

/// Marks inbox items as read.
#[utoipa::path(request_body = MarkRead, responses((status = 204)))]
#[post("/inbox/read")]
async fn mark_read(caller: Caller, body: Json<MarkRead>) -> Result<HttpResponse> {
    caller
        .store
        .inbox()
        .mark_read(caller.user.id, &body.0.ids)
        .await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Serialize, ToSchema)]
struct UsageSummary {
    /// Since midnight, UTC.
    today: Usage,
    daily_limit: Option<i64>,
}

/// What the user has spent today.
#[utoipa::path(responses((status = 200, body = UsageSummary)))]
#[get("/usage")]
async fn get_usage(gateway: Data<Gateway>, caller: Caller) -> Result<web::Json<UsageSummary>> {
    Ok(web::Json(UsageSummary {
        today: caller.store.usage().today(caller.user.id).await?,
        daily_limit: gateway.chat.daily_tokens,
    }))
}
