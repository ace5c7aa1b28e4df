//! GitHub's web application flow, for one OAuth app. In place of a password, `login` says who consents.

use std::collections::HashMap;

use actix_web::{HttpRequest, HttpResponse, http::header, web};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{Forge, pages::escape};
use crate::lock;

pub const OAUTH_CLIENT_ID: &str = "test-oauth-client";
pub const OAUTH_CLIENT_SECRET: &str = "test-oauth-secret";

const TROUBLESHOOTING: &str = "https://docs.github.com/apps/managing-oauth-apps/troubleshooting-oauth-app-access-token-request-errors";

type Fields = Vec<(&'static str, String)>;

#[derive(Default)]
pub(super) struct Grants {
    codes: HashMap<String, Consent>,
    tokens: HashMap<String, Grant>,
}

/// What a user's token opens.
#[derive(Clone)]
pub(super) struct Grant {
    pub account: u64,
    pub scopes: Vec<String>,
}

/// What a code stands for, until it is used.
struct Consent {
    grant: Grant,
    redirect_uri: String,
    challenge: Option<String>,
}

#[derive(Deserialize)]
struct Authorize {
    client_id: String,
    redirect_uri: String,
    login: Option<String>,
    #[serde(default)]
    scope: String,
    state: Option<String>,
    code_challenge: Option<String>,
    code_challenge_method: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exchange {
    client_id: String,
    client_secret: String,
    code: String,
    redirect_uri: Option<String>,
    code_verifier: Option<String>,
}

impl Grants {
    pub fn of(&self, token: &str) -> Option<Grant> {
        self.tokens.get(token).cloned()
    }

    fn redeem(&mut self, exchange: &Exchange) -> Fields {
        if exchange.client_id != OAUTH_CLIENT_ID || exchange.client_secret != OAUTH_CLIENT_SECRET {
            let why = "The client_id and/or client_secret passed are incorrect.";
            return failure("incorrect_client_credentials", why);
        }
        let challenge = exchange
            .code_verifier
            .as_ref()
            .map(|verifier| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)));
        let consent = self.codes.remove(&exchange.code);
        let Some(consent) = consent.filter(|consent| consent.challenge == challenge) else {
            let why = "The code passed is incorrect or expired.";
            return failure("bad_verification_code", why);
        };
        let back = exchange.redirect_uri.as_ref();
        if back.is_some_and(|back| *back != consent.redirect_uri) {
            let why =
                "The redirect_uri MUST match the registered callback URL for this application.";
            return failure("redirect_uri_mismatch", why);
        }

        let token = format!("gho_{}", Uuid::new_v4().simple());
        let scope = consent.grant.scopes.join(",");
        self.tokens.insert(token.clone(), consent.grant);
        vec![
            ("access_token", token),
            ("scope", scope),
            ("token_type", "bearer".into()),
        ]
    }
}

pub(super) fn configure(app: &mut web::ServiceConfig) {
    app.route("/login/oauth/authorize", web::get().to(authorize));
    app.route("/login/oauth/access_token", web::post().to(access_token));
}

fn failure(error: &str, description: &str) -> Fields {
    vec![
        ("error", error.into()),
        ("error_description", description.into()),
        ("error_uri", TROUBLESHOOTING.into()),
    ]
}

fn form(fields: &[(&str, String)]) -> String {
    let pairs: Vec<_> = fields
        .iter()
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)))
        .collect();
    pairs.join("&")
}

/// A `login` that has no account declines.
async fn authorize(
    forge: web::Data<Forge>,
    http: HttpRequest,
    query: web::Query<Authorize>,
) -> HttpResponse {
    let asked = query.into_inner();
    if asked.client_id != OAUTH_CLIENT_ID {
        return HttpResponse::NotFound().body("No such application");
    }
    let is_sound = match (&asked.code_challenge, &asked.code_challenge_method) {
        (Some(challenge), Some(method)) => method == "S256" && challenge.len() == 43,
        (None, None) => true,
        _ => false,
    };
    if !is_sound {
        return HttpResponse::BadRequest().body("code_challenge_method must be S256");
    }
    let Some(login) = &asked.login else {
        return choice_of_accounts(&forge, http.query_string());
    };

    let account = lock(&forge.accounts).named(login).map(|found| found.id);
    let mut fields = match account {
        Some(account) => {
            let scopes = asked.scope.split_whitespace().map(String::from).collect();
            let consent = Consent {
                grant: Grant { account, scopes },
                redirect_uri: asked.redirect_uri.clone(),
                challenge: asked.code_challenge,
            };
            let code = Uuid::new_v4().simple().to_string();
            lock(&forge.grants).codes.insert(code.clone(), consent);
            vec![("code", code)]
        }
        None => {
            let why = "The user has denied your application access.";
            failure("access_denied", why)
        }
    };
    fields.extend(asked.state.map(|state| ("state", state)));
    let back = format!("{}?{}", asked.redirect_uri, form(&fields));
    HttpResponse::Found()
        .insert_header((header::LOCATION, back))
        .finish()
}

fn choice_of_accounts(forge: &Forge, query: &str) -> HttpResponse {
    let link = |login: &str, label: &str| {
        let target = format!("?{query}&{}", form(&[("login", login.into())]));
        format!("<p><a href=\"{}\">{}</a>", escape(&target), escape(label))
    };
    let links: String = lock(&forge.accounts)
        .all()
        .map(|account| link(&account.login, &account.login))
        .collect();
    let cancel = link("", "Cancel");
    HttpResponse::Ok()
        .content_type("text/html; charset=utf-8")
        .body(format!(
            "<!doctype html><title>Authorize</title><h1>Authorize as</h1>{links}{cancel}"
        ))
}

/// GitHub answers a failure with a 200 too, and in JSON only if asked to.
async fn access_token(forge: web::Data<Forge>, http: HttpRequest, body: String) -> HttpResponse {
    if let Some(fault) = forge.take_fault(&http).await {
        return fault.response();
    }
    let exchange = serde_json::from_str::<Exchange>(&body).unwrap_or_else(|_| {
        web::Query::<Exchange>::from_query(&body)
            .map(web::Query::into_inner)
            .unwrap_or_default()
    });
    let fields = lock(&forge.grants).redeem(&exchange);

    let accept = http.headers().get(header::ACCEPT);
    let accept = accept.and_then(|value| value.to_str().ok());
    if accept.is_some_and(|kinds| kinds.contains("application/json")) {
        let object: Map<String, Value> = fields
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        return HttpResponse::Ok().json(object);
    }
    HttpResponse::Ok()
        .content_type("application/x-www-form-urlencoded")
        .body(form(&fields))
}
