//! Users, for an admin. `{user}` is an id or a name.

use actix_web::{
    HttpResponse, get, patch, post,
    web::{self, Data, Path, Query},
};
use chrono::{DateTime, Utc};
use planloop_domain::{
    ids::UserId,
    refusal::Refusal,
    user::{self, Role, UserRecord},
};
use planloop_store::{tokens::Issued, users};
use secrecy::ExposeSecret;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::{
    Gateway,
    access::Caller,
    extract::{Json, List, Page},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_users)
        .service(invite_user)
        .service(invite_again)
        .service(change_user);
}

/// Every user, newest first, with what they have spent.
#[utoipa::path(params(Page), responses((status = 200, body = List<UserRecord>)))]
#[get("/users")]
async fn list_users(caller: Caller, page: Query<Page>) -> Result<web::Json<List<UserRecord>>> {
    Ok(web::Json(
        caller.store.users().list(page.cursor()?).await?.into(),
    ))
}

#[derive(Deserialize, ToSchema)]
struct NewUser {
    name: String,
    /// `member` by default.
    role: Option<Role>,
}

#[derive(Serialize, ToSchema)]
struct Invitation {
    user: UserRecord,
    /// Signs the user in, once. It is never shown again.
    url: String,
    expires_at: Option<DateTime<Utc>>,
}

async fn invitation(
    gateway: &Gateway,
    caller: &Caller,
    user: UserId,
    code: Issued,
) -> Result<HttpResponse> {
    Ok(HttpResponse::Created().json(Invitation {
        user: caller.store.users().record(user).await?,
        url: user::sign_in_link(&gateway.settings.public_url, code.secret.expose_secret()),
        expires_at: code.record.expires_at,
    }))
}

/// Creates a user, and a link that signs them in.
#[utoipa::path(request_body = NewUser, responses((status = 201, body = Invitation)))]
#[post("/users")]
async fn invite_user(
    gateway: Data<Gateway>,
    caller: Caller,
    Json(NewUser { name, role }): Json<NewUser>,
) -> Result<HttpResponse> {
    let (user, code) = caller
        .store
        .users()
        .invite(name.trim(), role.unwrap_or(Role::Member))
        .await?;
    invitation(&gateway, &caller, user, code).await
}

/// Replaces the link of a user who has not come yet.
#[utoipa::path(responses((status = 201, body = Invitation)))]
#[post("/users/{user}/invitation")]
async fn invite_again(
    gateway: Data<Gateway>,
    caller: Caller,
    user: Path<String>,
) -> Result<HttpResponse> {
    let user = caller.store.users().find(&user).await?;
    let code = caller.store.users().invite_again(&user).await?;
    invitation(&gateway, &caller, user.id, code).await
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserChange {
    role: Option<Role>,
    /// Their tokens and sessions stop working until this is taken back. Their tasks go on.
    disabled: Option<bool>,
    /// Null is the installation's budget, and 0 is no limit.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<i64>)]
    daily_tokens: Option<Option<i64>>,
}

/// Tells a null from a field that is left out.
fn given<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<i64>>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}

/// Refused if it would leave no admin.
#[utoipa::path(request_body = UserChange, responses((status = 200, body = UserRecord)))]
#[patch("/users/{user}")]
async fn change_user(
    caller: Caller,
    user: Path<String>,
    body: Json<UserChange>,
) -> Result<web::Json<UserRecord>> {
    let UserChange {
        role,
        disabled,
        daily_tokens,
    } = body.0;
    if daily_tokens.flatten().is_some_and(i64::is_negative) {
        return Err(Refusal::invalid("`daily_tokens` must not be negative.").into());
    }
    let all = caller.store.users();
    let user = all.find(&user).await?;
    all.change(
        &user,
        users::UserChange {
            role,
            disabled,
            daily_tokens,
        },
    )
    .await?;
    Ok(web::Json(all.record(user.id).await?))
}
