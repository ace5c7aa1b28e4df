//! What a client's socket gets, however it drops or lags.

use reqwest::Method;

use super::{draft, held, stored};
use crate::harness::*;

#[tokio::test]
async fn a_socket_that_drops_twice_mid_reply_gets_each_event_once_and_the_whole_text() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    world
        .standins
        .script("chat", [held("Ünïcode 🦀 streams well")])
        .await;
    let mut socket = chat.socket(0).await;
    socket
        .send(json!({ "type": "send", "text": "Hello", "client_id": "one" }))
        .await;
    let mut seen = stored(socket.through("delta").await);
    for _ in 0..2 {
        socket = chat.socket(1).await;
        assert_eq!(draft(&socket.through("delta").await), "Ünïcode ");
    }
    world.standins.release().await;
    let rest = socket.through("turn_ended").await;
    assert_eq!(
        draft(
            &[
                &[json!({ "type": "delta", "offset": 0, "text": "Ünïcode " })],
                &rest[..]
            ]
            .concat()
        ),
        "Ünïcode 🦀 streams well"
    );
    seen.extend(stored(rest));
    assert_eq!(
        each(&seen, "type"),
        json!(["user_message", "assistant_message", "turn_ended"])
    );
    assert_eq!(seen, chat.events(0).await);
}

#[tokio::test]
async fn a_client_that_reads_too_slowly_is_dropped_and_catches_up() {
    let (world, app) = World::up_with(&[("PLANLOOP_CONTEXT_TOKENS", "100000000")]).await;
    let chat = app.api.chat().await;
    // More than the kernel's and the server's buffers hold.
    let id = chat.path.rsplit('/').next().unwrap();
    let body = r#"'{"type":"notice","level":"info","text":"' || repeat('x', 200000) || '"}'"#;
    world.sql(&format!("INSERT INTO events (conversation_id, seq, type, body, at) SELECT '{id}', n, 'notice', {body}, now() FROM generate_series(1, 200) n RETURNING 1")).await;
    world
        .sql("UPDATE conversations SET last_seq = 200 RETURNING 1")
        .await;
    let mut slow = chat.socket(0).await;
    let open_sockets = async |count| {
        let metrics = app
            .api
            .request(Method::GET, "/metrics")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        metrics.contains(&format!("planloop_open_sockets {count}\n"))
    };
    until("the socket to open", async || open_sockets(1).await).await;
    assert_eq!(
        chat.say("Hello").await.len(),
        2,
        "the conversation does not wait for its slowest client"
    );
    until("the socket to be dropped", async || open_sockets(0).await).await;

    let mut seqs = Vec::new();
    while let Some(event) = slow.next().await {
        seqs.push(event["seq"].as_i64().unwrap());
    }
    assert!(seqs.len() < 200);
    seqs.extend(
        chat.socket(*seqs.last().unwrap())
            .await
            .through("turn_ended")
            .await
            .iter()
            .map(|event| event["seq"].as_i64().unwrap()),
    );
    assert_eq!(seqs, (1..=203).collect::<Vec<_>>());
}
