//! Whatever waits says for what, and until when.

use chrono::{DateTime, TimeDelta, Utc};
use rustix::process::Signal;

use super::fail;
use crate::harness::*;

/// Waits until what is at `path` waits for `reason`, and returns until when it does.
async fn waits_for(api: &Api, path: &str, reason: &str) -> Option<DateTime<Utc>> {
    let fits = |waiting: &Value| {
        waiting["reason"]
            .as_str()
            .is_some_and(|given| given.contains(reason))
    };
    let waiting = eventually(reason, async || {
        Some(api.get(path).await["waiting"].clone()).filter(fits)
    })
    .await;
    serde_json::from_value(waiting["until"].clone()).unwrap()
}

fn is_minutes_away(until: Option<DateTime<Utc>>) -> bool {
    until.is_some_and(|until| until > Utc::now() + TimeDelta::minutes(2))
}

#[tokio::test]
async fn a_session_and_a_task_say_that_they_wait_for_the_forge() {
    let (world, app) = World::up().await;
    world.expect_trouble_with("file_issue");
    fail(
        &world,
        "POST",
        "/pulls",
        500,
        json!({ "message": "Unicorn" }),
    )
    .await;
    let task = app.api.started().await;
    assert!(
        waits_for(&app.api, &task.path, "The forge answered 500: Unicorn")
            .await
            .is_some()
    );
    world.standins.clear_faults().await;
    assert_eq!(task.becomes("under_review").await["waiting"], Value::Null);

    let chat = app.api.planned().await;
    fail(
        &world,
        "POST",
        "/issues",
        429,
        json!({ "headers": { "retry-after": "600" } }),
    )
    .await;
    chat.press_approve().await;
    assert!(is_minutes_away(
        waits_for(&app.api, &chat.session_path().await, "rate limit").await
    ));
    chat.session().await["waiting"]["reason"].holds("rate limit");
}

#[tokio::test]
async fn a_chat_and_a_run_say_that_they_wait_for_the_model() {
    let (world, app) = World::up().await;
    let limited = |seconds: &str| json!({ "status": 429, "error": "Slow down", "headers": { "retry-after": seconds } });
    let chat = app.api.planned().await;
    world.standins.script("chat", [limited("60")]).await;
    let seq = chat.send("Anything else?").await;
    for path in [chat.path.clone(), chat.session_path().await] {
        assert!(
            waits_for(&app.api, &path, "The model answered 429: Slow down")
                .await
                .is_some()
        );
    }
    chat.post("stop", json!({})).await;
    chat.turn_after(seq).await;
    assert_eq!(chat.session().await["waiting"], Value::Null);

    world.standins.script("runner", [limited("300")]).await;
    let task = chat.approve().await;
    task.act("start").await;
    assert!(is_minutes_away(
        waits_for(&app.api, &task.path, "The model answered 429").await
    ));
    app.api.items("/tasks").await[0]["waiting"]["reason"].holds("429");
    assert_eq!(task.act("cancel").await["waiting"], Value::Null);
}

#[tokio::test]
async fn a_paused_queue_a_missing_worker_and_a_taken_slot_are_named() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    world.set("PLANLOOP_MAX_RUNS", "1");
    let app = world.start("gateway").await;
    world.set("PLANLOOP_RUNNER_GATEWAY_URL", &app.api.url);
    // It would need a cluster if it built an executor.
    world.set("PLANLOOP_RUNNER", "kubernetes");
    let _others = world.worker(&["--queues", "repos,forge,summaries"]).await;
    world.set("PLANLOOP_RUNNER", "local");

    let chat = app.api.planned().await;
    app.api.post("/admin/queues/forge/pause", json!({})).await;
    chat.press_approve().await;
    assert_eq!(
        waits_for(
            &app.api,
            &chat.session_path().await,
            "paused the forge queue"
        )
        .await,
        None
    );
    app.api.post("/admin/queues/forge/resume", json!({})).await;

    world
        .standins
        .script("runner", [json!({ "text": "Thinking hard", "hold": true })])
        .await;
    let task = chat.task().await;
    task.act("start").await;
    waits_for(&app.api, &task.path, "No worker is serving the runs queue").await;
    let mut worker = world.worker(&["--queues", "runs"]).await;
    world.standins.request("runner", 1).await;
    assert_eq!(task.get().await["waiting"], Value::Null);

    let second = app.api.started().await;
    waits_for(&app.api, &second.path, "Waiting for a free slot").await;
    worker.stop(Signal::TERM).await;
    waits_for(&app.api, &task.path, "No worker is serving the runs queue").await;
}

#[tokio::test]
async fn a_cancelled_task_says_what_is_still_open_and_closes_it_once_it_can() {
    let (world, app, task) = World::under_review(&[]).await;
    world.expect_trouble_with("mirror_task");
    let says = async |start: &str| {
        until(start, async || {
            task.get().await["activity"]
                .as_str()
                .is_some_and(|said| said.starts_with(start))
        })
        .await;
    };
    fail(
        &world,
        "PATCH",
        "/pulls/2",
        403,
        json!({ "message": "Resource not accessible by integration" }),
    )
    .await;
    task.act("cancel").await;
    says("The issue and the pull request are still open. The forge answered 403").await;
    assert!(
        waits_for(&app.api, &task.path, "still open")
            .await
            .is_some()
    );

    fail(&world, "PATCH", "/issues/1", 500, json!({})).await;
    world.standins.forge("close", json!({ "number": 2 })).await;
    says("The issue is still open. The forge answered 500").await;

    world.standins.clear_faults().await;
    assert_eq!(
        task.when("activity", Value::Null).await["status"],
        "cancelled"
    );
    assert_eq!(world.standins.issues().await[0]["state"], "closed");
}
