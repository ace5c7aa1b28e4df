//! `doctor` and the set-up page fail where a first task would.

use crate::harness::*;

/// What the set-up page says of each part that fails.
async fn failures(app: &App, query: &str) -> Value {
    let checks = app.api.items(&format!("/admin/checks{query}")).await;
    let failed = checks.iter().filter(|check| check["ok"] == false);
    failed
        .map(|check| (check["part"].text(), check["detail"].clone()))
        .collect()
}

fn parts(failures: &Value) -> Vec<&String> {
    failures.as_object().unwrap().keys().collect()
}

#[tokio::test]
async fn doctor_and_the_set_up_checks_give_the_fix_for_each_failure() {
    let (mut world, app) = World::up().await;
    let checks = app.api.items("/admin/checks").await;
    assert_eq!(
        each(&checks, "part"),
        json!([
            "postgres", "redis", "model", "workers", "cache", "executor", "forge", "git"
        ])
    );
    assert!(checks.iter().all(|check| check["ok"] == true), "{checks:?}");
    let (healthy, said) = world.run(&["doctor"]).await;
    assert!(healthy, "{said}");

    world.set("ANTHROPIC_API_KEY", "wrong-key");
    world.set("GITHUB_TOKEN", "wrong-token");
    world.set("PLANLOOP_CACHE_DIR", "elsewhere");
    let (healthy, said) = world.run(&["doctor"]).await;
    assert!(!healthy);
    json!(said)
        .holds("FAIL  model")
        .holds("Check ANTHROPIC_API_KEY")
        .holds("FAIL  forge")
        .holds("Fix: Check GITHUB_TOKEN")
        .holds("FAIL  cache");
}

#[tokio::test]
async fn a_forge_that_cannot_be_reached_is_reported_by_its_cause() {
    let (mut world, _app) = World::up().await;
    // Bound, so that nobody else has the port, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    world.set("GITHUB_API_URL", &url);

    let (_, said) = world.run(&["doctor"]).await;
    json!(said)
        .holds("The forge could not be reached: error sending request")
        .holds("Connection refused");
}

#[tokio::test]
async fn a_model_that_answers_but_cannot_finish_a_tool_call_fails() {
    let (mut world, app) = World::up().await;
    let ready = call("report_ready", json!({ "word": "ready" }));
    let refusal = json!({ "status": 400, "error": "no template for the role tool" });
    world
        .standins
        .script("doctor", [say("I am ready."), ready, refusal])
        .await;
    failures(&app, "").await["model"].holds("did not call the tool");
    failures(&app, "").await["model"].holds("no template for the role tool");

    world.set("PLANLOOP_MODEL", "openai/reasoner");
    let (healthy, said) = world.run(&["doctor"]).await;
    assert!(!healthy);
    json!(said).holds("PLANLOOP_MODEL=openai-responses/<id>");

    world.set("PLANLOOP_MODEL", "openai-responses/reasoner");
    let (healthy, said) = world.run(&["doctor"]).await;
    assert!(healthy, "{said}");
}

#[tokio::test]
async fn each_permission_is_tried_on_a_named_repository_and_nothing_is_changed() {
    let (world, app) = World::up().await;
    let query = format!("?repo={REPO}");
    assert_eq!(failures(&app, &query).await, json!({}));

    let head = world.git(REPO, &["rev-parse", "main"]);
    let status = format!("/commits/{}/status", head.trim());
    let lacking = [
        ("GET", "/info/refs?service=git-receive-pack", "push"),
        ("POST", "/issues", "issues"),
        ("POST", "/pulls", "pulls"),
        ("GET", &status, "checks"),
        ("GET", "/permission", "reviewers"),
    ];
    for (method, path, part) in lacking {
        world.standins.refuse(method, path, 403).await;
        assert_eq!(parts(&failures(&app, &query).await), [part]);
        world.standins.clear_faults().await;
    }

    world.standins.refuse("GET", "/info/refs", 403).await;

    assert_eq!(parts(&failures(&app, &query).await), ["fetch"]);
    failures(&app, "?repo=test/missing").await["fetch"].holds("test/missing");

    assert_eq!(
        world.standins.get(&format!("forge/repos/{REPO}")).await["issues"],
        json!([])
    );
    assert_eq!(
        world.git(REPO, &["branch", "--format=%(refname:short)"]),
        "main\n"
    );
}

#[tokio::test]
async fn a_repository_can_be_tried_before_the_first_start() {
    let world = World::new().await;
    let (healthy, said) = world.run(&["doctor", "--repo", REPO]).await;
    assert!(healthy, "{said}");
    json!(said)
        .holds("git fetches test/repo")
        .holds("git may push");
}

#[tokio::test]
async fn a_sandbox_that_does_not_reach_the_gateway_fails() {
    let mut world = World::new().await;
    let not_a_gateway = world.standins.url.clone();
    world.set("PLANLOOP_RUNNER_GATEWAY_URL", &not_a_gateway);
    let app = world.start("up").await;
    failures(&app, "").await["executor"].holds("A trial run did not reach");
}
