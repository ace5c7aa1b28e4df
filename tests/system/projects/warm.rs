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

/// The log of a new task's run, and that of its proof.
async fn logs(world: &World, app: &App) -> (Value, Value) {
    let task = world
        .deliver(app, "echo model | tee -a ~/.tool/runs deps/pkg/runs")
        .await;
    task.proof("passed").await;
    let log = task.log().await;
    let (run, proof) = log.text().split_once("[Proof").unwrap();
    (run.into(), proof.into())
}

#[tokio::test]
async fn later_runs_and_proofs_start_from_what_the_setup_left_until_a_lock_file_changes() {
    let (world, app) = with_setup(&[], SETUP).await;
    let (run, proof) = logs(&world, &app).await;
    run.holds(COLD).holds("Saved 1 MB to the warm cache");
    proof.holds(WARM);

    world.push("main", json!({ "README.md": "other" })).await;
    logs(&world, &app).await.0.holds(WARM).lacks("Saved");
    world
        .push("main", json!({ "package-lock.json": "2" }))
        .await;
    logs(&world, &app).await.0.holds(COLD);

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
    logs(&world, &app).await.0.holds(COLD);
}

#[tokio::test]
async fn cache_key_names_the_files_that_matter() {
    let (world, app) = with_setup(&[], &format!("cache_key = ['./tools/*.list']\n{SETUP}")).await;
    logs(&world, &app).await;
    world
        .push("main", json!({ "package-lock.json": "2" }))
        .await;
    logs(&world, &app).await.0.holds(WARM);
    world.push("main", json!({ "tools/apt.list": "jq" })).await;
    logs(&world, &app).await.0.holds(COLD);
}

#[tokio::test]
async fn a_cache_that_breaks_the_setup_or_is_damaged_costs_only_time() {
    let (world, app) = with_setup(&[], "setup = 'exec 3> /tmp/port; flock -w 60 3 && { setsid sleep 600 & } && mkdir ~/.tool deps deps/pkg'").await;
    logs(&world, &app)
        .await
        .1
        .holds("failed on top of the warm cache");

    for entry in std::fs::read_dir(world.path("data/repos/.warm/test/repo")).unwrap() {
        std::fs::write(entry.unwrap().path(), "damaged".repeat(200)).unwrap();
    }
    let (run, proof) = logs(&world, &app).await;
    run.holds("could not be restored").holds("Saved");
    proof.holds("Restored");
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
        logs(&world, &app).await.1.holds("Restored");
    }
    world
        .push("main", json!({ "package-lock.json": "3000000" }))
        .await;
    logs(&world, &app)
        .await
        .0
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
async fn a_run_rebuilds_only_from_changed_files_and_a_proof_from_all() {
    let setup = "setup = 'mkdir -p ~/.tool deps/pkg; echo newer: $(find README.md greet.sh -newer deps/built); touch deps/built'";
    let (world, app) = with_setup(&[], setup).await;
    logs(&world, &app).await;
    world.push("main", json!({ "README.md": "other" })).await;
    let (run, proof) = logs(&world, &app).await;
    run.holds("\nnewer: README.md\n");
    proof.holds("\nnewer: README.md greet.sh\n");
}
