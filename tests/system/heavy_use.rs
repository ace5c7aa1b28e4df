//! Large files, plans and logs, and stores that go away.

mod searching;

use std::time::Duration;

use crate::{
    harness::*,
    planning::start,
    runs::{bash, started_without_proof},
};

fn plan_of(steps: usize, bytes: usize) -> Value {
    let step = |number| {
        json!({
            "description": format!("Step {number}: {}", "Say what it does.\n".repeat(bytes / steps / 18)),
            "files": [{ "path": "greet.sh", "action": "modify" }],
            "evidence": [{ "path": "greet.sh", "line": 5, "quote": "name=${1:-world}" }],
        })
    };
    json!({ "title": "Much", "summary": "Why.", "steps": (1..=steps).map(step).collect::<Value>() })
}

#[tokio::test]
async fn large_results_are_cut_to_fit_and_reach_the_model_before_any_summary() {
    let (world, app) = World::up_with(&[("PLANLOOP_CONTEXT_TOKENS", "64000")]).await;
    let content = |name: &str| {
        format!(
            "{name} starts here\n{}",
            format!("{}\n", "word ".repeat(20)).repeat(450)
        )
    };
    world
        .push(
            "main",
            json!({ "a": content("a"), "b": content("b"), "c": content("c") }),
        )
        .await;
    let chat = app.api.chat().await;
    chat.tool(&world.standins, "start_planning", start(REPO), false)
        .await;

    // The third round no longer fits beside the first two.
    let reads = calls(["a", "b", "c"].map(|name| ("Read", json!({ "file_path": name }))));
    world
        .standins
        .script(
            "chat",
            [reads.clone(), reads.clone(), reads, say("Read them.")],
        )
        .await;
    assert_eq!(
        chat.say("Read those").await.last().unwrap()["reason"],
        "done"
    );

    assert_ne!(world.standins.requests("summary").await.len(), 0);
    for request in &world.standins.requests("chat").await[3..] {
        assert!(request["body"].to_string().len() < 64_000 * 3);
        let results = request["messages"].list().last().unwrap()["results"].list();
        assert_eq!(results.len(), 3);
        for (result, name) in results.iter().zip(["a", "b", "c"]) {
            result["text"]
                .holds(&format!("{name} starts here"))
                .holds("cut to fit the context window");
        }
    }
}

#[tokio::test]
async fn a_plan_at_the_size_limit_is_edited_and_carried_out_in_storage_that_grows_with_it_alone() {
    const STEPS: usize = 50;
    const BYTES: usize = 460 * 1024;
    let (world, app) = World::up().await;
    let chat = app
        .api
        .proposed(&world.standins, plan_of(STEPS, BYTES))
        .await;

    let revisions = format!("{}/revisions", chat.session_path().await);
    let mut plan = app.api.get(&format!("{revisions}/1")).await["plan"].clone();
    plan["title"] = "Edited".into();
    app.api
        .post(&revisions, json!({ "base_revision": 1, "plan": plan }))
        .await;

    let ticks = (1..=STEPS)
        .map(|number| json!({ "name": "complete_step", "input": { "step_number": number } }));
    let replies = [
        bash("wc -c ~/plan.md; echo '# end' >> greet.sh"),
        json!({ "calls": ticks.collect::<Value>() }),
        say("Done."),
    ];
    world.standins.script("runner", replies).await;
    let done = chat.start().await.becomes("under_review").await;
    assert_eq!(
        json!([done["title"], done["steps_completed"]]),
        json!(["Edited", STEPS])
    );

    let results = world.standins.runner_results().await;
    results[0]["text"].holds("plan.md\n[exit status: 0]");
    assert!(
        results[1..]
            .iter()
            .all(|tick| tick["text"].text().len() < 120)
    );
    let stored = &world
        .sql("SELECT sum(length(events::text)) FROM events")
        .await[0];
    assert!(stored.as_u64().unwrap() < 8 * BYTES as u64, "{stored}");
}

#[tokio::test]
async fn a_local_run_goes_on_after_a_minute_without_postgres() {
    let mut world = World::new().await;
    let postgres = world.postgres_switch();
    let app = world.start("up").await;
    let mut held = bash("cp ~/outside .");
    held["text"] = "Thinking hard".into();
    held["hold"] = true.into();
    world
        .standins
        .script(
            "runner",
            [bash("echo kept > ~/outside"), held, say("Done.")],
        )
        .await;
    let task = app.api.started().await;
    world.standins.request("runner", 2).await;

    postgres.send_replace(false);
    world.standins.release().await;
    tokio::time::sleep(Duration::from_secs(60)).await;
    postgres.send_replace(true);

    until("the pull request", async || {
        world.standins.pulls().await.len() == 1
    })
    .await;
    task.becomes("under_review").await;
    assert_eq!(world.file(&task, "outside").await, "kept\n");
    assert_eq!(world.standins.requests("runner").await.len(), 3);
}

#[tokio::test]
async fn the_log_keeps_the_end_of_a_long_failure_and_all_that_follows() {
    let (world, app) = World::up().await;
    let noisy = "seq -f 'line %g of a long and tedious test report, with nothing in it' 40000; echo FAILED at last; exit 3";
    let mut replies = vec![bash("seq 30000"); 16];
    replies.extend([
        bash(&format!("echo \"{noisy}\" > test.sh")),
        say("Done."),
        say("It failed before, too."),
    ]);
    world.standins.script("runner", replies).await;
    let task = started_without_proof(&world, &app.api).await;
    task.becomes("under_review").await;

    let log = world
        .sql("SELECT string_agg(text, '' ORDER BY id) FROM run_logs")
        .await
        .remove(0);
    let (_, end) = log
        .holds("its middle was dropped")
        .text()
        .rsplit_once("line 40000 of")
        .unwrap();
    json!(end)
        .holds("FAILED at last\n[exit status: 3]")
        .holds("It failed before, too.");
}

#[tokio::test]
async fn a_cached_repository_that_has_lost_its_objects_is_fetched_again() {
    let (world, app) = World::up().await;
    let lose_objects =
        || std::fs::remove_dir_all(world.path("data/repos/test/repo.git/objects")).unwrap();
    app.api.planned().await;
    lose_objects();
    let task = app.api.planned().await.approve().await;
    lose_objects();
    task.act("start").await;
    task.becomes("under_review").await;
}

#[tokio::test]
async fn approving_again_with_start_starts_the_task() {
    let (world, app) = World::up().await;
    for is_filed_between in [true, false] {
        let chat = app.api.planned().await;
        if is_filed_between {
            chat.approve().await;
        } else {
            app.api.post("/admin/queues/forge/pause", json!({})).await;
            chat.press_approve().await;
        }
        let approve = format!("{}/approve", chat.session_path().await);
        app.api
            .post(&approve, json!({ "revision": 1, "start": true }))
            .await;
        app.api.post("/admin/queues/forge/resume", json!({})).await;
        chat.task().await.becomes("under_review").await;
    }
    assert_eq!(world.standins.issues().await.len(), 2);
}
