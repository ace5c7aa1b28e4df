//! Git LFS: the batch API and the `basic` transfer. Objects lie in the repository, under `lfs/`.

use std::{fs, path::PathBuf};

use actix_web::{
    HttpRequest, HttpResponse, Result,
    error::{ErrorNotFound, ErrorUnauthorized, ErrorUnprocessableEntity},
    web::{self, Bytes, Data},
};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Forge;
use crate::lock;

pub(super) fn configure(app: &mut web::ServiceConfig) {
    let routes = web::scope("/{owner}/{name}.git/info/lfs/objects")
        .route("/batch", web::post().to(batch))
        .route("/{oid:[0-9a-f]{64}}", web::get().to(download))
        .route("/{oid:[0-9a-f]{64}}", web::put().to(upload));
    app.service(routes);
}

#[derive(Deserialize)]
struct Batch {
    operation: String,
    objects: Vec<Object>,
}

#[derive(Deserialize)]
struct Object {
    oid: String,
    size: u64,
}

fn store(forge: &Forge, http: &HttpRequest) -> Result<PathBuf> {
    if !forge.admits(http) {
        return Err(ErrorUnauthorized("no token"));
    }
    let name = format!(
        "{}/{}",
        &http.match_info()["owner"],
        &http.match_info()["name"]
    );
    let git = lock(&forge.repos).named(&name).map(|repo| forge.git(repo));
    Ok(git
        .ok_or_else(|| ErrorNotFound("no such repository"))?
        .0
        .join("lfs"))
}

async fn batch(forge: Data<Forge>, http: HttpRequest, body: Bytes) -> Result<HttpResponse> {
    let store = store(&forge, &http)?;
    if let Some(fault) = forge.take_fault(&http).await {
        return Ok(fault.response());
    }
    let Batch { operation, objects } = serde_json::from_slice(&body)?;
    let offer = |Object { oid, size }: Object| {
        let href = format!(
            "{}{}{oid}",
            forge.url,
            http.path().trim_end_matches("batch")
        );
        let mut offer = json!({ "oid": oid, "size": size });
        match (operation.as_str(), store.join(oid).exists()) {
            ("download", false) => {
                offer["error"] = json!({ "code": 404, "message": "Object does not exist" })
            }
            ("upload", true) => {}
            (action, _) => offer["actions"] = json!({ action: { "href": href } }),
        }
        offer
    };
    let objects: Vec<_> = objects.into_iter().map(offer).collect();
    Ok(HttpResponse::Ok()
        .content_type("application/vnd.git-lfs+json")
        .body(json!({ "objects": objects }).to_string()))
}

async fn download(forge: Data<Forge>, http: HttpRequest) -> Result<Vec<u8>> {
    Ok(fs::read(
        store(&forge, &http)?.join(&http.match_info()["oid"]),
    )?)
}

async fn upload(forge: Data<Forge>, http: HttpRequest, body: Bytes) -> Result<HttpResponse> {
    let store = store(&forge, &http)?;
    let oid = &http.match_info()["oid"];
    if hex::encode(Sha256::digest(&body)) != oid {
        return Err(ErrorUnprocessableEntity("the content has another hash"));
    }
    fs::create_dir_all(&store)?;
    fs::write(store.join(oid), body)?;
    Ok(HttpResponse::Ok().finish())
}
