use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    account::LinkedAccount,
    ids::{TokenId, UserId},
    refusal::Refusal,
    usage::Usage,
};

/// The first user, whom every start sets up.
pub const ADMIN_NAME: &str = "admin";
pub const NAME_BYTES: usize = 64;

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
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Also has the users, the audit trail, the queues and the set-up checks, but no other user's conversations.
    Admin,
    Member,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub role: Role,
}

/// A user as an admin sees them.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct UserRecord {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    pub disabled: bool,
    /// In place of the installation's budget. 0 is no limit.
    pub daily_tokens: Option<i64>,
    pub accounts: Vec<LinkedAccount>,
    /// Since midnight, UTC.
    pub today: Usage,
    pub last_30_days: Usage,
    pub created_at: DateTime<Utc>,
    /// To within five minutes. Null while their invitation is open.
    pub seen_at: Option<DateTime<Utc>>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TokenKind {
    /// The first user's, from a setting or the data directory.
    Setting,
    Api,
    /// Opens only the MCP tools, so whoever holds it cannot approve or merge.
    Mcp,
    Browser,
    /// The code in a sign-in link. It is good for one sign-in and nothing else, so a link in a log is soon worthless.
    Link,
}

/// All of a token but its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct TokenRecord {
    pub id: TokenId,
    pub kind: TokenKind,
    pub name: Option<String>,
    /// The User-Agent of a browser's session.
    pub client: Option<String>,
    pub created_at: DateTime<Utc>,
    /// To within five minutes.
    pub used_at: Option<DateTime<Utc>>,
    pub expires_at: Option<DateTime<Utc>>,
}

/// The code is in the fragment, which browsers do not send.
pub fn sign_in_link(public_url: &url::Url, code: &str) -> String {
    format!(
        "{}/sign-in#code={code}",
        public_url.as_str().trim_end_matches('/')
    )
}

pub fn require_name(name: &str) -> Result<(), Refusal> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
    if (1..=NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(());
    }
    Err(Refusal::invalid(
        "A user's name has 1 to 64 letters, digits and any of - _ . @",
    ))
}

/// Whose name is on a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// A login on the forge as someone typed it, or `None` if they typed nothing.
pub fn forge_login(typed: &str) -> Result<Option<&str>, Refusal> {
    let login = typed.trim().trim_start_matches('@');
    let is_of_login = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if login.len() > 100 || !login.chars().all(is_of_login) {
        return Err(Refusal::invalid(
            "A login has up to 100 letters, digits, hyphens, dots and underscores.",
        ));
    }
    Ok(Some(login).filter(|login| !login.is_empty()))
}
