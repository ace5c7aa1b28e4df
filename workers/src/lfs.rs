//! The Git LFS batch API of a repository on the forge, with the `basic` transfer.

use std::{collections::HashMap, io::Write, time::Duration};

use planloop_domain::{
    lfs::{Oid, Pointer},
    text,
};
use planloop_repo::git::Remote;
use reqwest::{Client, Method, RequestBuilder, Response, header};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use crate::failure::{Failure, Result};

/// The most objects that forges take in one request.
pub(crate) const BATCH: usize = 100;
const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const SILENCE: Duration = Duration::from_secs(60);
const TRANSFER_TIME: Duration = Duration::from_secs(15 * 60);

pub(crate) struct Lfs {
    http: Client,
    remote: Remote,
    batch_url: Url,
}

/// What the server says of one object.
#[derive(Deserialize)]
pub(crate) struct Offer {
    #[serde(flatten)]
    pub pointer: Pointer,
    #[serde(default)]
    actions: Option<HashMap<String, Action>>,
    error: Option<Message>,
}

#[derive(Deserialize)]
struct Action {
    href: Url,
    #[serde(default)]
    header: Option<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Message {
    message: String,
}

impl Offer {
    fn action(&self, name: &str) -> Result<Option<&Action>> {
        match &self.error {
            Some(error) => Err(refused(&error.message)),
            None => Ok(self.actions.as_ref().and_then(|actions| actions.get(name))),
        }
    }
}

fn refused(words: &str) -> Failure {
    Failure::Permanent(format!(
        "The LFS server refused: {}",
        text::one_line(words, 300)
    ))
}

/// An object's address may hold a signature, so no error names it.
fn unreachable(error: reqwest::Error) -> Failure {
    let cause = text::error_chain(&error.without_url());
    Failure::Passing(format!("The LFS server could not be reached: {cause}"))
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let said = response
        .json()
        .await
        .map_or(String::new(), |said: Message| said.message);
    Err(match status.as_u16() {
        408 | 429 | 500 | 502..=504 => {
            Failure::Passing(format!("The LFS server answered {status}."))
        }
        _ => refused(&format!("{status}. {said}")),
    })
}

impl Lfs {
    pub fn new(remote: Remote) -> Result<Self> {
        let http = Client::builder()
            .connect_timeout(SILENCE)
            .timeout(TRANSFER_TIME);
        let batch_url = format!("{}/info/lfs/objects/batch", remote.url);
        Ok(Self {
            http: http.build().map_err(Failure::passing)?,
            batch_url: batch_url.parse().map_err(Failure::passing)?,
            remote,
        })
    }

    pub async fn offers_of(&self, objects: &[Pointer]) -> Result<Vec<Offer>> {
        self.batch(json!({ "operation": "download", "transfers": ["basic"], "objects": objects }))
            .await
    }

    async fn batch(&self, body: serde_json::Value) -> Result<Vec<Offer>> {
        #[derive(Deserialize)]
        struct Answer {
            objects: Vec<Offer>,
        }

        let batch = Action {
            href: self.batch_url.clone(),
            header: None,
        };
        let request = self.with_json(&batch, &body);
        let answer: Answer = send(request).await?.json().await.map_err(unreachable)?;
        Ok(answer.objects)
    }

    /// Writes the object to `file`. It is whole and right only if this succeeds.
    pub async fn download(&self, offer: &Offer, mut file: impl Write) -> Result<()> {
        let action = offer
            .action("download")?
            .ok_or_else(|| refused("it offers no download"))?;
        let mut response = send(self.request(Method::GET, action)).await?;
        let mut hash = Sha256::new();
        let mut bytes = 0;
        while bytes <= offer.pointer.size
            && let Some(chunk) = response.chunk().await.map_err(unreachable)?
        {
            bytes += chunk.len() as u64;
            hash.update(&chunk);
            file.write_all(&chunk)?;
        }
        if Oid::of_hash(&hash.finalize()) != offer.pointer.oid {
            return Err(Failure::Permanent(
                "The LFS server sent other content than the pointer names.".into(),
            ));
        }
        Ok(())
    }

    /// Harmless to repeat: the server asks for nothing that it has.
    pub async fn upload(&self, oid: Oid, content: Vec<u8>, branch: &str) -> Result<()> {
        let pointer = Pointer {
            oid,
            size: content.len() as u64,
        };
        let wish = json!({
            "operation": "upload", "transfers": ["basic"], "objects": [pointer],
            "ref": { "name": format!("refs/heads/{branch}") },
        });
        let offer = self
            .batch(wish)
            .await?
            .pop()
            .ok_or_else(|| refused("it ignored the object"))?;
        let Some(upload) = offer.action("upload")? else {
            return Ok(());
        };
        let mut request = self.request(Method::PUT, upload);
        if !upload.sets(header::CONTENT_TYPE) {
            request = request.header(header::CONTENT_TYPE, "application/octet-stream");
        }
        send(request.body(content)).await?;
        if let Some(verify) = offer.action("verify")? {
            send(self.with_json(verify, &json!(pointer))).await?;
        }
        Ok(())
    }

    fn with_json(&self, action: &Action, body: &serde_json::Value) -> RequestBuilder {
        let unset = [header::ACCEPT, header::CONTENT_TYPE]
            .into_iter()
            .filter(|name| !action.sets(name.clone()));
        let request = unset.fold(self.request(Method::POST, action), |request, name| {
            request.header(name, MEDIA_TYPE)
        });
        request.timeout(SILENCE).body(body.to_string())
    }

    /// The forge's token goes to the forge alone. For any other host, the server gives what that needs.
    fn request(&self, method: Method, action: &Action) -> RequestBuilder {
        let mut request = self.http.request(method, action.href.clone());
        // The client frames the body itself, and would otherwise send a length beside "chunked".
        let headers = action.header.iter().flatten();
        for (name, value) in
            headers.filter(|(name, _)| !name.eq_ignore_ascii_case("transfer-encoding"))
        {
            request = request.header(name, value);
        }
        let is_forge = action.href.origin() == self.batch_url.origin();
        match &self.remote.token {
            Some(token) if is_forge && !action.sets(header::AUTHORIZATION) => {
                request.basic_auth("x-access-token", Some(token.expose_secret()))
            }
            _ => request,
        }
    }
}

impl Action {
    fn sets(&self, wanted: header::HeaderName) -> bool {
        self.header
            .iter()
            .flatten()
            .any(|(name, _)| name.eq_ignore_ascii_case(wanted.as_str()))
    }
}
