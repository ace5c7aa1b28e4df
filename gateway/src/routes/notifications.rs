//! Where the user is called back.

use actix_web::{
    HttpResponse, get, post, put,
    web::{self, Data},
};
use planloop_domain::{
    ids::TargetId,
    input::require_at_most,
    limits,
    notification::{Target, TargetKind},
    refusal::Refusal,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::{Gateway, access::Caller, extract::Json, problem::Result};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(get_notifications)
        .service(set_notifications)
        .service(test_notifications);
}

#[derive(Serialize, ToSchema)]
struct Notifications {
    targets: Vec<Target>,
}

impl Caller {
    async fn notifications(&self) -> Result<Notifications> {
        Ok(Notifications {
            targets: self.store.notifications().targets(self.user.id).await?,
        })
    }
}

/// The user's targets, and how the latest attempt at each went.
#[utoipa::path(responses((status = 200, body = Notifications)))]
#[get("/me/notifications")]
async fn get_notifications(caller: Caller) -> Result<web::Json<Notifications>> {
    caller.notifications().await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
struct WantedTargets {
    targets: Vec<WantedTarget>,
}

#[derive(Deserialize, ToSchema)]
struct WantedTarget {
    kind: TargetKind,
    url: String,
}

/// Replaces the user's targets. One with the same kind and URL keeps its secret.
#[utoipa::path(request_body = WantedTargets, responses((status = 200, body = Notifications)))]
#[put("/me/notifications")]
async fn set_notifications(
    gateway: Data<Gateway>,
    caller: Caller,
    Json(WantedTargets { targets }): Json<WantedTargets>,
) -> Result<web::Json<Notifications>> {
    require_at_most("targets", targets.len(), limits::NOTIFICATION_TARGETS)?;
    let known = caller.notifications().await?.targets;

    let mut wanted = Vec::new();
    for WantedTarget { kind, url } in targets {
        // One that the operator no longer allows must not stand in the way of changing the others.
        let url = match known.iter().any(|target| target.url == url) {
            true => url,
            false => gateway
                .settings
                .notify_hosts
                .read(&url)
                .map_err(Refusal::invalid)?
                .into(),
        };
        wanted.push((kind, url));
    }
    caller
        .store
        .notifications()
        .set_targets(caller.user.id, &wanted)
        .await?;
    caller.notifications().await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
struct TargetTest {
    /// All targets unless given.
    id: Option<TargetId>,
}

/// Queues a test. Its target is `pending` until that has been tried, once.
#[utoipa::path(request_body = TargetTest, responses((status = 202, body = Notifications)))]
#[post("/me/notifications/test")]
async fn test_notifications(caller: Caller, body: Json<TargetTest>) -> Result<HttpResponse> {
    caller
        .store
        .notifications()
        .test(caller.user.id, body.0.id)
        .await?;
    Ok(HttpResponse::Accepted().json(caller.notifications().await?))
}
