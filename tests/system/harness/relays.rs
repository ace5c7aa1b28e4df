//! Things that stand between planloop and what it needs.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream, UnixListener, UnixStream},
    sync::watch,
};
use tokio_rustls::TlsAcceptor;

use super::World;

impl World {
    /// Puts the stand-ins under names that only `HTTPS_PROXY` can reach, with certificates of a private authority.
    pub async fn behind_a_proxy(&mut self) {
        let (authority, tls) = private_authority(["forge.test", "model.test"]);
        std::fs::write(self.path("authority.pem"), authority).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        self.set(
            "HTTPS_PROXY",
            &format!("http://{}", listener.local_addr().unwrap()),
        );
        self.set(
            "SSL_CERT_FILE",
            self.path("authority.pem").to_str().unwrap(),
        );
        self.set("GITHUB_API_URL", "https://forge.test/api/v3");
        self.set("PLANLOOP_GIT_URL", "https://forge.test");
        self.set("ANTHROPIC_BASE_URL", "https://model.test");

        let standins = self.standins.url.replace("http://", "");
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client, tls.clone(), standins.clone()));
            }
        });
    }

    /// For processes that start from now on, Postgres is there only while the switch is on.
    pub fn postgres_switch(&mut self) -> watch::Sender<bool> {
        const SOCKET: &str = ".s.PGSQL.5432";
        let (start, folder) = self.database_url.split_once("host=").unwrap();
        let postgres = format!("{folder}/{SOCKET}");
        let listener = UnixListener::bind(self.path(SOCKET)).unwrap();
        let url = format!("{start}host={}", self.folder.path().display());
        self.set("DATABASE_URL", &url);

        let (switch, is_on) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut server = UnixStream::connect(&postgres).await.unwrap();
                let mut is_on = is_on.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = is_on.wait_for(|is_on| !is_on) => {}
                        _ = copy_bidirectional(&mut client, &mut server) => {}
                    }
                });
            }
        });
        switch
    }
}

/// The authority's certificate, and a server with one that it has signed.
fn private_authority(hosts: [&str; 2]) -> (String, TlsAcceptor) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "A private authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();

    let key = KeyPair::generate().unwrap();
    let server = CertificateParams::new(hosts.map(String::from)).unwrap();
    let certificate = server.signed_by(&key, &authority).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key.into())
        .unwrap();
    (authority.pem(), Arc::new(config).into())
}

/// Answers any `CONNECT` with the stand-ins.
async fn tunnel(client: TcpStream, tls: TlsAcceptor, standins: String) -> std::io::Result<()> {
    let mut client = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;

    let mut client = tls.accept(client).await?;
    let mut server = TcpStream::connect(standins).await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
