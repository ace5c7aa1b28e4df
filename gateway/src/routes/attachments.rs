//! Screenshots and text files for a conversation's messages.

use actix_web::{
    HttpResponse, delete, get,
    http::header::{self, ContentDisposition},
    post,
    web::{self, Path, Query},
};
use planloop_domain::{
    attachment::{self, Attachment, Upload},
    limits,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{access::Caller, extract::read_body, problem::Result};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(upload_attachment)
        .service(get_attachment)
        .service(delete_attachment);
}

#[derive(Deserialize, IntoParams)]
struct Naming {
    /// The file's name, by which a plan can cite it.
    name: Option<String>,
}

/// Stores an image or a text file, for a message to name.
#[utoipa::path(
    params(Naming),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 201, body = Attachment))
)]
#[post("/conversations/{id}/attachments")]
async fn upload_attachment(
    caller: Caller,
    id: Path<Uuid>,
    naming: Query<Naming>,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let conversation = caller.own_conversation(*id).await?;
    let content = match read_body(payload.into_inner(), limits::IMAGE_BYTES).await {
        Err(problem) if problem.code == "too_large" => return Err(attachment::too_large().into()),
        content => content?,
    };
    let upload = Upload::read(naming.name.as_deref().unwrap_or_default(), content)?;
    Ok(HttpResponse::Created().json(caller.store.attachments().add(conversation, upload).await?))
}

/// The file, as an image or as plain text. A browser saves it, and never shows it as a page.
#[utoipa::path(responses((status = 200, body = String, content_type = "application/octet-stream")))]
#[get("/conversations/{id}/attachments/{attachment}")]
async fn get_attachment(caller: Caller, path: Path<(Uuid, Uuid)>) -> Result<HttpResponse> {
    let conversation = caller.conversation(path.0).await?.0.id;
    let (found, content) = caller
        .store
        .attachments()
        .get(conversation, path.1.into())
        .await?;
    let charset = if found.is_image() {
        ""
    } else {
        "; charset=utf-8"
    };
    Ok(HttpResponse::Ok()
        .content_type(format!("{}{charset}", found.media_type))
        .insert_header(ContentDisposition::attachment(found.name))
        .insert_header((
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; sandbox",
        ))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .body(content))
}

/// Removes one that no message names.
#[utoipa::path(responses((status = 204)))]
#[delete("/conversations/{id}/attachments/{attachment}")]
async fn delete_attachment(caller: Caller, path: Path<(Uuid, Uuid)>) -> Result<HttpResponse> {
    let conversation = caller.own_conversation(path.0).await?;
    caller
        .store
        .attachments()
        .remove_unsent(conversation, path.1.into())
        .await?;
    Ok(HttpResponse::NoContent().finish())
}
