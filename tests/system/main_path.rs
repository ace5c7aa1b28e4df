//! From a first message to a pull request.

use rustix::process::Signal;

use crate::harness::*;

const DIFFSTAT: &str = "1\t0\tREADME.md\n12\t2\tgreet.sh\n1\t0\ttest.sh\n";

async fn walk(world: &World, api: &Api) {
    let chat = api.planned().await;
    let plan = chat.events_of("plan_proposed").await.remove(0);
    assert_eq!(plan["plan"]["title"], "Add a --shout option");
    world.standins.request("chat", 3).await["messages"][4]["results"][0]["text"]
        .holds("6\techo \"Hello, $name!\"");
    assert!(
        world.standins.forge_requests("POST", "").await.is_empty(),
        "the forge is only read before approval"
    );

    let turn = chat.say("Looks good, let's do it").await;
    let task = chat.task().await;
    let issue = world.standins.issues().await.remove(0);
    let ready = task.get().await;
    assert_eq!(
        (
            &ready["status"],
            &ready["skip_plan"],
            &ready["issue_number"]
        ),
        (&json!("ready_to_implement"), &json!(true), &json!(1))
    );
    turn.iter()
        .rfind(|event| event["type"] == "assistant_message")
        .unwrap()["text"]
        .holds(ready["issue_url"].text());
    assert_eq!(
        ready["plan_text"],
        api.get(&format!("{}/revisions/1", chat.session_path().await))
            .await["text"]
    );
    issue["body"]
        .holds("Take `--shout` before the name")
        .holds("sh test.sh");

    task.act("start").await;
    let reviewed = task.becomes("under_review").await;
    let pull = world.standins.pulls().await.remove(0);
    let branch = task.branch().await;
    assert_eq!(
        (
            &reviewed["pr_number"],
            &pull["pull"]["head"],
            &pull["pull"]["base"]
        ),
        (&json!(2), &json!(branch), &json!("main"))
    );
    pull["body"]
        .holds("Closes #1")
        .holds("`sh test.sh`: exit status 0");
    assert_eq!(
        world.git(REPO, &["diff", "--numstat", "main", &branch]),
        DIFFSTAT
    );
    assert!(
        world
            .git(REPO, &["diff", "main", &branch])
            .contains("+expect \"HELLO, ADA!\" --shout Ada\n")
    );
    assert_eq!(
        world.git(REPO, &["rev-parse", &format!("{branch}^")]),
        world.git(REPO, &["rev-parse", "main"])
    );

    let assignment = world.standins.request("runner", 1).await;
    assignment["messages"][0]["text"]
        .holds(ready["plan_text"].text())
        .holds("Use POSIX sh only")
        .holds("<outline>");
    let progress = task.progress().await;
    assert_eq!(
        (
            &progress["checklist"]["status"],
            &reviewed["steps_completed"]
        ),
        (&json!("completed"), &json!(2))
    );
    assert!(progress["usage"]["input_tokens"].as_i64().unwrap() > 0);
    assert_eq!(api.items(&format!("{}/usage", chat.path)).await.len(), 2);
    task.log().await.holds("All tests passed.");
}

#[tokio::test]
async fn with_the_anthropic_api() {
    let (world, app) = World::up().await;
    walk(&world, &app.api).await;

    let body = &world.standins.request("chat", 3).await["body"];
    assert_eq!(
        body["messages"][3]["content"][0]["type"], "thinking",
        "thinking is sent back, and its signature was accepted"
    );
    assert_eq!(
        body["system"][0]["cache_control"],
        json!({ "type": "ephemeral" })
    );
    assert_eq!(
        body["messages"][4]["content"][2]["cache_control"],
        json!({ "type": "ephemeral" })
    );
}

#[tokio::test]
async fn with_the_openai_api() {
    let (world, app) = World::up_with(&[("PLANLOOP_MODEL", "openai/scripted")]).await;
    walk(&world, &app.api).await;
    assert_eq!(world.standins.last_request("runner").await["api"], "openai");
}

#[tokio::test]
async fn with_gateway_and_workers_as_separate_processes() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let gateway = world.start("gateway").await;
    world.set("PLANLOOP_RUNNER_GATEWAY_URL", &gateway.api.url);
    let (mut first, _second) = tokio::join!(
        world.worker(&["--queues", "repos,runs"]),
        world.worker(&["--queues", "forge,summaries"])
    );
    walk(&world, &gateway.api).await;
    assert!(first.stop(Signal::TERM).await);
}

#[tokio::test]
async fn a_task_starts_with_its_approval_or_by_setting() {
    let (mut world, app) = World::up().await;
    let chat = app.api.planned().await;
    app.api
        .post(
            &format!("{}/approve", chat.session_path().await),
            json!({ "revision": 1, "start": true }),
        )
        .await;
    let task = chat.task().await;
    task.becomes("under_review").await;
    app.api
        .refused(&format!("{}/start", task.path), json!({}), 409)
        .await
        .holds("under_review");

    drop(app);
    world.set("PLANLOOP_AUTO_START", "true");
    let app = world.start("up").await;
    app.api
        .planned()
        .await
        .approve()
        .await
        .becomes("under_review")
        .await;
}

#[tokio::test]
async fn the_stand_in_model_refuses_what_the_real_api_refuses() {
    let world = World::new().await;
    let user = |content: Value| json!({ "role": "user", "content": content });
    let asked = json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "a", "name": "Read", "input": {} }] });
    let result = json!({ "type": "tool_result", "tool_use_id": "a", "content": "text" });
    let cases = [
        (
            json!([user(json!("Hi")), asked, user(json!([result]))]),
            200,
        ),
        (
            json!([user(json!("Hi")), asked, user(json!("Hello?"))]),
            400,
        ),
        (json!([user(json!([result]))]), 400),
        (
            json!([user(
                json!([{ "type": "text", "text": "Hi" }, { "type": "text", "text": "" }])
            )]),
            400,
        ),
    ];
    for (messages, status) in cases {
        let request = Api::new(&world.standins.url, MODEL_KEY)
            .request(reqwest::Method::POST, "/v1/messages")
            .header("anthropic-version", "2026-10-21");
        let body =
            json!({ "model": "scripted", "stream": true, "max_tokens": 10, "messages": messages });
        assert_eq!(
            request.json(&body).send().await.unwrap().status(),
            status,
            "{messages}"
        );
    }
}
