//! The two ways out of a sandbox, each a Unix socket that the worker serves: the gateway, and an HTTP proxy.

use std::{
    convert::Infallible, io, net::SocketAddr, os::fd::AsRawFd, path::Path, sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, Uri, header};
use http_body_util::{Either, Full};
use hyper::{body::Incoming, service::service_fn, upgrade::OnUpgrade};
use hyper_util::rt::{TokioIo, TokioTimer};
use planloop_domain::egress::{Egress, is_public};
use tokio::{
    io::copy_bidirectional,
    net::{TcpStream, UnixListener, UnixStream},
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};
use url::Url;

const MAX_CONNECTIONS: usize = 128;
const HEAD_BYTES: usize = 32 * 1024;
const SET_UP: Duration = Duration::from_secs(30);

/// Why an address may not be connected to, if it may not.
pub(super) type AddressRule = fn(SocketAddr) -> Option<&'static str>;

/// A server's answer, or the proxy's own.
type Answer = Response<Either<Incoming, Full<Bytes>>>;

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
    let address = format!(
        "{}:{}",
        gateway.host_str().unwrap_or_default(),
        gateway.port_or_known_default().unwrap_or_default()
    );
    serve(listener, |mut client| {
        let address = address.clone();
        async move {
            let mut gateway = timeout(SET_UP, TcpStream::connect(address)).await??;
            gateway.set_nodelay(true)?;
            copy_bidirectional(&mut client, &mut gateway)
                .await
                .map(drop)
        }
    })
    .await;
}

pub(super) async fn serve_outside(listener: UnixListener, egress: Egress, rule: AddressRule) {
    let proxy = Arc::new(Proxy { egress, rule });
    serve(listener, |client| proxy.clone().serve_client(client)).await;
}

struct Proxy {
    egress: Egress,
    rule: AddressRule,
}

/// A CONNECT that was granted: the client's end once hyper lets go of it, and the server's.
type Tunnel = (OnUpgrade, TcpStream);

impl Proxy {
    async fn serve_client(self: Arc<Self>, client: UnixStream) -> io::Result<()> {
        let (granted, mut tunnels) = mpsc::channel(1);
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(self.answer(request, &granted).await.unwrap_or_else(refusal))
        });
        hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(SET_UP)
            .max_buf_size(HEAD_BYTES)
            .half_close(true)
            .serve_connection(TokioIo::new(client), service)
            .with_upgrades()
            .await
            .map_err(io::Error::other)?;

        if let Ok((upgrade, mut server)) = tunnels.try_recv() {
            let mut client = TokioIo::new(upgrade.await.map_err(io::Error::other)?);
            copy_bidirectional(&mut client, &mut server).await?;
        }
        Ok(())
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        granted: &mpsc::Sender<Tunnel>,
    ) -> io::Result<Answer> {
        let is_tunnel = request.method() == Method::CONNECT;
        let target = if is_tunnel {
            format!("https://{}", request.uri())
        } else {
            request.uri().to_string()
        };
        let url = Url::parse(&target).map_err(io::Error::other)?;
        let server = timeout(SET_UP, self.connect(&url)).await??;
        if !is_tunnel {
            return forward(request, server).await;
        }
        granted
            .try_send((hyper::upgrade::on(request), server))
            .map_err(io::Error::other)?;
        Ok(Response::new(Either::Right(Full::default())))
    }

    async fn connect(&self, url: &Url) -> io::Result<TcpStream> {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let refused = |why: &str| {
            io::Error::new(
                io::ErrorKind::PermissionDenied,
                format!("{host}:{port} is refused: {why}"),
            )
        };
        if !self.egress.allows(host) {
            return Err(refused("it is not in PLANLOOP_RUN_NETWORK"));
        }
        // The addresses that are checked are the ones connected to, so a second look-up cannot swap them.
        let addresses: Vec<_> = tokio::net::lookup_host(format!("{host}:{port}"))
            .await?
            .collect();
        match addresses.iter().find_map(|address| (self.rule)(*address)) {
            Some(why) => Err(refused(why)),
            None => TcpStream::connect(&addresses[..]).await,
        }
    }
}

/// Sends a plain HTTP request on, over a connection of its own: the client's next one may be for another host.
async fn forward(mut request: Request<Incoming>, server: TcpStream) -> io::Result<Answer> {
    *request.uri_mut() = request
        .uri()
        .path_and_query()
        .cloned()
        .map_or_else(Uri::default, Uri::from);
    request.headers_mut().remove(header::PROXY_AUTHORIZATION);
    request.headers_mut().remove("proxy-connection");

    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(server))
        .await
        .map_err(io::Error::other)?;
    // It ends when the answer has been read or dropped.
    tokio::spawn(connection);
    let answer = sender
        .send_request(request)
        .await
        .map_err(io::Error::other)?;
    Ok(answer.map(Either::Left))
}

fn refusal(error: io::Error) -> Answer {
    let mut answer = Response::new(Either::Right(format!("planloop's proxy: {error}\n").into()));
    *answer.status_mut() = match error.kind() {
        io::ErrorKind::PermissionDenied => StatusCode::FORBIDDEN,
        _ => StatusCode::BAD_GATEWAY,
    };
    answer.headers_mut().insert(
        header::CONNECTION,
        header::HeaderValue::from_static("close"),
    );
    answer
}

#[cfg(test)]
mod tests;
