//! With `scope = "ask"`, files outside the plan hold the push.

use crate::{harness::*, runs::bash};

async fn asked(script: &str) -> (World, App, Task) {
    let (world, app) = World::up().await;
    world.describe("scope = 'ask'").await;
    let task = world
        .work(&app, &["new.txt"], &[], [bash(script), say("Done.")])
        .await;
    task.becomes("waiting_input").await;
    (world, app, task)
}

#[tokio::test]
async fn allowed_files_are_pushed_with_no_new_run_and_are_not_asked_about_again() {
    let (world, _app, task) = asked("echo new > new.txt; echo more >> README.md").await;
    let question = task.get().await["question"].clone();
    assert_eq!(
        (&question["kind"], &question["options"]),
        (&json!("scope"), &json!(["Allow", "Leave them out"]))
    );
    question["text"].holds("`README.md`").lacks("new.txt");
    task.diff().await["diff"].holds("+more");
    assert_eq!(world.git(REPO, &["branch", "--list", "planloop/*"]), "");

    task.tell("answer", "Allow").await;
    assert_eq!(each(&task.runs(1).await, "outcome"), json!(["delivered"]));
    assert_eq!(world.changes(&task).await, ["M README.md", "A new.txt"]);

    world
        .standins
        .script(
            "runner",
            [
                bash("echo again >> README.md; touch other.txt"),
                say("Done."),
            ],
        )
        .await;
    task.tell("follow-up", "More").await;
    task.becomes("waiting_input").await["question"]["text"]
        .holds("`other.txt`")
        .lacks("README.md");
    task.tell("answer", "Leave them out").await;
    task.becomes("under_review").await;
    assert_eq!(world.changes(&task).await, ["M README.md", "A new.txt"]);
    assert!(
        world
            .file(&task, "README.md")
            .await
            .ends_with("more\nagain\n")
    );
}

#[tokio::test]
async fn files_that_are_left_out_stay_as_they_were_and_the_pull_request_says_so() {
    let (world, _app, task) =
        asked("echo new > new.txt; echo more >> README.md; rm greet.sh; touch '*.txt'").await;
    task.tell("answer", "leave them out").await;
    task.becomes("under_review").await;
    assert_eq!(world.changes(&task).await, ["A new.txt"]);
    world.pull().await["body"]
        .holds("Left out, as outside the plan: `*.txt`, `README.md`, `greet.sh`.");
}

#[tokio::test]
async fn leaving_out_all_that_changed_opens_no_pull_request() {
    let (world, _app, task) = asked("echo more >> README.md").await;
    task.tell("answer", "Leave them out").await;
    task.becomes("failed").await["error"]
        .holds("changed nothing")
        .holds("Left out");
    assert!(world.standins.pulls().await.is_empty());
}
