//! Every setting. `docs/configuration.md` describes them; `parts` turns them into what the other crates take.

mod config;
mod parts;
mod provider;
mod roster;
mod sign_in;

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf};

use clap::{ArgAction, Args, ValueEnum, builder::BoolishValueParser, value_parser};
use http::{HeaderMap, HeaderName, HeaderValue};
use planloop_domain::user::Author;
use planloop_domain::{
    access::RepoAccess,
    egress::{Egress, Mirror},
    input::one_of,
    notification::PrivateHost,
    repo_name::ForgeKind,
    usage::Price,
};
use planloop_repo::content::Content;
use secrecy::SecretString;
use url::Url;

pub use self::sign_in::SignIn;

#[derive(Args)]
pub struct Settings {
    /// Where the repository cache, the private stores and the first token are kept [default: ~/.local/share/planloop]
    #[arg(long, env = "PLANLOOP_DATA_DIR", help_heading = "Settings")]
    pub data_dir: Option<PathBuf>,
    #[arg(long, env = "PLANLOOP_LISTEN", default_value = "127.0.0.1:8080", value_parser = address, help_heading = "Settings")]
    pub listen: SocketAddr,
    /// Which log lines to write, as in `RUST_LOG`
    #[arg(
        long,
        env = "PLANLOOP_LOG",
        default_value = "warn,planloop=info,octocrab=off",
        help_heading = "Settings"
    )]
    pub log: String,
    #[arg(
        long,
        env = "PLANLOOP_LOG_FORMAT",
        default_value = "text",
        help_heading = "Settings"
    )]
    pub log_format: LogFormat,
    /// How long a failure that may pass is tried again, at least, before its user has to retry
    #[arg(long, env = "PLANLOOP_RETRY_SECONDS", default_value_t = 90, value_parser = value_parser!(u32).range(..=600), help_heading = "Settings")]
    pub retry_seconds: u32,
    #[command(flatten)]
    pub stores: Stores,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub sign_in: SignIn,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub forge: Forge,
    #[command(flatten)]
    pub runs: Runs,
    #[command(flatten)]
    pub kubernetes: Kubernetes,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Stores")]
pub struct Stores {
    #[arg(long, env = "DATABASE_URL", value_parser = secret)]
    pub database_url: Option<SecretString>,
    #[arg(long, env = "REDIS_URL", value_parser = secret)]
    pub redis_url: Option<SecretString>,
    /// For each process
    #[arg(long, env = "PLANLOOP_DATABASE_CONNECTIONS", default_value_t = 16, value_parser = value_parser!(u32).range(2..=1000))]
    pub database_connections: u32,
    /// The repository cache, which gateways and workers must share [default: <data dir>/repos]
    #[arg(long, env = "PLANLOOP_CACHE_DIR")]
    pub cache_dir: Option<PathBuf>,
    /// Unused repositories are evicted above this size
    #[arg(long, env = "PLANLOOP_CACHE_MB", default_value_t = 20_480)]
    pub cache_mb: u32,
    /// File contents that a gateway holds in memory
    #[arg(long, env = "PLANLOOP_MEMORY_CACHE_MB", default_value_t = 256)]
    pub memory_cache_mb: u32,
    #[arg(long, env = "PLANLOOP_MAX_REPO_MB", default_value_t = 5_120, value_parser = value_parser!(u32).range(1..))]
    pub max_repo_mb: u32,
    /// Above this size of history, a run gets a shallow checkout
    #[arg(long, env = "PLANLOOP_MAX_HISTORY_MB", default_value_t = 1_024)]
    pub max_history_mb: u32,
    /// What set-up commands leave is kept up to this size; 0 keeps nothing
    #[arg(long, env = "PLANLOOP_WARM_CACHE_MB", default_value_t = 10_240)]
    pub warm_cache_mb: u32,
    /// Days after which a finished task loses its logs, patches and histories; 0 or unset is never
    #[arg(long, env = "PLANLOOP_RETENTION_DAYS")]
    pub retention_days: Option<u16>,
    /// Jobs at a time for each worker, on the forge and summaries queues
    #[arg(long, env = "PLANLOOP_CONCURRENCY", default_value_t = 8, value_parser = value_parser!(u16).range(1..))]
    pub concurrency: u16,
}

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub struct Access {
    /// The first user's token [default: generated, and kept in <data dir>/admin-token]
    #[arg(long, env = "PLANLOOP_ADMIN_TOKEN", value_parser = token)]
    pub admin_token: Option<SecretString>,
    /// The gateway's address for people [default: the listen address]
    #[arg(long, env = "PLANLOOP_PUBLIC_URL", value_parser = http_url)]
    pub public_url: Option<Url>,
    /// shared: all users may do what the forge credential may; forge: each may do what their own account may
    #[arg(long, env = "PLANLOOP_REPO_ACCESS", default_value = "shared", value_parser = one_of::<RepoAccess>)]
    pub repo_access: RepoAccess,
    /// Requests a minute for one user; 0 turns the limit off
    #[arg(long, env = "PLANLOOP_RATE_LIMIT", default_value_t = 1200)]
    pub rate_limit: u32,
    #[arg(long, env = "PLANLOOP_MAX_REQUEST_KB", default_value_t = 2048, value_parser = value_parser!(u32).range(1..))]
    pub max_request_kb: u32,
    /// Hosts at private addresses that notifications may go to, as host or host:port
    #[arg(long, env = "PLANLOOP_NOTIFY_HOSTS", value_delimiter = ',')]
    pub notify_hosts: Vec<PrivateHost>,
    /// Text to show on every page
    #[arg(long, env = "PLANLOOP_BANNER")]
    pub banner: Option<String>,
    /// A first message to offer in an empty conversation
    #[arg(long, env = "PLANLOOP_SUGGESTION")]
    pub suggestion: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Model")]
pub struct Model {
    /// A TOML file of further models, the agents that can implement, and the model for each role
    #[arg(long, env = "PLANLOOP_CONFIG")]
    pub config: Option<PathBuf>,
    /// anthropic/<id>, openai/<id> or openai-responses/<id>
    #[arg(long, env = "PLANLOOP_MODEL")]
    pub model: Option<String>,
    #[arg(long, env = "ANTHROPIC_API_KEY", value_parser = token)]
    pub anthropic_api_key: Option<SecretString>,
    #[arg(long, env = "ANTHROPIC_BASE_URL", value_parser = http_url)]
    pub anthropic_base_url: Option<Url>,
    /// For a key that spans workspaces
    #[arg(long, env = "ANTHROPIC_WORKSPACE_ID", value_parser = token)]
    pub anthropic_workspace_id: Option<SecretString>,
    #[arg(long, env = "OPENAI_API_KEY", value_parser = token)]
    pub openai_api_key: Option<SecretString>,
    #[arg(long, env = "OPENAI_BASE_URL", value_parser = http_url)]
    pub openai_base_url: Option<Url>,
    /// The model's context window [default: 200000 for anthropic, 128000 for openai]
    #[arg(long, env = "PLANLOOP_CONTEXT_TOKENS", value_parser = value_parser!(u32).range(2048..))]
    pub context_tokens: Option<u32>,
    /// Whether the model can see images [default: true]
    #[arg(long, env = "PLANLOOP_MODEL_VISION", value_parser = BoolishValueParser::new())]
    pub model_vision: Option<bool>,
    /// The longest reply [default: 32000 for anthropic, the server's own for openai]
    #[arg(long, env = "PLANLOOP_MAX_OUTPUT_TOKENS", value_parser = value_parser!(u32).range(1..))]
    pub max_output_tokens: Option<u32>,
    /// A JSON object of more fields for each request
    #[arg(long, env = "PLANLOOP_MODEL_OPTIONS", value_parser = json_object)]
    pub model_options: Option<serde_json::Map<String, serde_json::Value>>,
    /// A JSON object of more headers for each request
    #[arg(long, env = "PLANLOOP_MODEL_HEADERS", value_parser = headers)]
    pub model_headers: Option<HeaderMap>,
    /// How long the model may send nothing [default: 180]
    #[arg(long, env = "PLANLOOP_MODEL_TIMEOUT_SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub model_timeout_seconds: Option<u32>,
    /// Dollars for a million tokens: input,output[,cache read,cache write]
    #[arg(long, env = "PLANLOOP_MODEL_PRICE")]
    pub model_price: Option<Price>,
    /// Tokens a day for one user; 0 or unset is no limit
    #[arg(long, env = "PLANLOOP_DAILY_TOKENS", value_parser = value_parser!(i64).range(0..))]
    pub daily_tokens: Option<i64>,
}

#[derive(Args)]
#[command(next_help_heading = "Forge")]
pub struct Forge {
    /// github, or gitea for Gitea and Forgejo
    #[arg(long, env = "PLANLOOP_FORGE", default_value = "github", value_parser = one_of::<ForgeKind>)]
    pub forge: ForgeKind,
    #[arg(long, env = "GITHUB_TOKEN", value_parser = token)]
    pub github_token: Option<SecretString>,
    #[arg(long, env = "GITHUB_APP_ID")]
    pub github_app_id: Option<u64>,
    /// The App's private key, as PEM text or the path of its file
    #[arg(long, env = "GITHUB_APP_PRIVATE_KEY", value_parser = secret, allow_hyphen_values = true)]
    pub github_app_private_key: Option<SecretString>,
    #[arg(long, env = "GITHUB_SERVER_URL", default_value = "https://github.com", value_parser = http_url)]
    pub github_server_url: Url,
    /// [default: that of the server]
    #[arg(long, env = "GITHUB_API_URL", value_parser = http_url)]
    pub github_api_url: Option<Url>,
    /// Where git fetches and pushes [default: the server]
    #[arg(long, env = "PLANLOOP_GIT_URL", value_parser = http_url)]
    pub git_url: Option<Url>,
    /// Name <address> [default: the forge credential's own account]
    #[arg(long, env = "PLANLOOP_GIT_AUTHOR", value_parser = author)]
    pub git_author: Option<Author>,
    /// The repositories that users may name, as owner/name or owner/* [default: all]
    #[arg(long, env = "PLANLOOP_ALLOWED_REPOS", value_delimiter = ',', value_parser = repo_pattern)]
    pub allowed_repos: Vec<String>,
    /// Turns on /webhooks/forge
    #[arg(long, env = "PLANLOOP_WEBHOOK_SECRET", value_parser = secret)]
    pub webhook_secret: Option<SecretString>,
    /// How often open pull requests are polled
    #[arg(long, env = "PLANLOOP_POLL_SECONDS", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    pub poll_seconds: u32,
    /// How long checks may take to appear before a repository counts as having none
    #[arg(long, env = "PLANLOOP_CHECKS_WAIT_SECONDS", default_value_t = 180)]
    pub checks_wait_seconds: u32,
    /// How long after an unanswered request the forge is searched for a duplicate
    #[arg(long, env = "PLANLOOP_SETTLE_SECONDS", default_value_t = 60)]
    pub settle_seconds: u32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Runner {
    Local,
    Kubernetes,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Sandbox {
    Required,
    Preferred,
    Off,
}

#[derive(Args)]
#[command(next_help_heading = "Runs")]
pub struct Runs {
    #[arg(long, env = "PLANLOOP_RUNNER", default_value = "local")]
    pub runner: Runner,
    /// The gateway's address for runs [default: the listen address with `up`, or else the public one]
    #[arg(long, env = "PLANLOOP_RUNNER_GATEWAY_URL", value_parser = http_url)]
    pub runner_gateway_url: Option<Url>,
    /// Start a task as soon as it is approved
    #[arg(long, env = "PLANLOOP_AUTO_START", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(default_value = "false", num_args = 0..=1, default_missing_value = "true")]
    pub auto_start: bool,
    /// Runs at a time, across all workers
    #[arg(long, env = "PLANLOOP_MAX_RUNS", default_value_t = 4, value_parser = value_parser!(u16).range(1..))]
    pub max_runs: u16,
    /// Tokens for one run, cached ones included
    #[arg(long, env = "PLANLOOP_RUN_TOKENS", default_value_t = 20_000_000, value_parser = value_parser!(i64).range(1..))]
    pub run_tokens: i64,
    /// Model calls for one run
    #[arg(long, env = "PLANLOOP_RUN_ROUNDS", default_value_t = 300, value_parser = value_parser!(i32).range(1..))]
    pub run_rounds: i32,
    #[arg(long, env = "PLANLOOP_RUN_SECONDS", default_value_t = 3600, value_parser = value_parser!(u32).range(1..))]
    pub run_seconds: u32,
    /// A TOML file with each repository's settings, which win over its own .planloop.toml
    #[arg(long, env = "PLANLOOP_ENVIRONMENTS")]
    pub environments: Option<PathBuf>,
    /// Whether a local run needs a sandbox
    #[arg(long, env = "PLANLOOP_SANDBOX", default_value = "required")]
    pub sandbox: Sandbox,
    /// More paths that a local run can read
    #[arg(long, env = "PLANLOOP_SANDBOX_PATHS", value_delimiter = ',')]
    pub sandbox_paths: Vec<PathBuf>,
    /// Where a local run may connect to: public, off, or a list of hosts
    #[arg(long, env = "PLANLOOP_RUN_NETWORK", default_value = "public")]
    pub run_network: Egress,
    /// Mirrors at private addresses that local runs may reach, as host:port
    #[arg(long, env = "PLANLOOP_RUN_PRIVATE_HOSTS", value_delimiter = ',')]
    pub run_private_hosts: Vec<Mirror>,
    /// The images that a repository may name in .planloop.toml, whole or as their start and * [default: none]
    #[arg(long, env = "PLANLOOP_RUN_IMAGES", value_delimiter = ',')]
    pub run_images: Vec<String>,
    /// Memory for one local run; 0 is no limit
    #[arg(long, env = "PLANLOOP_RUN_MEMORY_MB", default_value_t = 8_192)]
    pub run_memory_mb: u32,
    /// Processes and threads for one local run; 0 is no limit
    #[arg(long, env = "PLANLOOP_RUN_PROCESSES", default_value_t = 4_096, value_parser = value_parser!(u32).range(..=1_000_000))]
    pub run_processes: u32,
    /// Disk for one local run; 0 is no limit
    #[arg(long, env = "PLANLOOP_RUN_DISK_MB", default_value_t = 20_480)]
    pub run_disk_mb: u32,
    /// Whether to put local runs in cgroups, where those can be made
    #[arg(long, env = "PLANLOOP_RUN_CGROUPS", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(default_value = "true", num_args = 0..=1, default_missing_value = "true")]
    pub run_cgroups: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Kubernetes")]
pub struct Kubernetes {
    /// Holds planloop-runner, and is the image of runs whose repository has none
    #[arg(long, env = "PLANLOOP_RUNNER_IMAGE")]
    pub runner_image: Option<String>,
    /// [default: that of the kubeconfig or the service account]
    #[arg(long, env = "PLANLOOP_RUNNER_NAMESPACE")]
    pub runner_namespace: Option<String>,
    #[arg(long, env = "PLANLOOP_RUNNER_PULL_POLICY", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub runner_pull_policy: Option<String>,
    #[arg(long, env = "PLANLOOP_RUNNER_PULL_SECRETS", value_delimiter = ',')]
    pub runner_pull_secrets: Vec<String>,
    #[arg(long, env = "PLANLOOP_RUNNER_RUNTIME_CLASS")]
    pub runner_runtime_class: Option<String>,
    #[arg(long, env = "PLANLOOP_RUNNER_CPU", default_value = "2", value_parser = quantity)]
    pub runner_cpu: String,
    #[arg(long, env = "PLANLOOP_RUNNER_MEMORY", default_value = "4Gi", value_parser = quantity)]
    pub runner_memory: String,
    #[arg(long, env = "PLANLOOP_RUNNER_DISK", default_value = "20Gi", value_parser = quantity)]
    pub runner_disk: String,
}

/// A settings file's text, however an editor on Windows has encoded it.
pub fn file_text(name: &str, bytes: Vec<u8>) -> anyhow::Result<String> {
    let content = Content::decode(bytes);
    let (text, _) = content.text(name).map_err(anyhow::Error::msg)?;
    Ok(planloop_domain::text::with_unix_lines(text))
}

fn secret(text: &str) -> Result<SecretString, &'static str> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(Into::into)
        .ok_or("it is blank; give it a value or unset it")
}

/// A secret that travels in an HTTP header.
fn token(text: &str) -> Result<SecretString, &'static str> {
    if text.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
        secret(text)
    } else {
        Err("it holds spaces or characters outside ASCII; copy it again")
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .map_err(|_| "give an address and a port, such as 127.0.0.1:8080")
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("it must not hold a user name or password; those have settings of their own")
        }
        Ok(url)
            if matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none() =>
        {
            Ok(url)
        }
        _ => Err("give an http:// or https:// URL with no query"),
    }
}

fn json_object(text: &str) -> Result<serde_json::Map<String, serde_json::Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("give a JSON object ({error})"))
}

/// The errors quote nothing, because a value may be a secret.
fn headers(text: &str) -> Result<HeaderMap, &'static str> {
    let given: BTreeMap<String, String> = serde_json::from_str(text)
        .map_err(|_| r#"give a JSON object of strings, such as {"X-Team": "tools"}"#)?;
    let header = |(name, value): (String, String)| {
        let name = HeaderName::try_from(name).map_err(|_| "a name is not valid for a header")?;
        let mut value =
            HeaderValue::try_from(value).map_err(|_| "a value is not valid for a header")?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    given.into_iter().map(header).collect()
}

fn author(text: &str) -> Result<Author, &'static str> {
    let parts = text
        .trim()
        .strip_suffix('>')
        .and_then(|text| text.split_once(" <"));
    parts
        .map(|(name, email)| Author {
            name: name.into(),
            email: email.into(),
        })
        .ok_or("write it as Name <address>")
}

fn repo_pattern(text: &str) -> Result<String, &'static str> {
    let example = text
        .trim()
        .strip_suffix("/*")
        .map_or_else(|| text.trim().into(), |owner| format!("{owner}/any"));
    let is_valid =
        example == "*" || planloop_domain::repo_name::RepoName::try_from(example).is_ok();
    if is_valid {
        Ok(text.trim().into())
    } else {
        Err("list repositories as owner/name or owner/*")
    }
}

fn quantity(text: &str) -> Result<String, &'static str> {
    let number = ["Ki", "Mi", "Gi", "Ti", "m", "k", "M", "G", "T", ""]
        .iter()
        .find_map(|unit| text.strip_suffix(unit)?.parse::<f64>().ok());
    number
        .filter(|number| *number > 0.0)
        .map(|_| text.into())
        .ok_or("give a Kubernetes quantity, such as 2, 500m or 4Gi")
}
