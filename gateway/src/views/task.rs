use std::collections::HashMap;

use chrono::{DateTime, Utc};
use planloop_domain::{
    access::Grant,
    checks::ChecksState,
    event::{QuestionSnapshot, TaskSnapshot},
    ids::{ConversationId, QuestionId, SessionId, TaskId},
    proof::ProofState,
    repo_name::RepoName,
    task::{
        self, TaskAction, TaskStatus,
        landing::{BranchAction, BranchState, MergeMethod},
        question::QuestionKind,
    },
};
use planloop_store::Store;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Waiting, Waits};
use crate::problem::Result;

#[derive(Serialize, ToSchema)]
pub(crate) struct Task {
    id: TaskId,
    conversation_id: ConversationId,
    session_id: SessionId,
    status: TaskStatus,
    /// What the caller may do now.
    actions: Vec<TaskAction>,
    title: String,
    repo: RepoName,
    base_branch: String,
    /// The commit that the plan was checked against.
    commit: String,
    /// The commit of the base branch that the work rests on, and that its diff is measured from.
    base_commit: String,
    /// The newest commit of its pull request.
    head_commit: Option<String>,
    /// The approved revision, and its text.
    revision: i32,
    /// Left out only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(required, value_type = String)]
    plan_text: Option<String>,
    /// Always true: a run starts from the approved plan and does not plan again.
    skip_plan: bool,
    issue_url: String,
    issue_number: i64,
    /// The issue is someone else's: the plan is a comment on it, and a cancel leaves it open.
    from_issue: bool,
    branch: String,
    /// The name of the agent that does its runs. A start or a retry can choose another.
    agent: String,
    pr_url: Option<String>,
    pr_number: Option<i64>,
    /// The checks on the pull request's newest commit; null until there is one.
    checks: Option<ChecksState>,
    /// What a second sandbox finds on that commit; null if there is nothing to run. It counts among `checks`.
    proof: Option<ProofState>,
    /// How its open pull request stands to the base; null until that has been looked at.
    branch_state: Option<BranchState>,
    /// The files that conflict with the base.
    conflicts: Vec<String>,
    /// Those that the repository allows, its default first.
    merge_methods: Vec<MergeMethod>,
    /// What has been asked for, and is under way.
    branch_action: Option<BranchAction>,
    /// Why the last update or merge did not happen.
    forge_refusal: Option<String>,
    /// The plan's `verify` commands that fail on that commit. With any, the pull request is not marked ready.
    failed_verify: Vec<String>,
    /// The kinds of check that the forge's token may not read.
    unread_checks: Vec<String>,
    /// Repair runs since a person last stepped in.
    repairs: i32,
    /// A run has saved work that is not on the branch yet. The next run goes on from it.
    kept_work: bool,
    /// Follow-ups and reviews that no run has finished with yet.
    open_requests: usize,
    /// What the task is doing or waiting for, in a few words.
    activity: Option<String>,
    /// Always null in an event, which is about the past.
    waiting: Option<Waiting>,
    /// Something to know of the latest run, such as that it changed nothing.
    note: Option<String>,
    /// Null unless the task is `waiting_input`.
    question: Option<Question>,
    error: Option<String>,
    steps_completed: i32,
    steps_total: i32,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct Question {
    /// Null in an event that release 1 stored.
    id: Option<QuestionId>,
    text: String,
    /// Suggested answers.
    options: Vec<String>,
    /// Whether any other answer is accepted.
    free_text: bool,
    kind: QuestionKind,
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct PlanText {
    /// `false` leaves `plan_text` out of every task.
    plan_text: Option<bool>,
}

impl PlanText {
    /// The plans of these tasks, if they are wanted.
    pub(super) async fn load(
        self,
        store: &Store,
        tasks: &[TaskId],
    ) -> Result<HashMap<TaskId, String>> {
        if self.plan_text == Some(false) || tasks.is_empty() {
            return Ok(HashMap::new());
        }
        Ok(store.tasks().plan_texts(tasks).await?)
    }
}

impl Task {
    pub(super) fn new(
        task: TaskSnapshot,
        plan_text: Option<String>,
        waiting: Option<Waiting>,
        grant: &Grant,
    ) -> Self {
        let mut actions = task.standing().actions();
        actions.retain(|action| grant.allow_on_task(*action, &task.repo).is_ok());
        Self {
            actions,
            id: task.id,
            conversation_id: task.conversation_id,
            session_id: task.session_id,
            status: task.status,
            title: task.title,
            repo: task.repo,
            base_branch: task.base_branch,
            base_commit: task.base_commit.unwrap_or_else(|| task.commit.clone()),
            commit: task.commit,
            head_commit: task.head_commit,
            revision: task.revision,
            plan_text,
            skip_plan: true,
            issue_url: task.issue_url,
            issue_number: task.issue_number,
            from_issue: task.from_issue,
            branch: task.branch,
            agent: task.agent,
            pr_url: task.pr_url,
            pr_number: task.pr_number,
            checks: task.checks,
            proof: task.proof,
            branch_state: task.branch_state,
            conflicts: task.conflicts,
            merge_methods: task.merge_methods,
            branch_action: task.branch_action,
            forge_refusal: task.forge_refusal,
            failed_verify: task.failed_verify,
            unread_checks: task.unread_checks,
            repairs: task.repairs,
            kept_work: task.kept_work,
            open_requests: task.open_requests,
            activity: task.activity,
            waiting,
            note: task.note,
            question: task.question.map(Into::into),
            error: task.error,
            steps_completed: task.steps_completed,
            steps_total: task.steps_total,
            created_at: task.created_at,
            updated_at: task.updated_at,
        }
    }
}

impl From<QuestionSnapshot> for Question {
    fn from(
        QuestionSnapshot {
            id,
            text,
            options,
            kind,
            ..
        }: QuestionSnapshot,
    ) -> Self {
        Self {
            id,
            text,
            options,
            free_text: kind.takes_words(),
            kind,
        }
    }
}

pub(crate) async fn tasks(
    store: &Store,
    all: &[task::Task],
    plan_text: PlanText,
    grant: &Grant,
) -> Result<Vec<Task>> {
    let ids: Vec<_> = all.iter().map(|one| one.id).collect();
    let mut plans = plan_text.load(store, &ids).await?;
    let mut waits = Waits::of(store, ids.iter().map(|id| id.0)).await?;
    Ok(all
        .iter()
        .map(|one| {
            Task::new(
                one.into(),
                plans.remove(&one.id),
                waits.take(one.id.0),
                grant,
            )
        })
        .collect())
}

pub(crate) async fn task(
    store: &Store,
    one: task::Task,
    plan_text: PlanText,
    grant: &Grant,
) -> Result<Task> {
    Ok(tasks(store, &[one], plan_text, grant).await?.remove(0))
}
