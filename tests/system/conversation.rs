//! Messages and turns, and what a stop or a failing model does to them.

mod sockets;
mod takeover;

use reqwest::Method;

use crate::harness::*;

fn held(text: &str) -> Value {
    json!({ "text": text, "hold": true })
}

/// What a client shows for the reply being written.
fn draft(frames: &[Value]) -> String {
    let mut text = String::new();
    for delta in frames.iter().filter(|frame| frame["type"] == "delta") {
        if delta["offset"] == 0 {
            text.clear();
        }
        assert_eq!(delta["offset"], text.chars().count());
        text += delta["text"].text();
    }
    text
}

fn stored(frames: Vec<Value>) -> Vec<Value> {
    frames
        .into_iter()
        .filter(|frame| frame["type"] != "delta")
        .collect()
}

#[tokio::test]
async fn a_repeated_message_is_stored_once_and_bad_input_not_at_all() {
    let (_world, app) = World::up().await;
    let chat = app.api.chat().await;
    let path = format!("{}/messages", chat.path);
    let cases = [
        (json!({ "client_id": "a" }), 422, "text"),
        (
            json!({ "text": " \n", "client_id": "a" }),
            422,
            "`text` must not be empty",
        ),
        (json!({ "text": 7, "client_id": "a" }), 422, "`text`"),
        (
            json!({ "text": "Hi", "client_id": "a".repeat(256) }),
            413,
            "`client_id` has 256",
        ),
        (
            json!({ "text": "x".repeat(100_001), "client_id": "a" }),
            413,
            "the limit is 100000",
        ),
        (
            json!({ "text": "Hi", "client_id": "a", "seen_seq": -1 }),
            422,
            "seen_seq",
        ),
        (json!([]), 400, "not a JSON object"),
    ];
    for (body, status, cause) in cases {
        app.api.refused(&path, body, status).await.holds(cause);
    }
    let queries = [
        ("after=x", 400, "invalid_query"),
        ("plan_text=maybe", 400, "invalid_query"),
        ("after=-1", 422, "invalid_input"),
        ("limit=0", 422, "invalid_input"),
    ];
    for (query, status, code) in queries {
        let (answered, problem) = app
            .api
            .send(
                Method::GET,
                &format!("{}/events?{query}", chat.path),
                &json!({}),
            )
            .await;
        assert_eq!(
            json!([answered, problem["code"]]),
            json!([status, code]),
            "{query}"
        );
    }
    let mut socket = chat.socket(0).await;
    socket
        .send(json!({ "type": "send", "text": "", "client_id": "b" }))
        .await;
    assert_eq!(socket.next().await.unwrap()["client_id"], "b");
    assert_eq!(chat.events(0).await, [""; 0]);

    let sent = futures::future::join_all((0..8).map(|_| {
        app.api
            .post(&path, json!({ "text": "Hi", "client_id": "same" }))
    }))
    .await;
    assert_eq!(sent, vec![json!({ "seq": 1 }); 8]);
    assert_eq!(each(&chat.turn_after(0).await, "seq"), json!([1, 2, 3]));
}

#[tokio::test]
async fn stop_acts_at_once_and_a_message_sent_meanwhile_waits_its_turn() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    world
        .standins
        .script("chat", [held("Partial answer"), say("Second answer")])
        .await;
    let mut socket = chat.socket(0).await;
    chat.send("First").await;
    socket.through("delta").await;
    chat.send("Second").await;
    socket.send(json!({ "type": "stop" })).await;
    socket.through("turn_ended").await;
    socket.through("turn_ended").await;

    assert_eq!(
        each(&chat.events_of("turn_ended").await, "reason"),
        json!(["stopped", "done"])
    );
    assert_eq!(
        each(
            world.standins.last_request("chat").await["messages"].list(),
            "text"
        ),
        json!(["First", "Partial ", "Second"])
    );
    chat.post("stop", json!({})).await;
    assert_eq!(
        chat.say("Third").await.last().unwrap()["reason"],
        "done",
        "a stop with nothing running is forgotten"
    );
}

/// Leaves a turn waiting inside `start_planning`, and returns the `seq` of its message.
async fn stuck_in_a_tool(chat: &Chat) -> i64 {
    chat.api.post("/admin/queues/repos/pause", json!({})).await;
    let seq = chat.send("Add a --shout option to test/repo").await;
    until("the session", async || !chat.sessions().await.is_empty()).await;
    seq
}

#[tokio::test]
async fn a_stop_between_a_call_and_its_result_leaves_a_valid_history() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    let seq = stuck_in_a_tool(&chat).await;
    chat.post("stop", json!({})).await;
    assert_eq!(
        chat.turn_after(seq).await.last().unwrap()["reason"],
        "stopped"
    );
    app.api.post("/admin/queues/repos/resume", json!({})).await;

    world.standins.script("chat", [say("Ready.")]).await;
    chat.say("Go on").await;
    let last = &world.standins.last_request("chat").await["messages"][2];
    last["results"][0]["text"].holds("Stopped before");
    last["text"].holds("<outline>").holds("Go on");
}

#[tokio::test]
async fn model_failures_are_retried_without_doubled_text_and_then_reported() {
    for model in ["anthropic/scripted", "openai/scripted"] {
        let (world, app) = World::up_with(&[
            ("PLANLOOP_MODEL", model),
            ("PLANLOOP_MODEL_TIMEOUT_SECONDS", "2"),
        ])
        .await;
        let chat = app.api.chat().await;
        let broken = |fault| json!({ "text": "Half a reply", "fault": fault });
        world
            .standins
            .script(
                "chat",
                [
                    broken("error_event"),
                    broken("cut"),
                    broken("stall"),
                    say("Whole reply"),
                ],
            )
            .await;
        let mut socket = chat.socket(0).await;
        chat.send("Hello").await;
        let frames = socket.through("turn_ended").await;
        assert_eq!(draft(&frames), "Whole reply");
        assert_eq!(
            each(&stored(frames), "text"),
            json!(["Hello", "Whole reply", null])
        );

        let busy = |status| json!({ "status": status, "error": "Overloaded", "headers": { "retry-after": "0" } });
        world
            .standins
            .script(
                "chat",
                [busy(429), busy(529), busy(500), busy(529), say("Recovered")],
            )
            .await;
        let ended = chat.say("Again").await.remove(0);
        assert_eq!(
            (&ended["reason"], &ended["error"]),
            (
                &json!("error"),
                &json!("The model answered 529: Overloaded.")
            )
        );
        chat.post("retry", json!({})).await;
        assert_eq!(
            chat.turn_after(ended["seq"].as_i64().unwrap()).await[1]["text"],
            "Recovered"
        );
        app.api
            .refused(&format!("{}/retry", chat.path), json!({}), 409)
            .await;

        world
            .standins
            .script(
                "chat",
                [json!({ "status": 401, "error": format!("{MODEL_KEY} is revoked") })],
            )
            .await;
        chat.say("Once more").await[0]["error"]
            .holds("[key] is revoked")
            .holds("_API_KEY");
        assert_eq!(
            world.standins.requests("chat").await.len(),
            10,
            "a refusal is not retried"
        );
    }
}

#[tokio::test]
async fn a_request_outlasts_a_retry_that_fails_too() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    let refusal = json!({ "status": 400, "error": "Refused" });
    world
        .standins
        .script("chat", [refusal.clone(), refusal])
        .await;

    let mut turn = chat.say(&format!("Add a --shout option to {REPO}")).await;
    for _ in 0..2 {
        let ended = turn.pop().unwrap();
        assert_eq!(ended["reason"], "error");
        chat.post("retry", json!({})).await;
        turn = chat.turn_after(ended["seq"].as_i64().unwrap()).await;
    }

    assert_eq!(chat.events_of("plan_proposed").await.len(), 1);
}

#[tokio::test]
async fn unknown_tools_broken_json_and_loops_get_errors_and_a_limit() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    let wrong = json!({ "calls": [
        { "name": "Write", "input": { "file_path": "a", "content": "b" } },
        { "name": "Read", "raw": "{\"file_path\": " },
        { "name": "start_planning", "input": { "repo_url": 5 } },
        { "name": "Read", "input": { "file_path": "a" } },
    ] });
    let results = chat.results(&world.standins, "Hello", wrong).await;
    assert_eq!(each(&results, "is_error"), json!([true, true, true, true]));
    for (result, cause) in results.iter().zip([
        "no tool named Write",
        "not valid JSON",
        "`repo_url`",
        "Call start_planning first",
    ]) {
        result["output"].holds(cause);
    }

    let cut_off = json!({ "stop": "max_tokens", "calls": [{ "name": "update_plan", "input": { "title": "T", "steps": ["one"] } }] });
    chat.results(&world.standins, "Plan", cut_off).await[0]["output"].holds("output limit");
    // The same call each time would end the turn sooner.
    let rounds = (0..60).map(|round| call("get_plan_status", json!({ "round": round })));
    world.standins.script("chat", rounds).await;
    let turn = chat.say("Loop").await;
    turn.last().unwrap()["error"].holds("60 rounds");
    assert_eq!(
        (turn.len(), &turn[1]["output"], &turn[120]["reason"]),
        (121, &json!("There is no plan."), &json!("limit"))
    );
    assert_eq!(
        chat.say("Still there?").await.last().unwrap()["reason"],
        "done"
    );
    world.standins.requests("chat").await;
}

#[tokio::test]
async fn nul_and_blank_text_break_nothing() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    let reply = json!({ "text": " \n", "calls": [{ "name": "update_plan", "input": { "title": "a\0b", "steps": ["c\0d"] } }] });
    chat.results(&world.standins, "x\0y", reply).await[0]["output"].holds("c\u{FFFD}d");
    world.standins.script("chat", [say("p\0q"), say("")]).await;
    assert_eq!(chat.say("Next").await[0]["text"], "p\u{FFFD}q");
    chat.say("And?").await[0]["error"].holds("empty reply");
    assert_eq!(chat.say("Well?").await.last().unwrap()["reason"], "done");
    assert_eq!(app.api.items("/conversations?q=p%00Q").await.len(), 1);
}

#[tokio::test]
async fn conversations_are_titled_searched_renamed_paged_and_deleted() {
    let (_world, app) = World::up().await;
    let api = &app.api;
    let chat = app.api.planned().await;
    for _ in 0..101 {
        api.chat().await;
    }
    let first = api.get("/conversations").await;
    let second = api
        .get(&format!("/conversations?cursor={}", first["next"].text()))
        .await;
    assert_eq!(
        (
            first["items"].list().len(),
            second["items"].list().len(),
            &second["next"]
        ),
        (100, 2, &Value::Null)
    );
    assert_eq!(
        each(
            &api.items("/conversations?q=here+IS+the+plan").await,
            "title"
        ),
        json!(["Add a --shout option to https://github.com/test/repo"])
    );
    assert_eq!(
        api.send(
            Method::PATCH,
            &chat.path,
            &json!({ "title": "100% renamed" })
        )
        .await
        .1["title"],
        "100% renamed"
    );
    assert_eq!(api.items("/conversations?q=%25").await.len(), 1);
    let page = api
        .get(&format!("{}/events?before=6&limit=2", chat.path))
        .await;
    assert_eq!(
        (each(page["items"].list(), "seq"), &page["next"]),
        (json!([4, 5]), &json!(4))
    );

    let task = chat.approve().await;
    assert_eq!(
        api.send(Method::DELETE, &chat.path, &json!({})).await.0,
        409
    );
    task.act("cancel").await;
    api.settled().await;
    assert_eq!(
        api.send(Method::DELETE, &chat.path, &json!({})).await.0,
        204
    );
    assert_eq!(api.send(Method::GET, &task.path, &json!({})).await.0, 404);
}
