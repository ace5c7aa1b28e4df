//! The proxy's verdict on a URL's host. The HTTP around it is hyper's to parse. Nothing is looked up or connected to.

use std::net::IpAddr;

use planloop_domain::egress::{Network, is_public};
use url::{Host, Url};

pub fn check(input: &[u8]) {
    let Ok(url) = Url::parse(&String::from_utf8_lossy(input)) else {
        return;
    };
    let Some(host) = url.host_str() else { return };
    let network = Network {
        egress: "example.com,*.example.org".parse().expect("a list"),
        mirrors: vec!["mirror.test:8081".parse().expect("a mirror")],
    };

    let lower = host.to_ascii_lowercase();
    let labels: Vec<_> = lower.trim_end_matches('.').split('.').collect();
    let is_listed = matches!(labels[..], ["example", "com"] | [.., _, "example", "org"]);
    assert_eq!(network.egress.allows(host), is_listed);
    let port = url.port_or_known_default().unwrap_or_default();
    assert_eq!(
        network.is_mirror(host, port),
        labels == ["mirror", "test"] && port == 8081
    );

    let address: IpAddr = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        _ => return,
    };
    assert!(!(is_public(address) && is_local(address)));
}

/// By the standard library's word, which shares nothing with ours.
fn is_local(address: IpAddr) -> bool {
    let is_of_a_network = match address.to_canonical() {
        IpAddr::V4(v4) => {
            v4.is_loopback() || v4.is_private() || v4.is_link_local() || v4.is_broadcast()
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local(),
    };
    is_of_a_network || address.is_unspecified() || address.is_multicast()
}
