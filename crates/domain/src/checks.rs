//! What a pull request's checks mean for its task.

use crate::names::named;

named!(ChecksState {
    /// Some are running, or none has appeared yet.
    Pending = "pending",
    Passed = "passed",
    Failed = "failed",
    /// The only failing checks fail on the base branch too.
    FailsOnBase = "fails_on_base",
    /// None failed, but some were cancelled or wait for a person.
    Inconclusive = "inconclusive",
    /// None appeared in the time allowed: the repository has no checks.
    Absent = "none",
});

/// One check run or commit status.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub result: CheckResult,
    /// What the check says of itself.
    pub output: String,
    /// The job whose log the forge can give.
    pub job: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckResult {
    Running,
    Passed,
    Failed,
    Undecided,
}

/// The failing checks of `head` that do not fail on `base` as well.
pub fn own_failures<'a>(head: &'a [Check], base: &[Check]) -> Vec<&'a Check> {
    let fails_on_base = |name: &str| base.iter().any(|check| check.name == name && check.result == CheckResult::Failed);
    head.iter().filter(|check| check.result == CheckResult::Failed && !fails_on_base(&check.name)).collect()
}

/// `waited` says that the time for checks to appear is over.
pub fn judge(head: &[Check], base: &[Check], waited: bool) -> ChecksState {
    let any = |result| head.iter().any(|check| check.result == result);
    if head.is_empty() {
        if waited { ChecksState::Absent } else { ChecksState::Pending }
    } else if any(CheckResult::Running) {
        ChecksState::Pending
    } else if !own_failures(head, base).is_empty() {
        ChecksState::Failed
    } else if any(CheckResult::Failed) {
        ChecksState::FailsOnBase
    } else if any(CheckResult::Undecided) {
        ChecksState::Inconclusive
    } else {
        ChecksState::Passed
    }
}
