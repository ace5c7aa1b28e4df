//! What belongs to the user rather than to one conversation.

use actix_web::{
    HttpResponse, get, post, put,
    web::{self, Data, Query},
};
use chrono::{DateTime, Days, NaiveTime, Utc};
use planloop_domain::{
    access::RepoAccess,
    account::LinkedAccount,
    inbox::InboxItem,
    refusal::Refusal,
    repo_name::RepoName,
    usage::{self, Usage},
    user::{self, User},
};
use planloop_store::paging::PAGE;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    Gateway,
    access::Caller,
    extract::{Json, List, Page},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(get_me)
        .service(set_forge_login)
        .service(list_repos)
        .service(get_inbox)
        .service(mark_read)
        .service(get_usage);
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
    /// Those that the caller can sign in with.
    accounts: Vec<LinkedAccount>,
    /// With `forge`, the caller needs a linked forge account, and may do what that may.
    repo_access: RepoAccess,
}

/// The caller, and how this installation is set up.
#[utoipa::path(responses((status = 200, body = Me)))]
#[get("/me")]
async fn get_me(gateway: Data<Gateway>, caller: Caller) -> Result<web::Json<Me>> {
    Ok(web::Json(Me {
        forge_login: caller.store.accounts().forge_login(caller.user.id).await?,
        accounts: caller.store.accounts().of(caller.user.id).await?,
        repo_access: caller.store.access().mode(),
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
    if caller.store.access().mode() == RepoAccess::Forge {
        let message = "Here only a linked forge account counts. Link yours on the Account page.";
        return Err(Refusal::conflict("forge_not_linked", message).into());
    }
    let login = user::forge_login(body.0.login.as_deref().unwrap_or_default())?;
    caller
        .store
        .accounts()
        .claim_forge_login(caller.user.id, login)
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
    let mut recent = caller.store.repos().recent(caller.user.id, PAGE).await?;
    caller
        .store
        .access()
        .sift(caller.user.id, &mut recent, |recent| recent.repo.as_str())
        .await?;
    let items = recent.into_iter().map(|recent| RecentRepo {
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
    let mut page = caller
        .store
        .inbox()
        .list(caller.user.id, page.cursor()?)
        .await?;
    let mut unread = caller.store.inbox().unread(caller.user.id).await?;
    let access = caller.store.access();
    access
        .sift(caller.user.id, &mut page.items, |item| item.repo.as_str())
        .await?;
    access
        .sift(caller.user.id, &mut unread, |(repo, _)| repo)
        .await?;
    Ok(web::Json(Inbox {
        items: page.items,
        next: page.next,
        unread: unread.iter().map(|(_, count)| count).sum(),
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
    /// When `today` starts again from nothing.
    renews_at: DateTime<Utc>,
}

/// What the user has spent today.
#[utoipa::path(responses((status = 200, body = UsageSummary)))]
#[get("/usage")]
async fn get_usage(gateway: Data<Gateway>, caller: Caller) -> Result<web::Json<UsageSummary>> {
    let own = caller.store.users().daily_tokens(caller.user.id).await?;
    Ok(web::Json(UsageSummary {
        today: caller.store.usage().today(caller.user.id).await?,
        daily_limit: usage::daily_limit(own, gateway.chat.daily_tokens),
        renews_at: (Utc::now().date_naive() + Days::new(1))
            .and_time(NaiveTime::MIN)
            .and_utc(),
    }))
}
