//! Failing checks that planloop cannot mend, and people who do.

use super::model_error;
use crate::{harness::*, runs::bash};

/// A task that asks about its checks, because a repair changed nothing.
async fn asking() -> (World, App, Task) {
    let (world, app, task) = World::under_review(&[]).await;
    world
        .standins
        .script("runner", [say("That is not my change.")])
        .await;
    world
        .build(&task.branch().await, "failure", "the first failure")
        .await;
    assert_eq!(
        task.becomes("waiting_input").await["question"]["kind"],
        "repairs"
    );
    (world, app, task)
}

#[tokio::test]
async fn try_again_after_the_last_repair_gets_the_newest_failing_output() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    for runs in 1..=6 {
        task.runs(runs).await;
        world
            .build(&branch, "failure", &format!("failure number {runs}"))
            .await;
    }
    task.becomes("waiting_input").await;
    task.tell("answer", "Try again").await;
    task.runs(7).await;
    let told = world.standins.last_assignment().await;
    let (_, purpose) = told.text().split_once("</record>").unwrap();
    json!(purpose)
        .holds("failure number 6")
        .lacks("failure number 5");
}

#[tokio::test]
async fn a_hint_comes_with_the_output_of_a_check_that_ran_again_meanwhile() {
    let (world, _app, task) = asking().await;
    world
        .build(&task.branch().await, "failure", "the second failure")
        .await;
    world.standins.polled().await;
    task.tell("answer", "Look at the locale").await;
    task.runs(3).await;
    world
        .standins
        .last_assignment()
        .await
        .holds("the second failure")
        .holds("Look at the locale");
}

#[tokio::test]
async fn what_is_left_to_the_user_is_not_repaired_until_planloop_has_pushed_again() {
    let (world, app, task) = asking().await;
    let branch = task.branch().await;
    task.tell("answer", "Leave it to me").await;
    let pushed = world.push(&branch, json!({ "mine.txt": "a try\n" })).await;
    task.when("head_commit", pushed).await;
    world.build(&branch, "failure", "their own failure").await;
    assert_eq!(
        task.when("checks", "failed").await["status"],
        "under_review"
    );
    world.standins.polled().await;
    assert_eq!(task.runs(2).await.len(), 2);
    app.api.items("/inbox").await[0]["detail"].holds("Its checks fail.");

    task.tell("follow-up", "Take a note").await;
    task.runs(3).await;
    world.build(&branch, "failure", "our failure").await;
    assert_eq!(task.runs(4).await[3]["kind"], "repair");
}

#[tokio::test]
async fn mending_the_checks_clears_the_question_and_makes_the_pull_request_ready() {
    let (world, app, task) = asking().await;
    let branch = task.branch().await;
    world.push(&branch, json!({ "mine.txt": "mended\n" })).await;
    world.build(&branch, "success", "").await;
    let mended = task.becomes("under_review").await;
    assert_eq!(
        json!([mended["question"], mended["checks"], world.is_draft().await]),
        json!([null, "passed", false])
    );
    assert_eq!(
        each(&app.api.items("/inbox").await, "kind"),
        json!(["review"])
    );
}

#[tokio::test]
async fn mending_the_checks_after_a_repair_failed_makes_the_pull_request_ready() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    world.standins.script("runner", [model_error()]).await;
    world.build(&branch, "failure", "a failure").await;
    task.becomes("failed").await;
    world.build(&branch, "success", "").await;
    until("the task to recover", async || {
        task.get().await["status"] == "under_review"
    })
    .await;
    assert_eq!(
        json!([task.get().await["error"], world.is_draft().await]),
        json!([null, false])
    );
}

#[tokio::test]
async fn checks_are_followed_while_a_failed_follow_up_waits() {
    let (world, _app, task) = World::under_review(&[]).await;
    world.standins.script("runner", [model_error()]).await;
    task.tell("follow-up", "One more thing").await;
    task.becomes("failed").await;
    world.build(&task.branch().await, "success", "").await;
    until("the checks", async || {
        task.get().await["checks"] == "passed"
    })
    .await;
    let waiting = task.get().await;
    assert_eq!(
        json!([
            waiting["status"],
            waiting["open_requests"],
            world.is_draft().await
        ]),
        json!(["failed", 1, false])
    );
}

async fn with_verify_that_fails_on_the_base_too() -> (World, App, Task) {
    let (world, app) = World::up().await;
    world
        .standins
        .script(
            "runner",
            [bash("touch new.txt"), say("Done."), say("Not mine.")],
        )
        .await;
    let plan = crate::planning::plan_verified_by(&["test -e mended"]);
    let task = app.api.proposed(&world.standins, plan).await.start().await;
    task.becomes("under_review").await;
    (world, app, task)
}

#[tokio::test]
async fn a_pull_request_whose_verify_fails_stays_a_draft_and_the_inbox_says_why() {
    let (world, app, task) = with_verify_that_fails_on_the_base_too().await;
    let branch = task.branch().await;
    world.build(&branch, "success", "").await;
    assert_eq!(
        task.when("checks", "fails_on_base").await["failed_verify"],
        json!(["test -e mended"])
    );
    world.standins.polled().await;
    assert!(world.is_draft().await);
    app.api.items("/inbox").await[0]["detail"]
        .holds("draft")
        .holds("test -e mended");

    world
        .standins
        .script("runner", [bash("touch mended"), say("Mended.")])
        .await;
    task.tell("follow-up", "Mend the test").await;
    task.runs(2).await;
    world.build(&branch, "success", "").await;
    assert_eq!(
        task.when("checks", "passed").await["failed_verify"],
        json!([])
    );
    assert!(!world.is_draft().await);
}

#[tokio::test]
async fn mending_the_checks_clears_a_repairs_own_question() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    world
        .standins
        .script(
            "runner",
            [call("ask_user", json!({ "question": "Pin it?" }))],
        )
        .await;
    world.build(&branch, "failure", "a failure").await;
    task.becomes("waiting_input").await;

    world.build(&branch, "success", "").await;
    assert_eq!(task.becomes("under_review").await["question"], Value::Null);
}

#[tokio::test]
async fn merging_the_base_in_does_not_make_a_failed_verify_pass() {
    let (world, _app, task) = with_verify_that_fails_on_the_base_too().await;
    world.push("main", json!({ "other.txt": "other" })).await;
    let branch = task.branch().await;
    task.when("head_commit", world.merge_base_into(&branch))
        .await;
    world.build(&branch, "success", "").await;
    assert_eq!(
        task.when("checks", "fails_on_base").await["failed_verify"],
        json!(["test -e mended"])
    );
    assert!(world.is_draft().await);
}
