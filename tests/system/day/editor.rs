//! Plans that an agent in an editor submits. `tests/interop` has the official MCP client.

use reqwest::Method;

use crate::{harness::*, planning::plan, runs::bash};

fn submission(path: &str, quote: &str) -> Value {
    let files = json!([{ "path": path, "action": "modify" }]);
    let evidence = json!([{ "path": "greet.sh", "line": 5, "quote": quote }]);
    json!({ "repo_url": REPO, "plan": plan(files, evidence) })
}

fn sound_submission() -> Value {
    submission("greet.sh", "name=${1:-world}")
}

pub async fn mcp(api: &Api, method: &str, params: Value) -> Value {
    let request = api
        .request(Method::POST, "/mcp")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2025-11-25")
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
    let answer = request.send().await.unwrap().text().await.unwrap();
    let line = answer.lines().find_map(|line| line.get(line.find('{')?..));
    serde_json::from_str(line.unwrap_or_else(|| panic!("no message in {answer:?}"))).unwrap()
}

#[tokio::test]
async fn a_submitted_plan_waits_for_its_owner_and_is_then_followed_to_its_pull_request() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let other = world.member(&app, "other").await;
    let submitted = api.post("/tools/submit_plan", sound_submission()).await;
    assert_eq!(
        api.post("/tools/submit_plan", sound_submission()).await,
        submitted
    );
    let chat = Chat {
        api: api.clone(),
        path: format!("/conversations/{}", submitted["conversation_id"].text()),
    };
    submitted["url"].holds(&api.url).holds(&chat.path);
    assert_eq!(
        each(&api.items("/conversations").await, "title"),
        json!(["A change"])
    );
    assert_eq!(
        each(&chat.events_of("plan_proposed").await, "author"),
        json!(["agent"])
    );
    assert_eq!(api.items("/inbox").await.len(), 1);

    let by_session = json!({ "task_id": submitted["session_id"] });
    api.refused("/tools/get_task", by_session.clone(), 409)
        .await
        .holds(submitted["url"].text());
    let listed = api.post("/tools/list_tasks", json!({})).await;
    assert_eq!(
        json!([
            listed["tasks"],
            each(listed["waiting_plans"].list(), "session_id")
        ]),
        json!([[], [submitted["session_id"]]])
    );
    other
        .refused("/tools/get_task", by_session.clone(), 404)
        .await;
    api.idle().await;
    assert!(world.standins.issues().await.is_empty());
    assert_eq!(world.standins.get("model/requests").await, json!([]));

    // The chat's model has never seen this plan, and must be told of it before it can talk about it.
    world
        .standins
        .script("chat", [say("It changes one file.")])
        .await;
    chat.say("What does it do?").await;
    super::told(&world.standins.last_request("chat").await).holds("Do it.");

    world
        .standins
        .script("runner", [bash("echo '# new' >> greet.sh"), say("Done.")])
        .await;
    let task = chat.start().await;
    let reviewed = task.becomes("under_review").await;
    let followed = api.post("/tools/get_task", by_session).await;
    assert_eq!(
        json!([followed["task_id"], followed["status"], followed["pr_url"]]),
        json!([task.id, "under_review", reviewed["pr_url"]])
    );
    let listed = api.post("/tools/list_tasks", json!({})).await;
    assert_eq!(
        json!([
            each(listed["tasks"].list(), "task_id"),
            listed["waiting_plans"]
        ]),
        json!([[task.id], []])
    );

    other
        .refused("/tools/get_task", json!({ "task_id": task.id }), 404)
        .await;
    assert_eq!(
        other.post("/tools/list_tasks", json!({})).await,
        json!({ "tasks": [], "waiting_plans": [] })
    );
    let theirs = other.post("/tools/submit_plan", sound_submission()).await;
    assert_ne!(theirs["session_id"], submitted["session_id"]);
}

#[tokio::test]
async fn a_plan_that_fails_its_checks_leaves_nothing_and_no_tool_approves() {
    let (world, app) = World::up_with(&[("PLANLOOP_ALLOWED_REPOS", "test/*")]).await;
    world.expect_trouble_with("fetch_repo");
    let api = &app.api;
    let wrong = submission("missing.sh", "no such line");
    let params = json!({ "name": "submit_plan", "arguments": wrong });
    let result = mcp(api, "tools/call", params).await["result"].clone();
    assert_eq!(result["isError"], true, "{result}");
    result["content"][0]["text"]
        .holds("missing.sh")
        .holds("greet.sh");
    api.refused("/tools/submit_plan", wrong, 422)
        .await
        .holds("missing.sh");

    for (field, value, cause) in [
        ("repo_url", json!("other/repo"), "allow-list"),
        ("repo_url", json!("test/absent"), "test/absent"),
        ("base_branch", json!("no-such-branch"), "no-such-branch"),
        (
            "plan",
            json!({ "title": "Empty", "summary": "Why.", "steps": [] }),
            "step",
        ),
    ] {
        let mut changed = sound_submission();
        changed[field] = value;
        let (status, problem) = api.send(Method::POST, "/tools/submit_plan", &changed).await;
        assert!((400..500).contains(&status), "{field}: {problem}");
        problem["detail"].holds(cause);
    }
    assert_eq!(
        json!([api.items("/conversations").await, api.items("/inbox").await]),
        json!([[], []])
    );

    let tools = mcp(api, "tools/list", json!({})).await;
    let mut names = each(tools["result"]["tools"].list(), "name")
        .list()
        .to_vec();
    names.sort_by_key(Value::to_string);
    assert_eq!(
        json!(names),
        json!([
            "complete_step",
            "delete_plan",
            "get_plan_status",
            "get_task",
            "list_tasks",
            "start_step",
            "submit_plan",
            "update_plan",
        ])
    );
    let submitted = api.post("/tools/submit_plan", sound_submission()).await;
    api.refused("/tools/approve_plan", submitted, 404).await;
    api.idle().await;
    assert!(api.items("/tasks").await.is_empty());
}
