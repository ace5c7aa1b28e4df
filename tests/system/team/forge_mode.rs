//! `PLANLOOP_REPO_ACCESS=forge`, on the ways that the table of routes does not take.

use reqwest::Method;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use super::verdict;
use crate::{
    day::editor::mcp,
    harness::*,
    projects::submodules::{library, link},
    runs::bash,
};

fn planning_on(repo: &str) -> Value {
    json!({ "repo_url": repo, "task_description": "A change" })
}

/// All that a user's lists show, over HTTP and MCP.
async fn lists(api: &Api) -> Vec<Value> {
    let mut all = Vec::new();
    for path in ["/conversations", "/tasks", "/inbox", "/repos"] {
        all.push(api.get(path).await);
    }
    let list = json!({ "name": "list_tasks", "arguments": {} });
    all.push(mcp(api, "tools/call", list).await["result"].clone());
    all.iter().map(|list| json!(list.to_string())).collect()
}

#[tokio::test]
async fn nothing_shows_a_repository_to_someone_whom_the_forge_keeps_out() {
    let hooks = MockServer::start().await;
    let accept = Mock::given(any()).respond_with(ResponseTemplate::new(200));
    accept.mount(&hooks).await;
    let host = hooks.address().to_string();
    let (world, app) = World::by_the_forge(&[("PLANLOOP_NOTIFY_HOSTS", &host)]).await;
    let standins = &world.standins;
    let ada = world.colleague(&app, "ada", "write").await;
    let bob = world.colleague(&app, "bob", "read").await;
    let eve = world.colleague(&app, "eve", "none").await;
    let open = json!({ "name": "test/open", "private": false });
    standins.forge("repos", open).await;
    let task = world.planned_by(&ada).await.approve().await;
    let chat = world.planned_by(&ada).await;

    // The cache has it by now, and it is refused in the words for one that does not exist.
    let hers = eve.chat().await;
    let mut refusals = Vec::new();
    for repo in [REPO, "test/missing"] {
        let refusal = hers.tool(standins, "start_planning", planning_on(repo), true);
        refusals.push(refusal.await.text().replace(repo, ""));
    }
    assert_eq!(refusals[0], refusals[1]);
    assert!(hers.sessions().await.is_empty());
    let submit = json!({ "name": "submit_plan", "arguments": super::submission(REPO) });
    let refused = mcp(&eve, "tools/call", submit).await;
    json!(refused.to_string()).holds("does not let your account read");
    hers.tool(standins, "start_planning", planning_on("test/open"), false)
        .await;

    for (api, name) in [(&bob, "bob"), (&eve, "eve")] {
        let target = json!({ "kind": "webhook", "url": format!("{}/{name}", hooks.uri()) });
        api.put("/me/notifications", json!({ "targets": [target] }))
            .await;
        chat.share(name, "reviewer").await;
    }
    let members = ada.items(&format!("{}/members", chat.path)).await;
    assert_eq!(each(&members, "has_access"), json!([true, false]));
    app.api.settled().await;
    let called = hooks.received_requests().await.unwrap();
    let called: Vec<_> = called.iter().map(|request| request.url.path()).collect();
    assert_eq!(called, ["/bob"]);
    assert_eq!(bob.get("/inbox").await["unread"], 1);
    assert_eq!(eve.get("/inbox").await["unread"], 0);

    // A conversation about a public repository closes to her once it shows the private one.
    let public = ada.submitted("test/open").await;
    public.share("eve", "viewer").await;
    let mut socket = public.via(&eve).socket(0).await;
    public
        .tool(standins, "list_tasks", json!({}), false)
        .await
        .lacks("shout");
    json!(standins.last_request("chat").await["body"].to_string()).lacks(REPO);
    socket.through("turn_ended").await;
    let read = json!({ "task_id": task.id, "part": "runs" });
    public
        .tool(standins, "read_task", read.clone(), false)
        .await
        .holds("shout");
    while let Some(frame) = socket.next().await {
        json!(frame.to_string()).lacks("shout");
    }
    assert_eq!(eve.looks_at(&public.path).await.0, 404);

    // An act asks afresh, and everything else within a minute.
    for list in lists(&ada).await {
        list.holds(REPO);
    }
    let mut sockets = [chat.socket(0).await, chat.via(&bob).socket(0).await];
    let blank = ada.chat().await;
    world.permit("ada", REPO, "none").await;
    world.permit("bob", REPO, "none").await;
    let shut_out = verdict(403, "repository_access");
    let start = format!("{}/start", task.path);
    assert_eq!(ada.tries(Method::POST, &start, json!({})).await, shut_out);
    world.a_minute_passes().await;
    assert_eq!(bob.looks_at(&chat.path).await.0, 404);
    for socket in &mut sockets {
        while socket.next().await.is_some() {}
    }
    for list in [lists(&ada).await, lists(&bob).await].concat() {
        list.lacks(REPO).lacks("shout");
    }
    blank
        .tool(standins, "read_task", read, true)
        .await
        .holds("does not let your account read");
    blank
        .tool(standins, "list_tasks", json!({}), false)
        .await
        .lacks("shout");
    json!(standins.last_request("chat").await["body"].to_string()).lacks("shout");

    // It also ends in the middle of a turn.
    world.permit("ada", REPO, "write").await;
    world.a_minute_passes().await;
    let mut held = call("Read", json!({ "file_path": "greet.sh" }));
    held["hold"] = true.into();
    let asked = standins.requests("chat").await.len();
    standins.script("chat", [held, say("Done.")]).await;
    let seq = chat.send("Read it again.").await;
    standins.request("chat", asked + 1).await;
    world.permit("ada", REPO, "none").await;
    world.a_minute_passes().await;
    standins.release().await;
    standins.request("chat", asked + 2).await;
    world.permit("ada", REPO, "write").await;
    world.a_minute_passes().await;
    let turn = chat.turn_after(seq).await;
    let result = turn.iter().find(|event| event["type"] == "tool_result");
    result.unwrap()["output"].holds("does not let your account read");

    // Where the forge cannot say, nothing is allowed, and other repositories go on.
    let question = format!("/{REPO}/collaborators/ada/permission");
    standins.refuse("GET", &question, 502).await;
    world.a_minute_passes().await;
    let unknown = verdict(503, "access_unknown");
    assert_eq!(ada.looks_at(&chat.path).await, unknown);
    assert_eq!(ada.looks_at("/tasks").await, unknown);
    assert_eq!(ada.tries(Method::POST, &start, json!({})).await, unknown);
    let listed = each(&ada.items("/repos").await, "repo");
    assert_eq!(listed, json!(["test/open"]));
    standins.clear_faults().await;
    world.a_minute_passes().await;
    assert_eq!(task.get().await["status"], "ready_to_implement");
}

#[tokio::test]
async fn rights_stay_with_an_account_when_its_login_passes_to_another() {
    let (world, app) = World::by_the_forge(&[]).await;
    let ada = world.colleague(&app, "ada", "read").await;
    let chat = ada.submitted(REPO).await;
    let namesake = app.invited("carol", "member").await;
    let claim = json!({ "login": "carol" });
    assert_eq!(
        namesake.tries(Method::PUT, "/me/forge-login", claim).await,
        verdict(409, "forge_not_linked")
    );

    world.rename_account("ada", "lovelace").await;
    world.account(json!({ "login": "ada" })).await;
    world.permit("ada", REPO, "write").await;
    let issue = json!({ "author": "ada", "title": "Too quiet" });
    world.standins.forge("issues", issue).await;
    for author in ["ada", "carol"] {
        let comment = json!({ "number": 1, "author": author, "body": "/planloop" });
        world.standins.forge("comments", comment).await;
    }
    let replied = async |count: usize| {
        let all = async || {
            let mut comments = world.standins.issues().await[0]["comments"].list().to_vec();
            comments.retain(|comment| comment["author"] == "planloop");
            Some(comments).filter(|comments| comments.len() == count)
        };
        eventually("the replies", all).await
    };
    for reply in replied(2).await {
        reply["body"].holds("/account").lacks("/conversations/");
    }

    let approve = format!("{}/approve", chat.session_path().await);
    ada.refused(&approve, json!({ "revision": 1 }), 403)
        .await
        .holds("only read it");
    assert_eq!(ada.get("/me").await["forge_login"], "lovelace");

    world.permit("lovelace", REPO, "write").await;
    let comment = json!({ "number": 1, "author": "lovelace", "body": "/planloop" });
    world.standins.forge("comments", comment).await;
    replied(3).await[2]["body"].holds("Planning has begun.");
    assert_eq!(ada.items("/conversations").await.len(), 2);
}

#[tokio::test]
async fn a_reader_plans_a_writer_carries_it_out_and_each_has_only_their_own_submodules() {
    let (world, app) = World::by_the_forge(&[]).await;
    let standins = &world.standins;
    let ada = world.colleague(&app, "ada", "write").await;
    let bob = world.colleague(&app, "bob", "read").await;
    let commit = library(&world, "test/secret").await;
    world.permit("ada", "test/secret", "read").await;
    world.push_from_shell(&link("vendor", "../secret", &commit));
    world
        .describe("setup = 'cat vendor/lib.txt >> ~/copy.txt || true'")
        .await;
    let look = "cat vendor/lib.txt ~/copy.txt; echo new > new.txt";
    let printed = async || standins.runner_results().await.pop().unwrap()["text"].clone();

    standins.script("runner", [bash(look), say("Done.")]).await;
    let first = ada.submitted(REPO).await;
    assert_eq!(first.share("bob", "viewer").await[0]["has_access"], true);
    let hers = first.start().await;
    hers.proof("passed").await;
    assert_eq!(bob.looks_at(&format!("{}/log", hers.path)).await.0, 404);
    printed().await.holds("from test/secret\nfrom test/secret");

    // On the same commit, whose submodule and set-up are now cached.
    let chat = bob.submitted(REPO).await;
    let session = chat.session().await;
    assert_eq!(session["actions"], json!(["comment", "edit", "cancel"]));
    chat.results(standins, "I approve", call("approve_plan", json!({})))
        .await[0]["output"]
        .holds("takes write access");
    chat.share("ada", "reviewer").await;
    standins.script("runner", [bash(look), say("Done.")]).await;
    let review = chat.via(&ada);
    review
        .approve_with(json!({ "revision": 1, "start": true }))
        .await;
    let task = review.task().await;
    task.proof("passed").await;
    printed().await.lacks("from test/secret");
    task.log()
        .await
        .holds("The submodule `vendor` is empty")
        .lacks("from test/secret");

    let credits = "Asked for by `bob`, and approved by `ada`.";
    standins.issues().await[1]["body"].holds(credits);
    standins.pulls().await[1]["body"].holds(credits);
    let branch = task.branch().await;
    let trailers = world.git(REPO, &["log", "-1", "--format=%(trailers)", &branch]);
    json!(trailers).holds("Requested-by: bob\nApproved-by: ada\n");

    assert_eq!(bob.get(&task.path).await["actions"], json!(["cancel"]));
    let order = json!({ "commit": task.get().await["head_commit"] });
    ada.post(&format!("{}/merge", task.path), order).await;
    task.becomes("completed").await;
    let acts = app.api.items("/admin/audit?action=task").await;
    assert_eq!(
        json!([each(&acts[..3], "action"), each(&acts[..3], "user")]),
        json!([
            ["task.merged", "task.merge", "task.start"],
            [null, "ada", "ada"]
        ])
    );
}

#[tokio::test]
async fn a_writer_carries_out_a_readers_plan_but_only_its_owner_plans_again() {
    let (world, app) = World::by_the_forge(&[]).await;
    let reader = world.colleague(&app, "ada", "read").await;
    let writer = world.colleague(&app, "bob", "write").await;
    let chat = world.planned_by(&reader).await;
    chat.share("bob", "reviewer").await;
    let task = chat.via(&writer).approve().await;
    world
        .push("main", json!({ "README.md": "Rewritten.\n" }))
        .await;
    task.act("start").await;
    task.becomes("waiting_input").await;

    let path = format!("{}/answer", task.path);
    let answers = async |api: &Api, text: &str| {
        api.tries(Method::POST, &path, json!({ "text": text }))
            .await
    };
    assert_eq!(
        answers(&reader, "Go on").await,
        verdict(403, "repository_access")
    );
    assert_eq!(
        answers(&writer, "Plan again").await,
        verdict(403, "owner_only")
    );
    assert_eq!(answers(&reader, "Plan again").await, verdict(202, ""));
    assert_eq!(task.get().await["status"], "cancelled");
}
