//! The routes under `/api/v1`. Registering one here also puts it in the OpenAPI document.

mod account;
mod admin;
mod agents;
mod attachments;
mod audit;
mod caches;
mod conversations;
mod members;
mod notifications;
mod sessions;
mod sign_in;
mod tasks;
mod tokens;
mod tools;
mod users;

use actix_web::{HttpResponse, middleware::from_fn, web};
use planloop_domain::refusal::Refusal;
use utoipa_actix_web::{scope, service_config::ServiceConfig};

use crate::{
    access::{require_admin, require_user},
    openapi,
    problem::Result,
    socket,
};

pub(crate) fn configure(app: &mut ServiceConfig) {
    let api = scope("/api/v1")
        .wrap(from_fn(require_user))
        .configure(account::configure)
        .configure(sign_in::configure)
        .configure(tokens::configure)
        .configure(conversations::configure)
        .configure(members::configure)
        .service(socket::open_socket)
        .configure(sessions::configure)
        .configure(tasks::configure)
        .configure(agents::configure)
        .configure(tools::configure)
        .configure(attachments::configure)
        .configure(notifications::configure)
        .service(openapi::get_openapi)
        .service(
            scope("/admin")
                .wrap(from_fn(require_admin))
                .configure(admin::configure)
                .configure(caches::configure)
                .configure(users::configure)
                .configure(audit::configure),
        )
        .default_service(web::to(no_route));
    app.configure(sign_in::configure_public).service(api);
}

pub(crate) async fn no_route() -> Result<HttpResponse> {
    Err(Refusal::not_found("route").into())
}
