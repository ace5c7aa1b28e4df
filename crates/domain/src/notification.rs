//! Calling a user back: where to, and what each kind of target is sent.

use std::{net::IpAddr, str::FromStr};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Host, Url};
use utoipa::ToSchema;

use crate::{
    egress::is_public,
    ids::{ConversationId, NotificationId, TargetId},
    inbox::InboxEntry,
    text,
};

const URL_BYTES: usize = 2_000;
/// ntfy makes a file of a message over 4 kB.
const DETAIL_BYTES: usize = 1_500;
const TEST: &str = "test";

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TargetKind {
    Webhook,
    Slack,
    Ntfy,
}

/// It has no `Debug`, since its URL is often a secret.
#[derive(Clone, Serialize, ToSchema)]
#[schema(as = NotificationTarget)]
pub struct Target {
    pub id: TargetId,
    pub kind: TargetKind,
    pub url: String,
    /// Signs the requests of a webhook. Null for the other kinds.
    pub secret: Option<String>,
    pub last_sent_at: Option<DateTime<Utc>>,
    /// Why the latest attempt failed. Null if it worked.
    pub last_error: Option<String>,
    pub last_error_at: Option<DateTime<Utc>>,
    /// A first attempt at something is still to end.
    pub pending: bool,
}

/// What a user is told, as it is stored until it is sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// An inbox item's, or `test`.
    pub kind: String,
    pub title: String,
    pub detail: String,
    pub repo: Option<String>,
    /// The page of the web app.
    pub page: String,
}

pub struct Notification {
    pub id: NotificationId,
    pub notice: Notice,
    pub at: DateTime<Utc>,
}

/// The body of a POST, and where it goes.
pub struct Post {
    pub url: Url,
    pub content_type: &'static str,
    pub body: String,
}

impl Notice {
    pub fn of(entry: &InboxEntry, conversation: ConversationId) -> Self {
        Self {
            kind: entry.kind.to_string(),
            title: entry.title.clone(),
            detail: text::cut(&entry.detail, DETAIL_BYTES).into(),
            repo: Some(entry.repo.to_string()),
            page: match entry.task_id {
                Some(task) => format!("tasks/{task}"),
                None => format!("conversations/{conversation}"),
            },
        }
    }

    pub fn test() -> Self {
        Self {
            kind: TEST.into(),
            title: "A test from planloop".into(),
            detail: "This is where you will hear of plans, questions, failures and pull requests."
                .into(),
            repo: None,
            page: "inbox".into(),
        }
    }

    pub fn is_test(&self) -> bool {
        self.kind == TEST
    }
}

impl Notification {
    /// `link` is the whole address of the notice's page.
    pub fn post(&self, kind: TargetKind, mut url: Url, link: &str) -> Post {
        let Notice {
            title,
            detail,
            repo,
            ..
        } = &self.notice;
        let heading = match repo {
            Some(repo) => format!("{title} ({repo})"),
            None => title.clone(),
        };
        let (content_type, body) = match kind {
            TargetKind::Webhook => {
                let body = json!({
                    "id": self.id, "kind": self.notice.kind, "title": title, "detail": detail, "repo": repo,
                    "url": link, "at": self.at,
                });
                ("application/json", body.to_string())
            }
            TargetKind::Slack => {
                let text = format!("<{link}|{}>\n{}", for_slack(&heading), for_slack(detail));
                let body = json!({ "text": text, "unfurl_links": false, "unfurl_media": false });
                ("application/json", body.to_string())
            }
            TargetKind::Ntfy => {
                url.query_pairs_mut()
                    .append_pair("title", &heading)
                    .append_pair("click", link);
                ("text/plain; charset=utf-8", detail.clone())
            }
        };
        Post {
            url,
            content_type,
            body,
        }
    }
}

/// Slack reads mentions and links between angle brackets.
fn for_slack(outside: &str) -> String {
    outside
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// An entry of `PLANLOOP_NOTIFY_HOSTS`: a host that may be reached whatever its address, on one port or on any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PrivateHost {
    host: Host,
    port: Option<u16>,
}

impl FromStr for PrivateHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let with_port = text
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = with_port.unwrap_or((text, None));
        let host = Host::parse(host).ok().filter(|_| !host.contains('*'));
        let host = host.ok_or("list each as host or host:port, such as ntfy.internal:8080")?;
        Ok(Self { host, port })
    }
}

/// Where notifications may go. No error repeats more of a URL than its host.
#[derive(Debug, Clone, Default)]
pub struct Destinations(pub Vec<PrivateHost>);

impl Destinations {
    /// Reads a URL as a user typed it, and refuses what can be ruled out without a look-up.
    pub fn read(&self, typed: &str) -> Result<Url, String> {
        if typed.len() > URL_BYTES {
            return Err(format!("A URL may have {URL_BYTES} characters."));
        }
        let url = Url::parse(typed.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("It is not a URL that starts with https:// or http://.")?;
        let address = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            Some(Host::Domain("localhost")) => Some([127, 0, 0, 1].into()),
            _ => None,
        };
        self.allow(&url, address)?;
        Ok(url)
    }

    /// `addresses` are those that the URL's host has.
    pub fn allow(
        &self,
        url: &Url,
        addresses: impl IntoIterator<Item = IpAddr>,
    ) -> Result<(), String> {
        let names_it = |listed: &PrivateHost| {
            url.host().is_some_and(|host| host == listed.host)
                && listed
                    .port
                    .is_none_or(|port| Some(port) == url.port_or_known_default())
        };
        if self.0.iter().any(names_it) || addresses.into_iter().all(is_public) {
            return Ok(());
        }
        Err(format!(
            "{} is at a private address. An operator can allow it in PLANLOOP_NOTIFY_HOSTS.",
            url.host_str().unwrap_or_default()
        ))
    }
}
