//! Words to an implementer that is at work.

use super::{held, offers, times, told};
use crate::{
    agents::{scripted, tick},
    harness::*,
};

#[tokio::test]
async fn the_implementer_hears_each_message_once_before_its_next_call() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    let task = app.api.planned().await.approve().await;
    let steer = format!("{}/steer", task.path);
    assert!(!offers(&task.get().await, "steer"));
    app.api
        .refused(&steer, json!({ "text": "Too early." }), 409)
        .await;

    standins.script("runner", [held("true")]).await;
    task.act("start").await;
    standins.request("runner", 1).await;
    app.api.refused(&steer, json!({ "text": " " }), 422).await;
    assert!(offers(
        &task.tell("steer", "Keep the comma.").await,
        "steer"
    ));
    task.tell("steer", "Use tr, not awk.").await;
    task.log()
        .await
        .holds("[You say: Keep the comma.]")
        .lacks("has your message");
    standins.release().await;
    task.becomes("under_review").await;

    let requests = standins.requests("runner").await;
    let next = requests[1]["messages"].list().last().unwrap();
    let (_, after_first) = next["text"]
        .text()
        .split_once("says:\n\nKeep the comma.\n</steering>")
        .unwrap();
    json!(after_first).holds("Use tr, not awk.");
    let whole = told(requests.last().unwrap());
    assert_eq!(times(&whole, "<steering id="), 2);
    assert_eq!(
        times(&task.log().await, "[The implementer has your message.]"),
        1
    );
    assert_eq!(
        world.file(&task, "NOTES.md").await,
        "- Keep the comma.\n- Use tr, not awk.\n"
    );
    json!(world.file(&task, "greet.sh").await).holds("--shout");

    standins.polled().await;
    assert_eq!(task.progress().await["runs"].list().len(), 1);

    task.tell("follow-up", "Also greet in French.").await;
    task.runs(2).await;
    told(&standins.last_request("runner").await).holds("the user said: Use tr, not awk.");
}

#[tokio::test]
async fn a_message_that_comes_too_late_for_its_run_becomes_a_follow_up() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    standins
        .script("runner", [held("echo '# new' >> greet.sh"), say("Done.")])
        .await;
    let task = app.api.started().await;
    standins.request("runner", 1).await;
    app.api.post("/admin/queues/forge/pause", json!({})).await;
    standins.release().await;
    task.when("activity", "Pushing the result").await;

    task.tell("steer", "Said while it was pushed.").await;
    app.api.post("/admin/queues/forge/resume", json!({})).await;
    assert_eq!(task.runs(2).await[1]["kind"], "follow_up");
    task.becomes("under_review").await;

    task.tell("steer", "Said after the end.").await;
    assert_eq!(task.runs(3).await[2]["kind"], "follow_up");
    assert_eq!(
        world.file(&task, "NOTES.md").await,
        "- Said while it was pushed.\n- Said after the end.\n"
    );
    for request in standins.requests("runner").await {
        told(&request).lacks("<steering");
    }
    task.log()
        .await
        .holds("[You say: Said while it was pushed.]")
        .holds("[You say: Said after the end.]");
}

#[tokio::test]
async fn an_outside_agent_is_stopped_before_its_next_call_and_prompted_with_the_message() {
    let script = json!([
        { "when": "<steering", "do": [
            { "sh": "printf '%s\\n' \"$PROMPT\" >> heard.txt" },
            { "model": "After the message" },
            tick(1),
            tick(2),
            { "say": "Done as you said." },
        ] },
        { "when": "<plan>", "do": [{ "model": "Before the message" }, { "cancelled_in": "Without the message" }] },
    ]);
    let (world, app) = World::up_configured(&scripted("mine", script)).await;
    let standins = &world.standins;
    // The agent's calls offer no tools, so they have the same role as the chat's summary.
    let calls = async || {
        let mut texts: Vec<_> = standins
            .requests("summary")
            .await
            .iter()
            .map(told)
            .collect();
        texts.retain(|text| text.text().ends_with("the message"));
        texts
    };
    let thinking = json!({ "text": "Thinking it over.", "hold": true });
    standins
        .script_when("summary", "Before the message", thinking)
        .await;
    let task = app.api.started_by("mine").await;
    until("its first call", async || !calls().await.is_empty()).await;
    task.tell("steer", "Keep the comma.").await;
    standins.release().await;
    task.becomes("under_review").await;

    assert_eq!(calls().await, ["Before the message", "After the message"]);
    let heard = json!(world.file(&task, "heard.txt").await);
    assert_eq!(times(&heard, "Keep the comma."), 1);
    heard.lacks("<plan>");
    task.log()
        .await
        .holds("[The implementer has your message.]");
    assert_eq!(
        each(&task.runs(1).await, "summary"),
        json!(["Done as you said."])
    );
}
