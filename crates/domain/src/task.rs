//! A task: an approved plan on its way to a merge.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    checks::ChecksState,
    ids::{ConversationId, SessionId, TaskId},
    names::named,
    refusal::Refusal,
    repo_name::RepoName,
};

named!(TaskStatus {
    ReadyToImplement = "ready_to_implement",
    Implementing = "implementing",
    WaitingInput = "waiting_input",
    UnderReview = "under_review",
    Completed = "completed",
    Failed = "failed",
    Cancelled = "cancelled",
});

impl TaskStatus {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled)
    }
}

named!(
    /// What a user can ask of a task.
    #[derive(JsonSchema)]
    TaskAction { Start = "start", Answer = "answer", FollowUp = "follow_up", Retry = "retry", Cancel = "cancel" }
);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: TaskId,
    pub conversation_id: ConversationId,
    pub session_id: SessionId,
    pub status: TaskStatus,
    pub title: String,
    pub repo: RepoName,
    pub base_branch: String,
    /// The commit that the plan was checked against.
    pub commit: String,
    /// The approved revision, and its text.
    pub revision: i32,
    pub plan_text: String,
    /// Always true: a run starts from the approved plan and does not plan again.
    pub skip_plan: bool,
    pub issue_url: String,
    pub issue_number: i64,
    pub branch: String,
    pub pr_url: Option<String>,
    pub pr_number: Option<i64>,
    /// The checks on the pull request's newest commit; null until there is one.
    pub checks: Option<ChecksState>,
    /// Repair runs since a person last stepped in.
    pub repairs: i32,
    /// What the task is doing or waiting for, in a few words.
    pub activity: Option<String>,
    /// Null unless the task is `waiting_input`.
    pub question: Option<Question>,
    pub error: Option<String>,
    pub steps_completed: i32,
    pub steps_total: i32,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub text: String,
    /// Suggested answers. A question of kind `drift` accepts no other.
    pub options: Vec<String>,
    pub kind: QuestionKind,
}

impl Question {
    pub fn about_repairs(situation: &str) -> Self {
        let text = format!("{situation}\n\nTry again, with a hint if you have one, or leave it to you?");
        Self { text, options: vec![TRY_AGAIN.into(), LEAVE_IT.into()], kind: QuestionKind::Repairs }
    }
}

named!(QuestionKind {
    /// The run asked.
    Run = "run",
    /// Files of the plan changed on the base branch.
    Drift = "drift",
    /// The checks still fail after the last repair.
    Repairs = "repairs",
});

pub const GO_ON: &str = "Go on";
pub const PLAN_AGAIN: &str = "Plan again";
pub const TRY_AGAIN: &str = "Try again";
pub const LEAVE_IT: &str = "Leave it to me";

/// Whether `answer` picks `option`, however it is typed.
pub fn picks(answer: &str, option: &str) -> bool {
    answer.trim().trim_end_matches(['.', '!']).replace(['_', '-'], " ").eq_ignore_ascii_case(option)
}

#[derive(Debug, Clone, PartialEq)]
pub enum TaskEvent {
    /// A run is queued, because of this action.
    Run(TaskAction),
    Asked(Question),
    /// The pull request holds all the work that there is.
    Delivered,
    Failed(String),
    Merged,
    Cancelled {
        reason: Option<String>,
    },
}

impl Task {
    pub fn apply(&mut self, event: TaskEvent) -> Result<(), Refusal> {
        use TaskStatus::*;
        let (status, question, error) = match (self.status, event) {
            (_, TaskEvent::Run(action)) => self.allow(action).map(|()| (Implementing, None, None))?,
            (Implementing | UnderReview, TaskEvent::Asked(question)) => (WaitingInput, Some(question), None),
            (Implementing | WaitingInput, TaskEvent::Delivered) if self.pr_number.is_some() => {
                (UnderReview, None, None)
            }
            (Implementing, TaskEvent::Failed(error)) => (Failed, None, Some(error)),
            (status, TaskEvent::Merged) if !status.is_finished() => (Completed, None, None),
            (status, TaskEvent::Cancelled { reason }) if !status.is_finished() => (Cancelled, None, reason),
            (status, _) => return Err(Refusal::conflict("task_state", format!("The task is {status}."))),
        };
        (self.status, self.question, self.error, self.activity) = (status, question, error, None);
        Ok(())
    }

    /// Refuses an action that the task's status rules out, naming the status.
    pub fn allow(&self, action: TaskAction) -> Result<(), Refusal> {
        use TaskStatus::*;
        let (allowed, needs) = match action {
            TaskAction::Start => (self.status == ReadyToImplement, "only one that is ready_to_implement can start"),
            TaskAction::Retry => (self.status == Failed, "only a failed one can be retried"),
            TaskAction::Answer => (self.status == WaitingInput, "it has no open question"),
            TaskAction::FollowUp => (
                matches!(self.status, UnderReview | Failed) && self.pr_number.is_some(),
                "a follow-up needs an open pull request, with no run or question pending",
            ),
            TaskAction::Cancel => (!self.status.is_finished(), "there is nothing left to cancel"),
        };
        if allowed {
            return Ok(());
        }
        Err(Refusal::conflict("task_state", format!("The task is {}: {needs}.", self.status)))
    }
}

/// The task's own branch: readable, and unique through the task's id.
pub fn branch_name(id: TaskId, title: &str) -> String {
    let title = title.to_ascii_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String = words.take(6).flat_map(|word| [crate::text::head(word, 16), "-"]).collect();
    format!("planloop/{slug}{}", id.short())
}
