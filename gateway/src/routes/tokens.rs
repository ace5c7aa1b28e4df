//! The caller's own tokens and browser sessions.

use actix_web::{
    HttpResponse, delete, get, patch, post,
    web::{self, Path},
};
use planloop_domain::user::{TokenKind, TokenRecord};
use planloop_store::tokens::Issued;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    access::Caller,
    extract::{Json, List},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_tokens)
        .service(create_token)
        .service(rename_token)
        .service(revoke_token);
}

#[derive(Serialize, ToSchema)]
struct Token {
    #[serde(flatten)]
    record: TokenRecord,
    /// This request was made with it.
    current: bool,
}

/// The caller's tokens, and then their browser sessions.
#[utoipa::path(responses((status = 200, body = List<Token>)))]
#[get("/me/tokens")]
async fn list_tokens(caller: Caller) -> Result<web::Json<List<Token>>> {
    let records = caller.store.tokens().of(caller.user.id).await?.into_iter();
    let tokens = records.map(|record| Token {
        current: record.id == caller.token,
        record,
    });
    Ok(web::Json(tokens.collect::<Vec<_>>().into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum WantedKind {
    Api,
    Mcp,
}

#[derive(Deserialize, ToSchema)]
struct WantedToken {
    name: String,
    /// `api` can do all that its user can. `mcp` opens only the MCP tools.
    kind: WantedKind,
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    #[serde(flatten)]
    record: TokenRecord,
    /// It is never shown again.
    token: String,
}

#[utoipa::path(request_body = WantedToken, responses((status = 201, body = NewToken)))]
#[post("/me/tokens")]
async fn create_token(
    caller: Caller,
    Json(WantedToken { name, kind }): Json<WantedToken>,
) -> Result<HttpResponse> {
    let kind = match kind {
        WantedKind::Api => TokenKind::Api,
        WantedKind::Mcp => TokenKind::Mcp,
    };
    let Issued { record, secret } = caller
        .store
        .tokens()
        .create_named(&caller.user, kind, &name)
        .await?;
    Ok(HttpResponse::Created().json(NewToken {
        record,
        token: secret.expose_secret().into(),
    }))
}

#[derive(Deserialize, ToSchema)]
struct TokenName {
    name: String,
}

#[utoipa::path(request_body = TokenName, responses((status = 204)))]
#[patch("/me/tokens/{id}")]
async fn rename_token(
    caller: Caller,
    id: Path<Uuid>,
    body: Json<TokenName>,
) -> Result<HttpResponse> {
    caller
        .store
        .tokens()
        .rename(caller.user.id, (*id).into(), &body.0.name)
        .await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Also ends the browser sessions that it was traded for.
#[utoipa::path(responses((status = 204)))]
#[delete("/me/tokens/{id}")]
async fn revoke_token(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller
        .store
        .tokens()
        .revoke_own(&caller.user, (*id).into())
        .await?;
    Ok(HttpResponse::NoContent().finish())
}
