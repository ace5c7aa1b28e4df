//! What passes between the server and a runner.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{RunKind, Verification, short_command};
use crate::{
    agents::Launch,
    attachment::Attachment,
    checkout::Checkout,
    environment::{Environment, Sandbox},
    history::Entry,
    lfs::Oid,
    limits,
    proof::Findings,
    repo_name::RepoName,
    text,
};

/// All that a runner is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub kind: RunKind,
    pub reason: Option<String>,
    pub repo: RepoName,
    pub base_commit: String,
    pub plan_text: String,
    /// The task's links, earlier runs and diff, as [`crate::record::briefing`] gives them.
    #[serde(default)]
    pub record: String,
    pub verify: Vec<String>,
    /// Work even if a `verify` command cannot start.
    #[serde(default)]
    pub verify_waived: bool,
    pub environment: Environment,
    pub sandbox: Option<Sandbox>,
    pub seconds_left: u64,
    pub context_tokens: usize,
    pub checkpoint: Option<Checkpoint>,
    #[serde(default)]
    pub checkout: Checkout,
    /// The files that the plan creates or changes. They are delivered even if git ignores them.
    #[serde(default)]
    pub planned_files: Vec<String>,
    #[serde(default)]
    pub warmth: Warmth,
    /// A proof is of the base, since the commands fail on the branch.
    #[serde(default)]
    pub is_base: bool,
    /// Those of the environment's variables that are the operator's.
    #[serde(default)]
    pub secret_variables: Vec<String>,
    /// `None` if the runner itself implements, or proves.
    #[serde(default)]
    pub agent: Option<Launch>,
    /// Those that the plan cites.
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// The run opens the pull request.
    #[serde(default)]
    pub is_before_pull: bool,
}

impl Brief {
    /// `text` with each secret variable's name in place of its value, unless that is too short to be a secret.
    pub fn hide_secrets(&self, text: &str) -> String {
        let variables = self.environment.env.iter();
        let secrets = variables
            .filter(|(name, value)| value.len() >= 8 && self.secret_variables.contains(name));
        secrets.fold(text.to_owned(), |text, (name, value)| {
            text.replace(value, &format!("${name}"))
        })
    }
}

/// What the warm cache has for a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warmth {
    pub is_cached: bool,
    /// It takes what this run's set-up leaves, up to this many bytes, also in place of an entry that is of no use.
    pub room: Option<u64>,
}

/// A run's work so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// A binary git patch against the base commit, in base64.
    pub patch: String,
    pub history: Vec<Entry>,
    /// From a runner: the LFS objects that it has sent, and that this patch needs.
    #[serde(default)]
    pub lfs: BTreeSet<Oid>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunResult {
    pub ending: RunEnding,
    pub work: Checkpoint,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RunEnding {
    Finished {
        summary: String,
        verify: Vec<Verification>,
    },
    Question {
        text: String,
        options: Vec<String>,
    },
    ProposesVerify {
        reason: String,
        commands: Vec<String>,
    },
    Proved(Findings),
    /// Found before the model was asked: these programs are missing.
    CannotVerify {
        programs: Vec<String>,
    },
    Budget {
        reason: String,
    },
    Failed {
        reason: String,
    },
}

impl RunEnding {
    /// A run is not trusted to keep its own account short.
    pub fn bounded(self) -> Self {
        let cut = |words: &str| text::cut(words, 20_000).into_owned();
        match self {
            Self::Finished { summary, verify } => Self::Finished {
                summary: cut(&summary),
                verify: bounded_reports(verify),
            },
            Self::Proved(Findings {
                failed_setup,
                verify,
            }) => Self::Proved(Findings {
                failed_setup: bounded_reports(Vec::from_iter(failed_setup)).pop(),
                verify: bounded_reports(verify),
            }),
            Self::Question { text, options } => {
                let options = options
                    .iter()
                    .take(10)
                    .map(|option| text::one_line(option, 300))
                    .collect();
                Self::Question {
                    text: cut(&text),
                    options,
                }
            }
            Self::ProposesVerify {
                reason,
                mut commands,
            } => {
                commands.truncate(limits::VERIFY_COMMANDS);
                commands.retain(|command| command.len() <= limits::STEP_TEXT);
                Self::ProposesVerify {
                    reason: cut(&reason),
                    commands,
                }
            }
            Self::CannotVerify { programs } => {
                let programs = programs
                    .iter()
                    .take(limits::VERIFY_COMMANDS)
                    .map(|program| short_command(program))
                    .collect();
                Self::CannotVerify { programs }
            }
            Self::Budget { reason } => Self::Budget {
                reason: text::cut(&reason, 500).into_owned(),
            },
            Self::Failed { reason } => Self::Failed {
                reason: text::error_text(&reason),
            },
        }
    }
}

fn bounded_reports(mut reports: Vec<Verification>) -> Vec<Verification> {
    // Those of the plan, and those of the repository.
    reports.truncate(2 * limits::VERIFY_COMMANDS);
    reports.retain(|report| report.command.len() <= limits::PLAN_BYTES);
    for output in reports
        .iter_mut()
        .filter_map(|report| report.output.as_mut())
    {
        *output = text::cut_middle(output, 4_000).into();
    }
    reports
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Rlimits {
    pub processes: Option<u64>,
    pub file_bytes: Option<u64>,
}

/// On an error from the relay, this header says what it means for the run. The body is in the provider's own form.
pub const RELAY_VERDICT: &str = "planloop-verdict";
/// A runner sends this header with a model call that it wants refused while there is steering to hear.
pub const RELAY_STEERABLE: &str = "planloop-steerable";
/// In a relayed stream, a comment that starts so comes before an error event, and has its cause.
pub const RELAY_FAILURE: &str = ": planloop-failure ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RelayVerdict {
    /// The agent may do better with another request.
    Refused,
    /// The gateway could not take the call just now.
    Unavailable,
    /// No further call will work.
    Failed,
    OverBudget,
    /// The user has said something that the agent must hear first.
    Steered,
}

/// The environment variables through which an executor sets up a runner.
pub mod variables {
    pub const GATEWAY_URL: &str = "PLANLOOP_RUN_GATEWAY_URL";
    /// Without it, the token is the first line of standard input.
    pub const TOKEN: &str = "PLANLOOP_RUN_TOKEN";
    /// An empty folder for the checkout and the home.
    pub const FOLDER: &str = "PLANLOOP_RUN_FOLDER";
    /// In a sandbox with no network: the Unix sockets that lead to the gateway and to the proxy.
    pub const GATEWAY_SOCKET: &str = "PLANLOOP_RUN_GATEWAY_SOCKET";
    pub const PROXY_SOCKET: &str = "PLANLOOP_RUN_PROXY_SOCKET";
    /// Stop when standard input closes.
    pub const WATCH_STDIN: &str = "PLANLOOP_RUN_WATCH_STDIN";
    /// The run has no sandbox, so its folder has another path each time, and the warm cache is of no use.
    pub const UNSANDBOXED: &str = "PLANLOOP_RUN_UNSANDBOXED";
    /// The [`super::Rlimits`] for the runner to set on itself and its commands, as JSON.
    pub const RLIMITS: &str = "PLANLOOP_RUN_RLIMITS";

    /// Only see whether the gateway can be reached.
    pub const PROBE: &str = "PLANLOOP_RUN_PROBE";
    /// Only see whether this agent starts: a [`crate::agents::Launch`], as JSON.
    pub const TRY_AGENT: &str = "PLANLOOP_RUN_TRY_AGENT";

    pub const ALL: [&str; 10] = [
        TRY_AGENT,
        UNSANDBOXED,
        RLIMITS,
        PROBE,
        GATEWAY_URL,
        TOKEN,
        FOLDER,
        GATEWAY_SOCKET,
        PROXY_SOCKET,
        WATCH_STDIN,
    ];
}
