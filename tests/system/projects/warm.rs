//! The warm cache holds what the set-up left, and nothing that a model did.

use reqwest::Method;

use crate::{
    harness::*,
    isolation::{as_run, impersonate},
    runs::bash,
};

const SETUP: &str = "setup = '''
echo \"found: $(cat ~/.tool/runs deps/pkg/runs 2>/dev/null | wc -l) $(readlink deps/link)\"
mkdir -p ~/.tool deps/pkg; echo x >> ~/.tool/runs; echo x >> deps/pkg/runs; ln -sf pkg/runs deps/link; chmod 555 deps/pkg
'''";
const COLD: &str = "\nfound: 0 \n";
const WARM: &str = "\nfound: 2 pkg/runs\n";

async fn with_setup(settings: &[(&str, &str)], repo_file: &str) -> (World, App) {
    let (world, app) = World::up_with(settings).await;
    world
        .push(
            "main",
            json!({ ".gitignore": "deps/\n", "package-lock.json": "1" }),
        )
        .await;
    world.describe(repo_file).await;
    (world, app)
}

/// The log of a new task's run. Its proof must not touch the cache.
async fn run_log(world: &World, app: &App) -> Value {
    let task = world
        .deliver(app, "echo model | tee -a ~/.tool/runs deps/pkg/runs")
        .await;
    task.proof("passed").await;
    let log = task.log().await;
    let (run, proof) = log.text().split_once("[Proof").unwrap();
    json!(proof).lacks("warm cache").lacks(WARM);
    run.into()
}

#[tokio::test]
async fn later_runs_start_from_what_the_setup_left_until_a_lock_file_changes() {
    let (world, app) = with_setup(&[], SETUP).await;
    run_log(&world, &app)
        .await
        .holds(COLD)
        .holds("Saved 1 MB to the warm cache");

    world.push("main", json!({ "README.md": "other" })).await;
    run_log(&world, &app).await.holds(WARM).lacks("Saved");
    world
        .push("main", json!({ "package-lock.json": "2" }))
        .await;
    run_log(&world, &app).await.holds(COLD);

    let cached = app.api.items("/admin/warm-caches").await;
    assert_eq!(
        (each(&cached, "repo"), each(&cached, "entries")),
        (json!([REPO]), json!([2]))
    );
    let clear = async |api: &Api, query: &str| {
        api.send(
            Method::DELETE,
            &format!("/admin/warm-caches{query}"),
            &json!({}),
        )
        .await
        .0
    };
    assert_eq!(clear(&world.member(&app, "other").await, "").await, 403);
    assert_eq!(clear(&app.api, "?repo=../..").await, 422);
    assert_eq!(clear(&app.api, "?repo=test/other").await, 204);
    assert_eq!(app.api.items("/admin/warm-caches").await.len(), 1);
    assert_eq!(clear(&app.api, "?repo=Test/Repo").await, 204);
    run_log(&world, &app).await.holds(COLD);
}

#[tokio::test]
async fn cache_key_names_the_files_that_matter() {
    let (world, app) = with_setup(&[], &format!("cache_key = ['./tools/*.list']\n{SETUP}")).await;
    run_log(&world, &app).await;
    world
        .push("main", json!({ "package-lock.json": "2" }))
        .await;
    run_log(&world, &app).await.holds(WARM);
    world.push("main", json!({ "tools/apt.list": "jq" })).await;
    run_log(&world, &app).await.holds(COLD);
}

#[tokio::test]
async fn a_cache_that_breaks_the_setup_or_is_damaged_costs_only_time() {
    let (world, app) = with_setup(&[], "setup = 'exec 3> /tmp/port; flock -w 60 3 && { setsid sleep 600 & } && mkdir ~/.tool deps deps/pkg'").await;
    run_log(&world, &app).await;
    run_log(&world, &app)
        .await
        .holds("failed on top of the warm cache");

    for entry in std::fs::read_dir(world.path("data/repos/.warm/test/repo")).unwrap() {
        std::fs::write(entry.unwrap().path(), "damaged".repeat(200)).unwrap();
    }
    run_log(&world, &app)
        .await
        .holds("could not be restored")
        .holds("Saved");
}

#[tokio::test]
async fn the_cache_stays_within_its_size() {
    let setup =
        "setup = 'mkdir -p ~/.tool deps/pkg; head -c $(cat package-lock.json) /dev/zero > ~/large'";
    let (world, app) = with_setup(&[("PLANLOOP_WARM_CACHE_MB", "4")], setup).await;
    for bytes in ["1500000", "1500001", "1500002"] {
        world
            .push("main", json!({ "package-lock.json": bytes }))
            .await;
        run_log(&world, &app).await.holds("Saved 2 MB");
    }
    world
        .push("main", json!({ "package-lock.json": "3000000" }))
        .await;
    run_log(&world, &app)
        .await
        .holds("is not cached")
        .holds("PLANLOOP_WARM_CACHE_MB");
    assert_eq!(
        each(&app.api.items("/admin/warm-caches").await, "entries"),
        json!([2])
    );
}

#[tokio::test]
async fn no_cache_is_taken_once_a_model_has_acted_or_from_kept_work() {
    let (world, app) = with_setup(&[], SETUP).await;
    let task = app.api.planned().await.approve().await;
    let run = impersonate(&world, &task, "start").await;
    app.api
        .send(Method::DELETE, "/admin/warm-caches", &json!({}))
        .await;
    assert_eq!(
        as_run(&run, Method::PUT, "cache", json!("planted")).await,
        409
    );

    let replies = [
        bash("echo new > new.txt"),
        call("ask_user", json!({ "question": "Go on?" })),
        say("Done."),
    ];
    let task = world.work(&app, &["new.txt"], &[], replies).await;
    task.becomes("waiting_input").await;
    app.api
        .send(Method::DELETE, "/admin/warm-caches", &json!({}))
        .await;
    task.tell("answer", "Yes").await;
    task.proof("passed").await;
    assert_eq!(app.api.items("/admin/warm-caches").await.len(), 0);
}

#[tokio::test]
async fn a_warm_run_rebuilds_only_from_changed_files() {
    let setup = "setup = 'mkdir -p ~/.tool deps/pkg; echo newer: $(find README.md greet.sh -newer deps/built); touch deps/built'";
    let (world, app) = with_setup(&[], setup).await;
    run_log(&world, &app).await;
    world.push("main", json!({ "README.md": "other" })).await;
    run_log(&world, &app).await.holds("\nnewer: README.md\n");
}

#[tokio::test]
async fn kept_work_that_changes_a_lock_file_goes_on_cold() {
    let (world, app) = with_setup(&[], SETUP).await;
    let ask = call("ask_user", json!({ "question": "Go on?" }));
    let replies = [
        bash("touch new.txt"),
        ask.clone(),
        bash("echo 2 > package-lock.json"),
        ask.clone(),
        ask,
    ];
    let task = world.work(&app, &["new.txt"], &[], replies).await;
    for runs in 1..=2 {
        task.runs(runs).await;
        task.tell("answer", "Yes").await;
    }
    task.runs(3).await;
    let log = task.log().await;
    let is_warm: Vec<_> = log
        .text()
        .split("Checking out")
        .skip(1)
        .map(|run| run.contains(WARM))
        .collect();
    assert_eq!(is_warm, [false, true, false]);
}
