//! A pull request on which nothing happens costs the forge little, and is still heard.

use crate::harness::*;

async fn requests(world: &World, path_end: &str) -> usize {
    world.standins.forge_requests("GET", path_end).await.len()
}

/// Has the task's polls go on as after ten quiet minutes, with their next full look far off.
async fn fall_quiet(world: &World) {
    let age = "UPDATE jobs SET memo = memo || jsonb_build_object(
                   'quiet_since', now() - interval '10 minutes', 'full_look_at', now() + interval '1 hour'
               ) WHERE kind = 'follow_pull' AND state = 'queued' AND memo IS NOT NULL RETURNING to_json(id)";
    until("a pause between polls", async || {
        !world.sql(age).await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn a_quiet_pull_request_is_read_alone_until_a_review_arrives() {
    let (world, _app, task) = World::under_review(&[]).await;
    world.build(&task.branch().await, "success", "").await;
    task.when("checks", "passed").await;
    world.standins.polled().await;
    fall_quiet(&world).await;

    let details =
        async || requests(&world, "/reviews").await + requests(&world, "/check-runs").await;
    let (looks, details_before) = (requests(&world, "/pulls/2").await, details().await);
    until("two more looks", async || {
        requests(&world, "/pulls/2").await >= looks + 2
    })
    .await;
    assert_eq!(details().await, details_before);

    let asked = world.standins.requests("runner").await.len();
    world.request_changes("maintainer", "Use a flag.").await;
    world.standins.request("runner", asked + 1).await;
    world.standins.last_assignment().await.holds("Use a flag.");
}

#[tokio::test]
async fn the_end_of_a_long_check_is_seen_on_a_quiet_pull_request() {
    let (world, _app, task) = World::under_review(&[]).await;
    task.when("proof", "passed").await;
    world.standins.polled().await;
    fall_quiet(&world).await;

    world.build(&task.branch().await, "success", "").await;
    task.when("checks", "passed").await;
}
