//! What a pull request's checks mean for its task.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{proof, text};

const MOST_NAMED: usize = 200;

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
pub enum ChecksState {
    /// Some are running, or none has appeared yet.
    Pending,
    Passed,
    Failed,
    /// The only failing checks fail on the base branch too.
    FailsOnBase,
    /// None failed, but some were cancelled or wait for a person.
    Inconclusive,
    /// The branch conflicts with its base, so the forge starts no workflow.
    Conflict,
    /// None appeared in the time allowed: the repository has no checks.
    #[serde(rename = "none")]
    #[strum(serialize = "none")]
    Absent,
}

impl ChecksState {
    /// Whether the checks leave nothing to wait for.
    pub fn lets_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Absent)
    }

    pub fn needs_no_repair(self) -> bool {
        self.lets_pass() || self == Self::FailsOnBase
    }
}

/// The failing checks of a commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failures {
    /// Changes whenever the output may have.
    pub fingerprint: String,
    pub names: Vec<String>,
    /// Their output, for a repair run.
    pub report: String,
}

/// One check run or commit status.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub result: CheckResult,
    /// What the check says of itself.
    pub output: String,
    /// The job whose log the forge can give.
    pub job: Option<u64>,
    /// Its page.
    pub url: Option<String>,
}

/// All that could be read of a commit's checks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checks {
    pub list: Vec<Check>,
    /// The kinds of check that the forge would not show.
    pub unread: Vec<String>,
    /// Too much is unread for the rest to count as passing.
    pub is_partial: bool,
}

impl Checks {
    pub fn cannot_read(&mut self, kind: &str) {
        self.unread.push(kind.into());
        self.is_partial = true;
    }
}

/// From the most pressing to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Failed,
    /// It was cancelled, or waits for a person.
    Undecided,
    Running,
    Passed,
}

/// A check as a person is shown it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedCheck {
    pub name: String,
    pub result: CheckResult,
    /// Always http or https.
    pub url: Option<String>,
}

/// The repository's own checks, the most pressing first. Gitea's links are relative to `pull_url`.
pub fn named(checks: &[Check], pull_url: &str) -> Vec<NamedCheck> {
    let page = |link: &str| {
        let url = Url::parse(pull_url).and_then(|base| base.join(link)).ok()?;
        let is_page = matches!(url.scheme(), "http" | "https") && (1..2_000).contains(&link.len());
        is_page.then(|| url.into())
    };
    let mut named: Vec<_> = checks
        .iter()
        .filter(|check| check.name != proof::CHECK_NAME)
        .map(|check| NamedCheck {
            name: text::one_line(&check.name, 200),
            result: check.result,
            url: check.url.as_deref().and_then(page),
        })
        .collect();
    named.sort_by(|a, b| (a.result, &a.name, &a.url).cmp(&(b.result, &b.name, &b.url)));
    named.truncate(MOST_NAMED);
    named
}

/// The failing checks of `head` that do not fail on `base` as well.
pub fn own_failures<'a>(head: &'a [Check], base: &[Check]) -> Vec<&'a Check> {
    let fails_on_base = |name: &str| {
        base.iter()
            .any(|check| check.name == name && check.result == CheckResult::Failed)
    };
    head.iter()
        .filter(|check| check.result == CheckResult::Failed && !fails_on_base(&check.name))
        .collect()
}

/// `waited` says that the time for checks to appear is over.
pub fn judge(head: &Checks, base: &[Check], waited: bool, conflicts: bool) -> ChecksState {
    let any = |result| head.list.iter().any(|check| check.result == result);
    if any(CheckResult::Running) {
        ChecksState::Pending
    } else if !own_failures(&head.list, base).is_empty() {
        ChecksState::Failed
    } else if conflicts {
        ChecksState::Conflict
    } else if any(CheckResult::Failed) {
        ChecksState::FailsOnBase
    } else if any(CheckResult::Undecided) || head.is_partial {
        ChecksState::Inconclusive
    } else if !head.list.is_empty() {
        ChecksState::Passed
    } else if waited {
        ChecksState::Absent
    } else {
        ChecksState::Pending
    }
}
