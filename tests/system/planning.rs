//! Sessions, their repositories, and plans that are checked against the code.

use reqwest::Method;

use crate::harness::*;

pub fn start(repo: &str) -> Value {
    json!({ "repo_url": repo, "task_description": "A change" })
}

/// A plan of one step.
pub fn plan(files: Value, evidence: Value) -> Value {
    json!({ "title": "A change", "summary": "Why.", "steps": [{ "description": "Do it.", "files": files, "evidence": evidence }] })
}

/// A plan that creates `new.txt`.
pub fn plan_verified_by(commands: &[&str]) -> Value {
    let mut plan = plan(
        json!([{ "path": "new.txt", "action": "create" }]),
        json!([]),
    );
    plan["verify"] = json!(commands);
    plan
}

#[tokio::test]
async fn a_name_that_does_not_parse_makes_no_session_and_no_request() {
    let (world, app) = World::up_with(&[("PLANLOOP_ALLOWED_REPOS", "test/*")]).await;
    let chat = app.api.chat().await;
    let elsewhere = format!("{}/{REPO}", world.standins.url);
    let cases = [
        ("not-a-valid-url", "owner and a repository"),
        (&elsewhere, "works with github.com"),
        ("file:///srv/repo", "file://"),
        ("other/repo", "allow-list"),
    ];
    for (name, cause) in cases {
        chat.tool(&world.standins, "start_planning", start(name), true)
            .await
            .holds(cause);
    }
    assert_eq!(
        (
            chat.sessions().await,
            world.standins.get("forge/requests").await
        ),
        (vec![], json!([]))
    );
}

#[tokio::test]
async fn a_repository_that_cannot_be_used_gives_the_cause_and_no_active_session() {
    let (world, app) = World::up_with(&[("PLANLOOP_MAX_REPO_MB", "1")]).await;
    world.expect_trouble_with("fetch_repo");
    let chat = app.api.chat().await;
    let standins = &world.standins;
    let cases = [
        (
            json!({ "name": "test/empty", "files": {} }),
            "Push a first commit",
        ),
        (
            json!({ "name": "test/archived", "archived": true }),
            "Unarchive it",
        ),
        (
            json!({ "name": "test/quiet", "has_issues": false }),
            "issues turned off",
        ),
        (
            json!({ "name": "test/huge", "size_kb": 2000 }),
            "test/huge is larger than the limit of 1 MB",
        ),
    ];
    for (repo, cause) in cases {
        standins.forge("repos", repo.clone()).await;
        chat.tool(standins, "start_planning", start(repo["name"].text()), true)
            .await
            .holds(cause);
    }
    chat.tool(standins, "start_planning", start("test/missing"), true)
        .await
        .holds("does not exist, or it is private");
    chat.tool(
        standins,
        "start_planning",
        start("https://github.com/test/repo/tree/gone"),
        true,
    )
    .await
    .holds("no branch `gone`");
    assert!(
        chat.sessions()
            .await
            .iter()
            .all(|session| session["status"] == "cancelled" && session["error"].is_string())
    );
    assert_eq!(
        (
            standins.get("forge/downloads").await,
            app.api.items("/repos").await
        ),
        (json!([]), vec![])
    );
}

#[tokio::test]
async fn every_session_fetches_and_a_failed_fetch_is_not_covered_by_old_data() {
    let (world, app) = World::up().await;
    world.expect_trouble_with("fetch_repo");
    let old = app.api.planned().await;
    let standins = &world.standins;
    let pushed = standins
        .forge(
            "commit",
            json!({ "branch": "main", "force": true, "files": { "new.txt": "rewritten" } }),
        )
        .await;
    let new = app.api.chat().await;
    new.tool(
        standins,
        "start_planning",
        start("git@github.com:TEST/Repo.git"),
        false,
    )
    .await
    .holds("new.txt");
    assert_eq!(
        (&new.session().await["commit"], &new.session().await["repo"]),
        (&pushed["commit"], &json!(REPO))
    );
    old.tool(standins, "Read", json!({ "file_path": "greet.sh" }), false)
        .await
        .holds("Hello, $name!");

    standins
        .forge(
            "faults",
            json!({ "method": "GET", "path": "/info/refs", "status": 403, "times": 100 }),
        )
        .await;
    app.api
        .chat()
        .await
        .tool(standins, "start_planning", start(REPO), true)
        .await
        .holds("git clone failed");
}

#[tokio::test]
async fn plan_and_pull_request_use_the_default_branch_or_the_linked_one() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    standins
        .forge(
            "repos",
            json!({ "name": "test/trunk", "default_branch": "trunk" }),
        )
        .await;
    for branch in ["main", "feature/x"] {
        standins
            .forge(
                "commit",
                json!({ "repo": "test/trunk", "branch": branch, "files": { "greet.sh": branch } }),
            )
            .await;
    }
    let chat = app.api.chat().await;
    chat.tool(
        standins,
        "start_planning",
        start("https://github.com/test/trunk/blob/feature/x/greet.sh#L1"),
        false,
    )
    .await;
    assert_eq!(
        chat.tool(standins, "Read", json!({ "file_path": "greet.sh" }), false)
            .await,
        "1\tfeature/x\n"
    );

    chat.tool(standins, "start_planning", start(REPO), true)
        .await
        .holds("test/trunk is already active");
    let mut replace = start("test/trunk");
    replace["replace"] = true.into();
    standins
        .script("chat", [call("start_planning", replace)])
        .await;
    chat.say("Use the default branch").await;
    assert_eq!(
        each(&chat.sessions().await, "status"),
        json!(["cancelled", "active"])
    );
    let task = chat.approve().await;
    task.act("start").await;
    assert_eq!(task.becomes("under_review").await["base_branch"], "trunk");
    assert_eq!(
        standins.forge_requests("POST", "/pulls").await[0]["body"]["base"],
        "trunk"
    );
}

#[tokio::test]
async fn a_plan_that_does_not_match_the_code_goes_back_with_the_nearest_matches() {
    let (world, app) = World::up().await;
    let chat = app.api.chat().await;
    let standins = &world.standins;
    let commit = standins
        .forge("commit", json!({ "branch": "main", "files": { "src/x.rs": "\nfn answer() -> u8 {\n    42\n}\n" } }))
        .await;
    chat.tool(standins, "start_planning", start(REPO), false)
        .await;

    let files = json!([{ "path": "src/x/mod.rs", "action": "modify" }, { "path": "greet.sh", "action": "create" }]);
    let wrong = plan(
        files,
        json!([{ "path": "src/x.rs", "line": 2, "quote": "fn answer() -> u32 {" }]),
    );
    let refusal = chat.tool(standins, "propose_plan", wrong, true).await;
    refusal
        .holds("Nearest: `src/x.rs`")
        .holds("`greet.sh` already exists")
        .holds("Nearest is line 2: `fn answer() -> u8 {`");
    assert_eq!(
        (
            chat.events_of("plan_proposed").await,
            &chat.session().await["revision"]
        ),
        (vec![], &Value::Null)
    );

    let quote = json!([{ "path": "./src/x.rs", "line": 40, "quote": "fn answer() -> u8 {\n  42", "url": "javascript:alert(1)" }]);
    chat.tool(
        standins,
        "propose_plan",
        plan(json!([{ "path": "src/x.rs", "action": "modify" }]), quote),
        false,
    )
    .await;
    let evidence = &chat.events_of("plan_proposed").await[0]["plan"]["steps"][0]["evidence"][0];
    let link = format!(
        "https://github.com/test/repo/blob/{}/src/x.rs#L2-L3",
        commit["commit"].text()
    );
    assert_eq!(
        (&evidence["line"], &evidence["url"]),
        (&json!(2), &json!(link))
    );
}

#[tokio::test]
async fn the_user_edits_and_comments_under_the_same_checks() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let chat = app.api.planned().await;
    let session = chat.session_path().await;
    let revisions = format!("{session}/revisions");
    let mut edited = api.get(&format!("{session}/revisions/1")).await["plan"].clone();
    edited["steps"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "description": "Write a changelog.", "files": [{ "path": "CHANGES.md", "action": "modify" }] }));
    api.refused(
        &revisions,
        json!({ "base_revision": 1, "plan": edited }),
        422,
    )
    .await
    .holds("Step 3: `CHANGES.md` does not exist");
    edited["steps"][2]["files"][0]["action"] = "create".into();
    assert_eq!(
        api.post(&revisions, json!({ "base_revision": 1, "plan": edited }))
            .await["author"],
        "user"
    );
    api.refused(
        &revisions,
        json!({ "base_revision": 1, "plan": edited }),
        409,
    )
    .await
    .holds("not the newest");

    let diff = api.get(&format!("{session}/diff?from=1&to=2")).await;
    assert_eq!(
        each(diff["steps"].list(), "change"),
        json!(["unchanged", "unchanged", "added"])
    );
    diff["unified"].holds("+Write a changelog.");
    assert_eq!(
        api.send(
            Method::GET,
            &format!("{session}/diff?from=1&to=3"),
            &json!({})
        )
        .await
        .0,
        404
    );
    api.get(&format!("{session}/file?path=greet.sh")).await["text"].holds("set -eu");

    let mut comment = json!({ "revision": 2, "step": 4, "text": "Use awk here", "client_id": "c" });
    api.refused(&format!("{session}/comments"), comment.clone(), 422)
        .await
        .holds("no step 4");
    comment["step"] = 3.into();
    world.standins.script("chat", [say("Will do.")]).await;
    chat.turn_after(
        api.post(&format!("{session}/comments"), comment).await["seq"]
            .as_i64()
            .unwrap(),
    )
    .await;
    let told = world.standins.last_request("chat").await["messages"]
        .list()
        .last()
        .unwrap()["text"]
        .clone();
    told.holds("The user edited the plan")
        .holds("Write a changelog.")
        .holds("On step 3 of revision 2")
        .holds("Use awk here");
}

#[tokio::test]
async fn a_plan_past_a_limit_is_refused_by_name() {
    let (_world, app) = World::up().await;
    let chat = app.api.planned().await;
    let revisions = format!("{}/revisions", chat.session_path().await);
    let cases = [
        (
            "steps",
            json!(vec![json!({ "description": "Step" }); 201]),
            "201 steps; the limit is 200",
        ),
        ("title", json!("t".repeat(201)), "The title has 201"),
        ("risks", json!(["r".repeat(600_000)]), "bytes in the plan"),
    ];
    for (field, value, cause) in cases {
        let mut plan = plan(json!([]), json!([]));
        plan[field] = value;
        app.api
            .refused(&revisions, json!({ "base_revision": 1, "plan": plan }), 413)
            .await
            .holds(cause);
    }
}
