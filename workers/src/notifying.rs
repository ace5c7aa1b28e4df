//! Posting a notification to an address that a user gave. No error repeats more of a URL than its host.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, StatusCode, header};
use hyper_util::client::proxy::matcher::Matcher;
use planloop_domain::{
    notification::{Destinations, Post},
    text,
};
use planloop_store::notifications::Outgoing;
use reqwest::Response;
use secrecy::ExposeSecret;
use sha2::Sha256;
use url::Url;

use crate::{
    failure::{Failure, Result},
    outside::{Route, look_up},
};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const REDIRECTS: usize = 3;

/// `link` is the whole address of the page that it is about.
pub(crate) async fn send(allowed: &Destinations, outgoing: &Outgoing, link: &str) -> Result<()> {
    let url = allowed
        .read(outgoing.url.expose_secret())
        .map_err(Failure::Permanent)?;
    let post = outgoing.notification.post(outgoing.kind, url, link);
    let headers = headers(outgoing, &post)?;

    let too_slow = |_| {
        Failure::Passing(format!(
            "It did not answer within {} seconds.",
            TIME_LIMIT.as_secs()
        ))
    };
    tokio::time::timeout(TIME_LIMIT, follow(allowed, post, headers))
        .await
        .map_err(too_slow)?
}

fn headers(outgoing: &Outgoing, post: &Post) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let value = |text: String| text.try_into().map_err(Failure::passing);
    headers.insert(header::CONTENT_TYPE, value(post.content_type.into())?);
    if let Some(secret) = &outgoing.secret {
        let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
            .map_err(Failure::passing)?;
        let signature = hex::encode(mac.chain_update(&post.body).finalize().into_bytes());
        headers.insert(
            "x-planloop-signature-256",
            value(format!("sha256={signature}"))?,
        );
        headers.insert(
            "x-planloop-delivery",
            value(outgoing.notification.id.to_string())?,
        );
    }
    Ok(headers)
}

/// Only 307 and 308 ask for the same request again. Any other redirect has dropped it.
async fn follow(allowed: &Destinations, post: Post, headers: HeaderMap) -> Result<()> {
    let mut url = post.url;
    for _ in 0..=REDIRECTS {
        let request = client_for(allowed, &url)
            .await?
            .post(url.clone())
            .headers(headers.clone());
        let response = request.body(post.body.clone()).send().await;
        let response = response.map_err(|error| Failure::passing(error.without_url()))?;
        if !matches!(
            response.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        ) {
            return verdict(&response);
        }

        let location = response.headers().get(header::LOCATION);
        let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
        let next = allowed.read(next.as_ref().map_or("", Url::as_str));
        url = next
            .map_err(|why| Failure::Permanent(format!("Its redirect was not followed. {why}")))?;
    }
    Err(Failure::Permanent(format!(
        "It redirects more than {REDIRECTS} times."
    )))
}

/// A client that connects only to the addresses that were checked.
async fn client_for(allowed: &Destinations, url: &Url) -> Result<reqwest::Client> {
    let host = url.host_str().unwrap_or_default();
    let unknown = |error| {
        Failure::Passing(format!(
            "{host} could not be looked up: {}.",
            text::error_chain(&error)
        ))
    };
    let (route, addresses) = look_up(&Matcher::from_env(), url).await.map_err(unknown)?;
    allowed.allow(url, addresses).map_err(Failure::Permanent)?;

    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("planloop/", env!("CARGO_PKG_VERSION")));
    let client = match route {
        Route::Direct(addresses) => client.no_proxy().resolve_to_addrs(host, &addresses),
        Route::Proxy(_) => client,
    };
    client.build().map_err(Failure::passing)
}

fn verdict(response: &Response) -> Result<()> {
    let status = response.status();
    let answered = format!("It answered {status}.");
    match status.as_u16() {
        200..300 => Ok(()),
        300..400 => Err(Failure::Permanent(format!(
            "{answered} Give the address that it redirects to."
        ))),
        408 | 429 | 500.. => Err(Failure::Passing(answered)),
        _ => Err(Failure::Permanent(answered)),
    }
}
