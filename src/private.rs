//! The private Postgres and Redis: the installed programs, run under the data directory, on Unix sockets only.
//!
//! A lock on a server's folder says who runs it. Any other planloop process uses that server as it is, and starts
//! it again if its owner goes away.

mod postgres;

use std::{
    fs::{self, File},
    os::{fd::IntoRawFd, unix::fs::DirBuilderExt},
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use planloop_domain::repo_name::percent_encode;
use secrecy::SecretString;
use tokio::{process::Command, task::JoinHandle};
use tokio_util::sync::CancellationToken;

pub use self::postgres::postgres;

/// Runs a server's script, and stops it when standard input closes, as it does even if planloop is killed with -9.
///
/// The server's folder arrives as standard output and moves to descriptor 9. That holds the folder's lock until the
/// server has stopped, and on Linux it lets a server that runs as another user reach a folder inside root's home.
const WATCHDOG: &str = r#"exec 9<&1 8<&0 1>&2
script=$1 signal=$2; shift 2
sh -ec "$script" store "$@" </dev/null 8<&- & server=$!
(read -r _ <&8; kill -s "$signal" "$server") 9<&- & watcher=$!
wait "$server"; status=$?
kill "$watcher" 2>/dev/null
exit "$status""#;

const SOCKET_PATH_BYTES: usize = 100;
const STOP_WAIT: Duration = Duration::from_secs(30);
const LOG_BYTES: u64 = 16 << 20;

pub struct Server {
    name: &'static str,
    folder: PathBuf,
    /// Gets the folder as `$1` and `program` as `$2`, and ends by `exec`ing the server.
    script: &'static str,
    program: PathBuf,
    stop_signal: &'static str,
    /// The user and group to run as, if not ours.
    account: Option<(u32, u32)>,
}

pub fn redis(data_dir: &Path) -> Result<(Server, SecretString)> {
    let program = ["redis-server", "valkey-server"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    let program = program
        .context("redis-server is not installed: install it (`make run` does), or set REDIS_URL")?;
    // Nothing is saved: all that matters is in Postgres.
    let script = r#"exec "$2" --port 0 --unixsocket "$1/redis.sock" --unixsocketperm 700 --save '' --appendonly no --loglevel warning"#;
    let server = Server {
        name: "redis",
        folder: folder(data_dir.join("redis"))?,
        script,
        program,
        stop_signal: "TERM",
        account: None,
    };
    let url = format!(
        "redis+unix://{}/redis.sock",
        percent_encode(&server.socket_folder()?)
    );
    Ok((server, url.into()))
}

/// Creates a folder that is closed to other users, unless it exists.
pub fn folder(folder: PathBuf) -> Result<PathBuf> {
    let created = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder);
    created.map_err(|error| {
        anyhow!(
            "{} cannot be created ({error}); set PLANLOOP_DATA_DIR to a folder that you can write",
            folder.display()
        )
    })?;
    Ok(folder)
}

impl Server {
    fn log(&self) -> PathBuf {
        self.folder.with_extension("log")
    }

    /// The folder under a name that is short enough for a socket's path.
    fn socket_folder(&self) -> Result<String> {
        if let Some(path) = self
            .folder
            .to_str()
            .filter(|path| path.len() + "/.s.PGSQL.5432".len() <= SOCKET_PATH_BYTES)
        {
            return Ok(path.into());
        }
        ensure!(
            cfg!(target_os = "linux"),
            "{} is too long for a Unix socket; set PLANLOOP_DATA_DIR to a shorter path",
            self.folder.display()
        );
        Ok(format!(
            "/proc/self/fd/{}",
            File::open(&self.folder)?.into_raw_fd()
        ))
    }

    /// Runs the server until it fails or `stop` is cancelled. Returns at once if another process runs it.
    async fn run(&self, stop: &CancellationToken) -> Result<()> {
        let folder = File::open(&self.folder)?;
        if folder.try_lock().is_err() {
            return Ok(());
        }
        let log = File::options().create(true).append(true).open(self.log())?;
        if log.metadata()?.len() > LOG_BYTES {
            log.set_len(0)?;
        }
        let seen_as = if cfg!(target_os = "linux") {
            Path::new("/proc/self/fd/9")
        } else {
            &self.folder
        };
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", WATCHDOG, "watchdog", self.script, self.stop_signal])
            .args([seen_as, &self.program]);
        // Its own process group keeps Ctrl-C from reaching the server before planloop has finished with it.
        command
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C")])
            .current_dir("/")
            .process_group(0);
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(folder)
            .stderr(log)
            .spawn()?;
        drop(command);
        let input = child.stdin.take();
        if let Some(status) = stop.run_until_cancelled(child.wait()).await {
            let log = fs::read_to_string(self.log()).unwrap_or_default();
            let last_words = planloop_domain::text::tail(log.trim(), 400);
            // The log is on that disk too, so it may not say.
            let cause = if is_nearly_full(&self.folder) {
                ", and its disk is full"
            } else {
                ""
            };
            return Err(anyhow!(
                "the private {} ended ({}){cause}; {} ends: {last_words}",
                self.name,
                status?,
                self.log().display()
            ));
        }
        drop(input);
        tokio::time::timeout(STOP_WAIT, child.wait()).await??;
        Ok(())
    }
}

/// Whether there is no room for one more file of Postgres's write-ahead log.
fn is_nearly_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_bavail * disk.f_frsize < 16 << 20)
}

/// Keeps one server running.
pub struct Supervisor {
    stop: CancellationToken,
    task: JoinHandle<()>,
    /// Set when the server has failed several times in a row.
    failure: Arc<OnceLock<String>>,
}

impl Supervisor {
    pub fn start(server: Server) -> Self {
        let stop = CancellationToken::new();
        let failure = Arc::new(OnceLock::new());
        let stopped = stop.clone();
        let failed = failure.clone();
        let task = tokio::spawn(async move {
            let mut failures = 0;
            while !stopped.is_cancelled() {
                let started = Instant::now();
                if let Err(error) = server.run(&stopped).await {
                    failures = if started.elapsed() > STOP_WAIT {
                        1
                    } else {
                        failures + 1
                    };
                    if failures >= 4 {
                        let _ = failed.set(format!("{error:#}"));
                    } else if failures == 1 && started.elapsed() > Duration::from_secs(2) {
                        tracing::warn!("{error:#}; starting it again");
                    }
                }
                stopped
                    .run_until_cancelled(tokio::time::sleep(Duration::from_millis(
                        100 << failures.min(6),
                    )))
                    .await;
            }
        });
        Self {
            stop,
            task,
            failure,
        }
    }

    pub fn check(&self) -> Result<()> {
        self.failure
            .get()
            .map_or(Ok(()), |failure| Err(anyhow!("{failure}")))
    }

    pub async fn stop(self) {
        self.stop.cancel();
        let _ = self.task.await;
    }
}
