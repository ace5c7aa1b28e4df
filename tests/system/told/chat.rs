//! What the chat can see of its task, and how it is kept from going round in circles.

use crate::{harness::*, planning::start, runs::bash};

#[tokio::test]
async fn the_chat_reads_its_tasks_diff_log_checks_runs_and_branch() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    let chat = app.api.planned().await;
    let task = chat.start().await;
    let opened = task.becomes("under_review").await;
    standins
        .script(
            "runner",
            [bash("echo $((6 * 7)) apples"), say("The check is wrong.")],
        )
        .await;
    world
        .build(&task.branch().await, "failure", "shellcheck says no")
        .await;
    task.becomes("waiting_input").await;

    let parts = [
        ("diff", "+shout=false"),
        ("log", "42 apples"),
        ("checks", "shellcheck says no"),
        ("runs", "The check is wrong."),
    ];
    for (part, expected) in parts {
        chat.tool(
            standins,
            "read_task",
            json!({ "task_id": task.id, "part": part }),
            false,
        )
        .await
        .holds(expected);
    }
    let at_head = format!(
        "[at commit {}, the head of pull request #2]",
        opened["head_commit"].text()
    );
    chat.tool(standins, "Grep", json!({ "pattern": "shout=false" }), false)
        .await
        .holds(&at_head)
        .holds("greet.sh:");
    chat.tool(standins, "Grep", json!({ "pattern": "whisper" }), false)
        .await
        .holds(&at_head)
        .holds("No matches");

    let elsewhere = app.api.chat().await;
    let link = format!("https://github.com/{REPO}/pull/2/files");
    elsewhere
        .tool(standins, "start_planning", start(&link), false)
        .await
        .holds(&task.id);
    assert_eq!(elsewhere.sessions().await.len(), 0);
    let read = json!({ "task_id": task.id, "file_path": "greet.sh" });
    elsewhere
        .tool(standins, "Read", read.clone(), false)
        .await
        .holds("shout=false");

    let strangers = world.member(&app, "other").await.chat().await;
    strangers
        .tool(standins, "Read", read, true)
        .await
        .lacks("shout");
    strangers
        .tool(
            standins,
            "read_task",
            json!({ "task_id": task.id, "part": "diff" }),
            true,
        )
        .await
        .lacks("shout");
}

#[tokio::test]
async fn a_made_up_repository_is_corrected_and_a_call_that_does_nothing_ends_the_turn() {
    let (world, app) = World::up().await;
    world.expect_trouble_with("fetch_repo");
    let invented = call("start_planning", start("example/test-repo"));
    let cancels = vec![call("cancel_planning", json!({})); 10];
    world
        .standins
        .script("chat", std::iter::once(invented).chain(cancels))
        .await;

    let chat = app.api.chat().await;
    let turn = chat.say("Add an option to test/repo, please.").await;
    assert_eq!(turn.last().unwrap()["reason"], "limit");
    let results = chat.events_of("tool_result").await;
    assert_eq!(
        each(&results, "is_error"),
        json!([true, true, true, true, true])
    );
    results[0]["output"].holds("their message names test/repo");
    results[1]["output"].holds("Nothing was done");
}
