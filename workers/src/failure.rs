//! How an attempt at a job can fail, sorted by what should happen next.

use std::time::Duration;

use planloop_agent::model::ModelError;
use planloop_domain::refusal::RefusalKind;
use planloop_domain::text;
use planloop_forge::ForgeError;
use planloop_repo::{commit::CommitError, fetch::FetchError, git::GitError};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Each message is shown to the user, while the job waits and if it dies.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// May pass: try again after a back-off.
    #[error("{0}")]
    Passing(String),
    /// Will pass after this long, like a rate limit. Costs no attempt.
    #[error("{reason}")]
    HeldUp { reason: String, after: Duration },
    #[error("{0}")]
    Permanent(String),
    /// The repository may have another name now. If it has not, this is like any failure that may pass.
    #[error("{0}")]
    Moved(String),
    #[error(transparent)]
    Store(#[from] planloop_store::Error),
}

impl Failure {
    /// git follows no redirect, because the token would go along.
    pub(crate) fn of_git(message: String) -> Self {
        let is_redirect = ["error: 30", "status 30", "redirect"]
            .iter()
            .any(|sign| message.contains(sign));
        if is_redirect {
            Self::Moved(message)
        } else {
            Self::Passing(message)
        }
    }

    pub(crate) fn passing(error: impl std::error::Error) -> Self {
        Self::Passing(text::error_chain(&error))
    }

    /// For a check of what a user may do. Its refusal is an answer, where any other means that a job's subject has moved on.
    pub(crate) fn of_access(error: planloop_store::Error) -> Self {
        match error.into_refusal() {
            Ok(refusal) if refusal.kind == RefusalKind::Unavailable => {
                Self::Passing(refusal.message)
            }
            Ok(refusal) => Self::Permanent(refusal.message),
            Err(error) => Self::Store(error),
        }
    }
}

/// Turns "its subject has moved on" into `None`, for a job that has more to do even then.
pub(crate) fn unless_moved_on<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Failure::Store(error)) if error.has_moved_on() => Ok(None),
        other => other.map(Some),
    }
}

impl From<ForgeError> for Failure {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::Passing(message) => Self::Passing(message),
            ForgeError::Moved(_) => Self::Moved(error.to_string()),
            ForgeError::Limited(after) => Self::HeldUp {
                reason: error.to_string(),
                after,
            },
            ForgeError::Rejected { message, .. } | ForgeError::Permanent(message) => {
                Self::Permanent(message)
            }
        }
    }
}

impl From<planloop_domain::forge_text::TemplateError> for Failure {
    fn from(error: planloop_domain::forge_text::TemplateError) -> Self {
        Self::Permanent(format!(
            "planloop could not write its text for the forge: {error}"
        ))
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::passing(error)
    }
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        match error {
            GitError::TooOld => Self::Permanent(format!("{error}.")),
            error => Self::of_git(error.to_string()),
        }
    }
}

impl From<FetchError> for Failure {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Failed(_) => Self::of_git(error.to_string()),
            FetchError::Denied(_) => Self::Permanent(format!(
                "{error}. Check that the token can read the repository's contents."
            )),
            FetchError::CommitGone | FetchError::TooLarge { .. } => {
                Self::Permanent(error.to_string())
            }
        }
    }
}

impl From<CommitError> for Failure {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::NotCached | CommitError::Unreadable(_) => Self::Passing(error.to_string()),
            CommitError::TooLarge => Self::Permanent(error.to_string()),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Transient { message, .. } => Self::Passing(message),
            _ => Self::Permanent(error.to_string()),
        }
    }
}
