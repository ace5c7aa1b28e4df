//! A job's record says how it ended, whose it is, and what an admin can do about it.

use crate::harness::*;

async fn one_job(app: &App, state: &str) -> Value {
    eventually(state, async || {
        let mut jobs = app.api.items(&format!("/admin/jobs?state={state}")).await;
        assert!(jobs.len() < 2, "{jobs:?}");
        jobs.pop()
    })
    .await
}

fn path(job: &Value, action: &str) -> String {
    format!("/admin/jobs/{}{action}", job["id"].text())
}

async fn dead_count(app: &App) -> i64 {
    let queues = app.api.items("/admin/queues").await;
    queues
        .iter()
        .map(|queue| queue["dead"].as_i64().unwrap())
        .sum()
}

#[tokio::test]
async fn a_failed_filing_shows_every_attempt_until_its_owner_approves_again() {
    let (world, app) = World::up().await;
    let member = world.member(&app, "mia").await;
    let chat = member.planned().await;
    world.standins.refuse("POST", "/issues", 502).await;
    chat.press_approve().await;

    let job = one_job(&app, "dead").await;
    assert_eq!(
        json!([job["kind"], job["attempts"]]),
        json!(["file_issue", 6])
    );
    assert_eq!(
        each(job["errors"].list(), "attempt"),
        json!([1, 2, 3, 4, 5, 6])
    );
    assert_eq!(
        job["about"],
        json!({
            "user": "mia", "repo": REPO, "task_id": null, "title": "Add a --shout option",
            "conversation_id": chat.id(), "can_open": false, "url": format!("https://github.com/{REPO}"),
        })
    );

    // The search for stray issues works, and that mends nothing.
    app.api.settled().await;
    let refusal = app.api.refused(&path(&job, "/retry"), json!({}), 409).await;
    refusal.holds("Only a person approves");
    assert_eq!(job["retry_refusal"], refusal);
    assert_eq!(dead_count(&app).await, 1);

    world.standins.clear_faults().await;
    chat.approve().await;
    assert_eq!(one_job(&app, "solved").await["id"], job["id"]);
    assert_eq!(dead_count(&app).await, 0);
}

#[tokio::test]
async fn a_failed_run_is_not_done_and_a_retried_job_leads_to_the_new_attempt() {
    let (world, app) = World::up().await;
    let broke = json!({ "status": 400, "error": "Your credit balance is too low" });
    world.standins.script("runner", [broke]).await;
    let task = app.api.started().await;
    task.becomes("failed").await;

    let failed = one_job(&app, "failed").await;
    assert_eq!(
        json!([failed["kind"], failed["about"]["task_id"]]),
        json!(["execute_run", task.id])
    );
    failed["errors"][0]["error"].holds("credit balance");
    let done = app.api.items("/admin/jobs?state=done").await;
    assert!(
        done.iter().all(|job| job["kind"] != "execute_run"),
        "{done:?}"
    );

    world.standins.refuse("POST", "/pulls", 403).await;
    task.act("retry").await;
    let dead = one_job(&app, "dead").await;
    assert_eq!(
        json!([
            dead["kind"],
            dead["retry_refusal"],
            dead["about"]["can_open"]
        ]),
        json!(["deliver_run", null, true])
    );
    dead["if_discarded"].holds("The task stays failed");

    world.standins.clear_faults().await;
    app.api.post(&path(&dead, "/retry"), json!({})).await;
    app.api
        .refused(&path(&dead, "/retry"), json!({}), 409)
        .await
        .holds("retried");
    task.becomes("under_review").await;
    let retried = app.api.get(&path(&dead, "")).await;
    assert_eq!(
        json!([retried["state"], retried["attempts"]]),
        json!(["retried", dead["attempts"]])
    );
    let next = format!("/admin/jobs/{}", retried["next_attempt"].text());
    until("the new attempt to end", async || {
        app.api.get(&next).await["state"] == "done"
    })
    .await;
    assert_eq!(app.api.get(&next).await["kind"], "deliver_run");
    assert_eq!(dead_count(&app).await, 0);
}
