//! Kept work and unanswered requests belong to the task.

use super::model_error;
use crate::{harness::*, runs::bash};

/// Enough for the first run, and for three replies of any other.
const FEW_ROUNDS: [(&str, &str); 1] = [("PLANLOOP_RUN_ROUNDS", "3")];

/// A follow-up that runs `command`, and then stops at its budget.
async fn stop_at_budget(world: &World, task: &Task, command: &str) -> Value {
    world
        .standins
        .script("runner", [bash(command), bash("true"), bash("true")])
        .await;
    task.tell("follow-up", "The first request").await;
    task.becomes("failed").await
}

#[tokio::test]
async fn a_review_after_a_follow_up_ran_out_of_budget_gets_its_work_and_both_requests() {
    let (world, _app, task) = World::under_review(&FEW_ROUNDS).await;
    let failed = stop_at_budget(&world, &task, "echo half > kept.txt").await;
    assert_eq!(
        json!([failed["kept_work"], failed["open_requests"]]),
        json!([true, 1])
    );

    world
        .request_changes("maintainer", "The second request")
        .await;
    assert_eq!(task.runs(3).await[2]["outcome"], "delivered");
    world
        .standins
        .last_assignment()
        .await
        .holds("The first request")
        .holds("The second request");
    assert_eq!(world.file(&task, "kept.txt").await, "half\n");
    let done = task.get().await;
    assert_eq!(
        json!([done["kept_work"], done["open_requests"]]),
        json!([false, 0])
    );
}

#[tokio::test]
async fn a_follow_up_after_one_that_could_not_be_pushed_gets_its_work_and_both_requests() {
    let (world, _app, task) = World::under_review(&[]).await;
    world.expect_trouble_with("deliver_run");
    let refusal =
        json!({ "method": "POST", "path": "/git-receive-pack", "status": 401, "times": 3 });
    world.standins.forge("faults", refusal).await;
    world
        .standins
        .script("runner", [bash("echo whole > kept.txt"), say("Done.")])
        .await;
    task.tell("follow-up", "The first request").await;
    task.becomes("failed").await["error"].holds("The work is kept");

    task.tell("follow-up", "The second request").await;
    task.becomes("under_review").await;
    world
        .standins
        .last_assignment()
        .await
        .holds("The first request")
        .holds("The second request");
    assert_eq!(world.file(&task, "kept.txt").await, "whole\n");
}

#[tokio::test]
async fn a_request_whose_run_failed_is_carried_out_and_answered_with_the_next() {
    let (world, _app, task) = World::under_review(&[]).await;
    world.standins.script("runner", [model_error()]).await;
    world.request_changes("ada", "Rename the flag").await;
    task.becomes("failed").await;
    world.standins.polled().await;
    assert_eq!(
        task.runs(2).await.len(),
        2,
        "a request that has had its run starts no other by itself"
    );

    world.comment("grace", "/planloop add an example").await;
    assert_eq!(task.runs(3).await[2]["outcome"], "delivered");
    world
        .standins
        .last_assignment()
        .await
        .holds("Rename the flag")
        .holds("add an example");
    let comments = world.pull().await["comments"].clone();
    assert_eq!(comments.list().len(), 2);
    comments[1]["body"]
        .holds("Addressed in")
        .holds("> ada: Rename the flag")
        .holds("> grace: add an example");
}

#[tokio::test]
async fn kept_work_moves_onto_newer_commits_and_what_clashes_is_given_as_a_diff() {
    let (world, _app, task) = World::under_review(&FEW_ROUNDS).await;
    stop_at_budget(
        &world,
        &task,
        "echo fits > fits.txt; echo ours > both.txt; echo '# last' >> greet.sh",
    )
    .await;
    let greet = format!("# first\n{}", world.file(&task, "greet.sh").await);
    let pushed = world
        .push(
            &task.branch().await,
            json!({ "both.txt": "theirs\n", "greet.sh": greet }),
        )
        .await;

    task.act("retry").await;
    task.becomes("under_review").await["note"].holds("clashes with newer commits in `both.txt`.");
    assert_eq!(task.runs(3).await[2]["base_commit"], pushed);
    world
        .standins
        .last_assignment()
        .await
        .holds("The first request")
        .holds("+++ b/both.txt\n@@ -0,0 +1 @@\n+ours");
    assert_eq!(world.file(&task, "fits.txt").await, "fits\n");
    assert_eq!(world.file(&task, "both.txt").await, "theirs\n");
    assert_eq!(
        world.file(&task, "greet.sh").await,
        format!("{greet}# last\n")
    );
}

#[tokio::test]
async fn the_user_can_throw_kept_work_and_requests_away() {
    let (world, app, task) = World::under_review(&FEW_ROUNDS).await;
    app.api
        .refused(&format!("{}/discard", task.path), json!({}), 409)
        .await
        .holds("kept work or requests");
    let failed = stop_at_budget(&world, &task, "echo half > kept.txt").await;
    assert_eq!(
        failed["actions"],
        json!(["follow_up", "retry", "cancel", "discard", "verify"])
    );
    let discarded = task.act("discard").await;
    assert_eq!(
        json!([discarded["status"], discarded["actions"]]),
        json!(["under_review", ["follow_up", "cancel", "verify", "merge"]])
    );

    task.tell("follow-up", "The second request").await;
    task.becomes("under_review").await;
    assert!(
        !json!(world.standins.last_request("runner").await)
            .to_string()
            .contains("The first request")
    );
    assert!(
        !world
            .git(REPO, &["ls-tree", "--name-only", &task.branch().await])
            .contains("kept.txt")
    );
}

#[tokio::test]
async fn a_merge_says_what_it_left_undone() {
    let (world, _app, task) = World::under_review(&FEW_ROUNDS).await;
    stop_at_budget(&world, &task, "echo half > kept.txt").await;
    world
        .standins
        .forge("close", json!({ "number": 2, "merge": true }))
        .await;
    until("the merge", async || {
        task.get().await["status"] == "completed"
    })
    .await;
    task.get().await["note"].holds("1 request unanswered and work that was never pushed");
}

#[tokio::test]
async fn a_follow_up_that_changes_nothing_says_so_with_the_runs_explanation() {
    let (world, _app, task) = World::under_review(&[]).await;
    world
        .standins
        .script("runner", [say("It already handles an empty name.")])
        .await;
    task.tell("follow-up", "Handle an empty name").await;
    task.runs(2).await;
    task.becomes("under_review").await["note"]
        .holds("changed nothing")
        .holds("It already handles an empty name.");
    world.pull().await["comments"][0]["body"]
        .holds("No change was made.")
        .holds("It already handles");
    assert_eq!(
        task.tell("follow-up", "Then take a note").await["note"],
        Value::Null
    );
}

#[tokio::test]
async fn feedback_that_asks_for_nothing_starts_no_run() {
    let (world, _app, task) = World::under_review(&[]).await;
    let review = |state: &str, line: &str| {
        let comments = json!([{ "path": "greet.sh", "line": 1, "body": line }]);
        json!({ "number": 2, "author": "maintainer", "state": state, "body": "", "comments": comments })
    };
    world.request_changes("maintainer", " \r\n").await;
    for bare in ["/planloop", " /planloop \r\n", "/planloop:"] {
        world.comment("maintainer", bare).await;
    }
    world
        .standins
        .forge("reviews", review("APPROVED", "Nice, thanks."))
        .await;
    world.standins.polled().await;
    assert_eq!(task.runs(1).await.len(), 1);

    world
        .standins
        .forge(
            "reviews",
            review("APPROVED", "/planloop fix this typo first"),
        )
        .await;
    task.runs(2).await[1]["reason"]
        .holds("At greet.sh:1")
        .holds("fix this typo first");
}

#[tokio::test]
async fn after_five_runs_with_no_word_from_its_owner_the_task_asks() {
    let (world, _app, task) = World::under_review(&[]).await;
    for runs in 1..=6 {
        task.runs(runs).await;
        world
            .comment("linter[bot]", &format!("/planloop remark {runs}"))
            .await;
    }
    let question = task.becomes("waiting_input").await["question"].clone();
    question["text"]
        .holds("5 runs")
        .holds("linter[bot]: remark 6");
    assert_eq!(
        json!([question["kind"], question["options"]]),
        json!(["feedback", ["Go on", "Discard them"]])
    );
    assert_eq!(task.runs(6).await.len(), 6);

    task.tell("answer", "Go on").await;
    task.runs(7).await[6]["reason"].holds("remark 6");
    world.comment("linter[bot]", "/planloop remark 7").await;
    task.runs(8).await[7]["reason"].holds("remark 7");
}

#[tokio::test]
async fn kept_work_can_be_steered_or_discarded_before_there_is_a_pull_request() {
    for action in ["follow-up", "discard"] {
        let (world, app) = World::up().await;
        world
            .standins
            .script("runner", [bash("echo half > kept.txt"), model_error()])
            .await;
        let task = app.api.started().await;
        assert_eq!(task.becomes("failed").await["kept_work"], true);

        world
            .standins
            .script("runner", [bash("echo x > new.txt"), say("Done.")])
            .await;
        task.tell(action, "Go about it differently").await;
        if action == "discard" {
            task.act("retry").await;
        }
        task.becomes("under_review").await;
        let diff = task.diff().await;
        assert_eq!(
            diff["diff"].holds("new.txt").text().contains("kept.txt"),
            action == "follow-up"
        );
    }
}

#[tokio::test]
async fn a_run_that_fails_before_its_first_reply_keeps_no_work() {
    let (world, app) = World::up().await;
    world.standins.script("runner", [model_error()]).await;
    assert_eq!(
        app.api.started().await.becomes("failed").await["kept_work"],
        false
    );
}

#[tokio::test]
async fn a_follow_up_replaces_work_that_was_pushed_without_a_pull_request() {
    for base_moves in [false, true] {
        let (world, app) = World::up().await;
        world.expect_trouble_with("deliver_run");
        world.standins.refuse("POST", "/pulls", 403).await;
        let first = bash("echo first > word.txt; echo x > extra.txt");
        let second = bash("echo second > word.txt; rm extra.txt");
        world
            .standins
            .script("runner", [first, say("Done."), second, say("Done.")])
            .await;
        let plan = crate::planning::plan_verified_by(&["true"]);
        let task = app.api.proposed(&world.standins, plan).await.start().await;
        task.becomes("failed").await;
        let pushed = task.runs(1).await[0]["commit"].clone();

        world.standins.clear_faults().await;
        if base_moves {
            world.push("main", json!({ "theirs.txt": "x\n" })).await;
        }
        task.tell("follow-up", "Use another word").await;
        task.becomes("under_review").await;

        let branch = task.branch().await;
        assert_eq!(world.file(&task, "word.txt").await, "second\n");
        assert_eq!(
            world.git(REPO, &["diff", "--name-only", &format!("main...{branch}")]),
            "word.txt\n"
        );
        task.diff().await["diff"]
            .holds("word.txt")
            .lacks("theirs.txt");
        json!(world.git(REPO, &["rev-list", &branch])).holds(pushed.text());
    }
}

#[tokio::test]
async fn discarding_a_request_whose_run_never_began_leaves_the_ticks() {
    let (world, _app, task) = World::under_review(&[]).await;
    world.expect_trouble_with("prepare_run");
    let ticked = task.get().await["steps_completed"].clone();
    assert_ne!(ticked, 0);
    world.git(
        REPO,
        &["branch", "--move", &task.branch().await, "elsewhere"],
    );
    task.tell("follow-up", "Take a note").await;
    task.becomes("failed").await;

    world.git(
        REPO,
        &["branch", "--move", "elsewhere", &task.branch().await],
    );
    assert_eq!(task.act("discard").await["steps_completed"], ticked);
}
