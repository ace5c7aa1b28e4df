//! What a run knows of its task.

use crate::{harness::*, runs::bash};

#[tokio::test]
async fn a_later_run_has_the_earlier_feedback_questions_answers_summaries_and_diff() {
    let (world, _app, task) = World::under_review(&[]).await;
    let ask = call("ask_user", json!({ "question": "Bold or italics?" }));
    world
        .standins
        .script(
            "runner",
            [ask, bash("echo bold > style.txt"), say("It is bold now.")],
        )
        .await;
    world
        .request_changes("maintainer", "Add some emphasis")
        .await;
    task.becomes("waiting_input").await;
    task.tell("answer", "The first").await;
    task.runs(3).await;

    world
        .request_changes("maintainer", "Take the other option")
        .await;
    task.runs(4).await;
    let told = world.standins.last_assignment().await;
    let (record, purpose) = told.text().split_once("</record>").unwrap();
    json!(record)
        .holds("Issue: #1 (")
        .holds("Pull request: #2 (")
        .holds(&format!("Branch: {}, from main", task.branch().await))
        .holds("Add some emphasis")
        .holds("Bold or italics?")
        .holds("The first")
        .holds("It is bold now.")
        .holds("+bold\n")
        .holds("+shout=false\n");
    assert!(record.find("## Run 3").unwrap() < record.find("## Run 1").unwrap());
    json!(purpose)
        .holds("Take the other option")
        .lacks("Add some emphasis");
}

#[tokio::test]
async fn a_long_record_keeps_its_newest_runs_within_an_eighth_of_the_context() {
    let (world, _app, task) = World::under_review(&[("PLANLOOP_CONTEXT_TOKENS", "32000")]).await;
    for number in 2..=5 {
        let summary = format!("Summary {number}. {}", "More words. ".repeat(350));
        world
            .standins
            .script("runner", [bash("seq 3000 >> long.txt"), say(&summary)])
            .await;
        task.tell("follow-up", "More").await;
        task.runs(number).await;
    }

    let told = world.standins.last_assignment().await;
    let record =
        &told.text()[told.text().find("<task>").unwrap()..told.text().find("</record>").unwrap()];
    assert!(record.len() <= 32_000 / 8 * 3, "{}", record.len());
    json!(record)
        .holds("Summary 4.")
        .holds("earlier runs left out")
        .lacks("Summary 2.");
}

#[tokio::test]
async fn the_implementer_is_reminded_of_its_open_steps() {
    let (world, app) = World::up().await;
    let first = call("complete_step", json!({ "step_number": 1 }));
    let drifting = (2..=12).map(|round| bash(&format!("echo {round} > new.txt")));
    world
        .standins
        .script(
            "runner",
            std::iter::once(first).chain(drifting).chain([say("Done.")]),
        )
        .await;
    app.api.started().await.becomes("under_review").await;

    let request = world.standins.last_request("runner").await;
    let reminders: Vec<_> = request["messages"]
        .list()
        .iter()
        .filter(|message| message["text"].text().contains("A reminder"))
        .collect();
    assert_eq!(reminders.len(), 1);
    reminders[0]["text"]
        .holds("1 step still open")
        .holds("2. [pending] Test the option")
        .lacks("Take `--shout`");
}

#[tokio::test]
async fn the_user_sees_the_work_so_far_while_a_question_is_open() {
    let (world, app) = World::up().await;
    let ask = || call("ask_user", json!({ "question": "Like this?" }));
    let replies = [
        bash("echo early > a.txt"),
        ask(),
        say("Done."),
        bash("echo late > b.txt"),
        ask(),
    ];
    world.standins.script("runner", replies).await;
    let task = app.api.started().await;

    task.becomes("waiting_input").await;
    let diff = task.diff().await;
    diff["diff"].holds("+early");
    assert_eq!(diff["pushed"], false);

    task.tell("answer", "Yes").await;
    task.becomes("under_review").await;
    task.tell("follow-up", "More").await;
    task.becomes("waiting_input").await;
    let diff = task.diff().await;
    diff["diff"].holds("+early").lacks("+late");
    diff["kept"].holds("+late").lacks("+early");
}
