//! The OpenAPI document, generated from the handlers. The web app's types are generated from it in turn.

use std::sync::LazyLock;

use actix_web::{App, HttpResponse, get};
use planloop_domain::event::{Delta, Event};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_actix_web::AppExt;

use crate::{problem::Problem, routes, socket::Frame};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "planloop",
        description = "Conversations, plans and tasks.",
        license(name = "MIT")
    ),
    components(schemas(Problem, Event, Delta, Frame))
)]
struct Base;

pub fn document() -> Value {
    let (_, generated) = App::new()
        .into_utoipa_app()
        .openapi(Base::openapi())
        .configure(routes::configure)
        .split_for_parts();
    let mut document = json!(generated);
    document["components"]["securitySchemes"] = json!({
        "token": { "type": "http", "scheme": "bearer" },
        "cookie": { "type": "apiKey", "in": "cookie", "name": crate::access::COOKIE },
    });
    document["security"] = json!([{ "token": [] }, { "cookie": [] }]);
    let paths = document["paths"]
        .as_object_mut()
        .into_iter()
        .flat_map(|paths| paths.values_mut());
    for operation in paths
        .filter_map(Value::as_object_mut)
        .flat_map(|path| path.values_mut())
    {
        let schema = json!({ "$ref": "#/components/schemas/Problem" });
        operation["responses"]["default"] = json!({ "description": "A refusal or failure", "content": { "application/problem+json": { "schema": schema } } });
    }
    document
}

/// This document.
#[utoipa::path(responses((status = 200, body = Object)))]
#[get("/openapi.json")]
pub(crate) async fn get_openapi() -> HttpResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());
    HttpResponse::Ok()
        .content_type("application/json")
        .body(DOCUMENT.as_str())
}
