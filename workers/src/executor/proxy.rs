//! The two ways out of a sandbox, each a Unix socket that the worker serves: the gateway, and an HTTP proxy.

use std::{convert::Infallible, io, os::fd::AsRawFd, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, Uri, header};
use http_body_util::{Either, Full};
use hyper::{
    body::Incoming,
    service::service_fn,
    upgrade::{OnUpgrade, Upgraded},
};
use hyper_util::{
    client::proxy::matcher::{Intercept, Matcher},
    rt::{TokioIo, TokioTimer},
};
use planloop_domain::egress::Network;
use tokio::{
    io::copy_bidirectional,
    net::{TcpStream, UnixListener, UnixStream},
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};
use url::Url;

use crate::outside::{self, Route};

const MAX_CONNECTIONS: usize = 128;
const HEAD_BYTES: usize = 32 * 1024;
const SET_UP: Duration = Duration::from_secs(30);

/// A server's answer, or the proxy's own.
type Answer = Response<Either<Incoming, Full<Bytes>>>;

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

pub(super) async fn serve_outside(listener: UnixListener, network: Network, upstream: Matcher) {
    let proxy = Arc::new(Proxy { network, upstream });
    serve(listener, |client| proxy.clone().serve_client(client)).await;
}

struct Proxy {
    network: Network,
    /// The operator's own proxies.
    upstream: Matcher,
}

/// A CONNECT that was granted: the client's end once hyper lets go of it, and the server's.
type Tunnel = (OnUpgrade, Server);

/// A connection to a server, or a tunnel to it through the operator's proxy.
type Server = tokio_util::either::Either<TcpStream, TokioIo<Upgraded>>;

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
        let route = timeout(SET_UP, outside::route(&self.network, &self.upstream, &url)).await??;
        let connection = timeout(SET_UP, connect(&route)).await??;
        let server = match route {
            _ if !is_tunnel => {
                return Ok(forward(request, connection, &route)
                    .await?
                    .map(Either::Left));
            }
            Route::Direct(_) => Server::Left(connection),
            Route::Proxy(_) => {
                let target = format!(
                    "{}:{}",
                    url.host_str().unwrap_or_default(),
                    url.port_or_known_default().unwrap_or_default()
                );
                Server::Right(timeout(SET_UP, tunnel(&target, connection, &route)).await??)
            }
        };
        granted
            .try_send((hyper::upgrade::on(request), server))
            .map_err(|_| io::Error::other("a tunnel is open already"))?;
        Ok(Response::new(Either::Right(Full::default())))
    }
}

async fn connect(route: &Route) -> io::Result<TcpStream> {
    match route {
        Route::Direct(addresses) => TcpStream::connect(&addresses[..]).await,
        Route::Proxy(proxy) => TcpStream::connect(address_of(proxy)?).await,
    }
}

fn address_of(proxy: &Intercept) -> io::Result<String> {
    let uri = proxy.uri();
    match uri.host().filter(|_| uri.scheme_str() == Some("http")) {
        Some(host) => Ok(format!("{host}:{}", uri.port_u16().unwrap_or(80))),
        None => Err(io::Error::other(
            "runs can use only an http:// proxy as HTTPS_PROXY or HTTP_PROXY",
        )),
    }
}

/// Asks the operator's proxy, at the other end of `connection`, for a tunnel to `target`.
async fn tunnel(
    target: &str,
    connection: TcpStream,
    route: &Route,
) -> io::Result<TokioIo<Upgraded>> {
    let request = Request::connect(target)
        .header(header::HOST, target)
        .body(Full::<Bytes>::default());
    let answer = forward(request.map_err(io::Error::other)?, connection, route).await?;
    if !answer.status().is_success() {
        return Err(io::Error::other(format!(
            "the operator's proxy answered {}",
            answer.status()
        )));
    }
    hyper::upgrade::on(answer)
        .await
        .map(TokioIo::new)
        .map_err(io::Error::other)
}

/// Sends a request on, over a connection of its own: the client's next one may be for another host.
async fn forward<B>(
    mut request: Request<B>,
    connection: TcpStream,
    route: &Route,
) -> io::Result<Response<Incoming>>
where
    B: hyper::body::Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
{
    request.headers_mut().remove(header::PROXY_AUTHORIZATION);
    request.headers_mut().remove("proxy-connection");
    match route {
        Route::Direct(_) => {
            let path = request.uri().path_and_query().cloned();
            *request.uri_mut() = path.map_or_else(Uri::default, Uri::from);
        }
        // The answer to this method would show the run the proxy's password.
        Route::Proxy(_) if request.method() == Method::TRACE => {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "TRACE is refused",
            ));
        }
        Route::Proxy(proxy) => {
            let login = proxy
                .basic_auth()
                .map(|login| (header::PROXY_AUTHORIZATION, login.clone()));
            request.headers_mut().extend(login);
        }
    }

    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(connection))
        .await
        .map_err(io::Error::other)?;
    // It ends when the answer has been read or dropped.
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(io::Error::other)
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
