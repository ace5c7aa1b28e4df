//! The demo: the real product, with its settings pointed at a scripted model and a stand-in forge.

use std::{fs, net::TcpListener, time::Duration};

use anyhow::Result;
use planloop_domain::{access::RepoAccess, repo_name::ForgeKind};
use planloop_standins::DEMO_REPO;
use planloop_store::tokens;
use secrecy::ExposeSecret;
use url::Url;

use crate::settings::{Model, Runner, Sandbox, Settings, SignIn};

/// Inside the data directory.
pub const FOLDER: &str = "demo";
const BANNER: &str = "Demo: the model is scripted and the forge is a stand-in. For real ones, set `ANTHROPIC_API_KEY` \
    and `GITHUB_TOKEN`, and restart without `--demo`.";

pub fn use_own_data(settings: &mut Settings) -> Result<()> {
    settings.data_dir = Some(settings.writable_data_dir()?.join(FOLDER));
    settings.stores.database_url = None;
    settings.stores.redis_url = None;
    settings.stores.cache_dir = None;
    Ok(())
}

/// Starts the stand-ins, and replaces every setting that could lead to a real service or to real data.
pub fn prepare(settings: &mut Settings) -> Result<()> {
    use_own_data(settings)?;
    let folder = settings.writable_data_dir()?;
    // Stored links hold the port, so the same one is used again if it is free.
    let port_file = folder.join("stand-in-port");
    let earlier = fs::read_to_string(&port_file)
        .ok()
        .and_then(|port| port.parse().ok())
        .unwrap_or(0);
    let listener =
        TcpListener::bind(("127.0.0.1", earlier)).or_else(|_| TcpListener::bind("127.0.0.1:0"))?;
    fs::write(port_file, listener.local_addr()?.port().to_string())?;
    let url: Url = format!("http://{}", listener.local_addr()?).parse()?;
    let model_key = tokens::generate("demo");
    let forge_token = tokens::generate("demo");
    let options = planloop_standins::Options {
        folder: folder.join("stand-in"),
        model_key: model_key.expose_secret().into(),
        forge_token: forge_token.expose_secret().into(),
        pace: Duration::from_millis(30),
        control: false,
        sample_repo: Some(DEMO_REPO.into()),
    };
    actix_web::rt::spawn(planloop_standins::start(listener, options)?);

    let Settings {
        access,
        sign_in,
        model,
        forge,
        runs,
        ..
    } = settings;
    access.banner = Some(BANNER.into());
    access.suggestion = Some(format!("Add a --shout option to {DEMO_REPO}"));
    access.repo_access = RepoAccess::Shared;
    *sign_in = SignIn::default();
    *model = Model {
        model: Some("anthropic/scripted".into()),
        anthropic_api_key: Some(model_key),
        anthropic_base_url: Some(url.clone()),
        ..Model::default()
    };
    forge.forge = ForgeKind::GitHub;
    forge.github_server_url = url;
    forge.github_token = Some(forge_token);
    forge.github_api_url = None;
    forge.git_url = None;
    forge.github_app_id = None;
    forge.github_app_private_key = None;
    forge.allowed_repos = Vec::new();
    forge.poll_seconds = 2;
    forge.checks_wait_seconds = 2;
    // The script's commands are known, so a machine without a sandbox can run them.
    runs.runner = Runner::Local;
    runs.sandbox = Sandbox::Preferred;
    runs.runner_gateway_url = None;
    runs.environments = None;
    Ok(())
}
