//! Invitations, roles, budgets and tokens.

use reqwest::Method;

use super::verdict;
use crate::harness::*;

#[tokio::test]
async fn an_admin_invites_limits_and_disables_and_one_admin_always_remains() {
    let (_world, app) = World::up_with(&[("PLANLOOP_DAILY_TOKENS", "1000000")]).await;
    let admin = &app.api;
    let first = admin.post("/admin/users", json!({ "name": "ada" })).await;
    assert_eq!(
        admin
            .tries(Method::POST, "/admin/users", json!({ "name": "ADA" }))
            .await,
        verdict(409, "name_taken")
    );
    let again = "/admin/users/ada/invitation";
    let second = admin.post(again, json!({})).await;
    let void = verdict(401, "invalid_token");
    let follow = async |invitation: &Value| app.sign_in_with(invitation["url"].text()).await;
    assert_eq!(follow(&first).await.unwrap_err(), void);
    let ada = follow(&second).await.unwrap();
    assert_eq!(follow(&second).await.unwrap_err(), void);
    assert_eq!(
        admin.tries(Method::POST, again, json!({})).await,
        verdict(409, "already_joined")
    );

    let chat = ada.chat().await;
    for (own, limit, ending) in [
        (json!(null), json!(1_000_000), "done"),
        (json!(1), json!(1), "limit"),
        (json!(0), json!(null), "done"),
        (json!(null), json!(1_000_000), "done"),
    ] {
        let change = json!({ "daily_tokens": own });
        assert_eq!(admin.change_user("ada", change).await.0, 200);
        assert_eq!(ada.get("/usage").await["daily_limit"], limit);
        assert_eq!(chat.say("Hello").await.last().unwrap()["reason"], ending);
    }
    let negative = json!({ "daily_tokens": -1 });
    assert_eq!(admin.change_user("ada", negative).await.0, 422);
    let users = admin.items("/admin/users").await;
    assert_eq!(users[0]["today"], ada.get("/usage").await["today"]);
    assert!(users[0]["today"]["output_tokens"].as_i64() > Some(0));
    assert_eq!(users[1]["today"]["output_tokens"], 0);

    let mut socket = chat.socket(i64::from(i32::MAX)).await;
    admin.change_user("ada", json!({ "disabled": true })).await;
    assert_eq!(ada.looks_at("/me").await, verdict(401, "user_disabled"));
    assert_eq!(socket.next().await, None);
    assert!(admin.items("/users?q=ada").await.is_empty());
    admin.change_user("ada", json!({ "disabled": false })).await;
    ada.get(&chat.path).await;

    // An admin who has never come may never come.
    let absent = json!({ "name": "absent", "role": "admin" });
    admin.post("/admin/users", absent).await;
    let disable = json!({ "disabled": true });
    let demote = json!({ "role": "member" });
    let promote = json!({ "role": "admin" });
    assert_eq!(
        admin.change_user("admin", disable.clone()).await,
        verdict(409, "last_admin")
    );
    admin.change_user("ada", promote.clone()).await;
    assert_eq!(
        ada.change_user("admin", demote.clone()).await,
        verdict(409, "first_user")
    );
    let bob = app.invited("bob", "admin").await;
    assert_eq!(ada.change_user("admin", disable).await.0, 200);

    for _ in 0..10 {
        let outcomes = tokio::join!(
            ada.change_user("ada", demote.clone()),
            bob.change_user("bob", demote.clone())
        );
        let (last, gone, refusal) = match outcomes {
            ((200, _), refusal) => (&bob, "ada", refusal),
            (refusal, _) => (&ada, "bob", refusal),
        };
        assert_eq!(refusal, verdict(409, "last_admin"));
        assert_eq!(last.change_user(gone, promote.clone()).await.0, 200);
    }
}

#[tokio::test]
async fn a_user_names_and_revokes_their_own_tokens_and_sessions() {
    let (world, app) = World::up().await;
    let ada = app.invited("ada", "member").await;
    let agent = ada.with_token("mcp").await;
    let laptop = app.sign_in_with(&ada.token).await.unwrap();
    let tokens = ada.items("/me/tokens").await;
    assert_eq!(
        json!(["kind", "name", "client", "current"].map(|field| each(&tokens, field))),
        json!([
            ["mcp", "api", "browser", "browser"],
            ["mcp", "api", null, null],
            [null, null, "Test/1", "Test/1"],
            [false, true, false, false]
        ])
    );
    json!(json!(tokens).to_string()).lacks(&agent.token);

    let path = |place: usize| format!("/me/tokens/{}", tokens[place]["id"].text());
    let name = json!({ "name": "My editor" });
    assert_eq!(ada.tries(Method::PATCH, &path(0), name).await.0, 204);
    assert_eq!(ada.items("/me/tokens").await[0]["name"], "My editor");

    let (_, printed) = world.run(&["token", "create", "ada", "--mcp"]).await;
    for limited in [&agent, &ada.bearing(printed.trim())] {
        assert!(limited.token.starts_with("plm_"));
        limited.post("/tools/list_tasks", json!({})).await;
        assert_eq!(limited.looks_at("/me").await, verdict(403, "mcp_only"));
    }

    let void = verdict(401, "invalid_token");
    ada.delete(&path(0)).await;
    assert_eq!(
        agent
            .tries(Method::POST, "/tools/list_tasks", json!({}))
            .await,
        void
    );
    laptop.get("/me").await;
    ada.delete(&path(2)).await;
    assert_eq!(laptop.looks_at("/me").await, void);

    // A session ends with the token that opened it.
    let phone = app.sign_in_with(&ada.token).await.unwrap();
    phone.delete(&path(1)).await;
    assert_eq!(ada.looks_at("/me").await, void);
    assert_eq!(phone.looks_at("/me").await, void);
}
