//! The audit trail, for an admin.

use actix_web::{
    HttpResponse, get,
    http::header::ContentDisposition,
    web::{self, Bytes, Query},
};
use chrono::{DateTime, Utc};
use futures::stream;
use planloop_domain::audit::AuditEntry;
use planloop_store::{Store, audit::AuditFilter, paging::Cursor};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::{
    access::Caller,
    extract::{List, Page},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_audit).service(export_audit);
}

#[derive(Deserialize, IntoParams)]
struct Narrowing {
    /// The name of whoever acted.
    user: Option<String>,
    /// Such as `plan.approve`, or `task` for all that start so.
    action: Option<String>,
    /// `owner/name`.
    repo: Option<String>,
    since: Option<DateTime<Utc>>,
    /// Up to this time, without it.
    until: Option<DateTime<Utc>>,
}

impl From<Narrowing> for AuditFilter {
    fn from(
        Narrowing {
            user,
            action,
            repo,
            since,
            until,
        }: Narrowing,
    ) -> Self {
        let typed =
            |text: Option<String>| Some(text?.trim().to_owned()).filter(|text| !text.is_empty());
        Self {
            user: typed(user),
            action: typed(action),
            repo: typed(repo),
            since,
            until,
        }
    }
}

/// Who did what, newest first.
#[utoipa::path(params(Narrowing, Page), responses((status = 200, body = List<AuditEntry>)))]
#[get("/audit")]
async fn list_audit(
    caller: Caller,
    narrowing: Query<Narrowing>,
    page: Query<Page>,
) -> Result<web::Json<List<AuditEntry>>> {
    let entries = caller
        .store
        .audit()
        .list(&narrowing.0.into(), page.cursor()?)
        .await?;
    Ok(web::Json(entries.into()))
}

/// All the entries that fit, newest first, as JSON lines. If Postgres fails on the way, the download breaks off.
#[utoipa::path(params(Narrowing), responses((status = 200, body = String, content_type = "application/x-ndjson")))]
#[get("/audit/export")]
async fn export_audit(caller: Caller, narrowing: Query<Narrowing>) -> Result<HttpResponse> {
    let filter = AuditFilter::from(narrowing.0);
    let pages = stream::try_unfold(Some(Cursor::parse(None)?), move |cursor| {
        lines(caller.store.clone(), filter.clone(), cursor)
    });
    Ok(HttpResponse::Ok()
        .content_type("application/x-ndjson")
        .insert_header(ContentDisposition::attachment("planloop-audit.jsonl"))
        .streaming(pages))
}

/// The page at `cursor`, and where the next begins.
async fn lines(
    store: Store,
    filter: AuditFilter,
    cursor: Option<Cursor>,
) -> planloop_store::Result<Option<(Bytes, Option<Cursor>)>> {
    let Some(cursor) = cursor else {
        return Ok(None);
    };
    let page = store.audit().list(&filter, cursor).await?;
    let mut lines = Vec::new();
    for entry in &page.items {
        serde_json::to_writer(&mut lines, entry)?;
        lines.push(b'\n');
    }
    let next = page
        .next
        .map(|next| Cursor::parse(Some(&next)))
        .transpose()?;
    Ok(Some((lines.into(), next)))
}
