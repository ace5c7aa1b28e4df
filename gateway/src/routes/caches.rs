//! The warm cache, for an admin.

use actix_web::{
    HttpResponse, delete, get,
    web::{self, Data, Query},
};
use chrono::{DateTime, Utc};
use planloop_domain::{refusal::Refusal, repo_name::RepoName};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::{
    Gateway,
    problem::{Problem, Result},
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_warm_caches).service(clear_warm_caches);
}

#[derive(Serialize, ToSchema)]
struct WarmCaches {
    /// The most recently used first.
    items: Vec<WarmCache>,
    /// For all together. With 0, nothing is kept.
    limit_bytes: u64,
}

#[derive(Serialize, ToSchema)]
struct WarmCache {
    repo: RepoName,
    /// One for each state of its `cache_key`.
    entries: usize,
    bytes: u64,
    used_at: DateTime<Utc>,
}

/// What set-up commands have left for later runs, by repository.
#[utoipa::path(responses((status = 200, body = WarmCaches)))]
#[get("/warm-caches")]
async fn list_warm_caches(gateway: Data<Gateway>) -> Result<web::Json<WarmCaches>> {
    let warm = gateway.chat.cache.warm();
    let limit_bytes = warm.limit;
    let mut items: Vec<WarmCache> = Vec::new();
    for entry in web::block(move || warm.entries())
        .await
        .map_err(Problem::internal)?
    {
        match items.iter_mut().find(|item| item.repo == entry.repo) {
            Some(item) => {
                item.entries += 1;
                item.bytes += entry.bytes;
            }
            None => items.push(WarmCache {
                repo: entry.repo,
                entries: 1,
                bytes: entry.bytes,
                used_at: entry.used.into(),
            }),
        }
    }
    Ok(web::Json(WarmCaches { items, limit_bytes }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Only {
    /// As `owner/name`. Without it, every repository's is cleared.
    repo: Option<String>,
}

/// Has the next run start cold.
#[utoipa::path(params(Only), responses((status = 204)))]
#[delete("/warm-caches")]
async fn clear_warm_caches(gateway: Data<Gateway>, only: Query<Only>) -> Result<HttpResponse> {
    let repo: Option<RepoName> = only
        .repo
        .as_deref()
        .map(str::parse)
        .transpose()
        .map_err(Refusal::invalid)?;
    let warm = gateway.chat.cache.warm();
    let cleared = web::block(move || warm.clear(repo.as_ref())).await;
    cleared
        .map_err(Problem::internal)?
        .map_err(Problem::internal)?;
    Ok(HttpResponse::NoContent().finish())
}
