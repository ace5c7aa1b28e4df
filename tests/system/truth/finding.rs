//! Search, and the tasks that need their user.

use crate::{harness::*, planning::plan_verified_by};

#[tokio::test]
async fn plans_repositories_and_tasks_are_found_by_their_words_in_any_order() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let mut chats = Vec::new();
    for summary in ["Rotate the keys, 100% of them.", "Rotate the logs."] {
        let mut plan = plan_verified_by(&[]);
        plan["summary"] = json!(summary);
        chats.push(api.proposed(&world.standins, plan).await);
    }
    let waiting = chats[0].approve().await;
    let cancelled = chats[1].approve().await;
    cancelled.act("cancel").await;

    let searches: [(&str, &[usize]); 6] = [
        ("KEYS+rotate", &[0]),
        ("rotate+test/repo", &[1, 0]),
        ("logs+keys", &[]),
        ("100%25", &[0]),
        ("r_tate", &[]),
        ("+", &[1, 0]),
    ];
    for (q, expected) in searches {
        let conversations: Value = expected.iter().map(|index| chats[*index].id()).collect();
        assert_eq!(
            each(&api.items(&format!("/conversations?q={q}")).await, "id"),
            conversations,
            "{q}"
        );
        assert_eq!(
            each(
                &api.items(&format!("/tasks?q={q}")).await,
                "conversation_id"
            ),
            conversations,
            "{q}"
        );
    }
    assert_eq!(
        each(&api.items("/tasks?q=%232").await, "id"),
        json!([cancelled.id])
    );

    assert_eq!(
        each(&api.items("/tasks?needs_me=true").await, "id"),
        json!([waiting.id])
    );
    let inbox = api.items("/inbox").await;
    assert_eq!(
        json!([each(&inbox, "kind"), each(&inbox, "task_id")]),
        json!([["start"], [waiting.id]])
    );
    api.post("/admin/queues/repos/pause", json!({})).await;
    waiting.act("start").await;
    assert_eq!(api.items("/inbox").await, [] as [Value; 0]);
    assert_eq!(api.items("/tasks?needs_me=true").await, [] as [Value; 0]);
}
