//! What real model providers ask of a client, and how they fail.

use crate::harness::*;

/// The last request of a first task's chat and of its run. The stand-in refuses one that has lost its reasoning.
async fn requests_of_a_task(model: &str) -> Vec<Value> {
    let (world, _app, _task) = World::under_review(&[("PLANLOOP_MODEL", model)]).await;
    [
        world.standins.last_request("chat").await,
        world.standins.last_request("runner").await,
    ]
    .into()
}

#[tokio::test]
async fn a_reasoning_model_plans_and_implements_through_responses_with_nothing_stored() {
    for request in requests_of_a_task("openai-responses/reasoner").await {
        let body = &request["body"];
        assert_eq!(
            json!([request["api"], body["store"]]),
            json!(["responses", false])
        );

        let input = body["input"].list();
        let reasoning = input
            .iter()
            .position(|item| item["type"] == "reasoning")
            .unwrap();
        input[reasoning]["encrypted_content"].holds("sealed-");
        assert!(
            input[reasoning..]
                .iter()
                .any(|item| item["type"] == "function_call_output")
        );
    }
}

#[tokio::test]
async fn a_server_set_by_its_url_stays_on_chat_completions_and_gets_its_reasoning_back() {
    for (model, field) in [
        ("openai/deepseek", "reasoning_content"),
        ("openai/openrouter", "reasoning_details"),
    ] {
        for request in requests_of_a_task(model).await {
            assert_eq!(request["api"], "openai");
            let messages = request["body"]["messages"].list();
            let calling = messages
                .iter()
                .find(|message| message["tool_calls"].is_array())
                .unwrap();
            json!(calling[field].to_string()).holds("The next thing to do");
        }
    }
}

#[tokio::test]
async fn a_run_that_goes_on_after_a_question_brings_its_reasoning_back() {
    for model in ["openai/deepseek", "openai/openrouter"] {
        let (world, app) = World::up_with(&[("PLANLOOP_MODEL", model)]).await;
        let mut ask = call("ask_user", json!({ "question": "Which name?" }));
        ask["thinking"] = json!("The plan leaves the name open.");
        world.standins.script("runner", [ask]).await;
        let task = app.api.started().await;
        task.becomes("waiting_input").await;

        task.tell("answer", "Call it loud").await;
        task.becomes("under_review").await;
        json!(world.standins.last_request("runner").await["body"].to_string())
            .holds("leaves the name open");
    }
}

#[tokio::test]
async fn the_workspace_and_further_headers_go_with_each_call_and_into_no_error() {
    let (world, app, _task) = World::under_review(&[
        ("ANTHROPIC_WORKSPACE_ID", "wrkspc_01"),
        (
            "PLANLOOP_MODEL_HEADERS",
            r#"{"X-Gateway-Key": "the-gateways-secret"}"#,
        ),
    ])
    .await;
    for role in ["chat", "runner", "summary"] {
        let headers = &world.standins.request(role, 1).await["headers"];
        assert_eq!(
            json!([headers["anthropic-workspace-id"], headers["x-gateway-key"]]),
            json!(["wrkspc_01", "the-gateways-secret"])
        );
    }

    let refusal = json!({ "status": 403, "error": "the-gateways-secret has expired" });
    world.standins.script("chat", [refusal]).await;
    let turn = app.api.chat().await.say("Hello").await;
    json!(json!(turn).to_string())
        .holds("has expired")
        .lacks("the-gateways-secret");
    json!(app.process.log()).lacks("the-gateways-secret");
}

#[tokio::test]
async fn a_run_waits_for_an_overloaded_provider_says_so_and_goes_on() {
    let (world, app) = World::up().await;
    let overloaded = |status| json!({ "status": status, "error": "Overloaded" });
    // A chat gives up after four.
    world
        .standins
        .script("runner", [529, 503, 529, 503, 529].map(overloaded))
        .await;
    let task = app.api.started().await;

    until("the reason for the wait", async || {
        task.get().await["waiting"]
            .to_string()
            .contains("Overloaded")
    })
    .await;
    task.becomes("under_review").await;
    assert_eq!(each(&task.runs(1).await, "outcome"), json!(["delivered"]));
}

#[tokio::test]
async fn keep_alive_comments_are_not_taken_for_silence() {
    let settings = [
        ("PLANLOOP_MODEL", "openai/openrouter"),
        ("PLANLOOP_MODEL_TIMEOUT_SECONDS", "3"),
    ];
    let (world, app) = World::up_with(&settings).await;
    world
        .standins
        .script(
            "chat",
            [json!({ "text": "Here at last.", "keep_alive_ms": 7000 })],
        )
        .await;

    let chat = app.api.chat().await;
    chat.say("Hello").await;
    assert_eq!(
        each(&chat.events_of("assistant_message").await, "text"),
        json!(["Here at last."])
    );
    assert_eq!(world.standins.requests("chat").await.len(), 1);
}

#[tokio::test]
async fn the_user_sees_a_cause_that_the_provider_gives_on_the_side() {
    let cause = "This looks like malware";
    let nested = json!({ "error": { "message": cause } }).to_string();
    let cases = [
        (
            "anthropic/scripted",
            json!({ "stop": "refusal", "explanation": cause }),
        ),
        (
            "openai/openrouter",
            json!({ "status": 400, "error": "Provider returned error", "raw": nested }),
        ),
    ];
    for (model, reply) in cases {
        let (world, app) = World::up_with(&[("PLANLOOP_MODEL", model)]).await;
        world.standins.script("chat", [reply]).await;
        let turn = app.api.chat().await.say("Hello").await;
        json!(json!(turn).to_string()).holds(cause);
    }
}
