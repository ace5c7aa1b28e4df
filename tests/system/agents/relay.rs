//! The relay's streams, and how each call is counted.

use reqwest::{Method, Response};

use super::{always, scripted};
use crate::{harness::*, isolation::token_for_running_run};

/// An agent that only waits, so that a test can make its calls.
pub(super) fn idle_agent(name: &str, model: &str) -> String {
    let steps = json!([{ "sh": "echo Waiting" }, { "hang": true }]);
    scripted(name, always(steps)) + &format!("model = '{model}'\n")
}

pub(super) struct Caller {
    pub task: Task,
    pub run: Api,
}

impl Caller {
    pub async fn of(world: &World, app: &App, agent: &str) -> Self {
        let task = app.api.started_by(agent).await;
        task.logs("Waiting").await;
        // The plan's summary has the same role as a relayed call with no tools, and must not take its scripted reply.
        let open = "SELECT id FROM jobs WHERE kind = 'compact' AND state <> 'done'";
        until("the summary", async || world.sql(open).await.is_empty()).await;
        Self {
            run: token_for_running_run(world, &task).await,
            task,
        }
    }

    pub fn request(&self, path: &str, body: &Value) -> reqwest::RequestBuilder {
        self.run
            .request(Method::POST, &format!("/runner/v1/relay/v1/{path}"))
            .json(body)
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        self.request(path, &body).send().await.unwrap()
    }

    pub async fn rounds(&self) -> Value {
        self.task.progress().await["runs"][0]["rounds"].clone()
    }

    pub async fn usage(&self) -> Value {
        self.task.progress().await["usage"].clone()
    }
}

fn hello(path: &str) -> Value {
    let messages = json!([{ "role": "user", "content": "Hello" }]);
    let field = if path == "responses" {
        "input"
    } else {
        "messages"
    };
    json!({ "model": "another", "stream": true, field: messages })
}

/// Reads until `text` has come.
async fn read_through(response: &mut Response, text: &str) {
    let mut read = Vec::new();
    while !String::from_utf8_lossy(&read).contains(text) {
        read.extend(response.chunk().await.unwrap().unwrap());
    }
}

#[tokio::test]
async fn each_api_is_streamed_and_counted_in_parallel_and_when_it_is_broken_off() {
    let apis = [
        ("a", "anthropic", "messages", "message_stop"),
        ("b", "openai-responses", "responses", "response.completed"),
        ("c", "openai", "chat/completions", "[DONE]"),
    ];
    let tables = apis.map(|(name, provider, ..)| {
        format!(
            "[models.{name}]\nid = '{provider}/own'\nprice = [1e6, 2e6]\n{}",
            idle_agent(name, name)
        )
    });
    let (world, app) = World::up_configured(&tables.concat()).await;

    for (agent, _, path, last_event) in apis {
        let caller = Caller::of(&world, &app, agent).await;
        let held = json!({ "text": "Beginning of four words", "hold": true });
        world.standins.script("summary", vec![held; 3]).await;
        let mut calls = Vec::new();
        for _ in 0..3 {
            let mut call = caller.post(path, hello(path)).await;
            read_through(&mut call, "Beginning").await;
            calls.push(call);
        }
        let sent = world.standins.last_request("summary").await;
        assert_eq!(sent["model"], "own");
        let input = sent["body"].to_string().len() as i64 / 4;

        drop(calls.pop());
        let broken_off = eventually("the call that was broken off", async || {
            Some(caller.usage().await).filter(|usage| usage["input_tokens"] == input)
        });
        let estimate = broken_off.await["output_tokens"].as_i64().unwrap();
        assert!(estimate > 0);

        world.standins.release().await;
        for mut call in calls {
            read_through(&mut call, last_event).await;
        }
        let usage = caller.usage().await;
        let output = estimate + 2 * 4;
        assert_eq!(
            (&usage["input_tokens"], &usage["output_tokens"]),
            (&json!(3 * input), &json!(output)),
            "{path}"
        );
        assert_eq!(usage["cost"], (3 * input + 2 * output) as f64);
        assert_eq!(caller.rounds().await, 3);
    }
}

#[tokio::test]
async fn a_call_outwaits_an_overload_and_ends_with_its_run() {
    let (world, app) = World::up_configured(&idle_agent("idle", "default")).await;
    let caller = Caller::of(&world, &app, "idle").await;
    let overloaded =
        json!({ "status": 529, "error": "Overloaded", "headers": { "retry-after": "4" } });
    world
        .standins
        .script(
            "summary",
            [overloaded, json!({ "text": "Beginning", "fault": "stall" })],
        )
        .await;

    let waiting = eventually("the wait", async || {
        Some(caller.task.get().await["waiting"].clone()).filter(Value::is_object)
    });
    let (mut call, waiting) = tokio::join!(caller.post("messages", hello("messages")), waiting);
    waiting["reason"].holds("Overloaded");
    read_through(&mut call, "Beginning").await;

    // However long the count takes, the stream must not end before it.
    let slow_count = "
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(1); RETURN NEW; END';
        CREATE TRIGGER dawdle BEFORE INSERT ON usage FOR EACH ROW EXECUTE FUNCTION dawdle()";
    world.execute(slow_count).await;
    caller.task.act("cancel").await;
    json!(call.text().await.unwrap()).lacks("message_stop");
    assert!(caller.usage().await["input_tokens"].as_i64() > Some(0));
    assert_eq!(
        caller.post("messages", hello("messages")).await.status(),
        401
    );
}

#[tokio::test]
async fn a_run_gets_only_to_its_models_routes_and_only_within_its_budget() {
    let mut world = World::new().await;
    world.configure(&idle_agent("idle", "default"));
    world.set("PLANLOOP_RUN_TOKENS", "5");
    let app = world.start("up").await;
    let caller = Caller::of(&world, &app, "idle").await;

    for (path, status) in [
        ("messages/batches", 404),
        ("files", 404),
        ("responses", 400),
    ] {
        assert_eq!(
            caller.post(path, hello(path)).await.status(),
            status,
            "{path}"
        );
    }
    assert_eq!(caller.post("messages", json!([])).await.status(), 400);
    assert_eq!(
        crate::isolation::as_run(&caller.run, Method::POST, "model", json!({})).await,
        403
    );
    let as_user = app
        .api
        .request(Method::POST, "/runner/v1/relay/v1/messages");
    assert_eq!(
        as_user
            .json(&hello("messages"))
            .send()
            .await
            .unwrap()
            .status(),
        401
    );
    assert_eq!(
        caller.rounds().await,
        2,
        "a request that is refused counts too"
    );

    read_through(
        &mut caller.post("messages", hello("messages")).await,
        "message_stop",
    )
    .await;
    let over = caller.post("messages", hello("messages")).await;
    assert_eq!(over.status(), 402);
    over.json::<Value>().await.unwrap()["error"]["message"].holds("PLANLOOP_RUN_TOKENS");
}

#[tokio::test]
async fn the_run_of_planloops_own_implementer_does_not_get_through() {
    let (world, app) = World::up().await;
    let task = app.api.planned().await.approve().await;
    let own = Caller {
        run: crate::isolation::impersonate(&world, &task, "start").await,
        task,
    };
    assert_eq!(own.post("messages", hello("messages")).await.status(), 403);
}
