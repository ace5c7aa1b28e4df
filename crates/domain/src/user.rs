use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ids::UserId, refusal::Refusal};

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
    /// Also sees the queues and the set-up checks, but no more of other users' work than a member does.
    Admin,
    Member,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub role: Role,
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
