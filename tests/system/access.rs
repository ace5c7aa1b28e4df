//! Tokens, cookies, origins and limits.

use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn a_sign_in_link_works_once_and_its_cookie_writes_only_from_our_own_pages() {
    let (_world, app) = World::up().await;
    let http = &app.api.http;
    let url = &app.api.url;
    let code = app
        .process
        .line_after("Sign in:")
        .await
        .split("#code=")
        .nth(1)
        .unwrap()
        .to_owned();
    assert_eq!(
        Api::new(url, &code)
            .send(Method::GET, "/me", &json!({}))
            .await
            .0,
        401,
        "a link's code is not a token"
    );
    let sign_in = async || {
        http.post(format!("{url}/api/v1/sign-in"))
            .json(&json!({ "token": code }))
            .send()
            .await
            .unwrap()
    };
    let set = sign_in().await.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .to_owned();
    json!(set).holds("HttpOnly").holds("SameSite=Strict");
    assert_eq!(sign_in().await.status(), 401);

    let cookie = set.split(';').next().unwrap();
    let socket = format!("{}/ws", app.api.chat().await.path);
    let with_cookie = async |method: Method, path: &str, origin: Option<&str>| {
        let mut request = http
            .request(method, format!("{url}/api/v1{path}"))
            .header("cookie", cookie);
        if path.ends_with("/ws") {
            request = request
                .header("connection", "upgrade")
                .header("upgrade", "websocket")
                .header("sec-websocket-version", "13")
                .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        }
        origin
            .into_iter()
            .fold(request, |request, origin| request.header("origin", origin))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    assert_eq!(with_cookie(Method::GET, "/me", None).await, 200);
    for (origin, write, upgrade) in [
        (Some(url.as_str()), 201, 101),
        (Some("https://elsewhere.example"), 403, 403),
        (Some("null"), 403, 403),
        (None, 403, 403),
    ] {
        assert_eq!(
            (
                with_cookie(Method::POST, "/conversations", origin).await,
                with_cookie(Method::GET, &socket, origin).await
            ),
            (write, upgrade),
            "{origin:?}"
        );
    }
    assert_eq!(
        http.post(format!("{url}/mcp"))
            .header("cookie", cookie)
            .header("origin", url)
            .send()
            .await
            .unwrap()
            .status(),
        401
    );
    assert_eq!(
        (
            with_cookie(Method::POST, "/sign-out", Some(url)).await,
            with_cookie(Method::GET, "/me", None).await
        ),
        (204, 401)
    );
    json!(
        http.get(url).send().await.unwrap().headers()["content-security-policy"]
            .to_str()
            .unwrap()
    )
    .holds("default-src 'none'");
}

#[tokio::test]
async fn a_revoked_token_stops_working_and_its_socket_closes() {
    let (world, app) = World::up().await;
    let member = world.member(&app, "member").await;
    let mut socket = member.chat().await.socket(0).await;
    assert!(
        !json!(world.sql("SELECT t::text FROM tokens t").await)
            .to_string()
            .contains(&member.token[3..])
    );
    assert!(world.run(&["token", "revoke", "member"]).await.0);
    assert_eq!(member.send(Method::GET, "/me", &json!({})).await.0, 401);
    assert_eq!(socket.next().await, None);
}

#[tokio::test]
async fn requests_are_limited_in_rate_and_size_for_each_user() {
    let (world, app) = World::up_with(&[
        ("PLANLOOP_RATE_LIMIT", "3"),
        ("PLANLOOP_MAX_REQUEST_KB", "1"),
    ])
    .await;
    let member = world.member(&app, "member").await;
    member
        .refused(
            "/conversations",
            json!({ "padding": "x".repeat(2000) }),
            413,
        )
        .await
        .holds("1024 bytes");
    let answers =
        futures::future::join_all((0..8).map(|_| member.request(Method::GET, "/api/v1/me").send()))
            .await;
    let limited = answers
        .into_iter()
        .flatten()
        .find(|answer| answer.status() == 429)
        .unwrap();
    assert!(
        limited.headers().contains_key("retry-after")
            && limited.headers()["content-type"] == "application/problem+json"
    );
    app.api.get("/me").await;
}

#[test]
fn the_web_apps_copy_of_the_openapi_document_is_current() {
    let committed: Value =
        serde_json::from_str(include_str!("../../frontend/openapi.json")).unwrap();
    assert!(
        committed == planloop_gateway::document(),
        "run `make types`"
    );
}
