use std::{
    fs::File,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use sqlx::{Connection, PgConnection};

use super::eventually;

/// The binary, with none of this machine's settings.
pub fn planloop(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planloop"));
    let toolchains = ["PATH", "HOME", "RUSTUP_HOME"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command
        .args(arguments)
        .env_clear()
        .envs(toolchains)
        .stdin(Stdio::null());
    command
}

/// A child that is killed when dropped. Its log is printed if the test fails.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(mut command: Command, folder: &Path) -> Self {
        let log = folder.join(format!("{}.log", uuid::Uuid::new_v4()));
        let file = File::options()
            .create(true)
            .append(true)
            .open(&log)
            .unwrap();
        Self {
            child: command
                .stdout(file.try_clone().unwrap())
                .stderr(file)
                .spawn()
                .unwrap(),
            log,
        }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The rest of the first whole line that starts with `prefix`.
    pub async fn line_after(&self, prefix: &str) -> String {
        let line = |log: String| {
            log.split_inclusive('\n').find_map(|line| {
                Some(
                    line.strip_prefix(prefix)?
                        .strip_suffix('\n')?
                        .trim()
                        .to_owned(),
                )
            })
        };
        eventually(prefix, async || line(self.log())).await
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Returns whether it exited with success.
    pub async fn stop(&mut self, signal: Signal) -> bool {
        self.signal(signal);
        eventually("the process to exit", async || {
            self.child.try_wait().unwrap()
        })
        .await
        .success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!(
                "--- {}\n{}",
                self.log.display(),
                planloop_domain::text::tail(&self.log(), 6_000)
            );
        }
    }
}

/// A new database in the one Postgres that all tests share.
pub async fn new_database() -> String {
    // `planloop mcp` keeps a private Postgres running until its input closes, as it does when the tests exit.
    static SERVER: std::sync::LazyLock<(PathBuf, Child)> = std::sync::LazyLock::new(|| {
        let folder = tempfile::Builder::new()
            .prefix("planloop-test-stores-")
            .tempdir()
            .unwrap()
            .keep();
        let mut command = Command::new("sh");
        command
            .args([
                "-c",
                r#""$0" mcp --data-dir "$1"; rm -rf "$1""#,
                env!("CARGO_BIN_EXE_planloop"),
            ])
            .arg(&folder);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(&folder)
            .process_group(0);
        (
            folder,
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    });
    let url = |name: &str| {
        format!(
            "postgres:///{name}?user=planloop&port=5432&host={}/postgres",
            SERVER.0.display()
        )
    };
    let mut connection = eventually("Postgres", async || {
        PgConnection::connect(&url("postgres")).await.ok()
    })
    .await;
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&mut connection)
        .await
        .unwrap();
    url(&name)
}
