//! Merging from the task.

use reqwest::Method;

use super::{inbox_says, offers};
use crate::harness::*;

const PROTECTION: &str = "At least 1 approving review is required by reviewers with write access.";

fn has_branch(world: &World, branch: &str) -> bool {
    !world.git(REPO, &["branch", "--list", branch]).is_empty()
}

#[tokio::test]
async fn each_refusal_is_shown_in_the_forges_words_until_the_merge_is_allowed() {
    let (world, app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    let base = world.commit_of("main");
    let branch = task.branch().await;
    assert!(world.is_draft().await);
    // The first poll must have reported the methods before they change.
    task.when("branch_state", "current").await;
    standins
        .forge(
            "settings",
            json!({ "merge_refusal": PROTECTION, "allow_rebase_merge": false }),
        )
        .await;
    task.merge_by(None).await;
    task.forge_refusal().await.holds(PROTECTION);
    assert!(!world.is_draft().await);
    assert_eq!(
        task.get().await["merge_methods"],
        json!(["merge", "squash"])
    );
    inbox_says(&app.api, PROTECTION).await;
    task.merge_by(Some("rebase")).await;
    task.forge_refusal().await.holds("rebase");
    let refused = task.get().await;
    assert_eq!(
        json!([refused["status"], refused["branch_action"]]),
        json!(["under_review", null])
    );
    assert_eq!(world.commit_of("main"), base);

    standins
        .forge("settings", json!({ "merge_refusal": "" }))
        .await;
    task.merge_by(None).await;
    assert!(!offers(&task.becomes("completed").await, "merge"));
    assert_eq!(world.parents_of("main"), [base, world.commit_of(&branch)]);
    app.api.idle().await;
    assert_eq!(standins.issues().await[0]["state"], "closed");
    assert!(has_branch(&world, &branch));
    assert!(app.api.items("/inbox").await.is_empty());
}

#[tokio::test]
async fn only_the_commit_that_was_seen_is_merged() {
    let (world, app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    world.make_ready(&task).await;
    let branch = task.branch().await;
    let base = world.commit_of("main");
    let seen = world.commit_of(&branch);
    let pushed = world.push(&branch, json!({ "unseen.txt": "one\n" })).await;
    task.when("head_commit", pushed.as_str()).await;

    let path = format!("{}/merge", task.path);
    for commit in [seen.as_str(), "", &pushed[..3], branch.as_str()] {
        let (status, problem) = app
            .api
            .send(Method::POST, &path, &json!({ "commit": commit }))
            .await;
        assert_eq!(
            json!([status, problem["code"]]),
            json!([409, "stale_commit"]),
            "{commit}"
        );
    }
    let offer = json!({ "task_id": task.id, "action": "merge" });
    app.api
        .chat()
        .await
        .tool(standins, "offer_task_action", offer, true)
        .await;

    // The branch moves between planloop's last look and the forge's merge.
    world.make_ready(&task).await;
    app.api.post("/admin/queues/forge/pause", json!({})).await;
    task.merge_by(None).await;
    let latest = world.push(&branch, json!({ "unseen.txt": "two\n" })).await;
    app.api.post("/admin/queues/forge/resume", json!({})).await;
    task.when("head_commit", latest.as_str()).await;
    task.when("branch_action", Value::Null).await;
    assert_eq!(world.commit_of("main"), base);

    world.make_ready(&task).await;
    app.api
        .post(
            &path,
            json!({ "commit": &latest[..12], "method": "rebase" }),
        )
        .await;
    task.becomes("completed").await;
    let asked = standins
        .forge_requests("PUT", "/pulls/2/merge")
        .await
        .pop()
        .unwrap();
    assert_eq!(
        asked["body"],
        json!({ "sha": latest, "merge_method": "rebase" })
    );
    assert_eq!(world.commit_of("main~3"), base);
    assert_eq!(
        world.commit_of("main^{tree}"),
        world.commit_of(&format!("{latest}^{{tree}}"))
    );
}

#[tokio::test]
async fn a_merge_whose_answer_is_lost_happens_once_by_the_repositorys_method_and_its_branch_goes() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    let settings = json!({ "allow_merge_commit": false, "delete_branch_on_merge": true });
    standins.forge("settings", settings).await;
    let task = app.api.started().await;
    task.when("merge_methods", json!(["squash", "rebase"]))
        .await;
    world.make_ready(&task).await;
    let base = world.commit_of("main");

    let lost = json!({ "method": "PUT", "path": "/pulls/2/merge", "status": 502, "times": 1, "after": true });
    standins.forge("faults", lost).await;
    task.merge_by(None).await;
    assert_eq!(
        task.becomes("completed").await["forge_refusal"],
        Value::Null
    );
    app.api.settled().await;

    assert_eq!(
        standins.forge_requests("PUT", "/pulls/2/merge").await.len(),
        1
    );
    assert_eq!(world.pull().await["pull"]["merge"]["method"], "squash");
    assert_eq!(world.parents_of("main"), [base]);
    json!(world.git(REPO, &["show", "main:greet.sh"])).holds("--shout");
    assert!(!has_branch(&world, &task.branch().await));
    json!(task.diff().await.to_string()).holds("greet.sh");
}

#[tokio::test]
async fn a_pull_request_that_was_pointed_at_another_base_is_not_merged() {
    let (world, _app, task) = World::under_review(&[]).await;
    let base = world.commit_of("main");
    world.git(REPO, &["branch", "release", &base]);
    world
        .standins
        .forge("pull", json!({ "number": 2, "base": "release" }))
        .await;

    task.merge_by(None).await;
    task.forge_refusal().await.holds("`release`");
    assert_eq!(world.commit_of("release"), base);
}
