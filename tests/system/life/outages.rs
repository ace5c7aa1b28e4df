//! A fault that passes within `PLANLOOP_RETRY_SECONDS` needs no retry by a user.

use super::fail;
use crate::harness::*;

#[tokio::test]
async fn a_chat_and_a_job_outlast_their_attempts() {
    let (world, app) = World::up_with(&[("PLANLOOP_RETRY_SECONDS", "600")]).await;
    let overloaded = json!({ "status": 529, "headers": { "retry-after": "0" } });
    // As many as a chat's call has attempts, and as `fetch_repo` has.
    world.standins.script("chat", vec![overloaded; 4]).await;
    fail(&world, "GET", REPO, 502, json!({ "times": 5 })).await;

    let chat = app.api.planned().await;
    assert_eq!(chat.session().await["phase"], "planning");
    let fetch = "SELECT json_build_array(state, failed_attempts) FROM jobs WHERE kind = 'fetch_repo' AND failed_attempts > 0";
    until("the fetch to be done", async || {
        world.sql(fetch).await == [json!(["done", 5])]
    })
    .await;
}

#[tokio::test]
async fn a_chat_outlasts_replies_that_keep_breaking_off() {
    let (world, app) = World::up_with(&[("PLANLOOP_RETRY_SECONDS", "600")]).await;
    let mut replies = vec![json!({ "text": "Half a reply", "fault": "cut" }); 4];
    replies.push(say("A whole reply."));
    world.standins.script("chat", replies).await;

    let chat = app.api.chat().await;
    assert_eq!(chat.say("Hello").await.pop().unwrap()["reason"], "done");
    let said = chat.events_of("assistant_message").await;
    assert_eq!(each(&said, "text"), json!(["A whole reply."]));
}

#[tokio::test]
async fn a_reply_that_cannot_be_stored_keeps_its_message_and_its_usage() {
    let (world, app) = World::up().await;
    let refuse = "ALTER TABLE history_entries ADD CHECK (body NOT LIKE '%Unstorable%')";
    world.execute(refuse).await;
    let replies = [say("Unstorable"), say("Four.")];
    world.standins.script("chat", replies).await;

    let chat = app.api.chat().await;
    let ended = chat.say("What is two and two?").await.pop().unwrap();
    ended["error"].holds("could not finish this turn");
    assert_eq!(world.sql("SELECT count(*) FROM usage").await, [1]);

    chat.post("retry", json!({})).await;
    let turn = chat.turn_after(ended["seq"].as_i64().unwrap()).await;
    assert_eq!(turn.last().unwrap()["reason"], "done");
    let asked = world.standins.last_request("chat").await;
    json!(asked["messages"].to_string())
        .holds("What is two and two?")
        .lacks("Unstorable");
}

#[tokio::test]
async fn a_job_that_fails_for_longer_dies_and_tells_its_user() {
    let (world, app) = World::up_with(&[("PLANLOOP_RETRY_SECONDS", "600")]).await;
    world.expect_trouble_with("file_issue");
    let chat = app.api.planned().await;
    fail(&world, "POST", "/issues", 502, json!({})).await;
    chat.press_approve().await;

    // As if it had spent its attempts over the last ten minutes.
    let age = "UPDATE jobs SET attempts = 5, failing_since = failing_since - interval '10 minutes'
               WHERE kind = 'file_issue' AND state = 'queued' AND failing_since IS NOT NULL RETURNING to_json(id)";
    until("a failed attempt", async || {
        !world.sql(age).await.is_empty()
    })
    .await;

    let has_failed =
        async || Some(chat.session().await).filter(|session| session["phase"] == "planning");
    eventually("the approval to fail", has_failed).await["error"].holds("502");
}

#[tokio::test]
async fn a_worker_that_stops_during_the_last_attempt_does_not_end_the_job() {
    let (world, app) = World::up_with(&[("PLANLOOP_RETRY_SECONDS", "600")]).await;
    let chat = app.api.planned().await;
    fail(&world, "POST", "/issues", 502, json!({})).await;
    chat.press_approve().await;

    let abandon = "UPDATE jobs SET state = 'running', attempts = 6, lease_until = now() - interval '1 second'
                   WHERE kind = 'file_issue' AND state = 'queued' AND failing_since IS NOT NULL RETURNING id";
    until("a failed attempt", async || {
        !world.sql(abandon).await.is_empty()
    })
    .await;
    world.standins.clear_faults().await;

    chat.task().await;
    assert_eq!(world.standins.issues().await.len(), 1);
}
