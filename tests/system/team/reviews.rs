//! Sharing a conversation, and plans that need two approvers.

use reqwest::Method;
use rustix::process::Signal;

use super::verdict;
use crate::{harness::*, planning::plan_verified_by};

/// Who has approved, how many must, and the phase.
fn count(session: &Value) -> Value {
    let names = each(session["approvals"].list(), "user");
    json!([names, session["approvals_needed"], session["phase"]])
}

async fn asked_of(api: &Api) -> Value {
    each(&api.items("/inbox").await, "kind")
}

#[tokio::test]
async fn members_follow_live_and_a_reviewers_comment_gets_none_of_the_owners_rights() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    let ada = app.invited("ada", "member").await;
    let rex = app.invited("rex", "member").await;
    let vic = app.invited("vic", "member").await;
    let private = ada.submitted(REPO).await.approve().await;
    let chat = ada.planned().await;
    assert_eq!(
        each(&ada.items("/users?q=RE").await, "name"),
        json!(["rex"])
    );

    chat.share("vic", "viewer").await;
    let mut socket = chat.via(&vic).socket(0).await;
    socket.through("notice").await.pop().unwrap()["text"].holds("vic as a viewer");
    let members = chat.share("rex", "reviewer").await;
    assert_eq!(each(&members, "role"), json!(["reviewer", "viewer"]));
    assert_eq!(asked_of(&rex).await, json!(["plan"]));
    assert_eq!(asked_of(&vic).await, json!([]));
    for (api, role, actions) in [
        (&vic, "viewer", json!([])),
        (&rex, "reviewer", json!(["comment", "approve"])),
        (
            &ada,
            "owner",
            json!(["comment", "edit", "approve", "start", "cancel"]),
        ),
    ] {
        let listed = api.items("/conversations").await.remove(0);
        assert_eq!(
            json!([listed["id"], listed["owner"], listed["role"]]),
            json!([chat.id(), "ada", role])
        );
        assert_eq!(chat.via(api).session().await["actions"], actions);
    }
    let message = json!({ "type": "send", "text": "I approve", "client_id": "v" });
    socket.send(message).await;
    json!(socket.through("error").await.pop().unwrap().to_string()).holds("owner_only");

    let start = json!({ "repo_url": REPO, "task_description": "Other", "replace": true });
    let reply = calls([
        ("approve_plan", json!({})),
        ("list_tasks", json!({})),
        (
            "read_task",
            json!({ "task_id": private.id, "part": "runs" }),
        ),
        (
            "offer_task_action",
            json!({ "task_id": private.id, "action": "start" }),
        ),
        ("start_planning", start),
        ("cancel_planning", json!({})),
        ("Read", json!({ "file_path": "greet.sh" })),
        ("propose_plan", plan_verified_by(&["true"])),
    ]);
    standins.script("chat", [reply, say("Done.")]).await;
    let session = chat.session_path().await;
    let words = "Looks good, I approve.";
    let comment = json!({ "revision": 1, "step": 1, "text": words, "client_id": "r" });
    rex.post(&format!("{session}/comments"), comment).await;

    let mut turn = socket.through("turn_ended").await;
    let written = turn.iter().find(|event| event["type"] == "user_message");
    assert_eq!(written.unwrap()["author"], "rex");
    turn.retain(|event| event["type"] == "tool_result");
    assert_eq!(
        each(&turn, "is_error"),
        json!([true, true, true, true, true, true, false, false])
    );
    for place in [0, 1, 3, 4, 5] {
        turn[place]["output"].holds("only the user can ask");
    }
    json!(standins.last_request("chat").await["messages"].to_string())
        .holds("The reviewer rex, who is not the user");
    assert_eq!(rex.get("/usage").await["today"]["output_tokens"], 0);
    let revised = chat.session().await;
    assert_eq!(revised["revision"], 2);
    assert_eq!(count(&revised), json!([[], 1, "planning"]));
    let read = json!({ "task_id": private.id, "part": "runs" });
    chat.tool(standins, "read_task", read, false).await;

    let starting = json!({ "revision": 2, "start": true });
    assert_eq!(
        rex.tries(Method::POST, &format!("{session}/approve"), starting)
            .await,
        verdict(403, "owner_only")
    );
    let task = chat.via(&rex).approve().await;
    assert_eq!(asked_of(&rex).await, json!([]));
    assert_eq!(task.get().await["actions"], json!([]));
    let announced = socket.through("task_updated").await.pop().unwrap();
    assert_eq!(announced["task"]["actions"], json!([]));
    let shared = format!("/tasks?conversation_id={}", chat.id());
    assert_eq!(each(&vic.items(&shared).await, "id"), json!([task.id]));
    assert!(vic.items("/tasks").await.is_empty());
    standins.issues().await[1]["body"]
        .holds("Asked for by `ada (planloop user)`, and approved by `rex (planloop user)`.");

    rex.delete(&format!("{}/members/rex", chat.path)).await;
    ada.delete(&format!("{}/members/vic", chat.path)).await;
    while let Some(frame) = socket.next().await {
        json!(frame.to_string()).lacks("No longer shared with vic");
    }
    for former in [&rex, &vic] {
        assert_eq!(former.looks_at(&task.path).await.0, 404);
        assert!(former.items(&shared).await.is_empty());
        assert!(former.items("/conversations").await.is_empty());
    }
}

#[tokio::test]
async fn two_different_people_must_approve_the_same_revision() {
    let (mut world, mut app) = World::admitting("", &[]).await;
    let ada = app.invited("ada", "member").await;
    let rex = app.invited("rex", "member").await;
    let sam = app.invited("sam", "member").await;
    app.api.post("/admin/queues/runs/pause", json!({})).await;
    let earlier = app.api.submitted(REPO).await;
    world.describe("approvals = 2").await;
    let chat = world.planned_by(&ada).await;
    chat.share("rex", "reviewer").await;
    chat.share("sam", "reviewer").await;

    // In words and by the button, she is one person.
    chat.results(
        &world.standins,
        "I approve",
        call("approve_plan", json!({})),
    )
    .await[0]["output"]
        .holds("until a second person approves");
    let again = chat.approve_with(json!({ "revision": 1 })).await;
    assert_eq!(count(&again), json!([["ada"], 2, "planning"]));
    let announced = chat.events_of("session_updated").await.pop().unwrap();
    assert_eq!(count(&announced["session"]), count(&again));

    chat.say("Please keep it short").await;
    assert_eq!(count(&chat.session().await), json!([[], 2, "planning"]));
    let approve = format!("{}/approve", chat.session_path().await);
    rex.refused(&approve, json!({ "revision": 1 }), 409).await;

    // So is a forge account that moves to a second user.
    world.account(json!({ "login": "one" })).await;
    assert_eq!(app.link(&rex, "one").await.0, 204);
    chat.via(&rex).press_approve().await;
    assert_eq!(asked_of(&rex).await, json!([]));
    assert_eq!(asked_of(&sam).await, json!(["plan"]));
    rex.delete("/me/accounts/forge").await;
    assert_eq!(app.link(&sam, "one").await.0, 204);
    chat.via(&sam).press_approve().await;
    assert_eq!(
        count(&chat.session().await),
        json!([["rex"], 2, "planning"])
    );

    let edit = json!({ "base_revision": 2, "plan": plan_verified_by(&["true"]) });
    let revisions = format!("{}/revisions", chat.session_path().await);
    ada.post(&revisions, edit).await;
    assert_eq!(asked_of(&rex).await, json!(["plan"]));
    let first = json!({ "revision": 3, "start": true });
    let waiting = chat.approve_with(first).await;
    assert_eq!(count(&waiting), json!([["ada"], 2, "planning"]));
    assert!(world.standins.issues().await.is_empty());

    let task = chat.via(&sam).approve().await;
    assert_ne!(task.get().await["status"], "ready_to_implement");
    assert_eq!(asked_of(&rex).await, json!([]));
    world.standins.issues().await[0]["body"]
        .holds("Revision 3")
        .holds("approved by `ada (planloop user)` and `one`.");

    world.describe("approvals = 2\nstup = 'a slip'").await;
    let slipped = rex.submitted(REPO).await;
    assert_eq!(slipped.session().await["approvals_needed"], 2);

    // The operator's table wins, also for a plan that waits already.
    let single = json!({ "name": "test/single", "files": { ".planloop.toml": "approvals = 2" } });
    world.standins.forge("repos", single).await;
    assert_eq!(earlier.session().await["approvals_needed"], 1);
    app.process.stop(Signal::TERM).await;
    let tables =
        "['*']\napprovals = 2\n['test/repo']\nsetup = 'true'\n['test/single']\napprovals = 1";
    std::fs::write(world.path("environments.toml"), tables).unwrap();
    world.set("PLANLOOP_ENVIRONMENTS", "environments.toml");
    let app = world.start("up").await;
    let once = json!({ "revision": 1 });
    let held = earlier.via(&app.api).approve_with(once).await;
    assert_eq!(count(&held), json!([["admin"], 2, "planning"]));
    app.api.submitted("test/single").await.approve().await;
}
