//! The shared repository cache.

use crate::{harness::*, planning::start};

/// Text that does not compress much.
fn noise(kilobytes: usize) -> String {
    (0..kilobytes * 32)
        .map(|_| uuid::Uuid::new_v4().simple().to_string())
        .collect()
}

/// In one step, since a worker's heartbeat would write into a folder that is being emptied.
fn lose_cache(world: &World) {
    let lost = world.path(&format!("lost-{}", uuid::Uuid::new_v4()));
    std::fs::rename(world.path("data/repos"), lost).unwrap();
}

#[tokio::test]
async fn many_sessions_on_two_workers_share_one_download() {
    let mut world = World::new().await;
    let _redis = world.redis().await;
    let gateway = world.start("gateway").await;
    let _workers = tokio::join!(world.worker(&[]), world.worker(&[]));
    futures::future::join_all((0..8).map(|_| gateway.api.planned())).await;
    assert_eq!(world.standins.get("forge/downloads").await, json!([REPO]));
}

#[tokio::test]
async fn the_least_recently_used_repository_is_evicted_but_never_one_in_use() {
    let (world, app) = World::up_with(&[("PLANLOOP_CACHE_MB", "4")]).await;
    let standins = &world.standins;
    let cached = |name: &str| world.path(&format!("data/repos/test/{name}.git")).exists();
    let open = async |name: &str| {
        let chat = app.api.chat().await;
        chat.tool(
            standins,
            "start_planning",
            start(&format!("test/{name}")),
            false,
        )
        .await;
        // Its history, which counts too, takes as much again.
        app.api.settled().await;
        chat
    };
    for name in ["kept", "old", "recent", "new"] {
        standins
            .forge(
                "repos",
                json!({ "name": format!("test/{name}"), "files": { "noise.txt": noise(1000), "name.txt": name } }),
            )
            .await;
    }
    let kept = open("kept").await;
    for name in ["recent", "old", "recent"] {
        app.api
            .post(
                &format!("{}/cancel", open(name).await.session_path().await),
                json!({}),
            )
            .await;
    }
    open("new").await;
    assert_eq!(
        ["kept", "old", "recent", "new"].map(cached),
        [true, false, true, true]
    );
    assert_eq!(
        kept.tool(standins, "Read", json!({ "file_path": "name.txt" }), false)
            .await,
        "1\tkept\n"
    );
    assert_eq!(
        open("old")
            .await
            .tool(standins, "Read", json!({ "file_path": "name.txt" }), false)
            .await,
        "1\told\n"
    );
}

#[tokio::test]
async fn a_repository_that_is_larger_than_the_forge_says_is_refused_too() {
    let (world, app) = World::up_with(&[("PLANLOOP_MAX_REPO_MB", "1")]).await;
    world.expect_trouble_with("fetch_repo");
    world
        .standins
        .forge(
            "commit",
            json!({ "branch": "main", "files": { "noise.txt": noise(3000) } }),
        )
        .await;
    for _ in 0..2 {
        app.api
            .chat()
            .await
            .tool(&world.standins, "start_planning", start(REPO), true)
            .await
            .holds("test/repo is larger than the limit");
    }
}

#[tokio::test]
async fn a_session_reads_and_its_task_runs_after_the_cache_is_lost() {
    let (world, app) = World::up().await;
    let chat = app.api.planned().await;
    // The history is fetched in the background.
    app.api.settled().await;
    lose_cache(&world);
    chat.tool(
        &world.standins,
        "Grep",
        json!({ "pattern": "POSIX" }),
        false,
    )
    .await
    .holds("AGENTS.md:1:");
    let task = chat.approve().await;
    lose_cache(&world);
    world
        .standins
        .forge(
            "commit",
            json!({ "branch": "main", "files": { "other.txt": "unrelated" } }),
        )
        .await;
    task.act("start").await;
    task.becomes("under_review").await;
}

#[tokio::test]
async fn a_run_that_waits_for_its_turn_gets_its_checkout_after_the_cache_is_lost() {
    let (world, app) = World::up().await;
    app.api.post("/admin/queues/runs/pause", json!({})).await;
    let task = app.api.started().await;
    until("the run to be prepared", async || {
        world.sql("SELECT state FROM runs").await == ["queued"]
    })
    .await;
    lose_cache(&world);

    app.api.post("/admin/queues/runs/resume", json!({})).await;
    task.becomes("under_review").await;
}
