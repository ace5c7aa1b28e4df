//! The sandbox, and `verify` commands that cannot start, are changed, or fail.

use crate::{
    harness::*,
    planning::{plan_verified_by, start},
    runs::bash,
};

#[tokio::test]
async fn planner_and_implementer_are_told_the_set_up_the_network_and_the_programs() {
    let mut world = World::new().await;
    let environments =
        "['*']\nsetup = 'echo prepared'\nenv = { REGISTRY_TOKEN = 'a-registry-secret' }\n";
    std::fs::write(world.path("environments.toml"), environments).unwrap();
    world.set("PLANLOOP_ENVIRONMENTS", "environments.toml");
    let app = world.start("up").await;

    let planner = app
        .api
        .chat()
        .await
        .tool(&world.standins, "start_planning", start(REPO), false)
        .await;
    app.api.started().await.becomes("under_review").await;
    for told in [planner, world.standins.last_assignment().await] {
        told.holds("Network: none.")
            .holds("echo prepared")
            .holds("Variables: REGISTRY_TOKEN.")
            .lacks("a-registry-secret");
        let listed = |label: &str| json!(told.text().lines().find(|line| line.starts_with(label)));
        listed("Installed: ").holds(" git,");
        listed("Not installed: ").lacks(" git,");
    }
}

#[tokio::test]
async fn a_command_that_cannot_start_is_found_before_the_model_works_and_can_be_changed() {
    let (world, app) = World::up().await;
    let plan = plan_verified_by(&["cd . && CI=1 no-such-tool run tests"]);
    let task = app.api.proposed(&world.standins, plan).await.start().await;

    let question = task.becomes("waiting_input").await["question"].clone();
    assert_eq!(question["kind"], "cannot_verify");
    question["text"].holds("no-such-tool");
    assert_eq!(world.standins.requests("runner").await.len(), 0);

    world
        .standins
        .script("runner", [bash("echo x > new.txt"), say("Done.")])
        .await;
    app.api
        .put(
            &format!("{}/verify", task.path),
            json!({ "commands": ["test -f new.txt", " "] }),
        )
        .await;
    task.becomes("under_review").await;
    world
        .standins
        .last_assignment()
        .await
        .holds("replaced the plan's verify commands")
        .holds("test -f new.txt");
    world.pull().await["body"]
        .holds("owner replaced the plan's verify commands")
        .holds("`test -f new.txt`: exit status 0");
    let progress = task.progress().await;
    assert_eq!(
        json!([progress["verify"], progress["verify_replaced"]]),
        json!([["test -f new.txt"], true])
    );
}

#[tokio::test]
async fn the_user_can_go_on_without_the_missing_program() {
    let (world, app) = World::up().await;
    let task = app
        .api
        .proposed(&world.standins, plan_verified_by(&["no-such-tool"]))
        .await
        .start()
        .await;
    task.becomes("waiting_input").await;

    world
        .standins
        .script(
            "runner",
            [
                bash("echo x > new.txt"),
                say("Done."),
                say("It is missing."),
            ],
        )
        .await;
    task.tell("answer", "Go on").await;
    assert_eq!(
        task.becomes("under_review").await["failed_verify"],
        json!(["no-such-tool"])
    );
}

#[tokio::test]
async fn a_run_can_propose_other_commands_but_only_the_user_puts_them_in_place() {
    for (answer, in_force) in [("Use them", "test -s new.txt"), ("Keep the plan's", "true")] {
        let (world, app) = World::up().await;
        let propose = call(
            "ask_user",
            json!({ "question": "That proves nothing.", "verify": ["test -s new.txt"] }),
        );
        world
            .standins
            .script("runner", [bash("echo x > new.txt"), propose, say("Done.")])
            .await;
        let task = app
            .api
            .proposed(&world.standins, plan_verified_by(&["true"]))
            .await
            .start()
            .await;

        task.becomes("waiting_input").await["question"]["text"]
            .holds("That proves nothing.")
            .holds("test -s new.txt");
        assert_eq!(task.progress().await["verify"], json!(["true"]));

        task.tell("answer", answer).await;
        task.becomes("under_review").await;
        assert_eq!(
            task.progress().await["conformance"]["verify"],
            json!([{ "command": in_force, "exit_code": 0 }])
        );
    }
}

#[tokio::test]
async fn an_excuse_does_not_replace_the_summary_and_an_unchanged_tree_is_not_verified_again() {
    let (world, app) = World::up().await;
    let summary = "Add the new file, as planned.";
    world
        .standins
        .script(
            "runner",
            [
                bash("echo x > new.txt"),
                say(summary),
                say("That is not my change."),
            ],
        )
        .await;
    let plan = plan_verified_by(&["echo $((6 * 7)) tests fail; date +%N > report.txt; exit 1"]);
    let task = app.api.proposed(&world.standins, plan).await.start().await;

    task.becomes("under_review").await;
    world.pull().await["body"]
        .holds(summary)
        .holds("42 tests fail")
        .lacks("not my change");
    let log = task.log().await;
    let of_run = log.text().split("[Proof").next().unwrap();
    assert_eq!(of_run.matches("42 tests fail").count(), 1);
    assert_eq!(world.standins.requests("runner").await.len(), 3);
}

#[tokio::test]
async fn a_reviewer_gets_the_plans_summary_its_risks_whole_steps_and_code_as_it_was() {
    let (world, app) = World::up().await;
    let long = "A long step.".repeat(60);
    let step = format!(
        "{long} Use `@decorator`:\n\n```py\n@cached  # see #12\n```\n\nAsk @ada about #12."
    );
    let mut plan = plan_verified_by(&[]);
    plan["summary"] = "Why it is needed.".into();
    plan["risks"] = json!(["It may be slow."]);
    plan["steps"][0]["description"] = step.into();
    world
        .standins
        .script("runner", [bash("echo x > new.txt"), say("Done.")])
        .await;
    app.api
        .proposed(&world.standins, plan)
        .await
        .start()
        .await
        .becomes("under_review")
        .await;

    for described in [world.standins.issues().await.remove(0), world.pull().await] {
        described["body"]
            .holds("Why it is needed.")
            .holds("It may be slow.")
            .holds(&long)
            .holds("`@decorator`")
            .holds("@cached  # see #12\n")
            .holds("Ask @\u{200B}ada about #\u{200B}12.");
    }
}

#[tokio::test]
async fn a_command_that_is_removed_during_a_run_does_not_keep_the_pull_request_a_draft() {
    let (world, app) = World::up().await;
    let held = json!({ "text": "It is not my change.", "hold": true });
    world
        .standins
        .script("runner", [bash("echo x > new.txt"), say("Done."), held])
        .await;
    let task = app
        .api
        .proposed(&world.standins, plan_verified_by(&["false"]))
        .await
        .start()
        .await;
    world.standins.request("runner", 3).await;

    app.api
        .put(
            &format!("{}/verify", task.path),
            json!({ "commands": ["true"] }),
        )
        .await;
    world.standins.release().await;
    assert_eq!(
        task.becomes("under_review").await["failed_verify"],
        json!([])
    );
    world.build(&task.branch().await, "success", "").await;
    until("a ready pull request", async || !world.is_draft().await).await;
}
