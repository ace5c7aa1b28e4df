//! The two ways out of a sandbox, each a Unix socket that the worker serves: the gateway, and an HTTP proxy.

use std::{io, net::SocketAddr, os::fd::AsRawFd, path::Path, sync::Arc, time::Duration};

use planloop_domain::egress::{Egress, is_public};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpStream, UnixListener, UnixStream},
    task::JoinSet,
    time::timeout,
};
use url::Url;

const MAX_CONNECTIONS: usize = 128;
const HEAD_BYTES: usize = 32 * 1024;
const SET_UP: Duration = Duration::from_secs(30);

/// Why an address may not be connected to, if it may not.
pub(super) type AddressRule = fn(SocketAddr) -> Option<&'static str>;

pub(super) fn refuse_unless_public(address: SocketAddr) -> Option<&'static str> {
    match address.port() {
        _ if !is_public(address.ip()) => Some("it is not a public address"),
        80 | 443 => None,
        _ => Some("only ports 80 and 443 are open"),
    }
}

/// Binds through the folder's descriptor, because a socket's path may have only about 100 bytes.
pub(super) fn bind(folder: &Path, name: &str) -> io::Result<UnixListener> {
    let folder = std::fs::File::open(folder)?;
    UnixListener::bind(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()))
}

/// The connections end with this future, and so with the run.
async fn serve<Served>(listener: UnixListener, handle: impl Fn(UnixStream) -> Served)
where
    Served: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        connections.spawn(handle(client));
    }
}

pub(super) async fn serve_gateway(listener: UnixListener, gateway: Url) {
    let address =
        format!("{}:{}", gateway.host_str().unwrap_or_default(), gateway.port_or_known_default().unwrap_or_default());
    serve(listener, |mut client| {
        let address = address.clone();
        async move {
            let mut gateway = timeout(SET_UP, TcpStream::connect(address)).await??;
            gateway.set_nodelay(true)?;
            copy_bidirectional(&mut client, &mut gateway).await.map(drop)
        }
    })
    .await;
}

pub(super) async fn serve_outside(listener: UnixListener, egress: Egress, rule: AddressRule) {
    let egress = Arc::new(egress);
    serve(listener, |mut client| {
        let egress = egress.clone();
        async move {
            match timeout(SET_UP, open(&mut client, &egress, rule)).await? {
                Ok(mut server) => copy_bidirectional(&mut client, &mut server).await.map(drop),
                Err(error) => {
                    let status = if error.kind() == io::ErrorKind::PermissionDenied {
                        "403 Forbidden"
                    } else {
                        "502 Bad Gateway"
                    };
                    let body = format!("planloop's proxy: {error}\n");
                    let answer = format!(
                        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    );
                    client.write_all(answer.as_bytes()).await
                }
            }
        }
    })
    .await;
}

/// Reads one request, and connects to its target: a tunnel for CONNECT, or plain HTTP.
async fn open(client: &mut UnixStream, egress: &Egress, rule: AddressRule) -> io::Result<TcpStream> {
    let mut received = Vec::with_capacity(HEAD_BYTES);
    while !received.windows(4).any(|end| end == b"\r\n\r\n") {
        if received.len() > HEAD_BYTES || client.read_buf(&mut received).await? == 0 {
            return Err(io::Error::other("the request's head is incomplete or too long"));
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    let (Ok(httparse::Status::Complete(head_length)), Some(method), Some(target)) =
        (request.parse(&received), request.method, request.path)
    else {
        return Err(io::Error::other("the request is not HTTP"));
    };
    let is_tunnel = method == "CONNECT";
    let url =
        Url::parse(&if is_tunnel { format!("https://{target}") } else { target.into() }).map_err(io::Error::other)?;
    let mut server = connect(&url, egress, rule).await?;
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    } else {
        // One request a connection: the next might be for another host.
        let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
        let mut head = format!("{method} {path} HTTP/1.1\r\nConnection: close\r\n").into_bytes();
        let is_for_server =
            |name: &str| !name.eq_ignore_ascii_case("connection") && !name.to_ascii_lowercase().starts_with("proxy-");
        for header in request.headers.iter().filter(|header| is_for_server(header.name)) {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        server.write_all(&[&head[..], b"\r\n"].concat()).await?;
    }
    server.write_all(&received[head_length..]).await?;
    Ok(server)
}

async fn connect(url: &Url, egress: &Egress, rule: AddressRule) -> io::Result<TcpStream> {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let refused =
        |why: &str| io::Error::new(io::ErrorKind::PermissionDenied, format!("{host}:{port} is refused: {why}"));
    if !egress.allows(host) {
        return Err(refused("it is not in PLANLOOP_RUN_NETWORK"));
    }
    // The addresses that are checked are the ones connected to, so a second look-up cannot swap them.
    let addresses: Vec<_> = tokio::net::lookup_host(format!("{host}:{port}")).await?.collect();
    match addresses.iter().find_map(|address| rule(*address)) {
        Some(why) => Err(refused(why)),
        None => TcpStream::connect(&addresses[..]).await,
    }
}

#[cfg(test)]
mod tests;
