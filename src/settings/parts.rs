//! From settings to the parts that they configure. Each error names the setting and the fix.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use etcetera::BaseStrategy;

use planloop_domain::{
    agents::Agents,
    egress::Network,
    environment::Environments,
    job::Queue,
    notification::Destinations,
    repo_name::{ForgeKind, ForgeSite},
    usage::Budget,
};
use planloop_forge::{Forge, ForgeAuth};
use planloop_gateway::GatewaySettings;
use planloop_repo::cache::{Cache, CacheLimits};
use planloop_workers::{
    WorkerSettings,
    executor::{
        Executor,
        kubernetes::{Kubernetes, KubernetesSettings},
        local::{Isolation, Limits, Local, SandboxSettings},
    },
};
use secrecy::ExposeSecret;
use strum::VariantArray;
use url::Url;

use super::{Runner, Sandbox, Settings};
use crate::private;

pub(super) fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

impl Settings {
    pub fn data_dir(&self) -> Result<PathBuf> {
        let default = || {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .data_dir()
                    .join("planloop"),
            )
        };
        let folder = self
            .data_dir
            .clone()
            .or_else(default)
            .context("there is no home folder; set PLANLOOP_DATA_DIR")?;
        Ok(std::path::absolute(folder)?)
    }

    /// The data directory, created if need be and then closed to other users.
    pub fn writable_data_dir(&self) -> Result<PathBuf> {
        private::folder(self.data_dir()?)
    }

    /// Where the first user's token is kept if no setting gives it.
    pub fn admin_token_file(&self) -> Result<PathBuf> {
        Ok(self.data_dir()?.join("admin-token"))
    }

    /// The listen address, as a client on this machine reaches it.
    pub fn own_url(&self) -> Result<Url> {
        let ip = if self.listen.ip().is_unspecified() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            self.listen.ip()
        };
        Ok(format!("http://{}", SocketAddr::new(ip, self.listen.port())).parse()?)
    }

    pub fn public_url(&self) -> Result<Url> {
        self.access
            .public_url
            .clone()
            .map_or_else(|| self.own_url(), Ok)
    }

    pub fn site(&self) -> ForgeSite {
        ForgeSite {
            url: self.forge.github_server_url.clone(),
            kind: self.forge.forge,
            allowed: self.forge.allowed_repos.clone(),
        }
    }

    pub fn forge_client(&self) -> Result<Box<dyn Forge>> {
        let forge = &self.forge;
        let auth = match (
            forge.github_app_id,
            &forge.github_app_private_key,
            &forge.github_token,
        ) {
            (Some(id), Some(key), _) if key.expose_secret().contains("-----BEGIN") => {
                ForgeAuth::App {
                    id,
                    private_key: key.clone(),
                }
            }
            (Some(id), Some(path), _) => {
                let key = fs::read_to_string(path.expose_secret())
                    .context("GITHUB_APP_PRIVATE_KEY is neither PEM text nor a readable file")?;
                ForgeAuth::App {
                    id,
                    private_key: key.into(),
                }
            }
            (Some(_), None, _) | (None, Some(_), _) => {
                bail!("a GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")
            }
            (None, None, Some(token)) => ForgeAuth::Token(token.clone()),
            (None, None, None) => {
                bail!(
                    "GITHUB_TOKEN is not set: give a token with the permissions that docs/forges.md lists"
                )
            }
        };
        planloop_forge::connect(forge.forge, &self.api_url()?, auth)
    }

    pub(super) fn api_url(&self) -> Result<Url> {
        let forge = &self.forge;
        let server = forge.github_server_url.as_str().trim_end_matches('/');
        Ok(
            match (
                &forge.github_api_url,
                forge.forge,
                server == "https://github.com",
            ) {
                (Some(url), ..) => url.clone(),
                (None, ForgeKind::GitHub, true) => "https://api.github.com".parse()?,
                (None, ForgeKind::GitHub, false) => format!("{server}/api/v3").parse()?,
                (None, ForgeKind::Gitea, false) => format!("{server}/api/v1").parse()?,
                (None, ForgeKind::Gitea, true) => {
                    bail!(
                        "GITHUB_SERVER_URL is not set: with PLANLOOP_FORGE=gitea, give your server's address"
                    )
                }
            },
        )
    }

    pub fn cache(&self) -> Result<Cache> {
        let stores = &self.stores;
        let bytes = |megabytes: u32| u64::from(megabytes) << 20;
        let root = stores.cache_dir.as_ref().map_or_else(
            || Ok(self.data_dir()?.join("repos")),
            |root| anyhow::Ok(std::path::absolute(root)?),
        )?;
        let limits = CacheLimits {
            total_bytes: bytes(stores.cache_mb),
            repo_bytes: bytes(stores.max_repo_mb),
            history_bytes: bytes(stores.max_history_mb),
            warm_bytes: bytes(stores.warm_cache_mb),
            memory_bytes: bytes(stores.memory_cache_mb),
        };
        Ok(Cache::new(root, limits))
    }

    pub fn environments(&self, agents: &Agents) -> Result<Environments> {
        let Some(path) = &self.runs.environments else {
            return Ok(Environments::default());
        };
        let name = path.display().to_string();
        let bytes = fs::read(path)
            .with_context(|| format!("PLANLOOP_ENVIRONMENTS names {name}, which cannot be read"))?;
        let text = super::file_text(&name, bytes)?;
        let tables = toml::from_str(&text).map_err(|error| {
            let line = error
                .span()
                .map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow!(
                "PLANLOOP_ENVIRONMENTS is not valid: line {line} of {name}: {}",
                error.message()
            )
        })?;
        Environments::new(tables, &self.site(), &agents.names())
            .map_err(|cause| anyhow!("PLANLOOP_ENVIRONMENTS is not valid: in {name}, {cause}"))
    }

    fn network(&self) -> Network {
        Network {
            egress: self.runs.run_network.clone(),
            mirrors: self.runs.run_private_hosts.clone(),
        }
    }

    fn run_limits(&self) -> Limits {
        let runs = &self.runs;
        let limit = |value: u32| (value > 0).then_some(u64::from(value));
        Limits {
            memory_bytes: limit(runs.run_memory_mb).map(|megabytes| megabytes << 20),
            processes: limit(runs.run_processes),
            disk_bytes: limit(runs.run_disk_mb).map(|megabytes| megabytes << 20),
            may_use_cgroups: runs.run_cgroups,
        }
    }

    pub async fn executor(&self, agents: &Agents) -> Result<Box<dyn Executor>> {
        let runs = &self.runs;
        let cluster = &self.kubernetes;
        let gateway_url = runs
            .runner_gateway_url
            .clone()
            .map_or_else(|| self.public_url(), Ok)?;
        if runs.runner == Runner::Local {
            let hidden = [self.data_dir()?, self.cache()?.root().into(), ".env".into()];
            let key_file = self
                .forge
                .github_app_private_key
                .as_ref()
                .map(|key| key.expose_secret().into());
            return Ok(Box::new(Local {
                folder: self.data_dir()?.join("runs"),
                program: std::env::current_exe()?,
                gateway_url,
                isolation: match runs.sandbox {
                    Sandbox::Required => Isolation::Required,
                    Sandbox::Preferred => Isolation::Preferred,
                    Sandbox::Off => Isolation::Off,
                },
                network: self.network(),
                limits: self.run_limits(),
                sandbox: SandboxSettings {
                    shown: runs
                        .sandbox_paths
                        .iter()
                        .map(std::path::absolute)
                        .collect::<Result<_, _>>()?,
                    hidden: hidden
                        .into_iter()
                        .chain(key_file)
                        .chain(runs.environments.clone())
                        .chain(self.model.config.clone())
                        .collect(),
                    agents: agents
                        .outside()
                        .filter_map(|(_, launch)| launch.command.first().cloned())
                        .collect(),
                },
            }));
        }
        let settings = KubernetesSettings {
            image: cluster
                .runner_image
                .clone()
                .context("PLANLOOP_RUNNER_IMAGE is not set: PLANLOOP_RUNNER=kubernetes needs planloop's image")?,
            namespace: cluster.runner_namespace.clone(),
            gateway_url,
            pull_policy: cluster.runner_pull_policy.clone(),
            pull_secrets: cluster.runner_pull_secrets.clone(),
            runtime_class: cluster.runner_runtime_class.clone(),
            cpu: cluster.runner_cpu.clone(),
            memory: cluster.runner_memory.clone(),
            disk: cluster.runner_disk.clone(),
            environments: self.environments(agents)?,
            agents: agents.clone(),
        };
        Ok(Box::new(Kubernetes::new(settings).await.context(
            "no cluster is configured: set KUBECONFIG, or run the worker in a Pod",
        )?))
    }

    pub fn for_workers(&self, queues: Vec<Queue>, agents: &Agents) -> Result<WorkerSettings> {
        let forge = &self.forge;
        let runs = &self.runs;
        Ok(WorkerSettings {
            queues: Queue::VARIANTS
                .iter()
                .copied()
                .filter(|queue| queues.is_empty() || queues.contains(queue))
                .collect(),
            concurrency: self.stores.concurrency.into(),
            site: self.site(),
            git_url: forge
                .git_url
                .clone()
                .unwrap_or_else(|| forge.github_server_url.clone()),
            git_author: forge.git_author.clone(),
            public_url: self.public_url()?,
            environments: self.environments(agents)?,
            run_images: runs
                .run_images
                .iter()
                .map(|image| image.trim().into())
                .collect(),
            network: self.network(),
            notify_hosts: self.notify_hosts(),
            max_runs: runs.max_runs.into(),
            budget: Budget {
                tokens: runs.run_tokens,
                rounds: runs.run_rounds,
                seconds: runs.run_seconds.into(),
            },
            poll: seconds(forge.poll_seconds),
            checks_wait: seconds(forge.checks_wait_seconds),
            settle: seconds(forge.settle_seconds),
            retry_for: self.retry_for(),
            retention_days: self.stores.retention_days.filter(|days| *days > 0),
        })
    }

    pub fn retry_for(&self) -> Duration {
        seconds(self.retry_seconds)
    }

    fn notify_hosts(&self) -> Destinations {
        Destinations(self.access.notify_hosts.clone())
    }

    pub fn for_gateway(&self, link_command: String) -> Result<GatewaySettings> {
        Ok(GatewaySettings {
            link_command,
            public_url: self.public_url()?,
            rate_limit: self.access.rate_limit.try_into().ok(),
            max_body_bytes: self.access.max_request_kb as usize * 1024,
            webhook_secret: self.forge.webhook_secret.clone(),
            notify_hosts: self.notify_hosts(),
            sign_in: self.ways_to_sign_in()?,
            banner: self.access.banner.clone(),
            suggestion: self.access.suggestion.clone(),
        })
    }
}
