//! Reaching a host that a run or a repository names: whether it may be, and by which way.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use planloop_domain::egress::{Network, is_public};
use url::Url;

pub(crate) enum Route {
    /// The addresses that were checked. Only these may be connected to, so that a second look-up cannot swap them.
    Direct(Vec<SocketAddr>),
    /// Through the operator's `HTTPS_PROXY` or `HTTP_PROXY`.
    Proxy(Box<Intercept>),
}

/// A refusal has the kind `PermissionDenied`.
pub(crate) async fn route(network: &Network, proxies: &Matcher, url: &Url) -> io::Result<Route> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let refuse = |why: &str| {
        let message = format!("{host}:{port} is refused: {why}");
        Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
    };
    let is_mirror = network.is_mirror(host, port);
    if !is_mirror && !network.egress.allows(host) {
        return refuse("it is not in PLANLOOP_RUN_NETWORK");
    }

    let (route, addresses) = look_up(proxies, url).await?;
    if !is_mirror && !addresses.iter().all(|address| is_public(*address)) {
        return refuse("it is not a public address, nor in PLANLOOP_RUN_PRIVATE_HOSTS");
    }
    if !is_mirror && ![80, 443].contains(&port) {
        return refuse("only ports 80 and 443 are open");
    }
    Ok(route)
}

/// The way to the URL's host, and the addresses that the caller must judge before it takes that way.
pub(crate) async fn look_up(proxies: &Matcher, url: &Url) -> io::Result<(Route, Vec<IpAddr>)> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let origin = format!("{}://{host}:{port}", url.scheme());
    let proxy = proxies.intercept(&origin.parse().map_err(io::Error::other)?);
    let addresses: Vec<_> = match tokio::net::lookup_host(format!("{host}:{port}")).await {
        // Behind a proxy, outside names often resolve only there.
        Err(_) if proxy.is_some() => Vec::new(),
        found => found?.collect(),
    };

    let found = addresses.iter().map(SocketAddr::ip).collect();
    let route = proxy.map_or(Route::Direct(addresses), |proxy| Route::Proxy(proxy.into()));
    Ok((route, found))
}
