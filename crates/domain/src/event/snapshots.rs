//! A session or a task as its user saw it at one moment. These are stored in events, so they must go on reading what
//! every release has written.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    agents::BUILTIN,
    approval::GivenApproval,
    checks::ChecksState,
    ids::{ConversationId, QuestionId, SessionId, TaskId},
    proof::ProofState,
    repo_name::RepoName,
    session::{Phase, Session, SessionStatus},
    task::{
        Standing, Task, TaskStatus,
        landing::{BranchAction, BranchState, MergeMethod},
        question::{Question, QuestionKind, Topic},
    },
};

fn one() -> i32 {
    1
}

fn builtin() -> String {
    BUILTIN.into()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionSnapshot {
    pub id: SessionId,
    pub conversation_id: ConversationId,
    pub status: SessionStatus,
    pub phase: Option<Phase>,
    pub repo: RepoName,
    pub description: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue_number: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue_url: Option<String>,
    pub base_branch: Option<String>,
    pub commit: Option<String>,
    pub revision: Option<i32>,
    pub task_id: Option<TaskId>,
    #[serde(default = "builtin")]
    pub agent: String,
    #[serde(default)]
    pub approvals: Vec<GivenApproval>,
    #[serde(default = "one")]
    pub approvals_needed: i32,
    pub error: Option<String>,
    pub first_seq: i64,
    pub last_seq: Option<i64>,
    pub created_at: DateTime<Utc>,
}

impl From<&Session> for SessionSnapshot {
    fn from(session: &Session) -> Self {
        Self {
            id: session.id,
            conversation_id: session.conversation_id,
            status: session.status,
            phase: session.phase,
            repo: session.repo.clone(),
            description: session.description.clone(),
            issue_number: session.issue_number,
            issue_url: session.issue_url.clone(),
            base_branch: session.base_branch.clone(),
            commit: session.commit.clone(),
            revision: session.revision,
            task_id: session.task_id,
            agent: session.agent.clone(),
            approvals: session.approvals.iter().map(Into::into).collect(),
            approvals_needed: session.approvals_needed,
            error: session.error.clone(),
            first_seq: session.first_seq,
            last_seq: session.last_seq,
            created_at: session.created_at,
        }
    }
}

/// It leaves out the plan, which never changes and is stored once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskSnapshot {
    pub id: TaskId,
    pub conversation_id: ConversationId,
    pub session_id: SessionId,
    pub status: TaskStatus,
    pub title: String,
    pub repo: RepoName,
    pub base_branch: String,
    pub commit: String,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    pub revision: i32,
    pub issue_url: String,
    pub issue_number: i64,
    #[serde(default)]
    pub from_issue: bool,
    pub branch: String,
    #[serde(default = "builtin")]
    pub agent: String,
    pub pr_url: Option<String>,
    pub pr_number: Option<i64>,
    pub checks: Option<ChecksState>,
    pub proof: Option<ProofState>,
    pub branch_state: Option<BranchState>,
    #[serde(default)]
    pub conflicts: Vec<String>,
    #[serde(default)]
    pub merge_methods: Vec<MergeMethod>,
    pub branch_action: Option<BranchAction>,
    pub forge_refusal: Option<String>,
    #[serde(default)]
    pub failed_verify: Vec<String>,
    #[serde(default)]
    pub unread_checks: Vec<String>,
    pub repairs: i32,
    #[serde(default)]
    pub kept_work: bool,
    #[serde(default)]
    pub open_requests: usize,
    pub activity: Option<String>,
    pub note: Option<String>,
    pub question: Option<QuestionSnapshot>,
    pub error: Option<String>,
    pub steps_completed: i32,
    pub steps_total: i32,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuestionSnapshot {
    pub id: Option<QuestionId>,
    pub text: String,
    pub options: Vec<String>,
    pub kind: QuestionKind,
    /// The `verify` commands that it proposes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
}

impl TaskSnapshot {
    pub fn standing(&self) -> Standing {
        Standing {
            status: self.status,
            has_pull: self.pr_number.is_some(),
            proof: self.proof,
            branch_state: self.branch_state,
            branch_action: self.branch_action,
            has_leftovers: self.kept_work || self.open_requests > 0,
        }
    }
}

impl From<&Task> for TaskSnapshot {
    fn from(task: &Task) -> Self {
        let pull = task.pull.as_ref();
        let landing = task.landing().cloned().unwrap_or_default();
        Self {
            id: task.id,
            conversation_id: task.conversation_id,
            session_id: task.session_id,
            status: task.stage.status(),
            title: task.title.clone(),
            repo: task.repo.clone(),
            base_branch: task.base_branch.clone(),
            commit: task.commit.clone(),
            base_commit: Some(task.base_commit.clone()),
            head_commit: pull.map(|pull| pull.head.clone()),
            revision: task.revision,
            issue_url: task.issue.url.clone(),
            issue_number: task.issue.number,
            from_issue: task.plan_comment.is_some(),
            branch: task.branch.clone(),
            agent: task.agent.clone(),
            pr_url: pull.map(|pull| pull.link.url.clone()),
            pr_number: pull.map(|pull| pull.link.number),
            checks: pull.map(|pull| pull.checks),
            proof: task.proof().map(|proof| proof.state),
            branch_state: landing.state(),
            conflicts: landing.conflicts().into(),
            branch_action: landing.action(),
            merge_methods: landing.methods,
            forge_refusal: landing.refusal,
            failed_verify: pull
                .map(|pull| pull.failed_verify.clone())
                .unwrap_or_default(),
            unread_checks: pull
                .map(|pull| pull.unread_checks.clone())
                .unwrap_or_default(),
            repairs: task.repairs,
            kept_work: task.kept_work.is_some(),
            open_requests: task.backlog.requests().count(),
            activity: task.activity.clone(),
            note: task.note.clone(),
            question: task.stage.question().map(Into::into),
            error: task.stage.error().map(Into::into),
            steps_completed: task.steps_completed,
            steps_total: task.steps_total,
            created_at: task.created_at,
            updated_at: task.updated_at,
        }
    }
}

impl From<&Question> for QuestionSnapshot {
    fn from(question: &Question) -> Self {
        Self {
            id: Some(question.id),
            text: question.text.clone(),
            options: question.options(),
            kind: question.kind(),
            commands: match &question.topic {
                Topic::Verify { proposed } => proposed.clone(),
                _ => Vec::new(),
            },
        }
    }
}
