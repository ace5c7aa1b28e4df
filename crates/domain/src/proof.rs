//! What a second sandbox, with no model, finds on a pushed commit.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    checks::{Check, CheckResult, Checks},
    run::{Verification, short_command},
    text,
};

/// The name of the commit status, and of the proof among a pull request's checks.
pub const CHECK_NAME: &str = "planloop/proof";
/// Stands for the set-up's script, which may be the operator's and is shown nowhere.
pub const SETUP: &str = "setup";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofState {
    Pending,
    Passed,
    Failed,
    /// All that fails, fails on the base too.
    FailsOnBase,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    pub commit: String,
    pub state: ProofState,
    /// The set-up, only if it failed. The commands were then not run.
    pub setup: Option<ProvedCommand>,
    /// Empty until they have run on `commit`.
    pub commands: Vec<ProvedCommand>,
    /// Why the sandbox gave no result. That starts no repair.
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProvedCommand {
    pub command: String,
    /// Null if it timed out or was killed.
    pub exit_code: Option<i32>,
    /// Null unless it failed, and then ran to its end on the base.
    pub base_exit_code: Option<i32>,
    /// Only of a command that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl From<Verification> for ProvedCommand {
    fn from(report: Verification) -> Self {
        Self {
            command: report.command,
            exit_code: report.exit_code,
            base_exit_code: None,
            output: report.output.as_deref().map(text::storable),
        }
    }
}

/// What one sandbox reports of one commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub failed_setup: Option<Verification>,
    pub verify: Vec<Verification>,
}

impl Proof {
    pub fn pending(commit: String) -> Self {
        Self {
            commit,
            state: ProofState::Pending,
            setup: None,
            commands: Vec::new(),
            error: None,
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = &ProvedCommand> {
        let all = self.setup.iter().chain(&self.commands);
        all.filter(|command| command.exit_code != Some(0))
    }

    /// While it is pending: the commit has had its turn and failed, so the base is next.
    pub fn is_on_base(&self) -> bool {
        self.failures().next().is_some()
    }

    pub(crate) fn take(&mut self, findings: Findings) {
        if self.is_on_base() {
            return self.compare_with(&findings);
        }
        self.setup = findings.failed_setup.map(Into::into);
        self.commands = findings.verify.into_iter().map(Into::into).collect();
        if self.failures().next().is_none() {
            self.state = ProofState::Passed;
        }
    }

    /// Only a command that ran on the base can have failed there.
    fn compare_with(&mut self, base: &Findings) {
        let mut is_own = false;
        if let Some(setup) = &mut self.setup {
            setup.base_exit_code = base
                .failed_setup
                .as_ref()
                .map_or(Some(0), |failed| failed.exit_code);
            is_own = base.failed_setup.is_none();
        }
        for failed in self
            .commands
            .iter_mut()
            .filter(|command| command.exit_code != Some(0))
        {
            let on_base = base
                .verify
                .iter()
                .find(|report| report.command == failed.command);
            failed.base_exit_code = on_base.and_then(|report| report.exit_code);
            is_own |= on_base.is_none_or(|report| report.exit_code == Some(0));
        }
        self.state = if is_own {
            ProofState::Failed
        } else {
            ProofState::FailsOnBase
        };
    }

    /// A sandbox gave no result. If that was the base's, the commit's own failure stands.
    pub(crate) fn break_off(&mut self, error: &str) {
        self.state = ProofState::Failed;
        if !self.is_on_base() {
            self.error = Some(text::error_text(error));
        }
    }

    /// One line, for a commit status or the inbox.
    pub fn verdict(&self) -> String {
        let failed = || {
            text::list(
                self.failures().map(|failed| short_command(&failed.command)),
                3,
            )
        };
        match (self.state, &self.error) {
            (ProofState::Pending, _) => "Running in a fresh sandbox".into(),
            (ProofState::Passed, _) => "Passed in a fresh sandbox".into(),
            (ProofState::Failed, Some(error)) => {
                format!("Could not be run: {}", text::one_line(error, 300))
            }
            (ProofState::Failed, None) => format!("Fails in a fresh sandbox: {}", failed()),
            (ProofState::FailsOnBase, _) => format!("Fails, as it does on the base: {}", failed()),
        }
    }

    /// What failed, for a model.
    pub fn report(&self) -> String {
        let mut report = String::from(
            "This is from a fresh checkout of the pushed commit, which has no ignored file and nothing that a run \
             installed by hand.\n",
        );
        for failed in self.failures() {
            let on_base = match failed.base_exit_code {
                Some(code @ 1..) => format!(" (on the base it ends with {code})"),
                _ => String::new(),
            };
            let output = failed.output.as_deref().unwrap_or_default();
            let _ = write!(
                report,
                "\n$ {}{on_base}\n{output}\n",
                short_command(&failed.command)
            );
        }
        report
    }

    fn as_check(&self, result: CheckResult) -> Check {
        Check {
            name: CHECK_NAME.into(),
            result,
            output: self.report(),
            job: None,
            url: None,
        }
    }
}

/// Puts the proof among the checks of its commit and of the base, in place of any status that the forge holds for it.
///
/// One that passed adds nothing: it must not pass for the repository's own checks while those have yet to appear.
pub fn count_among(proof: Option<&Proof>, head: &mut Checks, base: &mut Vec<Check>) {
    head.list.retain(|check| check.name != CHECK_NAME);
    base.retain(|check| check.name != CHECK_NAME);
    let Some(proof) = proof else { return };
    let result = match proof.state {
        ProofState::Passed => return,
        ProofState::Pending => CheckResult::Running,
        ProofState::Failed if proof.error.is_some() => CheckResult::Undecided,
        ProofState::Failed | ProofState::FailsOnBase => CheckResult::Failed,
    };
    head.list.insert(0, proof.as_check(result));
    if proof.state == ProofState::FailsOnBase {
        base.push(proof.as_check(result));
    }
}
