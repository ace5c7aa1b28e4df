//! People who answer, retry or edit on the strength of what they saw a moment ago.

use super::model_error;
use crate::{harness::*, planning::plan, runs::bash};

#[tokio::test]
async fn an_answer_to_an_earlier_question_is_refused() {
    let (world, app) = World::up().await;
    let ask = |question: &str| {
        call(
            "ask_user",
            json!({ "question": question, "options": ["Yes", "No"] }),
        )
    };
    world
        .standins
        .script("runner", [ask("Add a test?"), ask("Delete the old data?")])
        .await;
    let task = app.api.started().await;
    let first = task.becomes("waiting_input").await["question"]["id"].clone();
    let chat = app.api.chat().await;
    let offer = json!({ "task_id": task.id, "action": "answer", "text": "Yes" });
    chat.tool(&world.standins, "offer_task_action", offer, false)
        .await;
    assert_eq!(
        chat.events_of("action_offered").await[0]["question_id"],
        first
    );

    let path = format!("{}/answer", task.path);
    app.api
        .post(&path, json!({ "text": "Yes", "question_id": first }))
        .await;
    task.runs(2).await;
    for stale in [first, "nonsense".into()] {
        let (status, problem) = app
            .api
            .send(
                reqwest::Method::POST,
                &path,
                &json!({ "text": "Yes", "question_id": stale }),
            )
            .await;
        assert_eq!(
            json!([status, problem["code"]]),
            json!([409, "stale_question"])
        );
    }
    assert_eq!(task.get().await["question"]["text"], "Delete the old data?");
}

#[tokio::test]
async fn a_retry_after_the_base_changed_a_planned_file_asks_and_then_shows_the_base_it_used() {
    let (world, app) = World::up().await;
    world
        .standins
        .script("runner", [bash("echo half > kept.txt"), model_error()])
        .await;
    let task = app.api.started().await;
    let planned_on = task.becomes("failed").await["commit"].clone();
    let readme = format!(
        "{}\nMore words.\n",
        world.git(REPO, &["show", "main:README.md"])
    );
    let moved = world.push("main", json!({ "README.md": readme })).await;

    task.act("retry").await;
    let question = task.becomes("waiting_input").await["question"].clone();
    assert_eq!(
        json!([question["kind"], question["free_text"]]),
        json!(["drift", false])
    );
    question["text"].holds("`README.md`");
    task.tell("answer", "Go on").await;
    let delivered = task.becomes("under_review").await;

    assert_eq!(
        json!([delivered["commit"], delivered["base_commit"]]),
        json!([planned_on, moved])
    );
    assert_eq!(
        world
            .git(
                REPO,
                &["rev-parse", &format!("{}^", delivered["branch"].text())]
            )
            .trim(),
        moved
    );
    assert_eq!(world.file(&task, "kept.txt").await, "half\n");
    world
        .standins
        .last_assignment()
        .await
        .holds("chose to go on")
        .holds("The model is confused");
}

#[tokio::test]
async fn the_models_revision_is_refused_until_it_has_seen_a_hand_edit() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    let propose = ("propose_plan", plan(json!([]), json!([])));
    let mut unaware = calls([propose.clone(), propose.clone()]);
    unaware["text"] = "Revising now".into();
    unaware["hold"] = true.into();
    world
        .standins
        .script("chat", [unaware, calls([propose]), say("Done.")])
        .await;
    let mut socket = chat.socket(0).await;
    let seq = chat.send("Make it shorter").await;
    socket.through("delta").await;

    let mut edited = plan(json!([]), json!([]));
    edited["title"] = "By hand".into();
    app.api
        .post(
            &format!("{}/revisions", chat.session_path().await),
            json!({ "base_revision": 1, "plan": edited }),
        )
        .await;
    world.standins.release().await;

    let results: Vec<_> = chat
        .turn_after(seq)
        .await
        .into_iter()
        .filter(|event| event["type"] == "tool_result")
        .collect();
    assert_eq!(each(&results, "is_error"), json!([true, true, false]));
    results[0]["output"]
        .holds("edited the plan")
        .holds("# By hand");
    assert_eq!(
        each(&chat.events_of("plan_proposed").await, "author"),
        json!(["model", "user", "model"])
    );
}
