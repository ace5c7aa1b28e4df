//! Deleting the bulk of tasks that finished long ago.

use rustix::process::Signal;

use crate::{harness::*, runs::bash};

/// A task whose run has made `new.txt`, and then gives `last`.
async fn worked_on(world: &World, app: &App, name: &str, last: Value) -> Task {
    let replies = [bash("echo new > new.txt"), last];
    world.standins.script("runner", replies).await;
    let task = approved(app, name).await;
    task.act("start").await;
    task
}

async fn approved(app: &App, name: &str) -> Task {
    let mut submission = super::submission(REPO);
    submission["plan"]["title"] = name.into();
    app.api.submit(submission).await.approve().await
}

/// The titles of the tasks that have a log, a diff, and a run's patch and history.
async fn bulk(world: &World) -> Vec<Value> {
    world
        .sql(
            "SELECT coalesce(jsonb_agg(DISTINCT title) FILTER (WHERE title IS NOT NULL), '[]')
             FROM generate_series(1, 3) kind LEFT JOIN (
                 SELECT 1 AS kind, task_id FROM run_logs UNION ALL SELECT 2, task_id FROM task_diffs
                 UNION ALL SELECT 3, task_id FROM run_work JOIN runs ON id = run_id
             ) kept USING (kind) LEFT JOIN tasks ON id = task_id GROUP BY kind ORDER BY kind",
        )
        .await
}

#[tokio::test]
async fn only_what_has_long_been_finished_is_pruned_in_batches_and_only_if_asked() {
    let (mut world, mut app) = World::up().await;
    let mut old = worked_on(&world, &app, "old", say("Done.")).await;
    old.proof("passed").await;
    let merge = json!({ "number": 2, "merge": true });
    world.standins.forge("close", merge).await;
    old.becomes("completed").await;
    for name in ["recent", "unfinished"] {
        let task = worked_on(&world, &app, name, json!({ "status": 400 })).await;
        task.becomes("failed").await;
        if name == "recent" {
            task.act("cancel").await;
        }
    }
    for number in 0..10 {
        let task = approved(&app, &format!("idle {number}")).await;
        task.act("cancel").await;
    }
    app.api.settled().await;
    app.process.stop(Signal::TERM).await;
    world
        .execute(
            "UPDATE tasks SET updated_at = now() - make_interval(days => CASE title WHEN 'recent' THEN 29 ELSE 31 END);
             UPDATE tasks SET updated_at = now() - interval '20 years' WHERE title IN ('old', 'unfinished')",
        )
        .await;
    let everything = bulk(&world).await;
    assert_eq!(everything[0], json!(["old", "recent", "unfinished"]));
    assert_eq!(everything[1], json!(["old"]));
    assert!(everything[2].list().contains(&json!("unfinished")));

    // A worker prunes as it starts, so before it has done a job.
    let mut app = world.start("up").await;
    approved(&app, "later").await;
    assert_eq!(bulk(&world).await, everything);
    app.process.stop(Signal::TERM).await;

    world.set("PLANLOOP_RETENTION_DAYS", "30");
    let app = world.start("up").await;
    let batches = "SELECT count(*) FROM tasks WHERE pruned_at IS NOT NULL GROUP BY pruned_at ORDER BY pruned_at";
    let both = async || Some(world.sql(batches).await).filter(|sizes| sizes.len() > 1);
    assert_eq!(eventually("a second batch", both).await, [10, 1]);
    let without_old = everything.iter().map(|titles| {
        let others = titles.list().iter().filter(|title| *title != "old");
        others.cloned().collect::<Value>()
    });
    assert_eq!(bulk(&world).await, without_old.collect::<Vec<_>>());

    old.api = app.api.clone();
    let progress = old.progress().await;
    assert!(progress["pruned_at"].is_string());
    assert_eq!(progress["runs"][0]["state"], "ended");
    assert_eq!(old.log().await, "");
    assert_eq!(old.diff().await["diff"], "");
    old.get().await["plan_text"].holds("new.txt");
}
