//! The audit trail.

use reqwest::Method;

use crate::harness::*;

/// Who did what, oldest first.
async fn trail(admin: &Api, filter: &str) -> Vec<String> {
    let entries = admin.items(&format!("/admin/audit?{filter}")).await;
    let line = |entry: &Value| {
        let user = entry["user"].as_str().unwrap_or("-");
        format!("{user} {}", entry["action"].text())
    };
    entries.iter().rev().map(line).collect()
}

async fn exported(admin: &Api, filter: &str) -> Vec<Value> {
    let request = admin.request(Method::GET, &format!("/api/v1/admin/audit/export?{filter}"));
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/x-ndjson");
    let lines = response.text().await.unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[tokio::test]
async fn an_act_and_its_line_are_stored_together_or_not_at_all_and_the_line_stays() {
    let (world, app) = World::up().await;
    let admin = &app.api;
    let ada = app.invited("ada", "member").await;
    let ready = admin.submitted(REPO).await.approve().await;
    let chat = ada.submitted(REPO).await;
    let mut unsound = super::submission(REPO);
    unsound["plan"]["steps"][0]["files"][0]["action"] = "modify".into();
    ada.refused("/tools/submit_plan", unsound, 422).await;
    admin.settled().await;

    let member = format!("{}/members/admin", chat.path);
    let acts = [
        (
            admin,
            Method::POST,
            "/admin/queues/runs/pause".into(),
            json!({}),
        ),
        (
            admin,
            Method::PATCH,
            "/admin/users/ada".into(),
            json!({ "daily_tokens": 0 }),
        ),
        (
            admin,
            Method::POST,
            "/sign-in".into(),
            json!({ "token": ada.token }),
        ),
        (&ada, Method::PUT, member, json!({ "role": "reviewer" })),
        (
            &ada,
            Method::POST,
            format!("{}/approve", chat.session_path().await),
            json!({ "revision": 1 }),
        ),
        (
            admin,
            Method::POST,
            format!("{}/start", ready.path),
            json!({}),
        ),
    ];
    let state = "SELECT jsonb_build_array(
        (SELECT count(*) FROM audit), (SELECT count(*) FROM paused_queues), (SELECT count(daily_tokens) FROM users),
        (SELECT count(*) FROM tokens), (SELECT count(*) FROM members), (SELECT count(*) FROM events),
        (SELECT count(*) FROM sessions WHERE approvals <> '[]'), (SELECT count(*) FROM runs))";
    let before = world.sql(state).await;

    // First the line cannot be written, and then the act cannot be committed.
    let no_line = "ALTER TABLE audit ADD CONSTRAINT closed CHECK (false) NOT VALID";
    let no_act = "
        ALTER TABLE audit DROP CONSTRAINT closed;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''refused''; END';
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON paused_queues INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail();
        CREATE CONSTRAINT TRIGGER fail AFTER UPDATE ON users INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail();
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()";
    for obstacle in [no_line, no_act] {
        world.execute(obstacle).await;
        for (api, method, path, body) in &acts {
            let (status, answer) = api.send(method.clone(), path, body).await;
            assert!(status >= 500, "{path}: {status} {answer}");
        }
        assert_eq!(world.sql(state).await, before);
    }
    world.execute("DROP FUNCTION fail CASCADE").await;
    for (api, method, path, body) in &acts {
        let (status, answer) = api.send(method.clone(), path, body).await;
        assert!(status < 300, "{path}: {answer}");
    }

    chat.task().await.act("cancel").await;
    until("the conversation to be deleted", async || {
        ada.tries(Method::DELETE, &chat.path, json!({})).await.0 == 204
    })
    .await;
    assert_eq!(
        trail(admin, "").await,
        [
            "- user.create",
            "- token.create",
            "admin user.invite",
            "ada user.sign_in",
            "ada token.create",
            "admin plan.approve",
            "admin queue.pause",
            "admin user.change",
            "ada user.sign_in",
            "ada conversation.share",
            "ada plan.approve",
            "admin task.start",
            "ada task.cancel",
            "ada conversation.delete"
        ]
    );
    let approvals = admin
        .items("/admin/audit?user=ADA&action=plan.approve")
        .await;
    assert_eq!(each(&approvals, "repo"), json!([REPO]));
    let details = &approvals[0]["details"];
    assert_eq!(
        json!([
            details["conversation_id"],
            details["title"],
            details["revision"]
        ]),
        json!([chat.id(), "A change", 1])
    );

    let at = approvals[0]["at"].text();
    for (filter, expected) in [
        (
            "action=task".into(),
            &["admin task.start", "ada task.cancel"][..],
        ),
        ("action=tas".into(), &[]),
        (
            "user=ada&repo=Test/Repo".into(),
            &["ada plan.approve", "ada task.cancel"],
        ),
        (format!("action=plan&since={at}"), &["ada plan.approve"]),
        (format!("action=plan&until={at}"), &["admin plan.approve"]),
    ] {
        assert_eq!(trail(admin, &filter).await, expected, "{filter}");
    }

    // Lines of one moment must not be lost between two pages.
    world
        .execute(
            "INSERT INTO audit (id, at, action, details) SELECT gen_random_uuid(), now(), 'job.retry',
                 jsonb_build_object('number', number) FROM generate_series(1, 250) number",
        )
        .await;
    let lines = exported(admin, "action=job").await;
    let mut numbers: Vec<_> = lines
        .iter()
        .map(|line| line["details"]["number"].as_i64().unwrap())
        .collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(1..=250));
    let page = admin.get("/admin/audit?action=job").await;
    let next = format!("/admin/audit?action=job&cursor={}", page["next"].text());
    assert_eq!(page["items"].list(), &lines[..100]);
    assert_eq!(admin.items(&next).await, &lines[100..200]);
    json!(json!(exported(admin, "").await).to_string())
        .holds("plan.approve")
        .lacks(&ada.token);
}
