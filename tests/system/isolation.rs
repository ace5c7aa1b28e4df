//! A run holds no credentials, and its result is not trusted.

use std::{fs::Permissions, os::unix::fs::PermissionsExt};

use reqwest::Method;

use crate::{harness::*, planning::plan, runs::bash};

/// A run's token, as an SQL expression of its row.
const TOKEN: &str = "('plr_' || replace(id::text, '-', '') || '_planted')";

#[tokio::test]
async fn a_run_finds_no_key_no_store_and_no_data() {
    let mut world = World::new().await;
    // Even when the data folder and `.env` lie inside a path that runs are given.
    let folder = world.folder.path().display().to_string();
    let data = world.path("data").display().to_string();
    std::fs::write(world.path(".env"), "UNUSED_SECRET=kept-in-the-env-file\n").unwrap();
    std::fs::write(world.path("toolchain.txt"), "a shown file").unwrap();
    world.set("PLANLOOP_SANDBOX_PATHS", &folder);
    let app = world.start("up").await;
    let look = format!(
        "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n'; git config --list; echo \"remotes=[$(git remote)] commits=$(git rev-list --count HEAD)\"
         echo \"data=[$(ls -A {data})] uid=$(id -u)\"; cat {folder}/.env {folder}/toolchain.txt /etc/shadow; grep CapEff /proc/self/status; touch /usr/x {folder}/x"
    );
    world
        .standins
        .script("runner", [bash(&look), say("Nothing here.")])
        .await;
    app.api.started().await.becomes("failed").await;

    let seen = &world.standins.runner_results().await[0]["text"];
    seen.holds("HOME=/run/planloop/work/home")
        .holds("remotes=[] commits=1")
        .holds("data=[] uid=1000")
        .holds("a shown file");
    seen.holds("CapEff:\t0000000000000000")
        .holds("/etc/shadow: No such file")
        .holds("'/usr/x': Read-only");
    for secret in [
        MODEL_KEY,
        FORGE_TOKEN,
        ADMIN_TOKEN,
        "postgres:",
        "redis",
        "kept-in-the-env-file",
        &world.standins.url,
    ] {
        assert!(!seen.text().contains(secret), "{secret} in {seen}");
    }
    assert!(!world.path("x").exists());
}

#[tokio::test]
async fn a_run_reaches_a_server_on_this_machine_neither_directly_nor_through_the_proxy() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let probe = format!(
        "(exec 3<>/dev/tcp/127.0.0.1/{port}); echo \"proxy=[$https_proxy]\"; [ -z \"$https_proxy\" ] || for host in 127.0.0.1 localhost; do
             exec 3<>/dev/tcp/127.0.0.1/${{https_proxy##*:}}; printf 'CONNECT %s HTTP/1.1\\r\\n\\r\\n' $host:{port} >&3; cat <&3; done"
    );
    let local_name = format!("localhost:{port} is refused: it is not a public address");
    for (network, expected) in [
        ("public", local_name.as_str()),
        ("example.com", "not in PLANLOOP_RUN_NETWORK"),
        ("off", "proxy=[]"),
    ] {
        let (world, app) = World::up_with(&[("PLANLOOP_RUN_NETWORK", network)]).await;
        world
            .standins
            .script("runner", [bash(&probe), say("No way out.")])
            .await;
        app.api.started().await.becomes("failed").await;
        world.standins.runner_results().await[0]["text"]
            .holds("Connection refused")
            .holds(expected);
    }
    assert_eq!(
        server.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
}

/// Has the servers that start from now on find this shell script in place of bubblewrap.
fn replace_bwrap(world: &mut World, script: &str) {
    let folder = world.path("bin");
    let program = folder.join("bwrap");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    let path = std::env::var("PATH").unwrap();
    world.set("PATH", &format!("{}:{path}", folder.display()));
}

#[tokio::test]
async fn a_sandbox_that_has_worked_is_not_doubted_by_a_later_probe() {
    let mut world = World::new().await;
    let (probed, busy) = (world.path("probed"), world.path("busy"));
    // A probe is the sandbox whose last argument is the empty command.
    let script = format!(
        r#"for last; do :; done
        if [ "$last" = : ]; then
            : > '{}'
            [ ! -e '{}' ] || exit 1
        fi
        exec '{}' "$@""#,
        probed.display(),
        busy.display(),
        which::which("bwrap").unwrap().display()
    );
    replace_bwrap(&mut world, &script);
    let app = world.start("up").await;
    app.api.started().await.becomes("under_review").await;
    assert!(probed.exists());

    std::fs::write(busy, "").unwrap();
    app.api.started().await.becomes("under_review").await;
}

#[tokio::test]
async fn without_a_sandbox_a_run_is_refused_with_the_fix() {
    let mut world = World::new().await;
    world.expect_trouble_with("execute_run");
    replace_bwrap(&mut world, "exit 1");
    let app = world.start("up").await;
    let mut task = app.api.started().await;
    task.becomes("failed").await["error"]
        .holds("No sandbox is available")
        .holds("Install bubblewrap")
        .holds("PLANLOOP_SANDBOX=off");
    assert!(world.standins.requests("runner").await.is_empty());

    drop(app);
    world.set("PLANLOOP_SANDBOX", "off");
    let app = world.start("up").await;
    task.api = app.api.clone();
    task.act("retry").await;
    task.becomes("under_review").await;
}

/// Starts a run whose model only waits, and returns a client that can do all that its runner can.
pub async fn impersonate(world: &World, task: &Task, action: &str) -> Api {
    let earlier = task.log().await.text().len();
    world.standins.script("runner", [bash("sleep 600")]).await;
    task.act(action).await;
    until("the command", async || {
        task.log().await.text()[earlier..].contains("$ sleep 600")
    })
    .await;
    token_for_running_run(world, task).await
}

/// No command can read its runner's token, so this adds a second one.
pub async fn token_for_running_run(world: &World, task: &Task) -> Api {
    let add = format!(
        "UPDATE runs SET token_hashes = token_hashes || sha256({TOKEN}::bytea)
         WHERE task_id = '{}' AND state = 'running' AND token_hashes <> '{{}}' RETURNING {TOKEN}",
        task.id
    );
    let token = eventually("a running run", async || world.sql(&add).await.pop()).await;
    Api::new(&task.api.url, token.text())
}

pub async fn as_run(run: &Api, method: Method, path: &str, body: Value) -> u16 {
    run.request(method, &format!("/runner/v1/{path}"))
        .json(&body)
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}

pub fn finished(patch: &str) -> Value {
    use base64::Engine;
    let patch = base64::prelude::BASE64_STANDARD.encode(patch);
    json!({ "ending": { "type": "finished", "summary": "Done.", "verify": [] }, "work": { "patch": patch, "history": [] } })
}

pub fn new_file(path: &str) -> String {
    format!(
        "diff --git a/{path} b/{path}\nnew file mode 100755\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+echo hello\n"
    )
}

#[tokio::test]
async fn a_runs_token_is_useless_for_anything_but_that_run_while_it_runs() {
    let (world, app) = World::up().await;
    let own = app.api.planned().await.approve().await;
    let other = app.api.planned().await.approve().await;
    let run = impersonate(&world, &own, "start").await;

    for path in ["/api/v1/tasks", "/api/v1/me", "/mcp", "/metrics"] {
        assert_eq!(
            run.request(Method::GET, path)
                .send()
                .await
                .unwrap()
                .status(),
            401,
            "{path}"
        );
    }
    assert_eq!(
        as_run(&app.api, Method::GET, "brief", json!({})).await,
        401,
        "nor is a user's token a run's"
    );
    assert_eq!(
        as_run(
            &run,
            Method::POST,
            "tools/complete_step",
            json!({ "conversation_id": other.id, "step_number": 1 })
        )
        .await,
        200
    );
    assert_eq!(
        (
            &own.get().await["steps_completed"],
            &other.get().await["steps_completed"]
        ),
        (&json!(1), &json!(0))
    );
    assert_eq!(
        as_run(
            &run,
            Method::POST,
            "tools/update_plan",
            json!({ "title": "Mine", "steps": ["x"] })
        )
        .await,
        404
    );

    let mut request =
        json!({ "system": "Hello", "tools": [], "entries": [{ "role": "user", "text": "Hi" }] });
    assert_eq!(
        as_run(&run, Method::POST, "model", request.clone()).await,
        200
    );
    assert_eq!(
        world.standins.last_request("summary").await["body"]["model"],
        "scripted"
    );
    request["model"] = "a-costlier-one".into();
    assert_eq!(as_run(&run, Method::POST, "model", request).await, 422);

    for _ in 0..12 {
        assert_eq!(
            as_run(
                &run,
                Method::POST,
                "log",
                json!({ "text": "x".repeat(250_000) })
            )
            .await,
            204
        );
    }
    assert!(own.log().await.holds("outgrew its size limit").text().len() < 2_200_000);
    assert_eq!(
        as_run(&run, Method::PUT, "result", finished(&new_file("first.sh"))).await,
        204
    );
    assert_eq!(
        as_run(
            &run,
            Method::PUT,
            "result",
            finished(&new_file("second.sh"))
        )
        .await,
        401,
        "the first result counts"
    );
    assert_eq!(as_run(&run, Method::GET, "snapshot", json!({})).await, 401);
    own.becomes("under_review").await;
    assert_eq!(
        world.git(REPO, &["diff", "--name-only", "main", &own.branch().await]),
        "first.sh\n"
    );
}

#[tokio::test]
async fn a_result_that_is_oversized_or_touches_git_or_unplanned_workflows_is_refused() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    let planned = ".github/workflows/planned.yml";
    chat.tool(
        &world.standins,
        "propose_plan",
        plan(json!([{ "path": planned, "action": "create" }]), json!([])),
        false,
    )
    .await;
    let task = chat.approve().await;
    let bomb =
        "diff --git a/big b/big\nnew file mode 100644\nGIT binary patch\nliteral 9000000000\n";
    let cases = [
        (new_file(".git/hooks/pre-push"), ".git/hooks/pre-push"),
        (new_file("sub/.GIT/config"), ".GIT/config"),
        (new_file("../escape"), "../escape"),
        (bomb.into(), "too large"),
        (new_file("big") + &"#".repeat(21 << 20), "too large"),
        (
            new_file(".github/workflows/steal.yml"),
            "which the approved plan does not name",
        ),
    ];
    for (index, (patch, cause)) in cases.iter().enumerate() {
        let run = impersonate(&world, &task, if index == 0 { "start" } else { "retry" }).await;
        assert_eq!(
            as_run(&run, Method::PUT, "result", finished(patch)).await,
            204
        );
        task.becomes("failed").await["error"]
            .holds("refused")
            .holds(cause);
    }
    assert_eq!(world.git(REPO, &["branch", "--list", "planloop/*"]), "");

    world
        .standins
        .script(
            "runner",
            [
                bash(&format!("mv .github/workflows/steal.yml {planned}")),
                say("Moved."),
            ],
        )
        .await;
    task.act("retry").await;
    task.becomes("under_review").await;
    assert_eq!(
        world
            .git(REPO, &["diff", "--name-only", "main", &task.branch().await])
            .trim(),
        planned
    );
}
