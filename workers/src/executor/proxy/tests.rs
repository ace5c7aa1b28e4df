use tokio::io::{AsyncReadExt, AsyncWriteExt};
use wiremock::{
    Mock, MockServer, ResponseTemplate,
    matchers::{path, query_param},
};

use super::*;

/// What a proxy that knows these mirrors answers to `request`.
async fn through_proxy(mirrors: &[String], request: String) -> String {
    let folder = tempfile::tempdir().unwrap();
    let network = Network {
        egress: planloop_domain::egress::Egress::Public,
        mirrors: mirrors
            .iter()
            .map(|mirror| mirror.parse().unwrap())
            .collect(),
    };
    let _proxy = tokio::spawn(serve_outside(
        bind(folder.path(), "proxy").unwrap(),
        network,
        Matcher::builder().build(),
    ));
    let mut client = UnixStream::connect(folder.path().join("proxy"))
        .await
        .unwrap();
    let mut answer = String::new();
    client.write_all(request.as_bytes()).await.unwrap();
    timeout(SET_UP, client.read_to_string(&mut answer))
        .await
        .unwrap()
        .unwrap();
    answer
}

#[tokio::test]
async fn requests_and_tunnels_reach_a_private_address_only_if_it_is_a_named_mirror() {
    let server = MockServer::start().await;
    let page = ResponseTemplate::new(200).set_body_string("the page");
    Mock::given(path("/a"))
        .and(query_param("b", "c"))
        .respond_with(page)
        .expect(2)
        .mount(&server)
        .await;
    let address = server.address();
    let plain = format!(
        "GET http://{address}/a?b=c HTTP/1.1\r\nHost: {address}\r\nProxy-Connection: keep-alive\r\nConnection: close\r\n\r\n"
    );
    let tunnel = format!(
        "CONNECT {address} HTTP/1.1\r\n\r\nGET /a?b=c HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n"
    );
    for request in [plain, tunnel] {
        assert!(
            through_proxy(&[address.to_string()], request.clone())
                .await
                .ends_with("the page")
        );
        assert!(
            through_proxy(&[], request)
                .await
                .starts_with("HTTP/1.1 403")
        );
    }
    assert!(
        through_proxy(&[], "\0\0\r\n\r\n".into())
            .await
            .starts_with("HTTP/1.1 400")
    );
}
