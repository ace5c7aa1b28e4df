//! What became of tasks, by agent, model and repository.

use crate::{harness::*, runs::bash};

const AGENTS: &str = "[models.cheap]\nid = 'anthropic/cheap'\nprice = [1, 2]\n\
    [models.dear]\nid = 'anthropic/dear'\nprice = [10, 20]\n\
    [agents.cheap]\nkind = 'builtin'\nmodel = 'cheap'\n[agents.dear]\nkind = 'builtin'\nmodel = 'dear'\n";

/// Tasks, merged, abandoned, failed, open and replaced; and runs, repairs and follow-ups.
fn counts(tally: &Value) -> Value {
    let fields = [
        "name",
        "tasks",
        "merged",
        "abandoned",
        "failed",
        "open",
        "replaced",
        "runs",
        "repairs",
        "follow_ups",
    ];
    fields.iter().map(|field| tally[field].clone()).collect()
}

#[tokio::test]
async fn each_agent_bears_its_own_runs_and_the_last_one_the_tasks_end() {
    let (world, app) = World::up_configured(AGENTS).await;
    assert_eq!(app.api.get("/outcomes").await["by_agent"], json!([]));
    let gives_up = [bash("touch begun.txt"), json!({ "status": 400 })];

    world.standins.script("runner", gives_up.clone()).await;
    let merged = app.api.started_by("cheap").await;
    merged.becomes("failed").await;
    let cheap_cost = merged.progress().await["usage"]["cost"].as_f64().unwrap();
    merged.act_with("retry", "dear").await;
    merged.becomes("under_review").await;
    merged.tell("follow-up", "One more thing.").await;
    until("the follow-up", async || {
        merged.runs(3).await[2]["outcome"] == "delivered"
    })
    .await;
    merged.proof("passed").await;
    world
        .build(&merged.branch().await, "failure", "It broke.")
        .await;
    until("the repair", async || {
        merged.runs(4).await[3]["outcome"] == "delivered"
    })
    .await;
    world
        .standins
        .forge("close", json!({ "number": 2, "merge": true }))
        .await;
    merged.becomes("completed").await;
    let usage = merged.progress().await["usage"].clone();

    let member = world.member(&app, "ada").await;
    world.standins.script("runner", gives_up).await;
    let abandoned = member.started_by("builtin").await;
    abandoned.becomes("failed").await;
    assert_eq!(member.get("/outcomes").await["total"]["failed"], 1);
    abandoned.act("cancel").await;
    member.planned().await.approve().await;

    let all = app.api.get("/outcomes").await;
    let rows = |group: &str| all[group].list().iter().map(counts).collect::<Value>();
    assert_eq!(
        counts(&all["total"]),
        json!(["all", 2, 1, 1, 0, 0, 0, 5, 1, 1])
    );
    assert_eq!(rows("by_repo"), json!([[REPO, 2, 1, 1, 0, 0, 0, 5, 1, 1]]));
    let by_agent = json!([
        ["builtin", 1, 0, 1, 0, 0, 0, 1, 0, 0],
        ["cheap", 1, 0, 0, 0, 0, 1, 1, 0, 0],
        ["dear", 1, 1, 0, 0, 0, 0, 3, 1, 1],
    ]);
    assert_eq!(rows("by_agent"), by_agent);
    assert_eq!(
        each(all["by_model"].list(), "name"),
        json!(["anthropic/cheap", "anthropic/dear", "anthropic/scripted"])
    );

    let [unpriced, cheap, dear] = all["by_agent"].list() else {
        panic!()
    };
    let is_near = |found: &Value, wanted: f64| (found.as_f64().unwrap() - wanted).abs() < 1e-9;
    let task_cost = usage["cost"].as_f64().unwrap();
    assert!(
        is_near(&cheap["cost"], cheap_cost)
            && is_near(&dear["cost_per_merge"], task_cost - cheap_cost)
    );
    assert!(is_near(&all["total"]["cost_per_merge"], task_cost));
    assert!(unpriced["cost"].is_null() && cheap["cost_per_merge"].is_null());
    assert!(dear["median_seconds_to_merge"].is_i64() && cheap["median_seconds_to_merge"].is_null());

    let own = member.get("/outcomes").await;
    assert_eq!(
        (&own["everyone"], &own["total"]["tasks"]),
        (&json!(false), &json!(1))
    );
    assert_eq!(
        app.api.get("/outcomes?mine=true").await["total"]["merged"],
        1
    );
    assert_eq!(
        app.api.get("/outcomes?mine=true").await["total"]["tasks"],
        1
    );
    assert_eq!(
        app.api.get("/outcomes?repo=test/other").await["total"]["tasks"],
        0
    );

    let age = format!(
        "UPDATE runs SET started_at = '2020-01-01T12:00Z', stopped_at = '2020-01-01T12:01Z' WHERE task_id = '{}' RETURNING id",
        abandoned.id
    );
    world.sql(&age).await;
    assert_eq!(app.api.get("/outcomes").await["total"]["tasks"], 1);
    let oldest = &app.api.get("/outcomes?days=3650").await["by_week"][0];
    assert_eq!(
        (&oldest["name"], &oldest["run_seconds"]),
        (&json!("2019-12-30"), &json!(60))
    );
    assert_eq!(
        app.api
            .send(reqwest::Method::GET, "/outcomes?days=0", &Value::Null)
            .await
            .0,
        422
    );
}
