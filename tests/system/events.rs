//! What the event log stores, what it sends, and what happens when part of it is damaged.

use crate::harness::*;

#[tokio::test]
async fn a_plan_is_stored_once_and_sent_with_each_task_unless_the_client_declines() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    let mut socket = chat.socket(0).await;
    let task = chat.approve().await;
    let live = socket.through("task_updated").await.pop().unwrap();
    assert_eq!(live["task"], task.get().await);
    assert_eq!(
        live["task"]["actions"],
        json!(["start", "cancel", "verify"])
    );
    task.act("start").await;
    let plan_text = task.becomes("under_review").await["plan_text"]
        .holds("## Steps")
        .clone();

    let updates = chat.events_of("task_updated").await;
    assert!(
        updates.len() > 4
            && updates
                .iter()
                .all(|event| event["task"]["plan_text"] == plan_text)
    );
    assert_eq!(updates[0], live);
    assert_eq!(
        world
            .sql("SELECT count(*) FROM events WHERE type = 'task_updated' AND body ~ '## Steps'")
            .await,
        [0]
    );
    for path in ["/tasks", &task.path, &format!("{}/events", chat.path)] {
        let lean = app
            .api
            .get(&format!("{path}?plan_text=false"))
            .await
            .to_string();
        assert!(
            lean.contains(&task.id) && !lean.contains("plan_text"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn damaged_events_do_not_close_their_conversation() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    chat.approve().await;
    app.api.settled().await;
    let count = chat.events(0).await.len();
    for (kind, damaged) in [
        ("task_updated", r#"{"type":"task_updated"}"#),
        ("user_message", r#"{"text":"a needle"#),
    ] {
        world
            .sql(&format!(
                "UPDATE events SET body = '{damaged}' WHERE type = '{kind}' RETURNING 1"
            ))
            .await;
    }

    let events = chat.events(0).await;
    assert_eq!(events.len(), count);
    events[0]["text"].holds("cannot be read");
    assert_eq!(chat.socket(0).await.next().await.unwrap(), events[0]);
    assert_eq!(
        chat.say("Is there a needle?").await.last().unwrap()["reason"],
        "done"
    );
    assert_eq!(app.api.items("/conversations?q=needle").await.len(), 1);
}

#[tokio::test]
async fn a_damaged_message_costs_its_own_turn_and_a_damaged_history_none() {
    let (world, mut app) = World::up().await;
    let chat = app.api.planned().await;
    app.process.stop(rustix::process::Signal::TERM).await;
    world
        .sql("UPDATE history_entries SET body = 'damaged' WHERE position IN (1, 4) RETURNING 1")
        .await;
    let seq = world
        .sql("UPDATE conversations SET last_seq = last_seq + 1, asked_seq = last_seq + 1 RETURNING last_seq")
        .await;
    let message = "SELECT id, last_seq, 'user_message', 'damaged', now() FROM conversations";
    world
        .sql(&format!(
            "INSERT INTO events (conversation_id, seq, type, body, at) {message} RETURNING 1"
        ))
        .await;

    let app = world.start("up").await;
    let chat = chat.via(&app.api);
    chat.turn_after(seq[0].as_i64().unwrap())
        .await
        .last()
        .unwrap()["error"]
        .holds("send it again");
    world.standins.script("chat", [say("I am here.")]).await;
    let turn = chat.say("Hello?").await;
    assert_eq!(turn[0]["text"], "I am here.", "{turn:?}");
    json!(world.standins.last_request("chat").await.to_string())
        .holds("A part of the history was lost");
}
