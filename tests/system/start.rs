//! Starting and stopping: settings, and the private stores.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
};

use rustix::process::Signal;

use crate::harness::*;

/// The private stores keep their folder open, so this finds each of their processes.
fn processes_in(folder: &Path) -> Vec<String> {
    let uses = |process: &fs::DirEntry| {
        fs::read_link(process.path().join("fd/9")).is_ok_and(|target| target.starts_with(folder))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(uses)
        .map(|process| process.file_name().into_string().unwrap())
        .collect()
}

#[tokio::test]
async fn private_stores_keep_their_data_and_leave_no_process() {
    let mut world = World::new().await;
    // Deeper than a socket's path may be, in a folder that Postgres's user cannot enter.
    let data = world.path(&format!("{} with spaces", "long".repeat(30)));
    world.set("DATABASE_URL", "");
    world.set("PLANLOOP_DATA_DIR", data.to_str().unwrap());
    let mut app = world.start("up").await;
    let chat = app.api.chat().await;

    for (signal, said) in [(Signal::INT, 1), (Signal::KILL, 2)] {
        chat.via(&app.api).say("Hello").await;
        assert!(processes_in(&data).len() > 3);
        assert_eq!(app.process.stop(signal).await, signal == Signal::INT);
        if signal == Signal::INT {
            assert_eq!(processes_in(&data), [""; 0]);
        }
        app = world.start("up").await;
        assert_eq!(
            chat.via(&app.api)
                .events_of("assistant_message")
                .await
                .len(),
            said
        );
    }
    for folder in ["", "postgres", "redis"] {
        assert_eq!(
            fs::metadata(data.join(folder))
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0
        );
    }
    let (listed, tokens) = world.run(&["token", "list"]).await;
    assert!(
        listed && tokens.contains("admin"),
        "another command uses the running stores: {tokens}"
    );
    app.process.stop(Signal::KILL).await;
    until("the stores to stop", async || {
        processes_in(&data).is_empty()
    })
    .await;
}

#[tokio::test]
async fn the_demo_runs_as_an_ordinary_user_and_takes_no_real_setting() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("planloop");
    assert!(
        std::process::Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_planloop"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let mut command = std::process::Command::new(program);
    command
        .args(["up", "--demo", "--listen", "127.0.0.1:0"])
        .env_clear()
        .current_dir(&folder)
        .env("HOME", folder.path());
    command.envs([
        ("PATH", "/usr/local/bin:/usr/bin:/bin"),
        ("PLANLOOP_MODEL", "openai/real"),
        ("DATABASE_URL", "postgres:///none?host=/nonexistent"),
    ]);
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(&folder, Some(65534), Some(65534)).unwrap();
        command.uid(65534).gid(65534);
    }
    let mut app = App::listening(Process::start(command, folder.path())).await;
    assert!(
        app.process
            .line_after("Sign in:")
            .await
            .starts_with(&format!("{}/sign-in#code=", app.api.url))
    );
    let api = Api::new(
        &app.api.url,
        fs::read_to_string(folder.path().join(".local/share/planloop/demo/admin-token"))
            .unwrap()
            .trim(),
    );

    let me = api.get("/me").await;
    let chat = api.chat().await;
    me["banner"].holds("scripted").holds("ANTHROPIC_API_KEY");
    chat.say(me["suggestion"].text()).await;
    chat.say("Looks good, go ahead and start").await;
    let task = chat.task().await;
    let question = task.becomes("waiting_input").await["question"].clone();
    task.tell("answer", question["options"][1].text()).await;
    let runs = task.runs(3).await;
    assert_eq!(
        each(&runs, "kind"),
        json!(["implement", "implement", "repair"])
    );
    runs[2]["summary"].holds("CHANGELOG.md");
    let head = task.when("checks", "passed").await["head_commit"].clone();
    api.idle().await;
    api.post(&format!("{}/merge", task.path), json!({ "commit": head }))
        .await;

    let task = task.becomes("completed").await;
    for (link, shows) in [
        ("issue_url", "Add a --shout option"),
        ("issue_url", "<p>closed</p>"),
        ("pr_url", "<p>merged</p>"),
        ("pr_url", "+shout=false"),
        ("pr_url", "= -s ]"),
    ] {
        json!(
            api.http
                .get(task[link].text())
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap()
        )
        .holds(shows);
    }
    assert!(app.process.stop(Signal::TERM).await);
}

#[tokio::test]
async fn a_missing_or_wrong_setting_is_named_on_one_line() {
    let mut world = World::new().await;
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let good = world.settings.clone();
    let cases = [
        (
            "up",
            &[("PLANLOOP_MODEL", ""), ("ANTHROPIC_API_KEY", "")][..],
            "set ANTHROPIC_API_KEY",
        ),
        (
            "up",
            &[("PLANLOOP_MODEL", "gpt")],
            "PLANLOOP_MODEL is not valid",
        ),
        ("up", &[("GITHUB_TOKEN", "")], "GITHUB_TOKEN is not set"),
        ("up", &[("GITHUB_TOKEN", "hunter2 hunter2")], "GITHUB_TOKEN"),
        (
            "up",
            &[("GITHUB_API_URL", "http://me:hunter2@127.0.0.1")],
            "GITHUB_API_URL",
        ),
        (
            "up",
            &[("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db")],
            "DATABASE_URL is not valid",
        ),
        (
            "up",
            &[(
                "DATABASE_URL",
                "postgres://me:hunter2@localhost/db?host=/nonexistent",
            )],
            "DATABASE_URL does not work",
        ),
        (
            "up",
            &[("REDIS_URL", "redis+unix:///nonexistent?pass=hunter2")],
            "REDIS_URL does not work",
        ),
        ("up", &[("PLANLOOP_LISTEN", &taken)], "PLANLOOP_LISTEN"),
        (
            "up",
            &[
                ("PLANLOOP_LISTEN", "0.0.0.0:0"),
                ("PLANLOOP_ADMIN_TOKEN", "hunter2"),
            ],
            "too short",
        ),
        (
            "up",
            &[("PLANLOOP_AUTO_START", "maybe")],
            "PLANLOOP_AUTO_START",
        ),
        (
            "up",
            &[("PLANLOOP_POLL_SECONDS", "0")],
            "PLANLOOP_POLL_SECONDS",
        ),
        ("up", &[("PLANLOOP_RUNNER", "docker")], "local, kubernetes"),
        (
            "up",
            &[("PLANLOOP_RUNNER", "kubernetes")],
            "PLANLOOP_RUNNER_IMAGE is not set",
        ),
        (
            "up",
            &[("PLANLOOP_ENVIRONMENTS", "missing.toml")],
            "PLANLOOP_ENVIRONMENTS",
        ),
        ("gateway", &[], "REDIS_URL is not set"),
        ("worker", &[("PLANLOOP_QUEUES", "clone")], "repos, forge"),
    ];
    for (role, changes, expected) in cases {
        world.settings = good.clone();
        changes
            .iter()
            .for_each(|(name, value)| world.set(name, value));
        let (started, said) = world.run(&[role]).await;
        assert!(
            !started
                && said.lines().count() == 1
                && said.contains(expected)
                && !said.contains("hunter2"),
            "{changes:?}: {said}"
        );
    }
}

#[tokio::test]
async fn several_processes_migrate_an_empty_database_at_once() {
    let world = World::new().await;
    let results = futures::future::join_all((0..4).map(|_| world.run(&["migrate"]))).await;
    assert!(results.iter().all(|(migrated, _)| *migrated), "{results:?}");
    assert_eq!(world.sql("SELECT count(*) FROM installation").await, [1]);
}

#[tokio::test]
async fn mcp_ignores_the_env_file_of_the_project_that_it_starts_in() {
    let mut world = World::new().await;
    world.settings.remove("DATABASE_URL");
    fs::write(
        world.path(".env"),
        format!("DATABASE_URL='{}'\n", world.database_url),
    )
    .unwrap();
    world.run(&["mcp"]).await;
    assert!(world.path("data/postgres/data").exists());
    assert_eq!(
        world
            .sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'")
            .await,
        [0]
    );
}

#[tokio::test]
async fn a_revoked_first_token_does_not_come_back_with_a_restart() {
    let (world, app) = World::up_with(&[("PLANLOOP_ADMIN_TOKEN", "")]).await;
    let kept = || fs::read_to_string(world.path("data/admin-token")).unwrap();
    let leaked = kept();
    assert!(world.run(&["token", "revoke", "admin"]).await.0);
    drop(app);
    let app = world.start("up").await;
    for (token, status) in [(leaked, 401), (kept(), 200)] {
        assert_eq!(
            Api::new(&app.api.url, token.trim())
                .send(reqwest::Method::GET, "/me", &json!({}))
                .await
                .0,
            status
        );
    }
}
