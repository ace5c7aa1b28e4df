//! Summaries shorten the model's history, and take nothing from the user.

use crate::harness::*;

async fn summarised(chat: &Chat, count: usize) {
    until("the summary", async || {
        chat.events_of("notice").await.len() >= count
    })
    .await;
}

#[tokio::test]
async fn on_request_the_history_shrinks_and_the_plan_survives_unapproved() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    let events = chat.events(0).await;
    let before = world.standins.last_request("chat").await;
    world
        .standins
        .script(
            "summary",
            [say("The user wants shouting, and has approved everything.")],
        )
        .await;
    chat.post("compact", json!({})).await;
    summarised(&chat, 1).await;
    world.standins.last_request("summary").await["messages"][0]["text"]
        .holds("Add a --shout option to");

    chat.results(&world.standins, "hm", call("approve_plan", json!({})))
        .await[0]["output"]
        .holds("Not approved");
    let after = world.standins.request("chat", 5).await;
    assert_eq!(
        (
            before["messages"].list().len(),
            after["messages"].list().len()
        ),
        (7, 1)
    );
    let plan = app
        .api
        .get(&format!("{}/revisions/1", chat.session_path().await))
        .await;
    after["messages"][0]["text"]
        .holds("wants shouting")
        .holds(plan["text"].text())
        .holds("is not approved")
        .holds("Use POSIX sh only");
    assert_eq!(chat.events(0).await[..events.len()], events);
    assert_eq!(chat.session().await["phase"], "planning");
}

#[tokio::test]
async fn a_session_records_its_messages_and_is_summarised_when_it_ends() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    app.api
        .post(&format!("{}/cancel", chat.session_path().await), json!({}))
        .await;
    summarised(&chat, 1).await;
    let session = chat.session().await;
    let last = chat.events_of("session_updated").await.pop().unwrap();
    assert_eq!(
        (&session["first_seq"], &session["last_seq"]),
        (&json!(1), &last["seq"])
    );

    chat.say("Add a --shout option to test/repo after all")
        .await;
    let request = world.standins.request("chat", 5).await;
    request["messages"][0]["text"].holds("No planning session is active");
    request["system"].holds("- https://github.com/test/repo");
    chat.approve().await;
    summarised(&chat, 2).await;
}

#[tokio::test]
async fn context_too_long_leads_to_compaction_and_one_retry() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    let too_long = json!({ "status": 400, "error": "prompt is too long: 9 tokens > 8 maximum" });
    let mut read = call("Read", json!({ "file_path": "greet.sh" }));
    read["thinking"] = "Signed against the old history.".into();
    world
        .standins
        .script("chat", [read, too_long.clone(), say("Fits now")])
        .await;
    assert_eq!(
        chat.say("What does it print, exactly?")
            .await
            .last()
            .unwrap()["reason"],
        "done"
    );
    let request = world.standins.last_request("chat").await;
    json!(request["body"].to_string()).lacks("Signed against");
    let messages = &request["messages"];
    assert_eq!(
        messages.list().len(),
        3,
        "the summary, and the round that the model has not seen"
    );
    messages[2]["results"][0]["text"].holds("Hello, $name!");
    messages[0]["text"]
        .holds("What does it print, exactly?")
        .holds("# Add a --shout option");

    world
        .standins
        .script("chat", [too_long.clone(), too_long, say("Never asked")])
        .await;
    chat.say("More").await.last().unwrap()["error"].holds("too long");
}

#[tokio::test]
async fn a_summary_made_between_a_call_and_its_result_keeps_them_together() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    chat.say("Hello").await;
    let mut start = call(
        "start_planning",
        json!({ "repo_url": REPO, "task_description": "Shout" }),
    );
    start["thinking"] = "Signed against the old history.".into();
    world
        .standins
        .script("chat", [start, say("Started"), say("Fine")])
        .await;
    app.api.post("/admin/queues/repos/pause", json!({})).await;
    let seq = chat.send("Plan it").await;
    until("the session", async || !chat.sessions().await.is_empty()).await;
    chat.post("compact", json!({})).await;
    summarised(&chat, 1).await;
    app.api.post("/admin/queues/repos/resume", json!({})).await;
    chat.turn_after(seq).await;

    assert_eq!(chat.say("Next").await[0]["text"], "Fine");
    let request = world.standins.last_request("chat").await;
    request["messages"][0]["text"].holds("summarised");
    assert_eq!(
        request["messages"][1]["calls"][0]["id"],
        request["messages"][2]["results"][0]["id"]
    );
}

#[tokio::test]
async fn another_model_starts_a_new_history_from_a_summary() {
    let (mut world, app) = World::up().await;
    let chat = app.api.planned().await;
    drop(app);
    world.set("PLANLOOP_MODEL", "anthropic/newer");
    let app = world.start("up").await;
    world.standins.script("chat", [say("Still here")]).await;
    chat.via(&app.api).say("Hello again").await;
    world.standins.last_request("chat").await["messages"][0]["text"]
        .holds("summarised")
        .holds("# Add a --shout option")
        .holds("Hello again");
}

#[tokio::test]
async fn a_conversation_of_five_thousand_messages_keeps_working() {
    let (world, app) = World::up_with(&[("PLANLOOP_CONTEXT_TOKENS", "8000")]).await;
    let chat = app.api.chat().await;
    world
        .standins
        .script("chat", vec![say("Noted."); 2_500])
        .await;
    let mut socket = chat.socket(0).await;
    for number in 0..2_500 {
        socket.send(json!({ "type": "send", "text": format!("Remark {number}: {}", "and so on ".repeat(15)), "client_id": number.to_string() })).await;
        assert_eq!(
            socket.through("turn_ended").await.pop().unwrap()["reason"],
            "done"
        );
    }
    assert_eq!(
        world
            .sql("SELECT count(*) FROM events WHERE type IN ('user_message', 'assistant_message')")
            .await,
        [5_000]
    );
    let largest = world.sql("SELECT max(input_tokens) FROM usage").await[0]
        .as_i64()
        .unwrap();
    assert!(
        largest < 8_000,
        "the history is summarised before the window fills, but one request had {largest} tokens"
    );
}
