//! Signing in with the forge. The real Gitea and a real OpenID provider have suites of their own.

use reqwest::Method;
use rustix::process::Signal;

use super::verdict;
use crate::harness::*;

async fn name_of(entry: Entry) -> Value {
    entry.unwrap().get("/me").await["user"]["name"].clone()
}

fn with_address(login: &str, email: &str, verified: bool) -> Value {
    json!({ "login": login, "emails": [{ "email": email, "verified": verified }] })
}

#[tokio::test]
async fn only_those_on_the_list_join_and_only_from_the_browser_that_began() {
    let list = "Ada, acme/*, @corp.example, dee@home.example";
    let (world, app) = World::admitting(list, &[]).await;
    let providers = app.api.items("/sign-in/providers").await;
    assert_eq!(each(&providers, "name"), json!(["forge"]));

    let in_org =
        |login: &str, org: &str, how: Value| json!({ "login": login, "orgs": { org: how } });
    let admitted = [
        json!({ "login": "ada" }),
        in_org("bob", "Acme", json!({})),
        with_address("cy", "Cy@Corp.Example", true),
        with_address("dee", "dee@home.example", true),
    ];
    for account in admitted {
        world.account(account.clone()).await;
        let entry = app.sign_in(account["login"].text()).await;
        assert_eq!(name_of(entry).await, account["login"]);
    }
    let refused = [
        json!({ "login": "adam" }),
        json!({ "login": "acme" }),
        in_org("outside", "acme-2", json!({})),
        in_org("invited", "acme", json!({ "state": "pending" })),
        in_org("billing", "acme", json!({ "role": "billing_manager" })),
        with_address("unverified", "eve@corp.example", false),
        with_address("suffix", "eve@notcorp.example", true),
        with_address("prefix", "eve@corp.example.org", true),
        with_address("neighbour", "aidee@home.example", true),
    ];
    for account in refused {
        world.account(account.clone()).await;
        let entry = app.sign_in(account["login"].text()).await;
        assert_eq!(entry.unwrap_err(), verdict(403, "not_allowed"), "{account}");
    }
    assert_eq!(
        each(&app.api.items("/admin/users").await, "name"),
        json!(["dee", "cy", "bob", "ada", "admin"])
    );

    let back = app.consent("ada").await;
    let other = app.consent("bob").await;
    let asked = ["code_challenge_method", "scope", "redirect_uri"];
    assert_eq!(
        asked.map(|name| parameter(&back.sent_to, name)),
        [
            "S256",
            "user:email read:org",
            &format!("{}/sign-in/forge", app.api.url)
        ]
    );
    let altered = |change: &dyn Fn(&mut Comeback)| {
        let mut altered = back.clone();
        change(&mut altered);
        altered
    };
    for (wrong, code) in [
        (
            altered(&|back| back.state = other.state.clone()),
            "sign_in_expired",
        ),
        (altered(&|back| back.state.clear()), "sign_in_expired"),
        (
            altered(&|back| back.cookie = "a=b".into()),
            "sign_in_expired",
        ),
        (
            altered(&|back| back.cookie = other.cookie.clone()),
            "sign_in_expired",
        ),
        // Only PKCE tells that this code is another browser's.
        (
            altered(&|back| back.code = other.code.clone()),
            "sign_in_failed",
        ),
    ] {
        let entry = app.finish_sign_in(&wrong).await;
        assert_eq!(entry.unwrap_err(), verdict(403, code));
    }
    assert_eq!(name_of(app.finish_sign_in(&back).await).await, "ada");
    let replayed = app.finish_sign_in(&back).await;
    assert_eq!(replayed.unwrap_err(), verdict(403, "sign_in_failed"));

    let fault = json!({ "method": "GET", "path": "/orgs/acme", "status": 502, "times": 1 });
    world.standins.forge("faults", fault).await;
    let entry = app.sign_in("bob").await;
    assert_eq!(entry.unwrap_err(), verdict(503, "provider_unavailable"));

    app.api.change_user("cy", json!({ "disabled": true })).await;
    let entry = app.sign_in("cy").await;
    assert_eq!(entry.unwrap_err(), verdict(401, "user_disabled"));

    // A second user for one person could give both approvals.
    world.execute("INSERT INTO accounts SELECT 'oidc', 'https://id.example', '1', id, 'fay', '{fay@corp.example}' FROM users WHERE name = 'dee'").await;
    world
        .account(with_address("fay", "Fay@corp.example", true))
        .await;
    assert_eq!(
        app.sign_in("fay").await.unwrap_err(),
        verdict(409, "joined_already")
    );

    let (_, printed) = world.run(&["token", "create", "bob"]).await;
    json!(printed).holds("bob is not new: they joined with the forge account bob.");

    let stored = "SELECT a::text FROM accounts a UNION ALL SELECT a::text FROM audit a";
    json!(json!(world.sql(stored).await).to_string()).lacks("gho_");
    json!(app.process.log()).lacks("gho_");
}

#[tokio::test]
async fn an_account_is_known_by_its_id_and_no_name_takes_a_user_over() {
    let (mut world, mut app) = World::admitting("ada admin carol @corp.example", &[]).await;
    world.account(json!({ "login": "ada" })).await;
    let ada = app.sign_in("ada").await.unwrap();
    let user = ada.get("/me").await["user"].clone();

    world.rename_account("ada", "lovelace").await;
    let me = app.sign_in("lovelace").await.unwrap().get("/me").await;
    assert_eq!(me["user"], user);
    assert_eq!(
        me["accounts"],
        json!([{ "provider": "forge", "login": "lovelace", "joined": true }])
    );

    // Whoever takes the old login gets neither her place on the list nor her user.
    world.account(json!({ "login": "ada" })).await;
    let entry = app.sign_in("ada").await;
    assert_eq!(entry.unwrap_err(), verdict(403, "not_allowed"));
    world.rename_account("ada", "gone").await;
    let listed = with_address("ada", "other@corp.example", true);
    world.account(listed).await;
    assert_eq!(name_of(app.sign_in("ada").await).await, "ada-2");

    let carol = app.invited("carol", "admin").await;
    for (login, name) in [("Admin", "Admin-2"), ("carol", "carol-2")] {
        world.account(json!({ "login": login })).await;
        let joined = app.sign_in(login).await.unwrap().get("/me").await;
        assert_eq!(
            json!([joined["user"]["name"], joined["user"]["role"]]),
            json!([name, "member"])
        );
    }

    // An invited user links an account that is on no list.
    for login in ["caroline", "second"] {
        world.account(json!({ "login": login })).await;
    }
    for (login, expected) in [
        ("lovelace", verdict(409, "account_taken")),
        ("caroline", verdict(204, "")),
        ("caroline", verdict(204, "")),
        ("second", verdict(409, "already_linked")),
    ] {
        assert_eq!(app.link(&carol, login).await, expected, "{login}");
    }
    assert_eq!(name_of(app.sign_in("caroline").await).await, "carol");
    assert_eq!(
        ada.tries(Method::DELETE, "/me/accounts/forge", json!({}))
            .await,
        verdict(409, "joined_with_it")
    );

    // Only whoever joined by the list depends on it.
    app.process.stop(Signal::TERM).await;
    world.set("PLANLOOP_ALLOWED_USERS", "");
    let app = world.start("up").await;
    let entry = app.sign_in("lovelace").await;
    assert_eq!(entry.unwrap_err(), verdict(403, "not_allowed"));
    let carol = app.sign_in("caroline").await.unwrap();
    carol.delete("/me/accounts/forge").await;
    let entry = app.sign_in("caroline").await;
    assert_eq!(entry.unwrap_err(), verdict(403, "not_allowed"));
}

#[tokio::test]
async fn calls_of_a_provider_are_limited_and_leave_tokens_working() {
    let (_world, app) = World::admitting("ada", &[("PLANLOOP_RATE_LIMIT", "3")]).await;
    let start = async || {
        app.api
            .tries(Method::POST, "/sign-in/forge/start", json!({}))
            .await
    };
    let limited = verdict(429, "rate_limited");
    assert_eq!(start().await, verdict(200, ""));
    until("the limit", async || start().await == limited).await;

    let with_token = async || {
        app.api
            .tries(Method::POST, "/sign-in", json!({ "token": ADMIN_TOKEN }))
            .await
    };
    assert_eq!(with_token().await, verdict(204, ""));
    until("the user's limit", async || with_token().await == limited).await;
}
