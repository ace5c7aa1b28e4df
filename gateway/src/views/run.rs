use chrono::{DateTime, Utc};
use planloop_domain::{
    agents::Implementer,
    ids::{RunId, TaskId},
    run::{self, RunKind, RunOutcome, RunState, Verification},
    usage::Budget,
};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
pub(crate) struct Run {
    id: RunId,
    task_id: TaskId,
    /// From 1, within the task.
    number: i32,
    kind: RunKind,
    /// Null until it is prepared, and for a run of release 1, which was planloop's own implementer's.
    implementer: Option<Implementer>,
    /// Why this run exists, beyond the plan: an answer, a failing check, a review.
    reason: Option<String>,
    state: RunState,
    outcome: Option<RunOutcome>,
    error: Option<String>,
    base_commit: Option<String>,
    /// The earlier run whose work this one goes on from.
    resumes: Option<RunId>,
    /// The commit made from its result.
    commit: Option<String>,
    budget: Option<Budget>,
    rounds: i32,
    tokens: i64,
    /// How often it lost its runner, and went on from its last checkpoint or its start.
    restarts: i32,
    /// The run's own account of its work.
    summary: Option<String>,
    /// The run's own report of the plan's `verify` commands.
    verify: Vec<Verification>,
    /// Shared with the log lines of the request that led to it.
    trace_id: Uuid,
    created_at: DateTime<Utc>,
    started_at: Option<DateTime<Utc>>,
    ended_at: Option<DateTime<Utc>>,
}

impl From<run::Run> for Run {
    fn from(run: run::Run) -> Self {
        Self {
            id: run.id,
            task_id: run.task_id,
            number: run.number,
            kind: run.kind,
            implementer: run.implementer,
            reason: run.reason,
            state: run.state,
            outcome: run.outcome,
            error: run.error,
            base_commit: run.base_commit,
            resumes: run.resumes,
            commit: run.commit,
            budget: run.budget,
            rounds: run.rounds,
            tokens: run.tokens,
            restarts: run.restarts,
            summary: run.summary,
            verify: run.verify,
            trace_id: run.trace_id,
            created_at: run.created_at,
            started_at: run.started_at,
            ended_at: run.ended_at,
        }
    }
}
