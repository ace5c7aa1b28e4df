//! How a request to the forge can fail. Each message is fit to show to a user.

use std::time::Duration;

use http::{HeaderMap, StatusCode, header};
use planloop_domain::text;

pub type Result<T, E = ForgeError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    /// The same request may succeed later.
    #[error("{0}")]
    Passing(String),
    /// A rate limit, which ends after this long.
    #[error("The forge's rate limit is used up.")]
    Limited(Duration),
    /// The forge answered with this client error.
    #[error("{message}")]
    Rejected { status: u16, message: String },
    /// The repository has another name now, and what was asked for is at this address.
    #[error("The forge answered with a redirect, as it does for a repository that has moved.")]
    Moved(String),
    #[error("{0}")]
    Permanent(String),
}

impl ForgeError {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Rejected { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// A refusal with one of these phrases is about a state that passes.
    pub(crate) fn passing_if(self, phrases: &[&str]) -> Self {
        match self {
            Self::Rejected { message, .. }
                if phrases.iter().any(|phrase| message.contains(phrase)) =>
            {
                Self::Passing(message)
            }
            other => other,
        }
    }

    pub(crate) fn of_answer(status: StatusCode, headers: &HeaderMap, message: &str) -> Self {
        if let Some(location) = headers
            .get(header::LOCATION)
            .filter(|_| status.is_redirection())
        {
            return Self::Moved(String::from_utf8_lossy(location.as_bytes()).into());
        }
        let says = |sign: &str| message.to_lowercase().contains(sign);
        let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
        let until_reset = || {
            number("x-ratelimit-reset")
                .filter(|_| number("x-ratelimit-remaining") == Some(0))
                .map(|reset| reset.saturating_sub(chrono::Utc::now().timestamp() - 1))
        };
        let is_limit = status == StatusCode::TOO_MANY_REQUESTS || says("rate limit");
        if matches!(status.as_u16(), 403 | 429)
            && let Some(seconds) = number("retry-after")
                .or_else(until_reset)
                .or(is_limit.then_some(60))
        {
            return Self::Limited(Duration::from_secs(seconds.clamp(1, 3700).unsigned_abs()));
        }

        let cause = Some(text::one_line(message, 500)).filter(|cause| !cause.is_empty());
        let cause = cause
            .as_deref()
            .or(status.canonical_reason())
            .unwrap_or_default()
            .trim_end_matches('.');
        // A 403 also answers for an archived repository or a locked issue, which no token would change.
        let is_about_access = ["access", "permission", "scope", "token", "rights"]
            .into_iter()
            .any(says);
        let hint = match status.as_u16() {
            401 => " Check GITHUB_TOKEN.",
            403 if is_about_access => " Check the token's permissions.",
            _ => "",
        };
        let message = format!("The forge answered {}: {cause}.{hint}", status.as_u16());
        // Gitea moves a repository's folder before it records the new name.
        let is_being_moved = status == StatusCode::NOT_FOUND && says("no such file or directory");
        if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT || is_being_moved {
            return Self::Passing(message);
        }
        Self::Rejected {
            status: status.as_u16(),
            message,
        }
    }

    pub(crate) fn of_octocrab(error: octocrab::Error) -> Self {
        match error {
            octocrab::Error::GitHub { source, .. } => Self::of_answer(
                source.status_code,
                &source.headers.unwrap_or_default(),
                &source.message,
            ),
            // octocrab's own messages name its libraries or end in a backtrace, so only their causes are shown.
            error => {
                let cause = std::iter::successors(std::error::Error::source(&error), |cause| {
                    cause.source()
                })
                .find(|cause| !cause.is::<octocrab::Error>())
                .map(text::error_chain);
                let cause = cause.as_deref().unwrap_or("no reason given");
                Self::Passing(format!("The forge could not be reached: {cause}."))
            }
        }
    }
}

/// Turns "it is not there" into `None`.
pub fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    none_on(&[404, 410], result)
}

pub(crate) fn none_on<T>(statuses: &[u16], result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error)
            if error
                .status()
                .is_some_and(|status| statuses.contains(&status)) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_in_the_middle_of_a_move_is_not_gone() {
        let answer =
            |message| ForgeError::of_answer(StatusCode::NOT_FOUND, &HeaderMap::new(), message);
        let moving = answer(r#"not found: "no such file or directory""#);
        assert!(matches!(moving, ForgeError::Passing(_)));
        assert_eq!(answer("not found").status(), Some(404));
    }
}
