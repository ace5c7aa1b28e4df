//! Who has approved a plan, and how they are named on the forge.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{forge_text, ids::UserId};

/// A user as they were at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub id: UserId,
    pub name: String,
    pub on_forge: Option<ForgeAccount>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForgeAccount {
    pub id: String,
    pub login: String,
}

impl Person {
    /// Moving a forge account to a second user makes no second person.
    pub fn is(&self, other: &Self) -> bool {
        let accounts = self.on_forge.as_ref().zip(other.on_forge.as_ref());
        self.id == other.id || accounts.is_some_and(|(own, other)| own.id == other.id)
    }

    /// A name that only planloop knows must not pass for a login.
    fn on_the_forge(&self) -> String {
        match &self.on_forge {
            Some(account) => account.login.clone(),
            None => format!("{} (planloop user)", self.name),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub by: Person,
    pub revision: i32,
    pub at: DateTime<Utc>,
    /// They asked for the task to start at once.
    pub starts: bool,
}

/// An approval as events and routes show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GivenApproval {
    pub user: String,
    pub revision: i32,
    pub at: DateTime<Utc>,
}

impl From<&Approval> for GivenApproval {
    fn from(approval: &Approval) -> Self {
        Self {
            user: approval.by.name.clone(),
            revision: approval.revision,
            at: approval.at,
        }
    }
}

/// The names that an issue, its pull request and their commits carry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credits {
    pub asked: String,
    pub approved: Vec<String>,
}

impl Credits {
    pub fn of(asker: &Person, approvals: &[Approval]) -> Self {
        Self {
            asked: asker.on_the_forge(),
            approved: approvals
                .iter()
                .map(|approval| approval.by.on_the_forge())
                .collect(),
        }
    }

    /// Adds them to a commit's message. git reads only the last paragraph for trailers, so they join any that are there.
    pub fn sign(&self, message: &str) -> String {
        let is_trailer = |line: &str| {
            line.split_once(": ")
                .is_some_and(|(key, _)| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        };
        let ends_in_trailers = message
            .rsplit_once("\n\n")
            .is_some_and(|(_, last)| last.lines().all(is_trailer));
        let mut signed = format!("{message}{}", if ends_in_trailers { "" } else { "\n" });

        let approvers = self.approved.iter().map(|name| ("Approved-by", name));
        for (key, name) in [("Requested-by", &self.asked)].into_iter().chain(approvers) {
            signed += &format!("\n{key}: {}", forge_text::title(name));
        }
        signed
    }
}
