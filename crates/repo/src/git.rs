//! The `git` program, for what gix cannot do: push, apply a patch, keep a working tree.

use std::{path::Path, process::Stdio, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::text;
use secrecy::{ExposeSecret, SecretString};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const OUTPUT_BYTES: u64 = 64 * 1024 * 1024;
/// The variables through which an operator sets up the network. No other reaches git.
const INHERITED: [&str; 11] = [
    "PATH",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_EXEC_PATH",
    "TMPDIR",
];
const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.protectNTFS=true",
    "core.protectHFS=true",
    "safe.directory=*",
    "gc.auto=0",
    "http.followRedirects=false",
];

/// Where a repository is fetched from and pushed to.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    pub token: Option<SecretString>,
}

impl Remote {
    /// The header that carries the token, which must never be part of a URL, an argument or a file.
    pub fn authorization(&self) -> Option<SecretString> {
        let basic = BASE64_STANDARD.encode(format!(
            "x-access-token:{}",
            self.token.as_ref()?.expose_secret()
        ));
        Some(format!("Authorization: Basic {basic}").into())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git could not be run ({0}); is it installed?")]
    Spawn(#[source] std::io::Error),
    /// `code` is `None` if a signal ended it. `message` is all that it said.
    #[error("git failed: {}", shown(message))]
    Failed { code: Option<i32>, message: String },
    #[error("a scratch repository could not be made ({0})")]
    Scratch(#[source] std::io::Error),
    #[error("merging needs git 2.38 or later, which the worker does not have")]
    TooOld,
    #[error("git took longer than {} seconds", TIME_LIMIT.as_secs())]
    TimedOut,
    #[error("git's output is larger than {} MB", OUTPUT_BYTES >> 20)]
    TooMuchOutput,
}

impl GitError {
    fn failed(status: std::process::ExitStatus, errors: &[u8]) -> Self {
        Self::Failed {
            code: status.code(),
            message: String::from_utf8_lossy(errors).trim().into(),
        }
    }

    /// The server answered a fetch, and will not give what was asked for.
    pub fn is_refusal(&self) -> bool {
        let signs = [
            "not found",
            "not our ref",
            "unadvertised object",
            "could not read Username",
            "Authentication failed",
            "error: 30",
            "error: 401",
            "error: 403",
        ];
        self.says(&signs)
    }

    /// The machine is at fault, and not what git was given.
    pub fn is_own_failure(&self) -> bool {
        self.says(&[
            "No space left",
            "Out of diskspace",
            "quota exceeded",
            "Input/output error",
            "Cannot allocate memory",
            "index.lock",
        ])
    }

    fn says(&self, signs: &[&str]) -> bool {
        matches!(self, Self::Failed { message, .. } if signs.iter().any(|sign| message.contains(sign)))
    }
}

/// As much of what git said as a user is shown.
pub(crate) fn shown(message: &str) -> String {
    if message.is_empty() {
        "it gave no reason".into()
    } else {
        text::cut_middle(message, 1200).into()
    }
}

/// One call of git that reads no user or system configuration, and runs no hook.
pub struct Git(Command);

impl Git {
    pub fn new<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        // Given a bare name and an environment, Rust forks: that copies this process's page tables, and stalls its threads.
        let mut command = Command::new(which::which("git").unwrap_or_else(|_| "git".into()));
        command.env_clear().envs(
            INHERITED
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command.envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("LC_ALL", "C"),
        ]);
        // Some builds of git take no notice of the usual names.
        for (usual, own) in [
            ("SSL_CERT_FILE", "GIT_SSL_CAINFO"),
            ("SSL_CERT_DIR", "GIT_SSL_CAPATH"),
        ] {
            command.envs(
                std::env::var_os(own)
                    .or_else(|| std::env::var_os(usual))
                    .map(|path| (own, path)),
            );
        }
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(folder);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        Self(command)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// For a command that reaches the forge. It gives up on a connection that has been silent for a minute.
    pub fn authorized(self, remote: &Remote) -> Self {
        let git = self
            .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
            .env("GIT_HTTP_LOW_SPEED_TIME", "60");
        let Some(header) = remote.authorization() else {
            return git;
        };
        git.env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "http.extraHeader")
            .env("GIT_CONFIG_VALUE_0", header.expose_secret())
    }

    /// For output that is too large to hold. The process is killed when the child is dropped.
    pub fn spawn(mut self) -> Result<tokio::process::Child, GitError> {
        self.0.spawn().map_err(GitError::Spawn)
    }

    /// The output as text, without its last newline.
    pub async fn text(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.feed(&b""[..]).await?)
            .trim_end_matches('\n')
            .to_owned())
    }

    /// The fields of output that was asked for with `-z`.
    pub async fn fields(self) -> Result<Vec<String>, GitError> {
        Ok(self
            .text()
            .await?
            .split_terminator('\0')
            .map(Into::into)
            .collect())
    }

    /// The first `bytes` of the output. git is ended once it has printed more, which is then said too.
    pub async fn start_of_output(self, bytes: usize) -> Result<(String, bool), GitError> {
        let mut child = self.spawn()?;
        let mut output =
            read_bounded(child.stdout.take().map(|pipe| pipe.take(bytes as u64 + 1))).await;
        let is_cut = output.len() > bytes;
        output.truncate(bytes);
        if !is_cut {
            let ended = child.wait_with_output().await.map_err(GitError::Spawn)?;
            if !ended.status.success() {
                return Err(GitError::failed(ended.status, &ended.stderr));
            }
        }
        Ok((String::from_utf8_lossy(&output).into(), is_cut))
    }

    /// Runs git on `input`, and returns its output.
    pub async fn feed(self, input: impl AsyncRead + Unpin) -> Result<Vec<u8>, GitError> {
        self.run(input, &[0]).await
    }

    /// For a command whose exit status 1 is an answer, and no failure.
    pub async fn verdict(self) -> Result<Vec<u8>, GitError> {
        self.run(&b""[..], &[0, 1]).await
    }

    async fn run(
        self,
        mut input: impl AsyncRead + Unpin,
        good_codes: &[i32],
    ) -> Result<Vec<u8>, GitError> {
        let mut child = self.spawn()?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let write = async {
            // If git stops reading, its exit status says why.
            if let Some(mut stdin) = stdin {
                let _ = tokio::io::copy(&mut input, &mut stdin).await;
                let _ = stdin.shutdown().await;
            }
        };
        let run = async {
            let ((), output, errors) =
                tokio::join!(write, read_bounded(stdout), read_bounded(stderr));
            match child.wait().await.map_err(GitError::Spawn)? {
                _ if output.len() as u64 > OUTPUT_BYTES => Err(GitError::TooMuchOutput),
                status if status.code().is_some_and(|code| good_codes.contains(&code)) => {
                    Ok(output)
                }
                status => Err(GitError::failed(status, &errors)),
            }
        };
        tokio::time::timeout(TIME_LIMIT, run)
            .await
            .map_err(|_| GitError::TimedOut)?
    }
}

async fn read_bounded(pipe: Option<impl AsyncRead + Unpin>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(OUTPUT_BYTES + 1).read_to_end(&mut bytes).await;
    }
    bytes
}
