//! A turn that another gateway takes over.

use rustix::process::Signal;

use super::{draft, held, stored, stuck_in_a_tool};
use crate::harness::*;

#[tokio::test]
async fn a_turn_resumes_on_another_gateway_after_a_crash_in_a_tool() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let mut first = world.start("gateway").await;
    let _worker = world.worker(&[]).await;
    let chat = first.api.chat().await;
    let seq = stuck_in_a_tool(&chat).await;
    first.process.stop(Signal::KILL).await;

    let second = world.start("gateway").await;
    second
        .api
        .post("/admin/queues/repos/resume", json!({}))
        .await;
    let chat = chat.via(&second.api);
    assert_eq!(chat.turn_after(seq).await.last().unwrap()["reason"], "done");
    assert_eq!(
        each(&chat.sessions().await, "revision"),
        json!([1]),
        "running the call again made no second session"
    );
    assert_eq!(
        each(&chat.events_of("tool_call").await, "call_id"),
        each(&chat.events_of("tool_result").await, "call_id")
    );
    world.standins.requests("chat").await;
}

#[tokio::test]
async fn gateways_share_a_conversation_and_hand_it_over_on_sigterm() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let mut first = world.start("gateway").await;
    let chat = first.api.chat().await;
    world
        .standins
        .script("chat", [held("Never finished"), say("Finished elsewhere")])
        .await;
    chat.send("Hello").await;
    world.standins.request("chat", 1).await;

    let second = world.start("gateway").await;
    let mut socket = chat.via(&second.api).socket(0).await;
    assert_eq!(draft(&socket.through("delta").await), "Never ");
    assert!(first.process.stop(Signal::TERM).await);
    let rest = socket.through("turn_ended").await;
    assert_eq!(draft(&rest), "Finished elsewhere");
    assert_eq!(
        each(&stored(rest), "text"),
        json!(["Finished elsewhere", null])
    );
}

#[tokio::test]
async fn a_frozen_gateway_cannot_write_after_its_lease_has_passed() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let frozen = world.start("gateway").await;
    let chat = frozen.api.chat().await;
    world
        .standins
        .script("chat", [held("Stale answer"), say("Fresh answer")])
        .await;
    chat.send("Hello").await;
    world.standins.request("chat", 1).await;
    frozen.process.signal(Signal::STOP);
    world.standins.release().await;
    let other = world.start("gateway").await;
    chat.via(&other.api).turn_after(0).await;
    frozen.process.signal(Signal::CONT);
    until("the old holder to give up", async || {
        frozen.process.log().contains("leaving a turn")
    })
    .await;
    assert_eq!(
        each(&chat.events(0).await, "text"),
        json!(["Hello", "Fresh answer", null])
    );
}
