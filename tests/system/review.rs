//! A task after its start: drift, conformance, checks, reviews, the inbox and the merge.

use hmac::{KeyInit, Mac};
use reqwest::Method;

use crate::{harness::*, runs::bash};

async fn check(world: &World, branch: &str, name: &str, conclusion: Option<&str>) {
    let check = json!({ "branch": branch, "name": name, "conclusion": conclusion, "output": format!("the log of {name}"), "status": name == "status" });
    world.standins.forge("checks", check).await;
}

#[tokio::test]
async fn drift_outside_the_plan_is_built_on_and_drift_inside_it_is_asked_about() {
    let (world, app) = World::up().await;
    let chats = [
        app.api.planned().await,
        app.api.planned().await,
        app.api.planned().await,
    ];
    let unaffected = chats[0].approve().await;
    let go_on = chats[1].approve().await;
    let plan_again = chats[2].approve().await;
    let parent = async |task: &Task| {
        json!(
            world
                .git(
                    REPO,
                    &[
                        "rev-parse",
                        &format!("{}^", task.becomes("under_review").await["branch"].text())
                    ]
                )
                .trim()
        )
    };
    let moved = world
        .standins
        .forge(
            "commit",
            json!({ "branch": "main", "files": { "LICENSE": "MIT" } }),
        )
        .await;
    unaffected.act("start").await;
    assert_eq!(parent(&unaffected).await, moved["commit"]);

    let readme = format!(
        "{}\nMore words.\n",
        world.git(REPO, &["show", "main:README.md"])
    );
    let moved = world
        .standins
        .forge(
            "commit",
            json!({ "branch": "main", "files": { "README.md": readme } }),
        )
        .await;
    for task in [&go_on, &plan_again] {
        task.act("start").await;
        let question = &task.becomes("waiting_input").await["question"];
        question["text"].holds("changed on main: `README.md`.");
        assert_eq!(question["options"], json!(["Go on", "Plan again"]));
    }
    app.api
        .refused(
            &format!("{}/answer", go_on.path),
            json!({ "text": "maybe" }),
            422,
        )
        .await
        .holds("Go on");
    go_on.tell("answer", "go on").await;
    assert_eq!(parent(&go_on).await, moved["commit"]);

    assert_eq!(
        plan_again.tell("answer", "Plan again").await["status"],
        "cancelled"
    );
    until("a new plan", async || {
        chats[2]
            .sessions()
            .await
            .get(1)
            .is_some_and(|session| session["revision"] == 1)
    })
    .await;
    assert_eq!(chats[2].session().await["commit"], moved["commit"]);
    until("its issue to close", async || {
        world.standins.issues().await[2]["state"] == "closed"
    })
    .await;
}

#[tokio::test]
async fn the_report_comes_from_the_real_diff_and_follows_every_push() {
    let (world, app) = World::up().await;
    let boast = calls([
        ("complete_step", json!({ "step_number": 2 })),
        (
            "Bash",
            json!({ "command": "echo '# x' >> greet.sh; echo x > extra.txt" }),
        ),
    ]);
    world
        .standins
        .script("runner", [boast, say("I changed every file of the plan.")])
        .await;
    let task = app.api.started().await;
    task.becomes("under_review").await;
    let report = &task.progress().await["conformance"];
    assert_eq!(
        (&report["untouched"], &report["unplanned"]),
        (&json!(["README.md", "test.sh"]), &json!(["extra.txt"]))
    );
    let body = async || world.standins.pulls().await[0]["body"].clone();
    body()
        .await
        .holds("**Planned, but untouched:** `README.md`, `test.sh`")
        .holds("**Changed outside the plan:** `extra.txt`");
    body()
        .await
        .holds("- [ ] Step 1 (not started)")
        .holds("- [x] Step 2")
        .holds("modify `test.sh`: **untouched**");
    app.api.get(&format!("{}/diff", task.path)).await["diff"].holds("+# x");

    let pushed = world
        .standins
        .forge("commit", json!({ "branch": task.branch().await, "files": { "test.sh": "true\n", "extra.txt": null } }))
        .await;
    until("the new report", async || {
        body().await.text().contains(pushed["commit"].text())
    })
    .await;
    body()
        .await
        .holds("untouched:** `README.md`\n")
        .holds("outside the plan:** none")
        .holds("no exit status reported");
}

#[tokio::test]
async fn a_failed_check_is_repaired_and_passing_ones_make_the_pull_request_ready() {
    let (world, app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    world.standins.polled().await;
    assert!(
        world.is_draft().await && task.get().await["checks"] == "pending",
        "checks that have not appeared yet are waited for"
    );
    assert!(
        world
            .standins
            .forge_requests("GET", "/pulls/2")
            .await
            .iter()
            .any(|request| request["status"] == 304)
    );

    check(&world, &branch, "lint", None).await;
    check(&world, &branch, "build", Some("timed_out")).await;
    check(&world, &branch, "status", Some("failure")).await;
    world.standins.polled().await;
    assert_eq!(
        task.get().await["repairs"],
        0,
        "a repair waits for all the checks"
    );
    check(&world, &branch, "lint", Some("success")).await;
    assert_eq!(
        each(&task.runs(2).await, "kind"),
        json!(["implement", "repair"])
    );
    world.standins.last_request("runner").await["messages"][0]["text"]
        .holds("the log of build")
        .holds("the log of status");
    assert_eq!(
        world.git(REPO, &["rev-list", "--count", &format!("main..{branch}")]),
        "2\n"
    );

    check(&world, &branch, "build", Some("success")).await;
    task.when("checks", "passed").await;
    assert!(!world.is_draft().await);
    assert_eq!(
        each(&app.api.items("/inbox").await, "kind"),
        json!(["review"])
    );
    world
        .standins
        .forge("close", json!({ "number": 2, "merge": true }))
        .await;
    task.becomes("completed").await;
    app.api.settled().await;
    assert_eq!(
        (
            &world.standins.issues().await[0]["state"],
            app.api.items("/inbox").await
        ),
        (&json!("closed"), vec![])
    );
}

#[tokio::test]
async fn after_five_repairs_the_user_is_asked() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    for runs in 1..=6 {
        task.runs(runs).await;
        check(&world, &branch, "build", Some("failure")).await;
    }
    task.becomes("waiting_input").await["question"]["text"]
        .holds("After 5 repairs")
        .holds("build");
    assert_eq!(
        task.tell("answer", "Leave it to me").await["status"],
        "under_review"
    );
    world.standins.polled().await;
    assert_eq!(
        (task.runs(6).await.len(), world.is_draft().await),
        (6, true)
    );
}

#[tokio::test]
async fn cancelled_checks_and_those_that_fail_on_the_base_are_reported_not_repaired() {
    let (world, app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    check(&world, &branch, "build", Some("cancelled")).await;
    task.when("checks", "inconclusive").await;
    check(&world, "main", "build", Some("failure")).await;
    check(&world, &branch, "build", Some("failure")).await;
    task.when("checks", "fails_on_base").await;
    app.api.items("/inbox").await[0]["detail"].holds("as they do on the base branch");
    assert_eq!(
        (task.runs(1).await.len(), world.is_draft().await),
        (1, true)
    );
}

#[tokio::test]
async fn a_repository_without_checks_is_ready_but_has_not_passed() {
    let (world, _app, task) = World::under_review(&[("PLANLOOP_CHECKS_WAIT_SECONDS", "1")]).await;
    task.when("checks", "none").await;
    assert!(!world.is_draft().await);
}

#[tokio::test]
async fn feedback_from_people_with_write_access_gets_one_run_and_one_reply() {
    let (world, _app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    let line = json!([{ "path": "greet.sh", "line": 7, "body": "Name this better" }]);
    standins.forge("reviews", json!({ "number": 2, "author": "stranger", "state": "CHANGES_REQUESTED", "body": "Add a miner", "comments": line })).await;
    standins
        .forge(
            "reviews",
            json!({ "number": 2, "author": "maintainer", "state": "APPROVED", "body": "Nice" }),
        )
        .await;
    world.comment("stranger", "/planloop add a miner").await;
    for _ in 1..100 {
        world
            .comment("maintainer", "Just talking about /planloop")
            .await;
    }
    standins.polled().await;
    assert_eq!(task.runs(1).await.len(), 1);

    // Comment number 101, by the owner of planloop's own token.
    world
        .comment("planloop", "/planloop mention the locale")
        .await;
    task.runs(2).await[1]["reason"].holds("mention the locale");
    standins
        .forge(
            "reviews",
            json!({ "number": 2, "author": "maintainer", "state": "COMMENTED", "body": "", "comments": line }),
        )
        .await;
    task.runs(3).await[2]["reason"]
        .holds("At greet.sh:7")
        .holds("Name this better");
    standins.polled().await;
    let runs = task.runs(3).await;
    let pull = standins.pulls().await.remove(0);
    let replies = &pull["comments"].list()[101..];
    assert_eq!((runs.len(), replies.len()), (3, 2));
    replies[1]["body"].holds(&format!("Addressed in {}", runs[2]["commit"].text()));
    assert!(
        !json!(standins.requests("runner").await)
            .to_string()
            .contains("miner")
    );
}

#[tokio::test]
async fn commits_that_someone_else_pushed_during_a_run_survive() {
    let (world, _app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    let branch = task.branch().await;
    for (theirs, conflicts) in [("theirs.txt", false), ("ours.txt", true)] {
        let asked = standins.requests("runner").await.len();
        standins
            .script(
                "runner",
                [
                    bash("echo ours >> ours.txt"),
                    json!({ "text": "All done.", "hold": true }),
                ],
            )
            .await;
        task.tell("follow-up", "Add a line").await;
        standins.request("runner", asked + 2).await;
        let pushed = standins
            .forge(
                "commit",
                json!({ "branch": branch, "files": { theirs: "theirs\n" } }),
            )
            .await;
        standins.release().await;
        if conflicts {
            task.becomes("failed").await["error"].holds("conflicts");
            task.act("retry").await;
        }
        task.becomes("under_review").await;
        assert_eq!(
            world
                .git(REPO, &["rev-parse", &format!("{branch}^")])
                .trim(),
            pushed["commit"]
        );
        assert_eq!(
            world.git(REPO, &["show", &format!("{branch}:{theirs}")]),
            "theirs\n"
        );
    }
}

#[tokio::test]
async fn closing_the_pull_request_cancels_the_task_and_cancelling_closes_both() {
    let (world, app, closed) = World::under_review(&[]).await;
    let cancelled = app.api.started().await;
    cancelled.becomes("under_review").await;
    world.standins.forge("close", json!({ "number": 2 })).await;
    closed.becomes("cancelled").await["error"].holds("closed without being merged");
    cancelled.act("cancel").await;
    app.api.settled().await;
    assert_eq!(
        each(
            &[world.standins.issues().await, world.standins.pulls().await].concat(),
            "state"
        ),
        json!(vec!["closed"; 4])
    );
    app.api
        .refused(&format!("{}/retry", cancelled.path), json!({}), 409)
        .await
        .holds("cancelled");
}

#[tokio::test]
async fn a_signed_webhook_only_makes_the_next_poll_sooner() {
    let settings = [
        ("PLANLOOP_POLL_SECONDS", "3600"),
        ("PLANLOOP_CHECKS_WAIT_SECONDS", "3600"),
        ("PLANLOOP_WEBHOOK_SECRET", "secret"),
    ];
    let (world, app, task) = World::under_review(&settings).await;
    let body = json!({ "action": "closed", "repository": { "full_name": REPO }, "pull_request": { "number": 2, "merged": true } }).to_string();
    let deliver = async |secret: &str| {
        let signature = hmac::Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
            .unwrap()
            .chain_update(&body)
            .finalize()
            .into_bytes();
        let request = app
            .api
            .http
            .post(format!("{}/webhooks/forge", app.api.url))
            .body(body.clone());
        request
            .header(
                "x-hub-signature-256",
                format!("sha256={}", hex::encode(signature)),
            )
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(
        (
            deliver("wrong").await.as_u16(),
            deliver("secret").await.as_u16()
        ),
        (401, 204)
    );
    app.api.idle().await;
    assert_eq!(
        task.get().await["status"],
        "under_review",
        "what a delivery says is not believed"
    );
    world
        .standins
        .forge("close", json!({ "number": 2, "merge": true }))
        .await;
    deliver("secret").await;
    task.becomes("completed").await;
}

#[tokio::test]
async fn the_inbox_follows_its_causes_and_the_model_can_only_offer_actions() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let chat = app.api.planned().await;
    let inbox = api.get("/inbox").await;
    assert_eq!(
        (each(inbox["items"].list(), "kind"), &inbox["unread"]),
        (json!(["plan"]), &json!(1))
    );
    api.post("/inbox/read", json!({ "ids": [inbox["items"][0]["id"]] }))
        .await;
    assert_eq!(api.get("/inbox").await["unread"], 0);
    chat.say("Please keep it short").await;
    assert_eq!(
        api.get("/inbox").await["unread"],
        1,
        "a new revision is news again"
    );
    let task = chat.approve().await;
    assert_eq!(each(&api.items("/inbox").await, "kind"), json!(["start"]));

    let elsewhere = api.chat().await;
    elsewhere
        .tool(&world.standins, "list_tasks", json!({}), false)
        .await
        .holds(&task.id)
        .holds("ready_to_implement");
    elsewhere
        .tool(
            &world.standins,
            "offer_task_action",
            json!({ "task_id": task.id, "action": "retry" }),
            true,
        )
        .await
        .holds("only a failed one");
    let offer = json!({ "task_id": task.id, "action": "start" });
    elsewhere
        .tool(&world.standins, "offer_task_action", offer.clone(), false)
        .await;
    assert_eq!(
        each(&elsewhere.events_of("action_offered").await, "action"),
        json!(["start"])
    );
    assert_eq!(task.get().await["status"], "ready_to_implement");
    world
        .member(&app, "other")
        .await
        .chat()
        .await
        .tool(&world.standins, "offer_task_action", offer, true)
        .await
        .holds("no such task");
    assert_eq!(
        (
            api.items("/tasks?repo=TEST/repo").await.len(),
            api.items("/tasks?status=failed").await.len()
        ),
        (1, 0)
    );
    assert_eq!(
        api.send(Method::GET, "/tasks?status=sleeping", &json!({}))
            .await
            .0,
        400
    );
}
