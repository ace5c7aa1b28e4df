//! Who a link and a window are for, and why a session has ended.

use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn a_link_leads_to_the_running_gateway_and_a_request_for_another_user_does_nothing() {
    let (mut world, app) = World::up().await;
    let mia = world.member(&app, "mia").await;
    world.set("PLANLOOP_LISTEN", "");
    let (_, said) = world.run(&["token", "link", "Mia"]).await;
    json!(said).holds("as mia (member)");
    let code = said
        .lines()
        .next()
        .unwrap()
        .strip_prefix(&format!("{}/sign-in#code=", app.api.url));
    let sign_in = json!({ "token": code.expect(&said) });
    app.api.post("/sign-in", sign_in.clone()).await;
    app.api
        .refused("/sign-in", sign_in, 401)
        .await
        .holds("link was already used");
    json!(world.run(&["token", "link", "nobody"]).await.1).holds("there is no user nobody");
    let ways = app.api.get("/sign-in/providers").await;
    ways["link_command"].holds("token link").lacks("postgres");

    let admin = app.api.get("/me").await["user"]["id"].clone();
    for (api, status) in [(&mia, 409), (&app.api, 201)] {
        let request = api.request(Method::POST, "/api/v1/conversations");
        let request = request
            .header("Planloop-User", admin.text())
            .json(&json!({}));
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    assert_eq!(mia.items("/conversations").await, [] as [Value; 0]);
}
