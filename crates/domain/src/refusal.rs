//! The error for a request that is understood and turned down.

/// Why, in the terms that decide an HTTP status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalKind {
    Invalid,
    TooLarge,
    NotFound,
    Conflict,
    Forbidden,
    Unauthenticated,
    OverBudget,
    /// Something that the answer depends on cannot be had now.
    Unavailable,
}

/// A refusal that is safe to show: `code` is stable, and `message` names the cause and the way forward.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub code: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn new(kind: RefusalKind, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            message: message.into(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(RefusalKind::Invalid, "invalid_input", message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(RefusalKind::TooLarge, "too_large", message)
    }

    /// Also the answer for what belongs to another user, so that ids reveal nothing.
    pub fn not_found(what: &str) -> Self {
        Self::new(
            RefusalKind::NotFound,
            "not_found",
            format!("There is no such {what}."),
        )
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(RefusalKind::Conflict, code, message)
    }

    pub fn forbidden(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(RefusalKind::Forbidden, code, message)
    }

    pub fn over_budget(message: impl Into<String>) -> Self {
        Self::new(RefusalKind::OverBudget, "budget_exhausted", message)
    }
}
