//! Workers that die, and users who stop or cancel at an awkward moment.

use rustix::process::Signal;

use super::model_error;
use crate::{harness::*, runs::bash};

fn silence() -> Value {
    json!({ "text": "Let me think", "hold": true })
}

fn tick(tool: &'static str, step: u8) -> (&'static str, Value) {
    (tool, json!({ "step_number": step }))
}

async fn ticks(task: &Task) -> Value {
    each(task.progress().await["checklist"]["steps"].list(), "status")
}

#[tokio::test]
async fn a_run_whose_worker_dies_goes_on_at_once_says_so_and_keeps_only_saved_ticks() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let app = world.start("gateway").await;
    world.set("PLANLOOP_RUNNER_GATEWAY_URL", &app.api.url);
    let mut worker = world.worker(&[]).await;
    world
        .standins
        .script(
            "runner",
            [
                calls([tick("complete_step", 1), tick("start_step", 2)]),
                silence(),
                silence(),
            ],
        )
        .await;
    let task = app.api.started().await;
    world.standins.request("runner", 2).await;
    assert_eq!(ticks(&task).await, json!(["completed", "in_progress"]));

    worker.stop(Signal::KILL).await;
    let _next = world.worker(&[]).await;
    // The dead runner's call is never released, so this one arrives only if it does not wait behind that.
    world.standins.request("runner", 3).await;
    task.get().await["note"].holds("Run 1 goes on from its last checkpoint");
    task.log()
        .await
        .holds("Run 1 goes on from its last checkpoint");
    assert_eq!(ticks(&task).await, json!(["completed", "pending"]));
    assert_eq!(
        each(task.progress().await["runs"].list(), "restarts"),
        json!([1])
    );
    assert_eq!(
        world
            .sql("SELECT count(*) FROM usage WHERE task_id IS NOT NULL")
            .await,
        [2],
        "the dead call counts"
    );
}

#[tokio::test]
async fn no_step_is_in_progress_once_the_run_has_stopped_and_only_kept_work_stays_ticked() {
    let (world, app) = World::up().await;
    world
        .standins
        .script(
            "runner",
            [
                calls([tick("complete_step", 1), tick("start_step", 2)]),
                model_error(),
            ],
        )
        .await;
    let task = app.api.started().await;
    task.becomes("failed").await;
    assert_eq!(ticks(&task).await, json!(["completed", "pending"]));

    world
        .standins
        .script(
            "runner",
            [calls([tick("complete_step", 2)]), bash("sleep 600")],
        )
        .await;
    task.act("retry").await;
    task.when("steps_completed", 2).await;
    assert_eq!(task.act("cancel").await["steps_completed"], 1);
}

#[tokio::test]
async fn a_reply_that_is_stopped_or_breaks_off_is_counted() {
    for model in ["anthropic/scripted", "openai/scripted"] {
        let (world, app) = World::up_with(&[
            ("PLANLOOP_MODEL", model),
            ("PLANLOOP_MODEL_PRICE", "1000000,0"),
        ])
        .await;
        let chat = app.api.chat().await;
        let mut socket = chat.socket(0).await;
        world.standins.script("chat", [silence()]).await;
        let seq = chat.send("Hello").await;
        socket.through("delta").await;
        chat.post("stop", json!({})).await;
        assert_eq!(
            chat.turn_after(seq).await.last().unwrap()["reason"],
            "stopped"
        );

        let broken = json!({ "text": "Half a reply", "fault": "cut" });
        world
            .standins
            .script(
                "chat",
                [
                    broken.clone(),
                    broken.clone(),
                    broken.clone(),
                    broken.clone(),
                ],
            )
            .await;
        assert_eq!(chat.say("Again").await.last().unwrap()["reason"], "error");
        world
            .standins
            .script("chat", [broken, say("Whole."), say("Whole.")])
            .await;
        chat.say("Once more").await;
        chat.say("And again").await;

        let usage = each(
            &app.api.items(&format!("{}/usage", chat.path)).await,
            "usage",
        );
        let input = |turn: usize| usage[turn]["input_tokens"].as_f64().unwrap();
        let one_call = input(3);
        let calls: Vec<_> = (0..3).map(|turn| input(turn) / one_call).collect();
        assert!(
            calls[0] > 0.5 && calls[1] > 3.0 && calls[2] > 1.5,
            "{model}: {calls:?}"
        );
        assert!(
            usage[0]["output_tokens"].as_i64() > Some(0) && usage[0]["cost"] == input(0),
            "{usage}"
        );
    }
}

#[tokio::test]
async fn cancelling_a_run_ends_its_model_call_and_counts_it() {
    let (world, app) = World::up().await;
    world.standins.script("runner", [silence()]).await;
    let task = app.api.started().await;
    world.standins.request("runner", 1).await;
    task.act("cancel").await;
    // Usage is recorded when a call ends, and the model never ends this one.
    until("the call to be counted", async || {
        task.progress().await["usage"]["input_tokens"] != 0
    })
    .await;
    assert_ne!(task.progress().await["runs"][0]["tokens"], 0);
}

#[tokio::test]
async fn a_merge_that_was_not_polled_yet_wins_over_a_cancel() {
    let settings = [
        ("PLANLOOP_POLL_SECONDS", "3600"),
        ("PLANLOOP_CHECKS_WAIT_SECONDS", "3600"),
    ];
    let (world, app, task) = World::under_review(&settings).await;
    app.api.idle().await;
    world
        .standins
        .forge("close", json!({ "number": 2, "merge": true }))
        .await;
    assert_eq!(task.act("cancel").await["status"], "cancelled");
    task.becomes("completed").await;
    until("the issue to close", async || {
        world.standins.issues().await[0]["state"] == "closed"
    })
    .await;
    let closing = world.standins.forge_requests("PATCH", "/issues/1").await;
    assert!(
        closing
            .iter()
            .any(|request| request["body"]["state_reason"] == "completed")
    );
}

#[tokio::test]
async fn cancelling_while_the_issue_is_filed_says_that_one_was_made_and_closed() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    world
        .standins
        .forge(
            "faults",
            json!({ "method": "POST", "path": "/issues", "times": 1, "delay_ms": 5000 }),
        )
        .await;
    chat.press_approve().await;
    until("the request", async || {
        world.sql("SELECT issue_requests FROM sessions").await == [1]
    })
    .await;
    app.api
        .post(&format!("{}/cancel", chat.session_path().await), json!({}))
        .await;
    app.api.settled().await;

    assert_eq!(
        each(&world.standins.issues().await, "state"),
        json!(["closed"])
    );
    let notices = json!(each(&chat.events_of("notice").await, "text").to_string());
    notices
        .holds("An issue was made, and has been closed because planning was cancelled")
        .holds("/issues/1");
}
