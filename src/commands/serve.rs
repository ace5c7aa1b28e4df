//! The long-running roles. Each checks its settings before it starts a store, so that a mistake is reported at once.

use std::{
    fs,
    io::Write,
    net::{SocketAddr, TcpListener},
    os::unix::fs::OpenOptionsExt,
    sync::Arc,
};

use actix_web::{App, HttpServer, web};
use anyhow::{Result, anyhow, ensure};
use planloop_actors::Chat;
use planloop_agent::roster::Roster;
use planloop_domain::job::Queue;
use planloop_store::{Store, tokens};
use planloop_workers::{Metrics, Workers};
use prometheus_client::registry::Registry;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use secrecy::{ExposeSecret, SecretString};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    demo, links,
    settings::{Runner, Settings},
    stores::{Need, Stores},
};

pub async fn up(mut settings: Settings, stores: &mut Stores, is_demo: bool) -> Result<()> {
    let link_command = links::command(&settings, is_demo)?;
    if is_demo {
        demo::prepare(&mut settings)?;
    }
    let roster = settings.roster()?;
    settings.environments(&roster.agents)?;
    let listener = listen(&mut settings)?;
    if settings.runs.runner == Runner::Local && settings.runs.runner_gateway_url.is_none() {
        settings.runs.runner_gateway_url = Some(settings.own_url()?);
    }
    let for_gateway = settings.for_gateway(link_command)?;
    let mut metrics = Registry::default();
    let workers = workers(
        &settings,
        roster.clone(),
        stores,
        Need::Both,
        Vec::new(),
        &mut metrics,
    )
    .await?;
    let shutdown = on_signal()?;
    let chat = chat(&settings, roster, workers.store.clone())?;
    welcome(&settings, &chat.store, true).await?;
    // Workers stop first: their runs need the gateway until the last moment.
    let working = actix_web::rt::spawn(workers.start(shutdown).await);
    Ok(
        planloop_gateway::serve(listener, chat, for_gateway, metrics, async {
            drop(working.await)
        })
        .await?,
    )
}

pub async fn gateway(mut settings: Settings, stores: &mut Stores) -> Result<()> {
    let roster = settings.roster()?;
    settings.environments(&roster.agents)?;
    let listener = listen(&mut settings)?;
    let for_gateway = settings.for_gateway(links::command(&settings, false)?)?;
    let chat = chat(
        &settings,
        roster,
        stores.open(&settings, Need::Shared).await?,
    )?;
    let shutdown = on_signal()?;
    welcome(&settings, &chat.store, false).await?;
    Ok(planloop_gateway::serve(
        listener,
        chat,
        for_gateway,
        Registry::default(),
        shutdown.cancelled(),
    )
    .await?)
}

pub async fn worker(
    settings: Settings,
    stores: &mut Stores,
    queues: Vec<Queue>,
    metrics_listen: Option<SocketAddr>,
) -> Result<()> {
    let mut metrics = Registry::default();
    let workers = workers(
        &settings,
        settings.roster()?,
        stores,
        Need::Shared,
        queues,
        &mut metrics,
    )
    .await?;
    if let Some(address) = metrics_listen {
        let metrics = web::Data::new(metrics);
        let render =
            async |metrics: web::Data<Registry>| planloop_gateway::render_metrics(&metrics);
        let app = move || {
            App::new()
                .app_data(metrics.clone())
                .route("/metrics", web::get().to(render))
                .route("/healthz", web::get().to(async || "ok\n"))
        };
        let server = HttpServer::new(app)
            .workers(1)
            .disable_signals()
            .listen(bind(address, "PLANLOOP_METRICS_LISTEN")?)?;
        actix_web::rt::spawn(server.run());
    }
    let shutdown = on_signal()?;
    println!(
        "Working on {}",
        workers
            .settings
            .queues
            .iter()
            .map(Queue::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    );
    let working = workers.start(shutdown).await;
    working.await;
    Ok(())
}

async fn workers(
    settings: &Settings,
    roster: Roster,
    stores: &mut Stores,
    need: Need,
    queues: Vec<Queue>,
    metrics: &mut Registry,
) -> Result<Arc<Workers>> {
    let parts = worker_parts(settings, roster, queues).await?;
    Ok(Arc::new(parts(
        stores.open(settings, need).await?,
        Metrics::register(metrics),
    )))
}

/// All of a worker that needs no store, so that a wrong setting is reported before one is started.
pub(super) async fn worker_parts(
    settings: &Settings,
    roster: Roster,
    queues: Vec<Queue>,
) -> Result<impl FnOnce(Store, Metrics) -> Workers> {
    let for_workers = settings.for_workers(queues, &roster.agents)?;
    let takes_runs = for_workers.queues.contains(&Queue::Runs);

    let forge = settings.forge_client()?;
    let executor = if takes_runs {
        Some(settings.executor(&roster.agents).await?)
    } else {
        None
    };
    let cache = settings.cache()?;
    if settings.stores.cache_dir.is_none() || takes_runs && settings.runs.runner == Runner::Local {
        settings.writable_data_dir()?;
    }
    cache.prepare().map_err(|error| {
        anyhow!(
            "{} cannot be written ({error}); set PLANLOOP_CACHE_DIR",
            cache.root().display()
        )
    })?;
    let sandbox = match &executor {
        Some(executor) => Some(executor.describe().await),
        None => None,
    };
    Ok(move |store, metrics| Workers {
        store,
        cache,
        roster,
        forge,
        executor,
        sandbox,
        metrics,
        settings: for_workers,
    })
}

fn chat(settings: &Settings, roster: Roster, store: Store) -> Result<Arc<Chat>> {
    Ok(Arc::new(Chat {
        store,

        cache: settings.cache()?,
        site: settings.site(),
        environments: settings.environments(&roster.agents)?,
        roster,
        readers: Default::default(),
        auto_start: settings.runs.auto_start,
        retry_for: settings.retry_for(),
        daily_tokens: settings.model.daily_tokens.filter(|limit| *limit > 0),
    }))
}

fn bind(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    let bound = || {
        let socket = if address.is_ipv4() {
            tokio::net::TcpSocket::new_v4()
        } else {
            tokio::net::TcpSocket::new_v6()
        }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(4096)?.into_std()
    };
    bound().map_err(|error| {
        anyhow!("cannot listen on {address} ({error}); choose another address with {setting}")
    })
}

/// Binds the gateway's port, and puts the real one in the settings in case that was 0.
fn listen(settings: &mut Settings) -> Result<TcpListener> {
    let is_guessable = settings
        .access
        .admin_token
        .as_ref()
        .is_some_and(|token| token.expose_secret().len() < 16);
    ensure!(
        !is_guessable || settings.listen.ip().is_loopback(),
        "PLANLOOP_ADMIN_TOKEN is too short for a gateway on the network: use 16 or more random characters"
    );
    // Each WebSocket is a file, and the usual soft limit is 1,024.
    let limit = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: limit.map(|limit| limit.min(65_536)).or(Some(10_240)),
            maximum: limit,
        },
    );
    let listener = bind(settings.listen, "--listen or PLANLOOP_LISTEN")?;
    settings.listen = listener.local_addr()?;
    Ok(listener)
}

/// Sets up the first user, and says where to go. A sign-in link is kept out of a lone gateway's log.
async fn welcome(settings: &Settings, store: &Store, is_up: bool) -> Result<()> {
    let given = settings.access.admin_token.clone();
    let replace = is_up || given.is_some();
    let admin = store
        .tokens()
        .set_admin_token(
            &given.map_or_else(|| kept_admin_token(settings), Ok)?,
            replace,
        )
        .await?;
    let public_url = settings.public_url()?;
    store.note_public_url(public_url.as_str()).await?;
    println!(
        "Listening on {}",
        settings.own_url()?.as_str().trim_end_matches('/')
    );
    if is_up {
        println!(
            "Sign in: {}",
            links::to_sign_in(&public_url, store, &admin).await?
        );
    }
    Ok(())
}

fn kept_admin_token(settings: &Settings) -> Result<SecretString> {
    settings.writable_data_dir()?;
    let path = settings.admin_token_file()?;
    if let Some(kept) = fs::read_to_string(&path)
        .ok()
        .filter(|kept| !kept.trim().is_empty())
    {
        return Ok(kept.trim().into());
    }
    let token = tokens::generate("pl");
    let file = fs::File::options()
        .create(true)
        .write(true)
        .truncate(true)
        .mode(0o600)
        .open(&path);
    let written = file.and_then(|mut file| writeln!(file, "{}", token.expose_secret()));
    written.map_err(|error| {
        anyhow!(
            "{} cannot be written ({error}); set PLANLOOP_ADMIN_TOKEN or PLANLOOP_DATA_DIR",
            path.display()
        )
    })?;
    Ok(token)
}

/// Cancelled by Ctrl-C or SIGTERM. A second signal ends the process at once, which loses nothing either.
fn on_signal() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let shutdown = CancellationToken::new();
    let cancel = shutdown.clone();
    tokio::spawn(async move {
        let mut next =
            async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
        next().await;
        tracing::info!("shutting down");
        cancel.cancel();
        // `make` and a terminal can both pass on the same Ctrl-C.
        let _ = tokio::time::timeout(std::time::Duration::from_millis(200), async {
            loop {
                next().await
            }
        })
        .await;
        next().await;
        std::process::exit(130);
    });
    Ok(shutdown)
}
