//! The forge's webhook. Nothing in it is believed: a delivery that is signed only makes the next poll happen now.

use actix_web::{HttpRequest, HttpResponse, post, web, web::Data};
use hmac::{Hmac, KeyInit, Mac};
use planloop_domain::{
    feedback,
    job::Job,
    refusal::{Refusal, RefusalKind},
};
use secrecy::ExposeSecret;
use serde_json::Value;
use sha2::Sha256;

use crate::{
    Gateway,
    extract::{parse_json, read_body},
    problem::{Problem, Result},
};

#[post("/webhooks/forge")]
pub(crate) async fn receive(
    gateway: Data<Gateway>,
    request: HttpRequest,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let secret = gateway
        .settings
        .webhook_secret
        .as_ref()
        .ok_or_else(|| Refusal::not_found("webhook; set PLANLOOP_WEBHOOK_SECRET"))?;
    let body = read_body(payload.into_inner(), gateway.settings.max_body_bytes).await?;
    let header = request
        .headers()
        .get("x-hub-signature-256")
        .map(|value| value.as_bytes());
    let signature = header
        .and_then(|value| hex::decode(value.strip_prefix(b"sha256=")?).ok())
        .unwrap_or_default();
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
        .map_err(Problem::internal)?;
    if mac.chain_update(&body).verify_slice(&signature).is_err() {
        return Err(Refusal::new(
            RefusalKind::Unauthenticated,
            "invalid_signature",
            "X-Hub-Signature-256 does not match PLANLOOP_WEBHOOK_SECRET.",
        )
        .into());
    }
    let event: Value = parse_json(&body)?;
    if let Some(repo) = event["repository"]["full_name"].as_str() {
        let number = event["pull_request"]["number"]
            .as_i64()
            .or(event["issue"]["number"].as_i64());
        let store = gateway.store.traced(uuid::Uuid::new_v4());
        if event["comment"]["body"]
            .as_str()
            .and_then(feedback::after_command)
            .is_some()
            && let Ok(repo) = repo.parse()
            && gateway.chat.site.allow(&repo).is_ok()
        {
            store.mentions().look_now(&repo).await?;
        }
        for task in store.tasks().with_open_pull(repo, number).await? {
            store
                .jobs()
                .enqueue(task.conversation_id, Job::FollowPull(task.id))
                .await?;
        }
    }
    Ok(HttpResponse::NoContent().finish())
}
