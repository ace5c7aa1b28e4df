//! Reading a commit's checks.

use crate::{harness::*, runs::bash};

async fn report(world: &World, task: &Task, mut check: Value) {
    check["branch"] = task.branch().await.into();
    check["name"] = "build".into();
    world.standins.forge("checks", check).await;
}

#[tokio::test]
async fn a_token_that_cannot_read_check_runs_reads_those_of_actions() {
    let (world, _app, task) = World::under_review(&[]).await;
    world.standins.refuse("GET", "/check-runs", 403).await;

    report(
        &world,
        &task,
        json!({ "conclusion": "failure", "log": "##[error]It broke" }),
    )
    .await;
    assert_eq!(task.runs(2).await[1]["kind"], "repair");
    world.standins.last_assignment().await.holds("It broke");

    report(&world, &task, json!({ "conclusion": "success" })).await;
    let passed = task.when("checks", "passed").await;
    assert_eq!(
        passed["unread_checks"],
        json!(["the check runs of apps other than Actions"])
    );
    assert!(!world.is_draft().await);
}

#[tokio::test]
async fn checks_that_cannot_be_read_are_named_and_do_not_count_as_none() {
    let (world, app) = World::up_with(&[("PLANLOOP_CHECKS_WAIT_SECONDS", "1")]).await;
    world.standins.refuse("GET", "/check-runs", 403).await;
    world.standins.refuse("GET", "/actions/runs", 403).await;

    let task = app.api.started().await;
    task.when("checks", "inconclusive").await;
    assert!(world.is_draft().await);
    app.api.items("/inbox").await[0]["detail"].holds("cannot read check runs and Actions runs");
}

#[tokio::test]
async fn the_newest_run_of_each_workflow_and_event_counts() {
    let (world, _app, task) = World::under_review(&[]).await;
    // It runs until all the others are there, so that no poll judges only some of them.
    report(&world, &task, json!({ "suite": 4, "event": "push" })).await;
    for (suite, conclusion) in [(1, "cancelled"), (2, "failure"), (3, "success")] {
        report(
            &world,
            &task,
            json!({ "suite": suite, "conclusion": conclusion }),
        )
        .await;
    }
    report(
        &world,
        &task,
        json!({ "suite": 4, "event": "push", "conclusion": "success" }),
    )
    .await;
    task.when("checks", "passed").await;
    assert_eq!(task.runs(1).await.len(), 1);

    // A later success of the same name hides nothing of another workflow.
    report(
        &world,
        &task,
        json!({ "suite": 6, "conclusion": "success" }),
    )
    .await;
    report(
        &world,
        &task,
        json!({ "suite": 5, "workflow": 2, "conclusion": "failure" }),
    )
    .await;
    assert_eq!(task.runs(2).await[1]["kind"], "repair");
}

#[tokio::test]
async fn a_conflict_is_not_taken_for_having_no_checks() {
    let (mut world, app, mut task) = World::under_review(&[]).await;
    let set_mergeable = async |world: &World, mergeable: Value| {
        world
            .standins
            .forge("pull", json!({ "number": 2, "mergeable": mergeable }))
            .await
    };
    set_mergeable(&world, json!(false)).await;
    drop(app);
    world.set("PLANLOOP_CHECKS_WAIT_SECONDS", "1");
    let app = world.start("up").await;
    task.api = app.api.clone();

    task.when("checks", "conflict").await;
    app.api.items("/inbox").await[0]["detail"].holds("conflicts with its base");
    // GitHub says nothing while it works that out again.
    set_mergeable(&world, Value::Null).await;
    world.standins.polled().await;
    assert_eq!(
        json!([task.get().await["checks"], world.is_draft().await]),
        json!(["conflict", true])
    );

    set_mergeable(&world, json!(true)).await;
    task.when("checks", "none").await;
    assert!(!world.is_draft().await);
}

#[tokio::test]
async fn a_repair_gets_the_part_of_the_log_around_the_error_and_explains_itself() {
    let (world, _app, task) = World::under_review(&[]).await;
    let stamped = |line: &str| format!("2026-03-01T10:00:00.1234567Z {line}\r\n");
    let log = [
        stamped("Collecting a package").repeat(2_000),
        stamped("\u{1B}[31mFAILED\u{1B}[0m test_shout - assert 1 == 2"),
        stamped("##[error]Process completed with exit code 1."),
        stamped("Uploading an artifact").repeat(2_000),
    ];
    let summary = "Compare the right numbers. The test had them swapped.";
    world
        .standins
        .script("runner", [bash("echo x > fix.txt"), say(summary)])
        .await;
    report(
        &world,
        &task,
        json!({ "conclusion": "failure", "log": log.concat() }),
    )
    .await;

    let commit = task.runs(2).await[1]["commit"].clone();
    let told = world.standins.last_assignment().await;
    told.holds("\nFAILED test_shout - assert 1 == 2\n##[error]Process")
        .lacks("2026-03-01T");
    assert!(told.text().matches("Uploading").count() < 5);

    world.pull().await["comments"][0]["body"]
        .holds(&format!("Repaired in {}", commit.text()))
        .holds(summary);
    assert_eq!(
        world.git(REPO, &["log", "-1", "--format=%s", commit.text()]),
        "Compare the right numbers\n"
    );
}

#[tokio::test]
async fn a_fine_grained_token_does_not_keep_a_repository_without_checks_in_draft() {
    let (world, app) = World::up_with(&[("PLANLOOP_CHECKS_WAIT_SECONDS", "1")]).await;
    world.standins.refuse("GET", "/check-runs", 403).await;

    app.api.started().await.when("checks", "none").await;
    assert!(!world.is_draft().await);
    app.api.items("/inbox").await[0]["detail"].holds("No checks were found. The token cannot read");
}
