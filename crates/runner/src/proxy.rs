//! In a sandbox with no network, offers the worker's proxy socket on a loopback port, which is what tools can use.

use std::path::PathBuf;

use planloop_domain::run::variables;
use tokio::net::{TcpListener, UnixStream};

/// Starts forwarding if there is a proxy, and returns the variables that point commands at it.
pub(crate) async fn start() -> std::io::Result<Vec<(String, String)>> {
    let Some(socket) = std::env::var_os(variables::PROXY_SOCKET).map(PathBuf::from) else {
        return Ok(Vec::new());
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let socket = socket.clone();
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?)
                    .await
            });
        }
    });
    let settings = [
        ("http_proxy", url.as_str()),
        ("https_proxy", url.as_str()),
        ("no_proxy", "localhost,127.0.0.1,::1"),
    ];
    Ok(settings
        .iter()
        .flat_map(|(name, value)| {
            [name.to_string(), name.to_uppercase()].map(|name| (name, value.to_string()))
        })
        .collect())
}
