//! Starting a local runner: in its cgroup, and in its sandbox or without one.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use hyper_util::client::proxy::matcher::Matcher;
use planloop_domain::run::variables;
use tokio::{
    process::{Child, Command},
    task::JoinSet,
};

use super::Local;
use crate::{
    executor::{limits::Fence, proxy, sandbox},
    failure::{Failure, Result},
};

/// What a run with no sandbox needs to go through the operator's proxy.
const PROXY_VARIABLES: [&str; 6] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
];

impl Local {
    /// The runner's command, which first joins the cgroups with these `entrances`. `services` gets the tasks that serve
    /// its sockets.
    pub(super) fn command(
        &self,
        folder: &Path,
        sandboxed: bool,
        entrances: &[PathBuf],
        services: &mut JoinSet<()>,
    ) -> Result<Command> {
        let (runner, filter) = match sandboxed {
            true => (self.in_sandbox(folder, services)?, sandbox::filter(folder)),
            false => (self.without_sandbox(folder)?, "/dev/null".into()),
        };
        let runner = runner.as_std();
        // Between fork and exec there is no safe Rust, but a shell can do both things.
        let script = format!(
            r#"filter=$1; shift; while [ "$1" != -- ]; do echo $$ >"$1" || exit; shift; done; shift; exec "$@" {}<"$filter""#,
            sandbox::FILTER_FD
        );
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &script, "sh"])
            .arg(filter)
            .args(entrances)
            .arg("--");
        command
            .arg(runner.get_program())
            .args(runner.get_args())
            .arg("runner");
        command
            .env_clear()
            .envs(
                runner
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .env(variables::GATEWAY_URL, self.gateway_url.as_str())
            .current_dir(folder);
        Ok(command)
    }

    fn without_sandbox(&self, folder: &Path) -> Result<Command> {
        let work = folder.join("work");
        std::fs::create_dir_all(&work)?;
        let proxies = PROXY_VARIABLES
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(&self.program);
        command
            .envs(sandbox::toolchain_variables())
            .envs(proxies)
            .env(variables::UNSANDBOXED, "1")
            .env(variables::FOLDER, work);
        Ok(command)
    }

    fn in_sandbox(&self, folder: &Path, services: &mut JoinSet<()>) -> Result<Command> {
        sandbox::prepare(folder)?;
        let sockets = sandbox::sockets(folder);
        let mut command = sandbox::command(&self.sandbox, Some(folder), &self.program);
        services.spawn(proxy::serve_gateway(
            proxy::bind(&sockets, "gateway")?,
            self.gateway_url.clone(),
        ));
        command.env(variables::FOLDER, sandbox::WORK).env(
            variables::GATEWAY_SOCKET,
            format!("{}/gateway", sandbox::SOCKETS),
        );
        if !self.network.is_off() {
            services.spawn(proxy::serve_outside(
                proxy::bind(&sockets, "proxy")?,
                self.network.clone(),
                Matcher::from_env(),
            ));
            command.env(
                variables::PROXY_SOCKET,
                format!("{}/proxy", sandbox::SOCKETS),
            );
        }
        Ok(command)
    }

    pub(super) fn start(
        &self,
        folder: &Path,
        sandboxed: bool,
        fence: &Fence,
        services: &mut JoinSet<()>,
    ) -> Result<Child> {
        let rlimits = serde_json::to_string(&fence.rlimits(sandboxed)).map_err(Failure::passing)?;
        let mut command = self.command(folder, sandboxed, &fence.entrances(), services)?;
        // Its own process group keeps Ctrl-C at the terminal from reaching it before the worker has decided.
        command
            .env(variables::WATCH_STDIN, "1")
            .env(variables::RLIMITS, rlimits)
            .process_group(0);
        // Closing its input stops the runner and its commands. A sandbox can also simply be killed.
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        Ok(command.kill_on_drop(sandboxed).spawn()?)
    }
}
