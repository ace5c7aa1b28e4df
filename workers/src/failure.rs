//! How an attempt at a job can fail, sorted by what should happen next.

use std::time::Duration;

use planloop_agent::model::ModelError;
use planloop_domain::text;
use planloop_repo::{commit::CommitError, fetch::FetchError, git::GitError};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Each message is shown to the user if the job dies of it.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// May pass: try again after a back-off.
    #[error("{0}")]
    Passing(String),
    /// A rate limit, which costs no attempt.
    #[error("The forge's rate limit is used up for another {} seconds.", .0.as_secs())]
    Limited(Duration),
    #[error("{0}")]
    Permanent(String),
    /// The forge answered with this client error, which some callers can make sense of. Otherwise permanent.
    #[error("{message}")]
    Rejected { status: u16, message: String },
    #[error(transparent)]
    Store(#[from] planloop_store::Error),
}

impl Failure {
    pub(crate) fn passing(error: impl std::error::Error) -> Self {
        Self::Passing(text::error_chain(&error))
    }

    pub(crate) fn status(&self) -> Option<u16> {
        match self {
            Self::Rejected { status, .. } => Some(*status),
            _ => None,
        }
    }
}

/// Turns "it is not there" into `None`.
pub(crate) fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(failure) if matches!(failure.status(), Some(404 | 410)) => Ok(None),
        other => other.map(Some),
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::passing(error)
    }
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        Self::Passing(error.to_string())
    }
}

impl From<FetchError> for Failure {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Failed(_) => Self::Passing(error.to_string()),
            FetchError::Denied(_) => {
                Self::Permanent(format!("{error}. Check that the token can read the repository's contents."))
            }
            FetchError::TooLarge { .. } => Self::Permanent(error.to_string()),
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
