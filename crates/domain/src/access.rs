//! Who may do what in a conversation: by their seat in it, and by what the forge allows them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    refusal::Refusal,
    repo_name::RepoName,
    session::{Phase, Session},
    task::TaskAction,
};

/// Whose word decides what a user may do with a repository.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum RepoAccess {
    /// Everyone may do all that planloop's credential may.
    Shared,
    Forge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    None,
    Read,
    Write,
}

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
#[schema(as = ConversationRole)]
pub enum Seat {
    Owner,
    /// Also comments on steps, and approves.
    Reviewer,
    Viewer,
}

/// What one user may do with the repositories that were asked about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Permits {
    /// The forge is not asked.
    Everything,
    /// The forge cannot be asked, as the user has linked no account.
    Unlinked,
    /// By [`RepoName::key`].
    Told(HashMap<String, Level>),
}

impl Permits {
    fn level(&self, repo: &str) -> Level {
        match self {
            Self::Everything => Level::Write,
            Self::Unlinked => Level::None,
            Self::Told(levels) => levels
                .get(&repo.to_ascii_lowercase())
                .copied()
                .unwrap_or(Level::None),
        }
    }

    pub fn reads(&self, repo: &str) -> bool {
        self.level(repo) >= Level::Read
    }

    pub fn reads_all(&self, repos: &[String]) -> bool {
        repos.iter().all(|repo| self.reads(repo))
    }

    /// The refusal does not tell a private repository from one that is not there.
    pub fn require(&self, needed: Level, repo: &str) -> Result<(), Refusal> {
        let message = match self.level(repo) {
            level if level >= needed => return Ok(()),
            _ if *self == Self::Unlinked => {
                let message = "Link your forge account on the Account page first. The forge decides what you may do here.";
                return Err(Refusal::forbidden("forge_not_linked", message));
            }
            Level::None => format!(
                "The forge does not let your account read {repo}, or has no such repository."
            ),
            Level::Read | Level::Write => format!(
                "That takes write access to {repo}, and the forge lets your account only read it."
            ),
        };
        Err(Refusal::forbidden("repository_access", message))
    }
}

/// What a user can ask of a planning session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum SessionAction {
    Comment,
    Edit,
    Approve,
    /// With an approval: start the task, and choose its agent.
    Start,
    Cancel,
}

/// One user's standing in one conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub seat: Seat,
    pub permits: Permits,
}

impl Grant {
    pub fn of_owner(permits: Permits) -> Self {
        Self {
            seat: Seat::Owner,
            permits,
        }
    }

    /// Seeing a conversation takes read access to each repository that it has shown. Its owner is told which one is
    /// lacking, and a member whom the forge has refused is told nothing.
    pub fn hides(&self, repos: &[String]) -> bool {
        self.seat != Seat::Owner
            && self.permits != Permits::Unlinked
            && !self.permits.reads_all(repos)
    }

    pub fn allow_on_session(&self, action: SessionAction, repo: &RepoName) -> Result<(), Refusal> {
        match action {
            SessionAction::Edit | SessionAction::Cancel => self.seat.require_owner(),
            SessionAction::Comment => self.seat.require_reviewer(),
            SessionAction::Approve => {
                self.seat.require_reviewer()?;
                self.permits.require(Level::Write, repo.as_str())
            }
            SessionAction::Start => self.allow_on_task(TaskAction::Start, repo),
        }
    }

    /// A reviewer directs a task only on the forge's word that they may write. Its owner may then be a mere reader, who
    /// needs someone to do that.
    pub fn allow_on_task(&self, action: TaskAction, repo: &RepoName) -> Result<(), Refusal> {
        if matches!(action, TaskAction::Cancel | TaskAction::Discard)
            || self.permits == Permits::Everything
        {
            return self.seat.require_owner();
        }
        self.seat.require_reviewer()?;
        self.permits.require(Level::Write, repo.as_str())
    }

    /// What the session's state and this grant both allow.
    pub fn session_actions(&self, session: &Session) -> Vec<SessionAction> {
        let has_plan = session.phase == Some(Phase::Planning) && session.revision.is_some();
        let all = <SessionAction as strum::VariantArray>::VARIANTS
            .iter()
            .copied();
        all.filter(|action| has_plan || *action == SessionAction::Cancel && session.phase.is_some())
            .filter(|action| self.allow_on_session(*action, &session.repo).is_ok())
            .collect()
    }
}

impl Seat {
    pub fn require_owner(self) -> Result<(), Refusal> {
        match self {
            Self::Owner => Ok(()),
            Self::Reviewer | Self::Viewer => Err(Refusal::forbidden(
                "owner_only",
                "Only the conversation's owner can do this.",
            )),
        }
    }

    fn require_reviewer(self) -> Result<(), Refusal> {
        match self {
            Self::Owner | Self::Reviewer => Ok(()),
            Self::Viewer => Err(Refusal::forbidden(
                "viewer_only",
                "This conversation is shared with you only to view. Its owner can make you a reviewer.",
            )),
        }
    }
}
