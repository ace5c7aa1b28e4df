//! The dashboard and `waiting`, while workers or what they need are away.

use reqwest::Method;
use rustix::process::Signal;

use crate::harness::*;

#[tokio::test]
async fn waiting_work_is_charted_with_no_worker_and_a_killed_worker_leaves_a_trace() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let app = world.start("gateway").await;
    let mut killed = world.worker(&["--queues", "forge"]).await;
    let mut stopped = world.worker(&["--queues", "forge"]).await;
    let names = eventually("both workers", async || {
        let live = app.api.items("/admin/workers").await;
        (live.len() == 2).then(|| each(&live, "name"))
    })
    .await;
    assert_ne!(names[0], names[1]);
    assert_eq!(
        each(&app.api.items("/admin/queues").await, "workers"),
        json!([0, 2, 0, 0])
    );
    stopped.stop(Signal::TERM).await;
    killed.stop(Signal::KILL).await;

    app.api.chat().await.post("compact", json!({})).await;
    until("a rising wait", async || {
        let samples = app.api.items("/admin/queues/history").await;
        let has_risen = |sample: &Value| {
            sample["depth"] == 1 && sample["oldest_wait_seconds"].as_f64() > Some(5.0)
        };
        samples.iter().any(has_risen)
    })
    .await;
    // Paused, it does not count as stuck when the test ends.
    app.api
        .post("/admin/queues/summaries/pause", json!({}))
        .await;

    let workers = eventually("the loss", async || {
        Some(app.api.get("/admin/workers").await).filter(|workers| workers["items"] == json!([]))
    })
    .await;
    assert_eq!(each(workers["lost"].list(), "name"), json!([names[0]]));
    json!(killed.log()).holds(names[0].text());
    let lost = format!("/admin/workers/{}", workers["lost"][0]["id"].text());
    for status in [204, 404] {
        assert_eq!(
            app.api.send(Method::DELETE, &lost, &json!({})).await.0,
            status
        );
    }
}

#[tokio::test]
async fn a_session_says_that_it_waits_for_redis_and_goes_on_when_that_is_back() {
    let mut world = World::new().await;
    let mut redis = world.redis().await;
    let app = world.start("up").await;
    let chat = app.api.planned().await;
    redis.stop(Signal::KILL).await;
    chat.press_approve().await;

    let waiting = eventually("the reason", async || {
        Some(chat.session().await["waiting"].clone()).filter(|waiting| !waiting.is_null())
    })
    .await;
    waiting["reason"].holds("Redis is not answering");

    let _redis = world.redis().await;
    chat.task().await;
    until("the warning to go", async || {
        app.api.get("/admin/queues").await["redis_is_down"] == false
    })
    .await;
}
