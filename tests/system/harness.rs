//! One installation for each test: its own database, data folder and stand-ins.

mod accounts;
mod api;
mod github;
mod leftovers;
mod process;
mod pull;
mod relays;
mod standins;

use std::{
    collections::BTreeMap,
    fmt::Debug,
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

pub use serde_json::{Value, json};

pub use self::{
    accounts::{Comeback, Entry, parameter},
    api::{Api, Chat, Task},
    process::{Process, planloop},
    standins::{StandIns, call, calls, say},
};

pub const ADMIN_TOKEN: &str = "test-admin-token-0123456789";
pub const MODEL_KEY: &str = "test-model-key";
pub const FORGE_TOKEN: &str = "test-forge-token";
pub const REPO: &str = "test/repo";
const PATIENCE: Duration = Duration::from_secs(90);

pub struct World {
    pub standins: StandIns,
    pub settings: BTreeMap<String, String>,
    pub database_url: String,
    pub folder: tempfile::TempDir,
    expected_trouble: Mutex<Vec<&'static str>>,
}

/// `planloop up`, and a client for its first user.
pub struct App {
    pub process: Process,
    pub api: Api,
}

impl World {
    /// With the sample repository as `test/repo`.
    pub async fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("planloop-test-")
            .tempdir()
            .unwrap();
        let standins = StandIns::start(folder.path().join("stand-ins"));
        let database_url = process::new_database().await;
        standins.forge("repos", json!({ "name": REPO })).await;
        let url = &standins.url;
        let settings = [
            ("DATABASE_URL", database_url.as_str()),
            (
                "PLANLOOP_DATA_DIR",
                folder.path().join("data").to_str().unwrap(),
            ),
            ("PLANLOOP_DATABASE_CONNECTIONS", "6"),
            ("PLANLOOP_LISTEN", "127.0.0.1:0"),
            ("PLANLOOP_ADMIN_TOKEN", ADMIN_TOKEN),
            ("PLANLOOP_RATE_LIMIT", "0"),
            ("PLANLOOP_MODEL", "anthropic/scripted"),
            ("ANTHROPIC_API_KEY", MODEL_KEY),
            ("ANTHROPIC_BASE_URL", url),
            ("OPENAI_API_KEY", MODEL_KEY),
            ("OPENAI_BASE_URL", &format!("{url}/v1")),
            ("GITHUB_TOKEN", FORGE_TOKEN),
            ("GITHUB_API_URL", &format!("{url}/api/v3")),
            ("PLANLOOP_GIT_URL", url),
            ("PLANLOOP_POLL_SECONDS", "1"),
            ("PLANLOOP_SETTLE_SECONDS", "1"),
            ("PLANLOOP_RETRY_SECONDS", "0"),
            ("PLANLOOP_RUN_NETWORK", "off"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            standins,
            settings: settings.into(),
            database_url,
            folder,
            expected_trouble: Mutex::default(),
        }
    }

    /// A world with these settings changed, and `planloop up` running in it.
    pub async fn up_with(settings: &[(&str, &str)]) -> (Self, App) {
        let mut world = Self::new().await;
        settings
            .iter()
            .for_each(|(name, value)| world.set(name, value));
        let app = world.start("up").await;
        (world, app)
    }

    pub async fn up() -> (Self, App) {
        Self::up_with(&[]).await
    }

    /// For processes that start from now on. An empty value unsets.
    pub fn set(&mut self, name: &str, value: &str) {
        self.settings.insert(name.into(), value.into());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = planloop(arguments);
        command.envs(&self.settings).current_dir(self.folder.path());
        command
    }

    /// Runs a command to its end, and returns whether it succeeded and all that it printed.
    pub async fn run(&self, arguments: &[&str]) -> (bool, String) {
        let output = tokio::process::Command::from(self.command(arguments))
            .kill_on_drop(true)
            .output();
        let output = tokio::time::timeout(PATIENCE, output)
            .await
            .unwrap()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    /// Starts `up` or `gateway`.
    pub async fn start(&self, role: &str) -> App {
        App::listening(Process::start(self.command(&[role]), self.folder.path())).await
    }

    pub async fn worker(&self, arguments: &[&str]) -> Process {
        let worker = Process::start(
            self.command(&[&["worker"], arguments].concat()),
            self.folder.path(),
        );
        worker.line_after("Working on").await;
        worker
    }

    /// A Redis for separate roles to share. It has the same address each time.
    pub async fn redis(&mut self) -> Process {
        let socket = self.path("redis.sock");
        let mut command = std::process::Command::new("redis-server");
        command
            .args(["--port", "0", "--save", "", "--unixsocket"])
            .arg(&socket);
        let redis = Process::start(command, self.folder.path());
        eventually("Redis", async || {
            tokio::net::UnixStream::connect(&socket).await.ok()
        })
        .await;
        self.set("REDIS_URL", &format!("redis+unix://{}", socket.display()));
        redis
    }

    pub async fn member(&self, app: &App, name: &str) -> Api {
        let (_, token) = self.run(&["token", "create", name]).await;
        Api::new(&app.api.url, token.trim())
    }

    /// The rows of a statement that selects one column, as JSON.
    pub async fn sql(&self, statement: &str) -> Vec<Value> {
        use sqlx::Connection;
        let mut connection = sqlx::PgConnection::connect(&self.database_url)
            .await
            .unwrap();
        let statement = sqlx::AssertSqlSafe(format!(
            "WITH rows(value) AS ({statement}) SELECT coalesce(to_jsonb(value), 'null') FROM rows"
        ));
        sqlx::query_scalar(statement)
            .fetch_all(&mut connection)
            .await
            .unwrap()
    }

    /// For statements that select nothing.
    pub async fn execute(&self, statements: &'static str) {
        use sqlx::Connection;
        let mut connection = sqlx::PgConnection::connect(&self.database_url)
            .await
            .unwrap();
        sqlx::raw_sql(statements)
            .execute(&mut connection)
            .await
            .unwrap();
    }

    /// Runs git in one of the forge's repositories.
    pub fn git(&self, repo: &str, arguments: &[&str]) -> String {
        git(&self.path(&format!("stand-ins/{repo}.git")), arguments)
    }

    /// Commits to `main` whatever `script` does in a checkout: for bytes and modes that JSON cannot carry.
    pub fn push_from_shell(&self, script: &str) {
        self.push_to(REPO, script);
    }

    pub fn push_to(&self, repo: &str, script: &str) {
        let checkout = tempfile::tempdir_in(self.folder.path()).unwrap();
        git(
            checkout.path(),
            &[
                "clone",
                "--quiet",
                self.path(&format!("stand-ins/{repo}.git"))
                    .to_str()
                    .unwrap(),
                ".",
            ],
        );
        assert!(
            std::process::Command::new("bash")
                .args(["-ec", script])
                .current_dir(&checkout)
                .status()
                .unwrap()
                .success()
        );
        git(checkout.path(), &["add", "--all"]);
        git(
            checkout.path(),
            &[
                "-c",
                "user.name=Sample",
                "-c",
                "user.email=sample@example.com",
                "commit",
                "--quiet",
                "-m",
                "Change",
            ],
        );
        git(checkout.path(), &["push", "--quiet", "origin", "main"]);
    }
}

fn git(folder: &std::path::Path, arguments: &[&str]) -> String {
    let mut command = std::process::Command::new("git");
    let output = command
        .args(arguments)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into()
}

impl App {
    pub async fn listening(process: Process) -> Self {
        let api = Api::new(&process.line_after("Listening on").await, ADMIN_TOKEN);
        Self { process, api }
    }
}

/// Repeats `check` until it gives a value.
pub async fn eventually<T>(what: impl Debug, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check().await {
            return found;
        }
        let waited = began.elapsed();
        assert!(waited < PATIENCE, "gave up waiting for {what:?}");
        // Looking often would take the processor from the very work that is waited for.
        let pause = (waited / 2).clamp(Duration::from_millis(50), Duration::from_millis(400));
        tokio::time::sleep(pause).await;
    }
}

pub async fn until(what: impl Debug, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

/// Shorthands for reading JSON.
pub trait Read {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    /// Panics unless this is text that holds `part`.
    fn holds(&self, part: &str) -> &Self;
    fn lacks(&self, part: &str) -> &Self;
}

impl Read for Value {
    #[track_caller]
    fn text(&self) -> &str {
        self.as_str()
            .unwrap_or_else(|| panic!("{self} is not text"))
    }

    #[track_caller]
    fn list(&self) -> &[Value] {
        self.as_array()
            .unwrap_or_else(|| panic!("{self} is not a list"))
    }

    #[track_caller]
    fn holds(&self, part: &str) -> &Self {
        assert!(
            self.text().contains(part),
            "expected {part:?} in {:.6000}",
            self.text()
        );
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(
            !self.text().contains(part),
            "did not expect {part:?} in {:.6000}",
            self.text()
        );
        self
    }
}

/// One field of each item.
pub fn each(items: &[Value], field: &str) -> Value {
    items.iter().map(|item| item[field].clone()).collect()
}
