//! A task as its row holds it.

use chrono::{DateTime, Utc};
use planloop_domain::{
    approval::Credits,
    checks::{Failures, NamedCheck},
    environment::Environment,
    event::QuestionSnapshot,
    proof::Proof,
    task::{
        Link, PullRequest, Stage, Task, TaskStatus,
        landing::Landing,
        question::{Question, Topic},
        reason::Backlog,
        scope::ScopeAnswers,
    },
    workflow::task::State,
};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use crate::{Error, Result, error::decode};

pub(super) struct TaskRow {
    pub id: Uuid,
    pub conversation_id: Uuid,
    pub session_id: Uuid,
    pub user_id: Uuid,
    pub status: String,
    pub title: String,
    pub repo: String,
    pub base_branch: String,
    pub commit: String,
    pub accepted_commit: String,
    pub start_commit: Option<String>,
    pub revision: i32,
    pub issue_url: String,
    pub issue_number: i64,
    pub plan_comment: Option<i64>,
    pub credits: Option<Json<Credits>>,
    pub pull_text: Option<String>,
    pub landing: Json<Landing>,
    pub branch: String,
    pub agent: String,
    pub pr_url: Option<String>,
    pub pr_number: Option<i64>,
    pub pull_requests: i32,
    pub head_commit: Option<String>,
    pub head_seen_at: Option<DateTime<Utc>>,
    pub changed_files: Vec<String>,
    pub measured_against: Option<String>,
    pub unread_checks: Vec<String>,
    pub verify: Option<Vec<String>>,
    pub verify_waived: bool,
    pub environment: Json<Environment>,
    pub scope: Json<ScopeAnswers>,
    pub proof: Option<Json<Proof>>,
    pub checks: Option<String>,
    pub named_checks: Json<Vec<NamedCheck>>,
    pub failures: Option<Json<Failures>>,
    pub failure_handled: bool,
    pub repairs_off: bool,
    pub failed_verify: Vec<String>,
    pub marked_ready: bool,
    pub repairs: i32,
    pub unattended_runs: i32,
    pub kept_work: Option<Uuid>,
    pub backlog: Json<Backlog>,
    pub activity: Option<String>,
    pub note: Option<String>,
    pub question: Option<Json<QuestionSnapshot>>,
    pub error: Option<String>,
    pub steps_completed: i32,
    pub steps_total: i32,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

/// A checked query for [`TaskRow`]s, from what follows `FROM tasks`.
macro_rules! select_tasks {
    ($rest:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            $crate::tasks::row::TaskRow,
            r#"SELECT id, conversation_id, session_id, user_id, status, title, repo, base_branch, commit,
                   accepted_commit, start_commit, revision, issue_url, issue_number, branch, pr_url, pr_number,
                   pull_requests, head_commit, head_seen_at, changed_files, measured_against, checks, failures AS "failures: _",
                   failure_handled, repairs_off, failed_verify, marked_ready, repairs, unattended_runs, kept_work,
                   backlog AS "backlog: _", activity, note, question AS "question: _", error, steps_completed,
                   steps_total, created_at, updated_at, unread_checks, verify, verify_waived,
                   environment AS "environment: _", scope AS "scope: _", proof AS "proof: _", agent, plan_comment,
                   pull_text, landing AS "landing: _", credits AS "credits: _", named_checks AS "named_checks: _"
               FROM tasks "# + $rest
            $(, $argument)*
        )
    };
}

pub(super) use select_tasks;

impl TaskRow {
    fn take_stage(&mut self) -> Result<Stage> {
        Ok(
            match (decode("tasks.status", &self.status)?, self.question.take()) {
                (TaskStatus::ReadyToImplement, _) => Stage::Ready,
                (TaskStatus::Implementing, _) => Stage::Implementing,
                (TaskStatus::WaitingInput, Some(Json(asked))) => Stage::Asking(Question {
                    // Release 1 gave questions no id, and left at most one open for each task.
                    id: asked.id.unwrap_or(self.id.into()),
                    text: asked.text,
                    topic: Topic::of(asked.kind, asked.options, asked.commands),
                }),
                (TaskStatus::WaitingInput, None) => {
                    return Err(Error::Undecodable {
                        column: "tasks.question",
                        value: "null".into(),
                    });
                }
                (TaskStatus::UnderReview, _) => Stage::UnderReview,
                (TaskStatus::Failed, _) => Stage::Failed {
                    error: self.error.take().unwrap_or_default(),
                },
                (TaskStatus::Completed, _) => Stage::Completed,
                (TaskStatus::Cancelled, _) => Stage::Cancelled {
                    reason: self.error.take(),
                },
            },
        )
    }
}

impl TryFrom<TaskRow> for Task {
    type Error = Error;

    fn try_from(mut row: TaskRow) -> Result<Self> {
        let stage = row.take_stage()?;
        let pull = match (row.pr_number, row.pr_url, row.head_commit, row.checks) {
            (Some(number), Some(url), Some(head), Some(checks)) => Some(PullRequest {
                link: Link { number, url },
                head,
                head_seen_at: row.head_seen_at.unwrap_or(row.updated_at),
                changed_files: row.changed_files,
                measured_against: row.measured_against,
                unread_checks: row.unread_checks,
                checks: decode("tasks.checks", &checks)?,
                named_checks: row.named_checks.0,
                failures: row.failures.map(|failures| failures.0),
                failure_handled: row.failure_handled,
                repairs_off: row.repairs_off,
                failed_verify: row.failed_verify,
                is_marked_ready: row.marked_ready,
                proof: row.proof.map(|proof| proof.0),
                landing: row.landing.0,
            }),
            _ => None,
        };
        Ok(Self {
            id: row.id.into(),
            conversation_id: row.conversation_id.into(),
            session_id: row.session_id.into(),
            user_id: row.user_id.into(),
            stage,
            title: row.title,
            repo: decode("tasks.repo", &row.repo)?,
            base_branch: row.base_branch,
            revision: row.revision,
            commit: row.commit,
            base_commit: row
                .start_commit
                .unwrap_or_else(|| row.accepted_commit.clone()),
            accepted_commit: row.accepted_commit,
            issue: Link {
                number: row.issue_number,
                url: row.issue_url,
            },
            plan_comment: row.plan_comment.map(i64::cast_unsigned),
            pull_text: row.pull_text,
            credits: row.credits.map(|credits| credits.0),
            branch: row.branch,
            agent: row.agent,
            pull,
            pull_requests: row.pull_requests,
            repairs: row.repairs,
            unattended_runs: row.unattended_runs,
            kept_work: row.kept_work.map(Into::into),
            backlog: row.backlog.0,
            verify: row.verify,
            verify_waived: row.verify_waived,
            environment: row.environment.0,
            scope: row.scope.0,
            activity: row.activity,
            note: row.note,
            steps_completed: row.steps_completed,
            steps_total: row.steps_total,
            created_at: row.created_at,
            updated_at: row.updated_at,
        })
    }
}

/// Adds a new task, with its checklist.
pub(crate) async fn insert(
    db: &mut PgConnection,
    State {
        task, checklist, ..
    }: &State,
) -> Result<()> {
    sqlx::query!(
        "WITH task AS (
             INSERT INTO tasks (id, conversation_id, session_id, user_id, status, title, repo, base_branch, commit,
                 accepted_commit, revision, plan_text, issue_url, issue_number, branch, steps_total, created_at,
                 updated_at, agent, plan_comment, credits)
             SELECT $1, $2, session_id, $4, $5, $6, $7, $8, $9, $9, revision, text, $11, $12, $13, $14, $15, $15, $17, $18,
                 $19
             FROM revisions WHERE session_id = $3 AND revision = $10 RETURNING id, user_id
         )
         INSERT INTO checklists SELECT user_id, id::text, id, $16 FROM task",
        task.id.0,
        task.conversation_id.0,
        task.session_id.0,
        task.user_id.0,
        task.stage.status().to_string(),
        task.title,
        task.repo.as_str(),
        task.base_branch,
        task.commit,
        task.revision,
        task.issue.url,
        task.issue.number,
        task.branch,
        task.steps_total,
        task.created_at,
        Json(checklist) as _,
        task.agent,
        task.plan_comment.map(u64::cast_signed), task.credits.as_ref().map(Json) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub(super) async fn update(db: &mut PgConnection, task: &Task) -> Result<()> {
    let pull = task.pull.as_ref();
    sqlx::query!(
        "UPDATE tasks SET status = $2, question = $3, error = $4, accepted_commit = $5, start_commit = $6, branch = $7,
             pull_requests = $8, repairs = $9, unattended_runs = $10, kept_work = $11, backlog = $12, activity = $13,
             note = $14, steps_completed = $15, updated_at = $16, pr_number = $17, pr_url = $18, head_commit = $19,
             head_seen_at = $20, changed_files = $21, measured_against = $22, checks = $23, failures = $24,
             failure_handled = $25, repairs_off = $26, failed_verify = $27, marked_ready = $28, unread_checks = $29,
             verify = $30, verify_waived = $31, repo = $32, environment = $33, scope = $34, proof = $35,
             agent = $36, pull_text = $37, landing = $38, named_checks = $39,
            merged_at = CASE WHEN $2 = 'completed' THEN coalesce(merged_at, $16) END
         WHERE id = $1",
        task.id.0,
        task.stage.status().to_string(),
        task.stage.question().map(QuestionSnapshot::from).map(Json) as _,
        task.stage.error(),
        task.accepted_commit,
        task.base_commit,
        task.branch,
        task.pull_requests,
        task.repairs,
        task.unattended_runs,
        task.kept_work.map(|run| run.0),
        Json(&task.backlog) as _,
        task.activity,
        task.note,
        task.steps_completed,
        task.updated_at,
        pull.map(|pull| pull.link.number),
        pull.map(|pull| &pull.link.url),
        pull.map(|pull| &pull.head),
        pull.map(|pull| pull.head_seen_at),
        pull.map_or(&[][..], |pull| &pull.changed_files),
        pull.and_then(|pull| pull.measured_against.as_ref()),
        pull.map(|pull| pull.checks.to_string()),
        pull.and_then(|pull| pull.failures.as_ref()).map(Json) as _,
        pull.is_some_and(|pull| pull.failure_handled),
        pull.is_some_and(|pull| pull.repairs_off),
        pull.map_or(&[][..], |pull| &pull.failed_verify),
        pull.is_some_and(|pull| pull.is_marked_ready),
        pull.map_or(&[][..], |pull| &pull.unread_checks),
        task.verify.as_deref(),
        task.verify_waived,
        task.repo.as_str(),
        Json(&task.environment) as _,
        Json(&task.scope) as _,
        task.proof().map(Json) as _,
        task.agent,
        task.pull_text,
        Json(pull.map(|pull| pull.landing.clone()).unwrap_or_default()) as _,
        Json(task.named_checks()) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
