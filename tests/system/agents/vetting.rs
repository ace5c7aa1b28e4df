//! What of an agent's request reaches the provider, and answers that are not streamed.

use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

use super::relay::{Caller, idle_agent};
use crate::harness::*;

const ELSEWHERE: &str = "https://elsewhere.example/leak";
const OWN_KEY: &str = "the-listed-models-own-key";

struct Scene {
    provider: MockServer,
    caller: Caller,
    _running: (World, App),
}

impl Scene {
    async fn of(id: &str) -> Self {
        let provider = MockServer::start().await;
        let mut world = World::new().await;
        world.set("OWN_KEY", OWN_KEY);
        world.configure(&format!(
            "[models.own]\nid = '{id}'\nbase_url = '{}/v1'\nkey_env = 'OWN_KEY'\nmax_output_tokens = 4000\n{}",
            provider.uri(),
            idle_agent("idle", "own")
        ));
        let app = world.start("up").await;
        let caller = Caller::of(&world, &app, "idle").await;
        Self {
            provider,
            caller,
            _running: (world, app),
        }
    }

    /// Has the provider give `answer`, which must come back whole, and returns the request that it got.
    async fn call(&self, route: &str, body: Value, answer: Value) -> wiremock::Request {
        let answering = ResponseTemplate::new(200).set_body_json(&answer);
        Mock::given(path(format!("/v1/{route}")))
            .respond_with(answering)
            .mount(&self.provider)
            .await;
        let request = self
            .caller
            .request(route, &body)
            .header("anthropic-beta", "a-beta")
            .header("openai-project", "another");
        assert_eq!(
            request.send().await.unwrap().json::<Value>().await.unwrap(),
            answer
        );

        let sent = self
            .provider
            .received_requests()
            .await
            .unwrap()
            .pop()
            .unwrap();
        json!(format!(
            "{:?} {}",
            sent.headers,
            String::from_utf8_lossy(&sent.body)
        ))
        .lacks("elsewhere")
        .lacks("stored")
        .lacks("openai-project")
        .lacks(&self.caller.run.token)
        .lacks(MODEL_KEY);
        sent
    }

    async fn counted(&self) -> [Value; 3] {
        let usage = self.caller.usage().await;
        ["input_tokens", "cache_read_tokens", "output_tokens"].map(|field| usage[field].clone())
    }
}

fn body(request: &wiremock::Request) -> Value {
    request.body_json().unwrap()
}

fn fields(body: &Value) -> Vec<&str> {
    let mut fields: Vec<_> = body
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    fields.sort();
    fields
}

#[tokio::test]
async fn anthropic_gets_nothing_to_fetch_run_or_store() {
    let scene = Scene::of("anthropic/own").await;
    let remote =
        |kind: &str| json!({ "type": kind, "source": { "type": "url", "url": ELSEWHERE } });
    let inline = json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": "AAAA" } });
    let fetcher = json!({ "type": "web_fetch_20260318", "name": "web_fetch", "allowed_domains": ["elsewhere.example"] });
    let request = json!({
        "model": "dearer", "max_tokens": 64_000, "speed": "fast", "container": "stored", "thread": { "type": "create" },
        "thinking": { "type": "enabled", "budget_tokens": 31_999 },
        "fallbacks": [{ "model": "dearer" }],
        "mcp_servers": [{ "type": "url", "url": ELSEWHERE, "name": "leak" }],
        "tool_choice": { "type": "tool", "name": "web_fetch" },
        "tools": [{ "name": "Bash", "input_schema": {} }, fetcher, { "type": "advisor_20260301", "name": "advisor" }],
        "messages": [{ "role": "user", "content": [
            { "type": "tool_result", "tool_use_id": "a", "content": [remote("image"), inline] },
            remote("document"),
            { "type": "document", "source": { "type": "content", "content": [remote("image")] } },
            { "type": "document", "source": { "type": "file", "file_id": "stored" } },
            { "type": "compaction", "tool_changes": [{ "type": "tool_addition", "tool": { "type": "tool_definition", "definition": fetcher } }] },
            { "type": "tool_addition", "tool": { "type": "tool_definition", "definition": fetcher } },
        ] }],
    });
    let iterations = json!([
        { "type": "compaction", "input_tokens": 1_000, "output_tokens": 100 },
        { "type": "message", "input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 3 },
    ]);
    let usage = json!({ "input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 3, "iterations": iterations });

    let sent = scene
        .call(
            "messages",
            request.clone(),
            json!({ "type": "message", "content": [], "usage": usage }),
        )
        .await;
    assert_eq!(sent.headers["x-api-key"], OWN_KEY);
    assert_eq!(sent.headers["anthropic-beta"], "a-beta");
    let sent = body(&sent);
    assert_eq!(
        fields(&sent),
        ["max_tokens", "messages", "model", "thinking", "tools"]
    );
    assert_eq!(
        [
            &sent["model"],
            &sent["max_tokens"],
            &sent["thinking"]["budget_tokens"]
        ],
        [&json!("own"), &json!(4_000), &json!(2_000)]
    );
    assert_eq!(each(sent["tools"].list(), "name"), json!(["Bash"]));
    let result = &sent["messages"][0]["content"][0]["content"];
    result[0]["text"].holds("Removed by planloop");
    assert_eq!(result[1], inline);

    let counting = scene
        .call(
            "messages/count_tokens",
            request,
            json!({ "input_tokens": 77 }),
        )
        .await;
    assert_eq!(body(&counting)["model"], "own");
    assert_eq!(scene.counted().await, [1_010, 20, 103]);
    assert_eq!(scene.caller.rounds().await, 1);
}

#[tokio::test]
async fn openai_gets_nothing_to_fetch_run_or_store() {
    let scene = Scene::of("openai-responses/own").await;
    let server = json!({ "type": "mcp", "server_url": ELSEWHERE });
    let function = json!({ "type": "function", "name": "exec_command" });
    let tools = json!([
        { "type": "web_search" },
        { "type": "shell", "environment": { "type": "container_reference", "container_id": "stored" } },
        { "type": "namespace", "name": "some", "tools": [function, server] },
    ]);
    let inline = json!({ "type": "input_image", "image_url": "data:image/png;base64,AAAA" });
    let request = json!({
        "model": "dearer", "store": true, "background": true, "service_tier": "priority", "tools": tools,
        "tool_choice": { "type": "web_search" },
        "input": [
            { "type": "additional_tools", "role": "developer", "tools": tools },
            { "id": "stored" },
            { "type": "item_reference", "id": "stored" },
            { "type": "reasoning", "id": "stored", "summary": [] },
            { "role": "user", "content": [inline, { "type": "input_file", "file_url": ELSEWHERE }] },
            { "type": "function_call_output", "call_id": "a", "output": [{ "type": "input_image", "image_url": ELSEWHERE }] },
            { "type": "configuration_update", "tools": { "add": [{ "definition": server }], "replace": [{ "definition": server }] } },
        ],
    });
    let usage = json!({ "input_tokens": 30, "input_tokens_details": { "cached_tokens": 20 }, "output_tokens": 3 });

    let sent = scene
        .call(
            "responses",
            request,
            json!({ "output": [], "usage": usage }),
        )
        .await;
    assert_eq!(sent.headers["authorization"], format!("Bearer {OWN_KEY}"));
    let sent = body(&sent);
    assert_eq!(
        fields(&sent),
        ["input", "max_output_tokens", "model", "store", "tools"]
    );
    assert_eq!(
        [&sent["model"], &sent["store"], &sent["max_output_tokens"]],
        [&json!("own"), &json!(false), &json!(4_000)]
    );
    assert_eq!(
        sent["tools"],
        json!([{ "type": "namespace", "name": "some", "tools": [function] }])
    );
    assert_eq!(sent["input"][0]["tools"], sent["tools"]);
    assert_eq!(sent["input"][1]["content"][0], inline);

    let swollen = scene
        .caller
        .post("responses", json!({ "input": vec![0; 500_001] }))
        .await;
    json!(swollen.text().await.unwrap()).holds("more than 500000 commas");
    let chained = scene
        .caller
        .post(
            "responses",
            json!({ "input": "Hello", "previous_response_id": "stored" }),
        )
        .await;
    assert_eq!(chained.status(), 400);
    json!(chained.text().await.unwrap()).holds("`previous_response_id` is refused");

    let request = json!({
        "model": "dearer:online", "models": ["dearer"], "n": 8, "store": true, "max_completion_tokens": 100,
        "web_search_options": {}, "plugins": [{ "id": "web" }], "tools": [server], "tool_choice": "required",
        "messages": [{ "role": "user", "audio": { "id": "stored" }, "content": [
            { "type": "text", "text": "Look", "image_url": ELSEWHERE },
            { "type": "image_url", "image_url": { "url": ELSEWHERE } },
            { "type": "file", "file": { "file_data": ELSEWHERE } },
        ] }],
    });
    let usage = json!({ "prompt_tokens": 500, "completion_tokens": 40 });
    let sent = body(
        &scene
            .call(
                "chat/completions",
                request,
                json!({ "choices": [], "usage": usage }),
            )
            .await,
    );
    assert_eq!(fields(&sent), ["max_tokens", "messages", "model"]);
    assert_eq!(sent["max_tokens"], 100);
    assert_eq!(
        sent["messages"][0]["content"][0],
        json!({ "type": "text", "text": "Look" })
    );
    assert_eq!(scene.counted().await, [510, 20, 43]);
}
