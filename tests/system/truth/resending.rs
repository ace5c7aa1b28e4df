//! A request whose answer was lost can be sent again.

use crate::harness::*;

#[tokio::test]
async fn a_repeated_client_id_makes_no_second_conversation_or_request() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let mia = world.member(&app, "mia").await;
    let mut ids = Vec::new();
    for user in [api, api, &mia] {
        ids.push(
            user.post("/conversations", json!({ "client_id": "first" }))
                .await["id"]
                .clone(),
        );
    }
    assert_eq!(ids[0], ids[1]);
    assert_ne!(ids[0], ids[2]);

    let chat = api.planned().await;
    let task = chat.approve().await;
    let steer = format!("{}/steer", task.path);
    let said = |client_id| json!({ "text": "Keep it short", "client_id": client_id });
    // A refusal does not use the id up.
    api.refused(&steer, said("one"), 409).await;
    api.post("/admin/queues/repos/pause", json!({})).await;
    task.act("start").await;
    for (client_id, requests) in [("one", 1), ("one", 1), ("two", 2)] {
        api.post(&steer, said(client_id)).await;
        let steered = api.items("/admin/audit?action=task.steer").await;
        assert_eq!(steered.len(), requests);
    }
}
