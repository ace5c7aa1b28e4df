//! The web app's files. They hold no data, so they are served without a token: the app shows its sign-in page.

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, header},
};
use rust_embed::Embed;

use crate::{problem::Result, routes::no_route};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; \
    connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

#[derive(Embed)]
#[folder = "$PLANLOOP_EMBEDDED_UI"]
struct Files;

pub(crate) async fn serve(request: HttpRequest) -> Result<HttpResponse> {
    let path = request.path().trim_start_matches('/');
    // Any path that could be one of the app's own pages gets the app, which does its own routing.
    let is_page = !path.contains('.')
        && !["api/", "assets/", "runner/", "webhooks/"]
            .iter()
            .any(|prefix| path.starts_with(prefix));
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD) && !path.contains("..");
    let Some(file) = is_read
        .then(|| Files::get(if is_page { "index.html" } else { path }))
        .flatten()
    else {
        return no_route().await;
    };
    let caching = if path.starts_with("assets/") {
        "public, max-age=31536000, immutable"
    } else {
        "no-cache"
    };
    Ok(HttpResponse::Ok()
        .content_type(file.metadata.mimetype())
        .insert_header((header::CACHE_CONTROL, caching))
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((header::REFERRER_POLICY, "same-origin"))
        .body(file.data.into_owned()))
}
