//! Review threads: what a run is told of them, and where it answers.

use crate::{harness::*, runs::bash};

/// A review of line comments alone. Returns their ids.
async fn remark(world: &World, author: &str, comments: Value) -> Value {
    let review =
        json!({ "number": 2, "author": author, "state": "COMMENTED", "comments": comments });
    world.standins.forge("reviews", review).await["comments"].clone()
}

/// The comment that opens a thread, and the replies to it.
async fn thread(world: &World, first: &Value) -> Vec<Value> {
    let pull = world.pull().await;
    let all = pull["pull"]["reviews"]
        .list()
        .iter()
        .flat_map(|review| review["comments"].list());
    all.filter(|comment| comment["id"] == *first || comment["in_reply_to"] == *first)
        .cloned()
        .collect()
}

#[tokio::test]
async fn a_reply_to_a_bot_brings_the_thread_its_range_and_the_lines_as_they_were() {
    let (world, _app, task) = World::under_review(&[]).await;
    let suggestion = json!([{
        "path": "greet.sh", "start_line": 2, "line": 3, "outdated": true,
        "diff_hunk": "@@ -1,1 +1,3 @@\n #!/bin/sh\n+the old second line\n+the old third line",
        "body": "Quote this.\n```suggestion\none line\n```",
    }]);
    let first = &remark(&world, "stranger", suggestion).await[0];
    world.standins.polled().await;
    assert_eq!(task.runs(1).await.len(), 1);

    remark(
        &world,
        "maintainer",
        json!([{ "in_reply_to": first, "body": "yes, do that" }]),
    )
    .await;
    task.runs(2).await;
    world
        .standins
        .last_assignment()
        .await
        .holds("At greet.sh:2-3, as the file was then")
        .holds("+the old second line\n+the old third line")
        .holds("> stranger: Quote this.\n> ```suggestion\n> one line")
        .holds("The reply:\nyes, do that");
}

#[tokio::test]
async fn each_thread_that_asked_sees_that_it_was_seen_the_question_and_the_answer() {
    let (world, _app, task) = World::under_review(&[]).await;
    let ask = call("ask_user", json!({ "question": "Which name do you want?" }));
    world
        .standins
        .script(
            "runner",
            [ask, bash("echo x > new.txt"), say("Renamed it.")],
        )
        .await;
    let on = |line: u8, body: &str| json!({ "path": "greet.sh", "line": line, "body": body });
    let asking = remark(
        &world,
        "maintainer",
        json!([on(1, "Rename this"), on(5, "And this")]),
    )
    .await;
    let bystander = &remark(&world, "stranger", json!([on(9, "Nice")])).await[0];

    task.becomes("waiting_input").await;
    for first in asking.list() {
        until("the question", async || {
            thread(&world, first).await.len() == 2
        })
        .await;
    }
    task.tell("answer", "Call it loud").await;
    task.becomes("under_review").await;
    world.standins.polled().await;

    for first in asking.list() {
        let [request, question, answer] = &thread(&world, first).await[..] else {
            panic!("{:?}", thread(&world, first).await)
        };
        assert_eq!(request["reactions"], json!(["eyes"]));
        question["body"].holds("Which name do you want?");
        answer["body"].holds("Addressed in").holds("Renamed it.");
    }
    assert_eq!(
        each(&thread(&world, bystander).await, "reactions"),
        json!([[]])
    );
    assert_eq!(
        task.runs(3).await.len(),
        3,
        "our own replies ask for nothing"
    );
}

#[tokio::test]
async fn a_reply_that_the_forge_refuses_fails_neither_the_work_nor_the_other_replies() {
    let (world, _app, task) = World::under_review(&[]).await;
    world
        .standins
        .refuse("POST", "/issues/2/comments", 403)
        .await;
    let on_a_line = json!([{ "path": "greet.sh", "line": 1, "body": "Take a note" }]);
    let first = &remark(&world, "maintainer", on_a_line).await[0];
    assert_eq!(task.runs(2).await[1]["outcome"], "delivered");
    thread(&world, first).await[1]["body"].holds("Addressed in");

    let conversation = task.get().await["conversation_id"].clone();
    let events = task
        .api
        .get(&format!("/conversations/{}/events", conversation.text()))
        .await;
    json!(events.to_string()).holds("could not reply on pull request #2");
}
