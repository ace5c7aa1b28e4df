//! A task: an approved plan on its way to a merge. [`crate::workflow::task`] decides how it changes.

pub mod branch;
pub mod landing;
pub mod question;
pub mod reason;
pub mod scope;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use self::{
    landing::{BranchAction, BranchState, Landing},
    question::Question,
    reason::Backlog,
    scope::ScopeAnswers,
};
use crate::{
    approval::Credits,
    checks::{ChecksState, Failures, NamedCheck},
    environment::Environment,
    ids::{ConversationId, RunId, SessionId, TaskId, UserId},
    plan::Plan,
    proof::{Proof, ProofState},
    refusal::Refusal,
    repo_name::RepoName,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub conversation_id: ConversationId,
    pub session_id: SessionId,
    pub user_id: UserId,
    pub stage: Stage,
    pub title: String,
    pub repo: RepoName,
    pub base_branch: String,
    /// The approved revision, and the commit that it was checked against.
    pub revision: i32,
    pub commit: String,
    /// Drift is measured from here: the plan's commit, or a later one that the user accepted.
    pub accepted_commit: String,
    /// The commit of the base branch that the work rests on. With a pull request, that is its merge base.
    pub base_commit: String,
    /// `None` if its issue was filed before there were any.
    pub credits: Option<Credits>,
    pub issue: Link,
    /// Where the issue is someone else's: planloop's comment on it, which holds the plan.
    pub plan_comment: Option<u64>,
    /// The repository's pull request template, as the implementer filled it in.
    pub pull_text: Option<String>,
    pub branch: String,
    /// The name of the agent that does its next run.
    pub agent: String,
    pub pull: Option<PullRequest>,
    /// Requests for a pull request, counted before each is sent.
    pub pull_requests: i32,
    /// Repair runs since a person last stepped in.
    pub repairs: i32,
    /// Runs that reviews have started since the task's owner last did anything.
    pub unattended_runs: i32,
    /// The run whose saved work is not on the branch yet. The next run goes on from it.
    pub kept_work: Option<RunId>,
    /// All that the next run must be told.
    pub backlog: Backlog,
    /// What a person has put in place of the plan's `verify` commands.
    pub verify: Option<Vec<String>>,
    /// They chose to go on although one of the commands could not start.
    pub verify_waived: bool,
    /// The settings of its latest run, without the operator's variables.
    pub environment: Environment,
    pub scope: ScopeAnswers,
    /// What the task is doing, or what keeps it from following or closing its pull request.
    pub activity: Option<String>,
    /// Something that the user should know of the latest run, and that is no error.
    pub note: Option<String>,
    pub steps_completed: i32,
    pub steps_total: i32,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

/// Where a task stands, with what belongs to that alone.
#[derive(Debug, Clone, PartialEq)]
pub enum Stage {
    Ready,
    Implementing,
    Asking(Question),
    UnderReview,
    Failed { error: String },
    Completed,
    Cancelled { reason: Option<String> },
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
pub enum TaskStatus {
    ReadyToImplement,
    Implementing,
    WaitingInput,
    UnderReview,
    Completed,
    Failed,
    Cancelled,
}

/// What a user can ask of a task.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema, VariantArray,
)]
#[serde(rename_all = "snake_case")]
pub enum TaskAction {
    Start,
    Answer,
    FollowUp,
    Retry,
    Cancel,
    Discard,
    Verify,
    Prove,
    Steer,
    Update,
    Merge,
}

/// An issue or a pull request on the forge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub number: i64,
    pub url: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub link: Link,
    pub head: String,
    pub head_seen_at: DateTime<Utc>,
    /// What the head changes, against the merge base.
    pub changed_files: Vec<String>,
    /// The base branch and its head when that was measured. Release 1 knew of no merge base.
    pub measured_against: Option<String>,
    pub checks: ChecksState,
    pub named_checks: Vec<NamedCheck>,
    /// The kinds of check that the forge would not show.
    pub unread_checks: Vec<String>,
    /// The newest failing output. It outlives its commit, until the checks pass.
    pub failures: Option<Failures>,
    /// The present failure has had its repair or its question.
    pub failure_handled: bool,
    /// The user has taken over the checks, until planloop next pushes.
    pub repairs_off: bool,
    /// The plan's `verify` commands that fail on the head, as its run or its proof reported.
    pub failed_verify: Vec<String>,
    pub is_marked_ready: bool,
    /// `None` if there is nothing to run, or the head is older than proofs.
    pub proof: Option<Proof>,
    pub landing: Landing,
}

impl PullRequest {
    /// Whether it should stop being a draft now, if its checks are in this state.
    pub fn is_due_ready(&self, checks: ChecksState) -> bool {
        let is_proved = self
            .proof
            .iter()
            .all(|proof| proof.state == ProofState::Passed);
        checks.lets_pass() && is_proved && self.failed_verify.is_empty() && !self.is_marked_ready
    }
}

impl Stage {
    pub fn status(&self) -> TaskStatus {
        match self {
            Self::Ready => TaskStatus::ReadyToImplement,
            Self::Implementing => TaskStatus::Implementing,
            Self::Asking(_) => TaskStatus::WaitingInput,
            Self::UnderReview => TaskStatus::UnderReview,
            Self::Failed { .. } => TaskStatus::Failed,
            Self::Completed => TaskStatus::Completed,
            Self::Cancelled { .. } => TaskStatus::Cancelled,
        }
    }

    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Asking(question) => Some(question),
            _ => None,
        }
    }

    /// Why the task failed or was cancelled.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Failed { error } => Some(error),
            Self::Cancelled { reason } => reason.as_deref(),
            _ => None,
        }
    }
}

impl TaskStatus {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled)
    }
}

impl Task {
    /// Those of its pull request's head.
    pub fn named_checks(&self) -> &[NamedCheck] {
        self.pull.as_ref().map_or(&[], |pull| &pull.named_checks)
    }

    pub fn is_finished(&self) -> bool {
        self.stage.status().is_finished()
    }

    /// The head of its pull request or, until there is one, the commit that its work rests on.
    pub fn newest_commit(&self) -> &str {
        self.pull
            .as_ref()
            .map_or(&self.base_commit, |pull| &pull.head)
    }

    /// The plan's `verify` commands, or what a person has put in their place.
    pub fn own_verify<'a>(&'a self, plan: &'a Plan) -> &'a [String] {
        self.verify.as_ref().unwrap_or(&plan.verify)
    }

    /// The commands that its runs must pass: its own, and then the repository's.
    pub fn verify_commands(&self, plan: &Plan) -> Vec<String> {
        let own = self.own_verify(plan);
        let required = self.environment.required_verify().iter();
        own.iter()
            .chain(required.filter(|command| !own.contains(command)))
            .cloned()
            .collect()
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.pull.as_ref()?.proof.as_ref()
    }

    /// `None` unless it has an open pull request.
    pub fn landing(&self) -> Option<&Landing> {
        let pull = self.pull.as_ref().filter(|_| !self.is_finished())?;
        Some(&pull.landing)
    }

    pub fn standing(&self) -> Standing {
        Standing {
            status: self.stage.status(),
            has_pull: self.pull.is_some(),
            proof: self.proof().map(|proof| proof.state),
            branch_state: self.landing().and_then(Landing::state),
            branch_action: self.landing().and_then(Landing::action),
            has_leftovers: self.kept_work.is_some() || self.backlog.requests().next().is_some(),
        }
    }
}

/// All that decides what a user may do with a task.
#[derive(Debug, Clone, Copy)]
pub struct Standing {
    pub status: TaskStatus,
    pub has_pull: bool,
    pub proof: Option<ProofState>,
    pub branch_state: Option<BranchState>,
    pub branch_action: Option<BranchAction>,
    /// It has kept work or unanswered requests.
    pub has_leftovers: bool,
}

impl Standing {
    pub fn actions(self) -> Vec<TaskAction> {
        TaskAction::VARIANTS
            .iter()
            .copied()
            .filter(|action| self.allow(*action).is_ok() && self.is_worth_offering(*action))
            .collect()
    }

    /// More is accepted than offered: a run can end, and a base can move, before a page shows it.
    fn is_worth_offering(self, action: TaskAction) -> bool {
        match action {
            TaskAction::Steer => self.status == TaskStatus::Implementing,
            TaskAction::Update => {
                self.branch_action.is_none()
                    && matches!(
                        self.branch_state,
                        Some(BranchState::Behind | BranchState::Conflict)
                    )
            }
            TaskAction::Merge => {
                self.branch_action.is_none() && self.branch_state != Some(BranchState::Conflict)
            }
            _ => true,
        }
    }

    /// Refuses an action that is ruled out, naming the status.
    pub fn allow(self, action: TaskAction) -> Result<(), Refusal> {
        use TaskStatus::*;
        let is_at_rest = matches!(self.status, UnderReview | Failed);
        let (allowed, needs) = match action {
            TaskAction::Start => (
                self.status == ReadyToImplement,
                "only one that is ready_to_implement can start",
            ),
            TaskAction::Retry => (self.status == Failed, "only a failed one can be retried"),
            TaskAction::Answer => (self.status == WaitingInput, "it has no open question"),
            TaskAction::FollowUp => (
                is_at_rest && (self.has_pull || self.has_leftovers),
                "a follow-up needs an open pull request or kept work, with no run or question pending",
            ),
            TaskAction::Discard => (
                is_at_rest && self.has_leftovers,
                "discarding needs kept work or requests, with no run or question pending",
            ),
            TaskAction::Verify => (!self.status.is_finished(), "nothing more will be verified"),
            TaskAction::Prove => (
                (is_at_rest || self.status == WaitingInput)
                    && matches!(
                        self.proof,
                        Some(ProofState::Failed | ProofState::FailsOnBase)
                    ),
                "only a proof that has failed can be run again, with no run pending",
            ),
            TaskAction::Steer => (
                is_at_rest || matches!(self.status, Implementing | WaitingInput),
                "there is no run to steer",
            ),
            TaskAction::Update => (
                self.status == UnderReview && self.branch_action != Some(BranchAction::Merge),
                "only one that is under_review, and not being merged, can be updated",
            ),
            TaskAction::Merge => (
                self.status == UnderReview && self.branch_action != Some(BranchAction::Update),
                "only one that is under_review, and not being updated, can be merged",
            ),
            TaskAction::Cancel => (
                !self.status.is_finished(),
                "there is nothing left to cancel",
            ),
        };
        if allowed {
            return Ok(());
        }
        Err(Refusal::conflict(
            "task_state",
            format!("The task is {}: {needs}.", self.status),
        ))
    }
}
