//! The gateway: the HTTP API, the WebSocket, MCP, the runner's routes and the embedded web UI.

mod access;
pub mod checks;
mod extract;
mod health;
pub mod mcp;
mod openapi;
mod problem;
mod queue_watch;
mod routes;
mod runner;
mod socket;
mod tools;
mod ui;
mod views;
mod weak_map;
mod webhook;

use std::{net::TcpListener, num::NonZeroU32, sync::Arc, time::Duration};

use actix_web::{App, HttpServer, middleware, web};
use governor::{DefaultKeyedRateLimiter, Quota};
use planloop_actors::{Chat, Registry};
use planloop_domain::{
    ids::{RunId, TokenId, UserId},
    notification::Destinations,
};
use planloop_signin::SignIn;
use planloop_store::Store;
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use url::Url;
use utoipa_actix_web::AppExt;

use crate::weak_map::WeakMap;
pub use crate::{health::render_metrics, openapi::document, tools::Toolbox};

/// How often open sockets are checked for events that they missed, and for tokens that were revoked.
const SOCKET_SWEEP: Duration = Duration::from_secs(2);

pub struct GatewaySettings {
    pub public_url: Url,
    /// Requests a minute for one user.
    pub rate_limit: Option<NonZeroU32>,
    pub max_body_bytes: usize,
    pub webhook_secret: Option<SecretString>,

    pub sign_in: SignIn,
    /// With a user's name after it, this prints a sign-in link on the server.
    pub link_command: String,
    pub notify_hosts: Destinations,
    /// Shown on every page.
    pub banner: Option<String>,
    /// Offered as a first message.
    pub suggestion: Option<String>,
}

struct Gateway {
    store: Store,
    chat: Arc<Chat>,
    actors: Registry,
    settings: GatewaySettings,
    limiter: Option<DefaultKeyedRateLimiter<UserId>>,
    metrics: health::Metrics,
    /// Cancelled to close the sockets that a token opened.
    sockets: WeakMap<TokenId, CancellationToken>,
    /// The model calls of planloop's own implementer take turns, so that it cannot outrun its budget with many at once.
    model_turns: WeakMap<RunId, tokio::sync::Mutex<()>>,
    relay_slots: WeakMap<RunId, runner::Slots>,
    closing: CancellationToken,
}

impl Gateway {
    fn toolbox(&self) -> Toolbox {
        Toolbox {
            store: self.store.clone(),
            site: self.chat.site.clone(),
            public_url: self.settings.public_url.clone(),
        }
    }
}

/// Serves until `shutdown`, and then hands its conversations over. Must run inside an actix system.
pub async fn serve(
    listener: TcpListener,
    chat: Arc<Chat>,
    settings: GatewaySettings,
    registry: prometheus_client::registry::Registry,
    shutdown: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let gateway = web::Data::new(Gateway {
        store: chat.store.clone(),
        actors: Registry::start(chat.clone()),
        chat,
        limiter: settings
            .rate_limit
            .map(|limit| DefaultKeyedRateLimiter::keyed(Quota::per_minute(limit))),
        settings,
        metrics: health::Metrics::new(registry),
        sockets: WeakMap::default(),
        model_turns: WeakMap::default(),
        relay_slots: WeakMap::default(),
        closing: CancellationToken::new(),
    });
    let for_apps = gateway.clone();
    let app = move || {
        let app = App::new()
            .app_data(for_apps.clone())
            .configure(extract::configure);
        let app = app
            .into_utoipa_app()
            .configure(routes::configure)
            .into_app();
        app.configure(|app| mcp::configure(app, &for_apps))
            .configure(runner::configure)
            .configure(health::configure)
            .service(webhook::receive)
            .service(
                web::scope("")
                    .wrap(middleware::Compress::default())
                    .default_service(web::to(ui::serve)),
            )
            .wrap(middleware::from_fn(health::observe))
    };
    let server = HttpServer::new(app)
        .disable_signals()
        .shutdown_timeout(2)
        .keep_alive(Duration::from_secs(75))
        .tcp_nodelay(true);
    let server = server.listen(listener)?.run();
    let handle = server.handle();
    let stop = async {
        tokio::select! {
            () = shutdown => {}
            () = sweep_sockets(&gateway) => {}
            () = queue_watch::run(&gateway.store) => {}
        }
        gateway.actors.shut_down().await;
        gateway.closing.cancel();
        handle.stop(true).await;
        Ok(())
    };
    tokio::try_join!(server, stop).map(drop)
}

async fn sweep_sockets(gateway: &Gateway) {
    loop {
        tokio::time::sleep(SOCKET_SWEEP).await;
        let (tokens, sockets): (Vec<_>, Vec<_>) = gateway.sockets.entries().into_iter().unzip();
        if tokens.is_empty() {
            continue;
        }
        if let Ok(live) = gateway.store.tokens().live(&tokens).await {
            let revoked = tokens
                .iter()
                .zip(sockets)
                .filter(|(token, _)| !live.contains(token));
            revoked.for_each(|(_, sockets)| sockets.cancel());
        }
        let _ = gateway.store.events().announce_progress().await;
    }
}
