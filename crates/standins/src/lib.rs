//! A scripted model and a small forge, served over HTTP, for tests, benchmarks and the demo.
//!
//! Nothing here uses planloop's own crates, so that a mistake in a client cannot be shared by its stand-in.

mod forge;
mod model;

use std::{
    net::TcpListener,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use actix_web::{App, HttpServer, dev::Server, web};

pub use crate::forge::{OAUTH_CLIENT_ID, OAUTH_CLIENT_SECRET, SAMPLE};

/// In a run for this repository, the scripted model asks a question.
pub const DEMO_REPO: &str = "demo/greeter";

pub struct Options {
    /// Holds the forge's repositories, issues and pull requests.
    pub folder: PathBuf,
    /// The keys that requests must carry.
    pub model_key: String,
    pub forge_token: String,
    /// The pause between two pieces of a reply.
    pub pace: Duration,
    /// Serve the `/_control` routes, and keep the requests that they list.
    pub control: bool,
    /// Created from the sample if it is missing, and given a check that wants a changelog.
    pub sample_repo: Option<String>,
}

/// The model is at `/v1`, the forge's API at `/api/v3`, and its pages and git at `/{owner}/{name}`.
pub fn start(listener: TcpListener, options: Options) -> anyhow::Result<Server> {
    let url = format!("http://{}", listener.local_addr()?);
    let model = web::Data::new(model::Model::new(&options));
    let forge = web::Data::new(forge::Forge::open(&options, url)?);
    let app = move || {
        let mut app = App::new().app_data(model.clone()).app_data(forge.clone());
        if options.control {
            app = app
                .configure(model::control)
                .configure(forge::control::configure);
        }
        app.app_data(web::PayloadConfig::new(256 << 20))
            .app_data(web::JsonConfig::default().limit(256 << 20))
            .configure(model::configure)
            .configure(forge::configure)
    };
    Ok(HttpServer::new(app)
        .workers(2)
        .keep_alive(Duration::from_secs(300))
        // A client keeps a spare connection for 90 s, and would read a 408 on it as the answer to its next request.
        .client_request_timeout(Duration::from_secs(300))
        .disable_signals()
        .shutdown_timeout(0)
        .tcp_nodelay(true)
        .listen(listener)?
        .run())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The latest requests, for tests to look at.
struct Journal {
    entries: Option<Mutex<std::collections::VecDeque<serde_json::Value>>>,
}

impl Journal {
    const CAPACITY: usize = 2_000;

    fn new(enabled: bool) -> Self {
        Self {
            entries: enabled.then(Mutex::default),
        }
    }

    fn record(&self, entry: impl FnOnce() -> serde_json::Value) {
        if let Some(entries) = &self.entries {
            let entry = entry();
            let mut entries = lock(entries);
            if entries.len() == Self::CAPACITY {
                entries.pop_front();
            }
            entries.push_back(entry);
        }
    }

    fn clear(&self) {
        self.entries
            .iter()
            .for_each(|entries| lock(entries).clear());
    }

    fn list(&self) -> web::Json<Vec<serde_json::Value>> {
        web::Json(
            self.entries
                .iter()
                .flat_map(|entries| lock(entries).clone())
                .collect(),
        )
    }
}
