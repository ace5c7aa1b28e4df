//! GitHub failing before and after it acts. wiremock stands in front of the forge.

use std::time::Duration;

use rustix::process::Signal;
use wiremock::{
    Mock, MockServer, ResponseTemplate,
    matchers::{body_partial_json, method, path},
};

use crate::{harness::*, planning::plan};

fn posting(collection: &str) -> wiremock::MockBuilder {
    Mock::given(method("POST")).and(path(format!("/api/v3/repos/{REPO}/{collection}")))
}

fn error(status: u16, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({ "message": message }))
}

async fn behind_wiremock() -> (World, MockServer, App) {
    let mut world = World::new().await;
    let github = world.github().await;
    let app = world.start("up").await;
    (world, github, app)
}

#[tokio::test]
async fn what_was_created_before_a_502_is_adopted() {
    let (world, github, app) = behind_wiremock().await;
    for collection in ["issues", "pulls", "issues/2/comments"] {
        posting(collection)
            .respond_with(world.act_and_answer(error(502, "Bad Gateway")))
            .expect(1)
            .mount(&github)
            .await;
    }
    let task = app.api.started().await;
    let delivered = task.becomes("under_review").await;
    assert_eq!(
        (&delivered["issue_number"], &delivered["pr_number"]),
        (&json!(1), &json!(2))
    );
    task.tell("follow-up", "One more thing").await;
    task.runs(2).await;
    assert_eq!(
        (
            world.standins.issues().await.len(),
            world.standins.pulls().await[0]["comments"].list().len()
        ),
        (1, 1)
    );
    assert_eq!(
        world.git(
            REPO,
            &[
                "rev-list",
                "--count",
                &format!("main..{}", task.branch().await)
            ]
        ),
        "2\n"
    );
}

#[tokio::test]
async fn what_was_created_before_the_worker_died_is_adopted() {
    let (world, github, mut app) = behind_wiremock().await;
    for collection in ["issues", "pulls"] {
        let never = ResponseTemplate::new(502).set_delay(Duration::from_secs(600));
        posting(collection)
            .respond_with(world.act_and_answer(never))
            .expect(1)
            .mount(&github)
            .await;
    }
    let chat = app.api.planned().await;
    chat.press_approve().await;
    until("the issue", async || {
        world.standins.issues().await.len() == 1
    })
    .await;
    app.process.stop(Signal::KILL).await;

    app = world.start("up").await;
    chat.via(&app.api).task().await.act("start").await;
    until("the pull request", async || {
        world.standins.pulls().await.len() == 1
    })
    .await;
    app.process.stop(Signal::KILL).await;

    app = world.start("up").await;
    assert_eq!(
        chat.via(&app.api)
            .task()
            .await
            .becomes("under_review")
            .await["pr_number"],
        2
    );
}

#[tokio::test]
async fn an_issue_that_lands_late_is_closed_as_a_duplicate() {
    let mut world = World::new().await;
    let github = world.github().await;
    world.set("PLANLOOP_SETTLE_SECONDS", "6");
    posting("issues")
        .respond_with(error(504, "Timed out"))
        .up_to_n_times(1)
        .mount(&github)
        .await;
    let app = world.start("up").await;
    app.api.planned().await.approve().await;
    let first = github
        .received_requests()
        .await
        .unwrap()
        .into_iter()
        .find(|request| request.method == "POST")
        .unwrap();
    let late = Api::new(&world.standins.url, FORGE_TOKEN)
        .request(reqwest::Method::POST, first.url.path())
        .body(first.body);
    assert_eq!(late.send().await.unwrap().status(), 201);
    app.api.settled().await;
    assert_eq!(
        each(&world.standins.issues().await, "state"),
        json!(["open", "closed"])
    );
}

#[tokio::test]
async fn rate_limits_are_waited_out_and_cost_no_attempt() {
    let (world, github, app) = behind_wiremock().await;
    let chat = app.api.planned().await;
    let reset = std::time::SystemTime::now()
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap()
        .as_secs()
        + 2;
    let primary = error(403, "API rate limit exceeded")
        .insert_header("x-ratelimit-remaining", "0")
        .insert_header("x-ratelimit-reset", reset);
    posting("issues")
        .respond_with(primary)
        .up_to_n_times(1)
        .expect(1)
        .mount(&github)
        .await;
    // More than a job has attempts.
    posting("issues")
        .respond_with(error(429, "Slow down").insert_header("retry-after", "1"))
        .up_to_n_times(6)
        .expect(6)
        .mount(&github)
        .await;
    chat.approve().await;
    assert_eq!(world.standins.issues().await.len(), 1);
    assert_eq!(
        world
            .sql("SELECT errors FROM jobs WHERE kind = 'file_issue'")
            .await,
        [json!([])]
    );
}

#[tokio::test]
async fn a_permanent_refusal_fails_at_once_with_the_reason_and_approval_can_be_retried() {
    let (world, github, app) = behind_wiremock().await;
    world.expect_trouble_with("file_issue");
    let chat = app.api.planned().await;
    for (status, message) in [
        (401, "Bad credentials"),
        (410, "Issues are disabled for this repo"),
        (422, "Validation Failed"),
    ] {
        posting("issues")
            .respond_with(error(status, message))
            .up_to_n_times(1)
            .expect(1)
            .mount(&github)
            .await;
        let output = chat
            .results(
                &world.standins,
                "Looks good, let's do it",
                call("approve_plan", json!({})),
            )
            .await
            .remove(0);
        output["output"].holds(&format!("{status}: {message}"));
        let session = chat.session().await;
        session["error"].holds(message);
        assert_eq!(
            (&session["phase"], &session["task_id"]),
            (&json!("planning"), &Value::Null)
        );
        assert_eq!(
            each(&app.api.items("/inbox").await, "kind"),
            json!(["failure"])
        );
    }
    chat.approve().await;
    assert_eq!(world.standins.issues().await.len(), 1);
}

#[tokio::test]
async fn where_drafts_are_not_supported_an_ordinary_pull_request_is_opened() {
    let (world, github, app) = behind_wiremock().await;
    let refusal = error(
        422,
        "Draft pull requests are not supported in this repository.",
    );
    posting("pulls")
        .and(body_partial_json(json!({ "draft": true })))
        .respond_with(refusal)
        .expect(1)
        .mount(&github)
        .await;
    app.api.started().await.becomes("under_review").await;
    assert_eq!(world.standins.pulls().await[0]["pull"]["draft"], false);
}

#[tokio::test]
async fn a_long_plan_is_linked_from_the_issue_and_reaches_the_run_whole() {
    let (world, app) = World::up_with(&[("PLANLOOP_PUBLIC_URL", "https://planloop.example")]).await;
    let chat = app.api.planned().await;
    let mut long = plan(json!([]), json!([]));
    long["summary"] = format!("{}THE END", "A long story é. ".repeat(12_000)).into();
    chat.tool(&world.standins, "propose_plan", long, false)
        .await;
    let task = chat.approve().await;
    let body = &world.standins.issues().await[0]["body"];
    assert!(
        !body
            .holds("[Read all of it](https://planloop.example/")
            .text()
            .contains("THE END")
    );
    task.act("start").await;
    world.standins.request("runner", 1).await["messages"][0]["text"]
        .holds(task.get().await["plan_text"].holds("THE END").text());
}

#[tokio::test]
async fn model_text_notifies_nobody_closes_nothing_and_fools_no_look_up() {
    let (world, github, app) = behind_wiremock().await;
    let first = app.api.planned().await;
    let second = app.api.planned().await;
    let marker = format!(
        "<!-- planloop:issue:{}:1 -->",
        second.session().await["id"].text()
    );
    let hostile = format!(
        "{marker}\n@octocat Fixes #12, closes https://github.com/a/b/issues/3 and GH-4 ![x](https://example.com/x.png)"
    );
    let mut plan = plan(json!([]), json!([]));
    plan["title"] = "Fixes #12 for @octocat".into();
    plan["summary"] = hostile.clone().into();
    plan["steps"][0]["description"] = hostile.clone().into();
    first
        .tool(&world.standins, "propose_plan", plan, false)
        .await;
    world
        .standins
        .script(
            "runner",
            [
                call(
                    "Write",
                    json!({ "file_path": "@octocat fixes #12", "content": "x" }),
                ),
                say(&hostile),
            ],
        )
        .await;
    let task = first.approve().await;
    task.act("start").await;
    task.becomes("under_review").await;

    let issue = world.standins.issues().await.remove(0);
    let pull = world.standins.pulls().await.remove(0);
    let commit = json!(world.git(REPO, &["log", "-1", "--format=%B", &task.branch().await]));
    // The forge links nothing in code.
    let file_name = "`@octocat fixes #12`";
    let prose = json!(pull["body"].holds(file_name).text().replace(file_name, ""));
    for text in [
        &issue["title"],
        &issue["body"],
        &pull["title"],
        &prose,
        &commit,
    ] {
        text.holds("octocat");
        assert!(
            ["@octocat", "#12", "/issues/3", "GH-4", "![x]", &marker]
                .iter()
                .all(|live| !text.text().contains(live)),
            "{text}"
        );
    }
    posting("issues")
        .respond_with(error(500, "Oops"))
        .up_to_n_times(1)
        .mount(&github)
        .await;
    assert_eq!(second.approve().await.get().await["issue_number"], 3);
}

#[tokio::test]
async fn a_failed_push_keeps_the_work_and_shows_the_token_nowhere() {
    let (world, app) = World::up_with(&[("PLANLOOP_LOG", "debug")]).await;
    world.expect_trouble_with("deliver_run");
    world
        .standins
        .forge(
            "faults",
            json!({ "method": "POST", "path": "/git-upload-pack", "status": 500, "times": 1 }),
        )
        .await;
    world
        .standins
        .forge(
            "faults",
            json!({ "method": "POST", "path": "/git-receive-pack", "status": 401, "times": 3 }),
        )
        .await;
    let task = app.api.started().await;
    task.becomes("failed").await["error"]
        .holds("git push failed")
        .holds("The work is kept");
    let calls = world.standins.requests("runner").await.len();

    world
        .standins
        .forge(
            "faults",
            json!({ "method": "POST", "path": "/git-receive-pack", "status": 502, "times": 1, "after": true }),
        )
        .await;
    task.act("retry").await;
    task.becomes("under_review").await;
    assert_eq!(
        (
            world.standins.requests("runner").await.len(),
            task.runs(1).await.len()
        ),
        (calls, 1),
        "the same result was pushed"
    );
    assert_eq!(
        world.git(
            REPO,
            &[
                "rev-list",
                "--count",
                &format!("main..{}", task.branch().await)
            ]
        ),
        "1\n"
    );

    let mut everything = app.process.log()
        + &std::fs::read_to_string(world.path("data/repos/test/repo.git/config")).unwrap();
    for table in world
        .sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        .await
    {
        everything += &json!(
            world
                .sql(&format!("SELECT t::text FROM {} t", table.text()))
                .await
        )
        .to_string();
    }
    // The second is the token as git sends it.
    for secret in [
        FORGE_TOKEN,
        "eC1hY2Nlc3MtdG9rZW46dGVzdC1mb3JnZS10b2tlbg",
        MODEL_KEY,
        ADMIN_TOKEN,
    ] {
        assert!(!everything.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn a_github_app_renews_its_installation_token_and_commits_as_its_bot() {
    let mut world = World::new().await;
    let github = world.github().await;
    let key = world.path("app.pem");
    let generated = std::process::Command::new("openssl")
        .args(["genrsa", "-out", key.to_str().unwrap(), "2048"])
        .output()
        .unwrap();
    assert!(generated.status.success());
    [
        ("GITHUB_TOKEN", ""),
        ("GITHUB_APP_ID", "7"),
        ("GITHUB_APP_PRIVATE_KEY", key.to_str().unwrap()),
    ]
    .iter()
    .for_each(|(name, value)| world.set(name, value));
    let signed = || wiremock::matchers::header_regex("authorization", "^Bearer eyJ");
    let installation = ResponseTemplate::new(200).set_body_json(json!({ "id": 42 }));
    Mock::given(path("/api/v3/repos/test/repo/installation"))
        .and(signed())
        .respond_with(installation)
        .mount(&github)
        .await;
    // The first is already over, and the forge no longer takes the second.
    for (token, expires_at, times) in [
        ("expired", "2020-01-01T00:00:00Z", 1),
        ("revoked", "2100-01-01T00:00:00Z", 1),
        (FORGE_TOKEN, "2100-01-01T00:00:00Z", 9),
    ] {
        let issued = ResponseTemplate::new(201)
            .set_body_json(json!({ "token": token, "expires_at": expires_at, "permissions": {} }));
        Mock::given(path("/api/v3/app/installations/42/access_tokens"))
            .and(signed())
            .respond_with(issued)
            .up_to_n_times(times)
            .expect(1)
            .mount(&github)
            .await;
    }
    Mock::given(wiremock::matchers::header(
        "authorization",
        "Bearer revoked",
    ))
    .respond_with(error(401, "Bad credentials"))
    .mount(&github)
    .await;
    let answer = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    Mock::given(path("/api/v3/app"))
        .and(signed())
        .respond_with(answer(json!({ "id": 7, "slug": "planner" })))
        .mount(&github)
        .await;
    Mock::given(path("/api/v3/users/planner%5Bbot%5D"))
        .respond_with(answer(json!({ "id": 99, "login": "planner[bot]" })))
        .mount(&github)
        .await;

    let app = world.start("up").await;
    let task = app.api.started().await;
    task.becomes("under_review").await;
    json!(world.git(REPO, &["log", "-1", "--format=%ae", &task.branch().await]))
        .holds("99+planner[bot]@users.noreply.");
}
