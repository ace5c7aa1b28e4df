//! Where a submodule is fetched from. Its address is the repository's own word, so it is trusted no more than a run.

use std::{io, net::SocketAddr};

use hyper_util::client::proxy::matcher::Matcher;
use planloop_domain::{egress::Network, repo_name::RepoName};
use planloop_repo::{git::Remote, whole::Origin};
use url::Url;

use crate::{
    WorkerSettings, Workers,
    failure::{Failure, Result},
    outside::{self, Route},
};

pub(super) enum Address {
    /// Fetched with the credential, from the configured address, whichever way it was written.
    Forge(RepoName),
    /// Fetched with none.
    Elsewhere(Url),
}

impl Address {
    /// `written` is from the `.gitmodules` of the repository at this address.
    pub fn join(&self, written: &str, settings: &WorkerSettings) -> Result<Self> {
        let own = match self {
            Self::Forge(repo) => settings.site.repo_url(repo),
            Self::Elsewhere(url) => url.to_string(),
        };
        let not_a_url =
            || Failure::Permanent("Its address is not that of a repository on a server.".into());
        let mut url = parse(written.trim(), &own).ok_or_else(not_a_url)?;
        let _ = url.set_username("");
        let _ = url.set_password(None);

        let on_forge = [&settings.site.url, &settings.git_url]
            .into_iter()
            .find(|base| is_on(base, &url));
        let Some(base) = on_forge else {
            return over_http(&url, &settings.network)
                .map(Self::Elsewhere)
                .ok_or_else(not_a_url);
        };
        let path = url
            .path()
            .strip_prefix(base.path().trim_end_matches('/'))
            .unwrap_or(url.path());
        let found = settings.site.parse(path.trim_matches('/'));
        found
            .map(|found| Self::Forge(found.repo))
            .map_err(|refusal| Failure::Permanent(refusal.message))
    }

    pub async fn origin(&self, workers: &Workers) -> Result<Origin> {
        let url = match self {
            Self::Forge(repo) => {
                // A forge may serve git under the old name of a repository that has left the allow-list.
                let name = workers.forge.repository(repo).await?.full_name;
                workers
                    .settings
                    .site
                    .allow(&name)
                    .map_err(|refusal| Failure::Permanent(refusal.message))?;
                return Ok(Origin {
                    remote: workers.remote(&name).await?,
                    resolved: None,
                });
            }
            Self::Elsewhere(url) => url,
        };
        let resolved = match outside::route(&workers.settings.network, &proxies_of_git(), url).await
        {
            Ok(Route::Direct(addresses)) => pin(url, &addresses),
            Ok(Route::Proxy(_)) => None,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(Failure::Permanent(format!("{error}.")));
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Origin {
            remote: Remote {
                url: url.to_string(),
                token: None,
            },
            resolved,
        })
    }
}

/// git's three ways to write an address: relative to `own`, as a URL, and as scp does.
fn parse(written: &str, own: &str) -> Option<Url> {
    if written.starts_with("./") || written.starts_with("../") {
        return Url::parse(&format!("{}/", own.trim_end_matches('/')))
            .ok()?
            .join(written)
            .ok();
    }
    if written.contains("://") {
        return written.parse().ok();
    }
    let (host, path) = written
        .split_once(':')
        .filter(|(host, _)| !host.contains('/'))?;
    format!("ssh://{host}/{}", path.trim_start_matches('/'))
        .parse()
        .ok()
}

/// Another port is another server, unless it is for another protocol.
fn is_on(base: &Url, url: &Url) -> bool {
    let is_same_host = base
        .host_str()
        .zip(url.host_str())
        .is_some_and(|(own, other)| own.eq_ignore_ascii_case(other));
    is_same_host && (!url.scheme().starts_with("http") || base.port() == url.port())
}

/// Public repositories are served over HTTPS, however they are named. Its certificate also keeps a git that cannot pin
/// an address from being led to a private server.
fn over_http(url: &Url, network: &Network) -> Option<Url> {
    let host = url.host_str()?;
    match url.scheme() {
        "https" => Some(url.clone()),
        "http" if network.is_mirror(host, url.port_or_known_default()?) => Some(url.clone()),
        "http" | "ssh" | "git" | "git+ssh" => format!("https://{host}{}", url.path()).parse().ok(),
        _ => None,
    }
}

/// git heeds fewer variables than other programs do.
fn proxies_of_git() -> Matcher {
    let first = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| std::env::var(name).ok())
            .unwrap_or_default()
    };
    Matcher::builder()
        .https(first(&["https_proxy", "HTTPS_PROXY"]))
        .http(first(&["http_proxy"]))
        .no(first(&["no_proxy", "NO_PROXY"]))
        .build()
}

/// In the form of git's `http.curloptResolve`. An address needs none.
fn pin(url: &Url, addresses: &[SocketAddr]) -> Option<String> {
    let without_port = |address: &SocketAddr| match address {
        SocketAddr::V4(address) => address.ip().to_string(),
        SocketAddr::V6(address) => format!("[{}]", address.ip()),
    };
    let addresses: Vec<_> = addresses.iter().map(without_port).collect();
    Some(format!(
        "{}:{}:{}",
        url.domain()?,
        url.port_or_known_default()?,
        addresses.join(",")
    ))
}
