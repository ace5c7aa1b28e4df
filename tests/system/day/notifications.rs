//! Being called back. Every target here is a server of the test's own; `tests/gitea` has the real ntfy.

use hmac::{KeyInit, Mac};
use reqwest::Method;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::path};

use crate::harness::*;

const TARGETS: &str = "/me/notifications";

async fn world_that_may_call(server: &MockServer) -> (World, App) {
    World::up_with(&[("PLANLOOP_NOTIFY_HOSTS", &server.address().to_string())]).await
}

async fn answer(server: &MockServer, at: &str, response: ResponseTemplate) {
    Mock::given(path(at))
        .respond_with(response)
        .mount(server)
        .await;
}

fn target(kind: &str, server: &MockServer, at: &str) -> Value {
    json!({ "kind": kind, "url": format!("{}{at}", server.uri()) })
}

async fn received(server: &MockServer, at: &str) -> Vec<Request> {
    let mut requests = server.received_requests().await.unwrap();
    requests.retain(|request| request.url.path() == at);
    requests
}

async fn awaited(server: &MockServer, at: &str, count: usize) -> Vec<Request> {
    let enough =
        async || Some(received(server, at).await).filter(|requests| requests.len() >= count);
    eventually((at, count), enough).await
}

/// Presses the test button, and returns the targets once each has its verdict.
async fn tested(api: &Api, which: Value) -> Vec<Value> {
    api.post(&format!("{TARGETS}/test"), which).await;
    let verdicts = async || {
        let targets = api.get(TARGETS).await["targets"].list().to_vec();
        Some(targets).filter(|targets| targets.iter().all(|target| target["pending"] == false))
    };
    eventually("the verdicts", verdicts).await
}

#[tokio::test]
async fn each_new_inbox_item_reaches_each_of_its_owners_targets_once_in_that_targets_form() {
    let server = MockServer::start().await;
    for at in ["/hook", "/slack", "/topic", "/other"] {
        answer(&server, at, ResponseTemplate::new(200)).await;
    }
    let (world, app) = world_that_may_call(&server).await;
    let targets = [
        ("webhook", "/hook"),
        ("slack", "/slack"),
        ("ntfy", "/topic"),
    ]
    .map(|(kind, at)| target(kind, &server, at));
    let saved = app.api.put(TARGETS, json!({ "targets": targets })).await;
    assert_eq!(
        app.api.put(TARGETS, json!({ "targets": targets })).await,
        saved
    );
    assert_eq!(saved["targets"][1]["secret"], Value::Null);
    let other = world.member(&app, "other").await;
    other
        .put(
            TARGETS,
            json!({ "targets": [target("webhook", &server, "/other")] }),
        )
        .await;
    other
        .refused(
            &format!("{TARGETS}/test"),
            json!({ "id": saved["targets"][0]["id"] }),
            404,
        )
        .await;

    let question = "Tell <!channel> & <https://example.com|Ada>?";
    world
        .standins
        .script(
            "runner",
            [call("ask_user", json!({ "question": question }))],
        )
        .await;
    let chat = app.api.planned().await;
    awaited(&server, "/hook", 1).await;
    let approval = json!({ "revision": 1, "start": true });
    app.api
        .post(&format!("{}/approve", chat.session_path().await), approval)
        .await;
    let task = chat.task().await;
    task.becomes("waiting_input").await;
    app.api.idle().await;

    let hooks = received(&server, "/hook").await;
    let bodies: Vec<Value> = hooks
        .iter()
        .map(|request| request.body_json().unwrap())
        .collect();
    assert_eq!(each(&bodies, "kind"), json!(["plan", "question"]));
    let link = format!("{}{}", app.api.url, task.path);
    assert_eq!(
        each(&bodies, "url"),
        json!([format!("{}{}", app.api.url, chat.path), link])
    );
    assert_eq!(
        json!([bodies[1]["detail"], bodies[1]["repo"]]),
        json!([question, REPO])
    );
    let secret = saved["targets"][0]["secret"].text();
    let mac = hmac::Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(&hooks[1].body).finalize().into_bytes());
    assert_eq!(
        hooks[1].headers["x-planloop-signature-256"],
        format!("sha256={signature}")
    );
    assert_eq!(
        hooks[1].headers["x-planloop-delivery"],
        bodies[1]["id"].text()
    );

    let slack: Value = received(&server, "/slack")
        .await
        .pop()
        .unwrap()
        .body_json()
        .unwrap();
    slack["text"]
        .holds(&format!("<{link}|Add a --shout option"))
        .holds("Tell &lt;!channel&gt; &amp; &lt;https://example.com|Ada&gt;?");
    let ntfy = received(&server, "/topic").await.pop().unwrap();
    assert_eq!(ntfy.body, question.as_bytes());
    assert!(
        ntfy.url
            .query_pairs()
            .any(|(name, value)| name == "click" && value == link)
    );

    // Polls of a pull request that stays as it is bring no news.
    task.tell("answer", "No").await;
    task.becomes("under_review").await;
    world.make_ready(&task).await;
    let review: Value = awaited(&server, "/hook", 3).await[2].body_json().unwrap();
    assert_eq!(review["kind"], "review");
    awaited(&server, "/slack", 3).await;
    awaited(&server, "/topic", 3).await;
    world.standins.polled().await;
    assert_eq!(server.received_requests().await.unwrap().len(), 9);
    json!(app.process.log()).lacks(secret).lacks("/slack");
}

#[tokio::test]
async fn a_passing_failure_is_tried_again_and_a_lasting_one_is_shown() {
    let server = MockServer::start().await;
    let busy = Mock::given(path("/busy")).respond_with(ResponseTemplate::new(503));
    busy.up_to_n_times(2).mount(&server).await;
    answer(&server, "/busy", ResponseTemplate::new(204)).await;
    answer(&server, "/gone/secret-part", ResponseTemplate::new(410)).await;
    let (world, app) = world_that_may_call(&server).await;
    world.expect_trouble_with("notify");
    let targets = [
        target("webhook", &server, "/busy"),
        target("slack", &server, "/gone/secret-part"),
    ];
    let saved = app.api.put(TARGETS, json!({ "targets": targets })).await;

    let targets = tested(&app.api, json!({ "id": saved["targets"][0]["id"] })).await;
    targets[0]["last_error"].holds("503");
    assert_eq!(targets[1]["last_error"], Value::Null);

    app.api.planned().await;
    let attempts = awaited(&server, "/busy", 3).await;
    assert_eq!(attempts[1].body, attempts[2].body);
    app.api.settled().await;
    let targets = app.api.get(TARGETS).await["targets"].clone();
    assert!(
        targets[0]["last_sent_at"].is_string() && targets[0]["last_error"].is_null(),
        "{targets}"
    );
    targets[1]["last_error"].holds("410").lacks("secret-part");
    assert_eq!(received(&server, "/gone/secret-part").await.len(), 1);
    json!(app.api.get("/admin/jobs").await.to_string()).lacks("secret-part");
}

#[tokio::test]
async fn a_private_address_that_is_not_listed_is_refused_when_saved_and_behind_a_redirect() {
    let listed = MockServer::start().await;
    let unlisted = MockServer::start().await;
    let (_world, app) = world_that_may_call(&listed).await;
    let refusal = async |targets: Value| {
        let (status, problem) = app
            .api
            .send(Method::PUT, TARGETS, &json!({ "targets": targets }))
            .await;
        assert!([413, 422].contains(&status), "{targets}: {problem}");
        problem["detail"].clone()
    };
    let port = unlisted.address().port();
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let targets = json!([{ "kind": "webhook", "url": format!("http://{host}:{port}/") }]);
        refusal(targets).await.holds("PLANLOOP_NOTIFY_HOSTS");
    }
    refusal(json!([{ "kind": "ntfy", "url": "just-a-topic" }]))
        .await
        .holds("https://");
    let six = (0..6).map(|number| target("ntfy", &listed, &format!("/{number}")));
    refusal(six.collect()).await.holds("5");
    assert_eq!(app.api.get(TARGETS).await["targets"], json!([]));

    let redirect =
        |status: u16, to: &str| ResponseTemplate::new(status).insert_header("location", to);
    answer(&listed, "/away", redirect(307, &unlisted.uri())).await;
    answer(&listed, "/found", redirect(302, &unlisted.uri())).await;
    answer(&listed, "/circle", redirect(307, "/circle")).await;
    answer(&listed, "/moved", redirect(308, "/new")).await;
    answer(&listed, "/new", ResponseTemplate::new(200)).await;
    let targets = ["/away", "/found", "/circle", "/moved"].map(|at| target("webhook", &listed, at));
    app.api.put(TARGETS, json!({ "targets": targets })).await;

    let errors = each(&tested(&app.api, json!({})).await, "last_error");
    errors[0].holds("redirect").holds("PLANLOOP_NOTIFY_HOSTS");
    errors[1].holds("302");
    errors[2].holds("more than 3 times");
    assert_eq!(errors[3], Value::Null);
    let arrived: Value = received(&listed, "/new").await[0].body_json().unwrap();
    assert_eq!(arrived["kind"], "test");
    assert!(unlisted.received_requests().await.unwrap().is_empty());
}
