//! Private mirrors, and the operator's proxy.

use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use crate::harness::*;

/// A script that gets `url` through the run's proxy, and prints the answer or the failure.
fn get(url: &str) -> String {
    format!(
        "no_proxy= NO_PROXY= python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())' {url} 2>&1 | tail -1;"
    )
}

async fn server(answer: &str) -> MockServer {
    let server = MockServer::builder().start().await;
    Mock::given(any())
        .respond_with(ResponseTemplate::new(200).set_body_string(answer))
        .mount(&server)
        .await;
    server
}

#[tokio::test]
async fn a_run_reaches_the_named_mirror_and_not_its_neighbour() {
    let mirror = server("a package").await;
    let neighbour = server("a secret").await;
    let (world, app) =
        World::up_with(&[("PLANLOOP_RUN_PRIVATE_HOSTS", &mirror.address().to_string())]).await;
    world
        .deliver(&app, &(get(&mirror.uri()) + &get(&neighbour.uri())))
        .await;

    world.printed().await.holds("a package").holds("403");
    world
        .assignment()
        .await
        .holds(&format!("only {}, through a proxy", mirror.address()));
    assert!(neighbour.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_run_tunnels_through_the_operators_proxy() {
    let mut world = World::new().await;
    world.behind_a_proxy().await;
    let authority = world.path("authority.pem").display().to_string();
    world.set("PLANLOOP_SANDBOX_PATHS", &authority);
    world.set("PLANLOOP_RUN_NETWORK", "forge.test");
    let app = world.start("up").await;
    let script = format!(
        "export SSL_CERT_FILE={authority}; {} {}",
        get("https://forge.test/test/repo"),
        get("https://model.test/")
    );
    world.deliver(&app, &script).await;
    world
        .printed()
        .await
        .holds("test/repo")
        .holds("Tunnel connection failed: 403");
}

#[tokio::test]
async fn the_proxys_password_goes_to_the_proxy_and_not_to_the_run() {
    let proxy = server("from the proxy").await;
    let address = format!("http://user:hidden-password@{}", proxy.address());
    let settings = [
        ("HTTP_PROXY", address.as_str()),
        ("NO_PROXY", "127.0.0.1"),
        ("PLANLOOP_RUN_NETWORK", "packages.test"),
    ];
    let (world, app) = World::up_with(&settings).await;
    world
        .deliver(
            &app,
            &format!("{} env; cat /proc/1/environ", get("http://packages.test/a")),
        )
        .await;

    world
        .printed()
        .await
        .holds("from the proxy")
        .lacks("hidden-password");
    let asked = proxy.received_requests().await.unwrap().remove(0);
    assert_eq!(asked.url.as_str(), "http://packages.test/a");
    assert_eq!(
        asked.headers["proxy-authorization"],
        "Basic dXNlcjpoaWRkZW4tcGFzc3dvcmQ="
    );
}
