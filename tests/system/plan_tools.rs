//! The five plan tools over HTTP, in a chat and on a task. `tests/interop` covers MCP.

use crate::harness::*;

async fn tool(api: &Api, name: &str, key: &str, mut arguments: Value) -> Value {
    arguments["conversation_id"] = key.into();
    api.post(&format!("/tools/{name}"), arguments).await
}

#[tokio::test]
async fn a_plan_is_created_read_ticked_replaced_and_deleted() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let states = |result: Value| each(result["plan"]["steps"].list(), "status");
    let steps = ["Step 1: Setup", "Step 2: Execute", "Step 3: Verify"];
    tool(
        api,
        "update_plan",
        "TC-001",
        json!({ "title": "Test Plan 001", "steps": steps }),
    )
    .await["message"]
        .holds("created in PostgreSQL");
    let pending: Vec<_> = steps
        .iter()
        .zip(1..)
        .map(|(text, n)| json!({ "number": n, "description": text, "status": "pending", "completed": false }))
        .collect();
    let expected = json!({ "title": "Test Plan 001", "status": "in_progress", "completed": 0, "total": 3, "steps": pending });
    assert_eq!(
        tool(api, "get_plan_status", "TC-001", json!({})).await["plan"],
        expected
    );
    assert_eq!(
        tool(
            &world.member(&app, "other").await,
            "get_plan_status",
            "TC-001",
            json!({})
        )
        .await["plan"],
        Value::Null
    );

    tool(api, "complete_step", "TC-001", json!({ "step_number": 1 })).await;
    tool(api, "start_step", "TC-001", json!({ "step_number": 2 })).await;
    assert_eq!(
        states(tool(api, "start_step", "TC-001", json!({ "step_number": 3 })).await),
        json!(["completed", "pending", "in_progress"])
    );
    let replaced = tool(
        api,
        "update_plan",
        "TC-001",
        json!({ "title": "Again", "steps": [steps[2], steps[0], steps[0]] }),
    )
    .await;
    assert_eq!(
        states(replaced),
        json!(["in_progress", "completed", "pending"])
    );

    let refusals = [
        (
            "complete_step",
            json!({ "conversation_id": "TC-001", "step_number": 0 }),
            422,
            "no step 0",
        ),
        (
            "start_step",
            json!({ "conversation_id": "other", "step_number": 1 }),
            404,
            "update_plan",
        ),
        (
            "update_plan",
            json!({ "conversation_id": "TC-001", "title": "T", "steps": [] }),
            422,
            "at least one",
        ),
        (
            "get_plan_status",
            json!({ "conversation_id": "k".repeat(256) }),
            422,
            "conversation_id",
        ),
        ("make_tea", json!({}), 404, "update_plan"),
    ];
    for (name, arguments, status, cause) in refusals {
        api.refused(&format!("/tools/{name}"), arguments, status)
            .await
            .holds(cause);
    }
    tool(api, "delete_plan", "TC-001", json!({})).await["message"].holds("deleted");
    assert_eq!(world.sql("SELECT count(*) FROM checklists").await, [0]);
}

#[tokio::test]
async fn fifty_concurrent_completions_lose_none() {
    let (_world, app) = World::up().await;
    tool(
        &app.api,
        "update_plan",
        "key",
        json!({ "title": "Fifty", "steps": vec!["step"; 50] }),
    )
    .await;
    futures::future::join_all((1..=50).map(|number| {
        tool(
            &app.api,
            "complete_step",
            "key",
            json!({ "step_number": number }),
        )
    }))
    .await;
    let plan = &tool(&app.api, "get_plan_status", "key", json!({})).await["plan"];
    assert_eq!(
        (&plan["completed"], &plan["status"]),
        (&json!(50), &json!("completed"))
    );
}

#[tokio::test]
async fn a_chat_has_its_own_checklist_and_a_tasks_cannot_be_rewritten() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    chat.tool(
        &world.standins,
        "update_plan",
        json!({ "conversation_id": "elsewhere", "title": "Notes", "steps": ["one"] }),
        false,
    )
    .await;
    assert_eq!(
        tool(
            &app.api,
            "get_plan_status",
            chat.path.rsplit('/').next().unwrap(),
            json!({})
        )
        .await["plan"]["title"],
        "Notes"
    );

    let task = chat.approve().await;
    app.api
        .refused(
            "/tools/update_plan",
            json!({ "conversation_id": task.id, "title": "T", "steps": ["x"] }),
            409,
        )
        .await
        .holds("approved steps");
    app.api
        .refused(
            "/tools/delete_plan",
            json!({ "conversation_id": task.id }),
            409,
        )
        .await;
    tool(
        &app.api,
        "start_step",
        &task.id,
        json!({ "step_number": 1 }),
    )
    .await;
    tool(
        &app.api,
        "complete_step",
        &task.id,
        json!({ "step_number": 1 }),
    )
    .await;
    assert_eq!(task.get().await["steps_completed"], 1);
    app.api.settled().await;
    world.standins.issues().await[0]["body"]
        .holds("- [x] Take `--shout`")
        .holds("- [ ] Test the option");
}
