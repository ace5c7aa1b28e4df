//! Servers, background commands, and runs that lose their runner.

use rustix::process::Signal;

use crate::{
    harness::*,
    runs::{Sleeper, bash},
};

const SERVE: &str = "redis-server --port 7000 --save ''";
const PING: &str =
    "timeout 60 sh -c 'until redis-cli -p 7000 ping 2>/dev/null; do sleep 0.1; done'";

#[tokio::test]
async fn a_server_that_the_setup_starts_is_there_for_the_implementer_for_verify_and_for_the_proof()
{
    let (world, app) = World::up().await;
    world.describe(&format!("setup = \"{SERVE} &\"")).await;
    let task = world
        .work(
            &app,
            &["new.txt"],
            &[PING],
            [bash(&format!("{PING} > new.txt")), say("Done.")],
        )
        .await;
    task.proof("passed").await;
    assert_eq!(world.file(&task, "new.txt").await, "PONG\n");
    assert_eq!(task.runs(1).await[0]["verify"][0]["exit_code"], 0);
}

#[tokio::test]
async fn a_background_command_can_be_used_read_and_stopped() {
    let (world, app) = World::up().await;
    let in_background =
        |command: &str| call("Bash", json!({ "command": command, "background": true }));
    let replies = [
        in_background(SERVE),
        bash(&format!("{PING} | tee new.txt")),
        call("BashOutput", json!({ "id": 1, "wait": 200 })),
        call("KillShell", json!({ "id": 1 })),
        bash("redis-cli -p 7000 ping"),
        call("BashOutput", json!({ "id": 1 })),
        in_background("echo quick; exit 3"),
        call("BashOutput", json!({ "id": 2, "wait": 60_000 })),
        in_background(SERVE),
        bash(PING),
        say("Done."),
    ];
    let task = world
        .work(&app, &["new.txt"], &["! redis-cli -p 7000 ping"], replies)
        .await;
    assert_eq!(
        task.runs(1).await[0]["verify"][0]["exit_code"],
        0,
        "none is left for verify"
    );

    let results = world.standins.runner_results().await;
    results[0]["text"].holds("with the id 1");
    results[1]["text"].holds("PONG");
    results[2]["text"]
        .holds("Ready to accept connections")
        .holds("[still running");
    results[3]["text"]
        .holds("is stopped")
        .lacks("Ready to accept");
    results[4]["text"].holds("Connection refused");
    results[5]["text"].holds("no background command 1");
    assert_eq!(results[7]["text"], "quick\n[exit status: 3]");
    task.log().await.holds("Ready to accept connections");
}

#[tokio::test]
async fn nothing_that_the_setup_or_the_model_starts_outlives_the_run() {
    for sandbox in ["required", "off"] {
        let (world, app) = World::up_with(&[
            ("PLANLOOP_SANDBOX", sandbox),
            ("PLANLOOP_RUN_CGROUPS", "false"),
        ])
        .await;
        let sleeper = Sleeper::new();
        let sleep = format!("setsid sleep {}", sleeper.0);
        world.describe(&format!("setup = '{sleep} &'")).await;
        let ask = json!({ "hold": true, "calls": [{ "name": "ask_user", "input": { "question": "Go on?" } }] });
        let start = call(
            "Bash",
            json!({ "command": format!("{sleep}; true"), "background": true }),
        );
        let task = world.work(&app, &["new.txt"], &[], [start, ask]).await;

        world.standins.request("runner", 2).await;
        until("both commands", async || sleeper.count() == 2).await;
        world.standins.release().await;
        task.becomes("waiting_input").await;
        until("both to end", async || sleeper.count() == 0).await;
    }
}

#[tokio::test]
async fn a_command_that_detaches_waits_for_input_or_draws_a_bar_leaves_a_readable_log() {
    let (world, app) = World::up().await;
    let script = r#"setsid sleep 600 & read -p 'Name? ' name || echo no input; cat /dev/tty
        for n in 10 55 100; do printf '\r\033[32mgot %s%%\033[0m' $n; done; echo; printf '\346\227'; sleep 0.1; printf '\245\n'"#;
    let task = world.deliver(&app, script).await;
    for shown in [world.printed().await, task.log().await] {
        shown
            .holds("no input\n")
            .holds("\ngot 100%\n日\n")
            .lacks("got 55")
            .lacks("\r")
            .lacks("\x1b");
    }
}

/// Replies that finish the sample plan's first step, and then lose some work along with the runner.
fn until_the_loss(last: &str) -> [Value; 2] {
    let step = |number: u8| ("complete_step", json!({ "step_number": number }));
    [
        calls([
            ("Bash", json!({ "command": "echo saved > first.txt" })),
            step(1),
        ]),
        calls([
            step(2),
            (
                "Bash",
                json!({ "command": format!("echo lost > second.txt; {last}") }),
            ),
        ]),
    ]
}

async fn goes_on_from_the_checkpoint(world: &World, task: &Task) {
    task.becomes("under_review").await["note"].holds("goes on from its last checkpoint");
    let resumed = world.standins.request("runner", 3).await;
    assert_eq!(resumed["messages"][1]["calls"][1]["name"], "complete_step");
    assert_eq!(world.changes(task).await, ["A first.txt", "A third.txt"]);
    assert_eq!(task.get().await["steps_completed"], 1);
    assert_eq!(each(&task.runs(1).await, "restarts"), json!([1]));
}

#[tokio::test]
async fn a_killed_runner_goes_on_from_its_last_checkpoint() {
    let (world, app) = World::up().await;
    world
        .standins
        .script("runner", until_the_loss("kill -9 $PPID"))
        .await;
    world
        .standins
        .script("runner", [bash("touch third.txt"), say("Done.")])
        .await;
    goes_on_from_the_checkpoint(&world, &app.api.started().await).await;
}

#[tokio::test]
async fn without_a_checkpoint_it_begins_again_and_loses_its_ticks() {
    let (world, app) = World::up().await;
    let [_, loss] = until_the_loss("kill -9 $PPID");
    world
        .standins
        .script("runner", [loss, bash("touch third.txt"), say("Done.")])
        .await;
    let task = app.api.started().await;
    let delivered = task.becomes("under_review").await;
    delivered["note"].holds("Run 1 began again");
    assert_eq!(delivered["steps_completed"], 0);
    assert_eq!(world.changes(&task).await, ["A third.txt"]);
}

#[tokio::test]
async fn a_run_whose_worker_is_killed_goes_on_from_its_last_checkpoint() {
    let (world, mut app) = World::up().await;
    let sleeper = Sleeper::new();
    world
        .standins
        .script("runner", until_the_loss(&format!("sleep {}", sleeper.0)))
        .await;
    world
        .standins
        .script("runner", [bash("touch third.txt"), say("Done.")])
        .await;
    let mut task = app.api.started().await;
    until("the command", async || sleeper.count() == 1).await;
    app.process.stop(Signal::KILL).await;
    let app = world.start("up").await;
    task.api = app.api.clone();
    goes_on_from_the_checkpoint(&world, &task).await;
}

#[tokio::test]
async fn a_run_outlasts_any_number_of_lost_runners_while_the_fault_may_be_brief() {
    let (world, app) = World::up_with(&[("PLANLOOP_RETRY_SECONDS", "600")]).await;
    let mut replies = vec![bash("kill -9 $PPID"); 4];
    replies.extend([bash("touch third.txt"), say("Done.")]);
    world.standins.script("runner", replies).await;

    let task = app.api.started().await;
    task.becomes("under_review").await;
    assert_eq!(each(&task.runs(1).await, "restarts"), json!([4]));
}

#[tokio::test]
async fn runners_lost_before_a_checkpoint_do_not_count_after_it() {
    let (world, app) = World::up().await;
    let mut replies = vec![bash("kill -9 $PPID"); 3];
    replies.extend(until_the_loss("kill -9 $PPID"));
    replies.push(say("Done."));
    world.standins.script("runner", replies).await;

    let task = app.api.started().await;
    task.becomes("under_review").await;
    assert_eq!(world.changes(&task).await, ["A first.txt"]);
    assert_eq!(each(&task.runs(1).await, "restarts"), json!([4]));
}

#[tokio::test]
async fn a_run_that_keeps_losing_its_runner_fails_with_its_checkpoint_kept() {
    let (world, app) = World::up().await;
    world
        .standins
        .script("runner", until_the_loss("kill -9 $PPID"))
        .await;
    world
        .standins
        .script("runner", vec![bash("kill -TERM $PPID; sleep 600"); 3])
        .await;
    world.standins.script("runner", [say("Done.")]).await;
    let task = app.api.started().await;

    let failed = task.becomes("failed").await;
    failed["error"]
        .holds("ended without a result")
        .holds("up to its last checkpoint is kept");
    assert_eq!(
        (&failed["kept_work"], &failed["steps_completed"]),
        (&json!(true), &json!(1))
    );
    task.act("retry").await;
    task.becomes("under_review").await;
    assert_eq!(world.changes(&task).await, ["A first.txt"]);
}
