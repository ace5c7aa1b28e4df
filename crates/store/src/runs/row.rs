//! A run as its row holds it.

use chrono::{DateTime, Utc};
use planloop_domain::{
    agents::Implementer,
    run::{Run, Verification},
    usage::Budget,
};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use crate::{Error, Result, error::decode};

pub(super) struct RunRow {
    pub id: Uuid,
    pub task_id: Uuid,
    pub number: i32,
    pub kind: String,
    pub implementer: Option<Json<Implementer>>,
    pub reason: Option<String>,
    pub state: String,
    pub outcome: Option<String>,
    pub error: Option<String>,
    pub base_commit: Option<String>,
    pub merges: Option<String>,
    pub resumes: Option<Uuid>,
    pub commit: Option<String>,
    pub budget: Option<Json<Budget>>,
    pub rounds: i32,
    pub tokens: i64,
    pub summary: Option<String>,
    pub verify: Json<Vec<Verification>>,
    pub waiting_for: Option<String>,
    pub runner_starts: i32,
    pub restarts: i32,
    pub losses: i32,
    pub losing_since: Option<DateTime<Utc>>,
    pub checkpoint_steps: Option<Vec<i32>>,
    pub launched: bool,
    pub steps_done_before: Vec<i32>,
    pub discarded: bool,
    pub trace_id: Uuid,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
}

/// A checked query for [`RunRow`]s, from what follows `FROM runs`.
macro_rules! select_runs {
    ($rest:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            $crate::runs::row::RunRow,
            r#"SELECT id, task_id, number, kind, reason, state, outcome, error, base_commit, resumes, commit,
                   budget AS "budget: _", rounds, tokens, summary, verify AS "verify: _", waiting_for, runner_starts,
                   launched, steps_done_before, discarded, trace_id, created_at, started_at, ended_at, restarts,
                   checkpoint_steps, implementer AS "implementer: _", merges, losses, losing_since
               FROM runs "# + $rest
            $(, $argument)*
        )
    };
}

pub(super) use select_runs;

impl TryFrom<RunRow> for Run {
    type Error = Error;

    fn try_from(row: RunRow) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            task_id: row.task_id.into(),
            number: row.number,
            kind: decode("runs.kind", &row.kind)?,
            implementer: row.implementer.map(|implementer| implementer.0),
            reason: row.reason,
            state: decode("runs.state", &row.state)?,
            outcome: row
                .outcome
                .map(|outcome| decode("runs.outcome", &outcome))
                .transpose()?,
            error: row.error,
            base_commit: row.base_commit,
            merges: row.merges,
            resumes: row.resumes.map(Into::into),
            commit: row.commit,
            budget: row.budget.map(|budget| budget.0),
            rounds: row.rounds,
            tokens: row.tokens,
            summary: row.summary,
            verify: row.verify.0,
            waiting_for: row.waiting_for,
            runner_starts: row.runner_starts,
            restarts: row.restarts,
            losses: row.losses,
            losing_since: row.losing_since,
            checkpoint_steps: row.checkpoint_steps,
            is_launched: row.launched,
            steps_done_before: row.steps_done_before,
            is_discarded: row.discarded,
            trace_id: row.trace_id,
            created_at: row.created_at,
            started_at: row.started_at,
            ended_at: row.ended_at,
        })
    }
}

/// Leaves out `rounds`, `tokens` and `cost`, which the relay counts without the conversation's lock.
pub(crate) async fn save(db: &mut PgConnection, run: &Run) -> Result<()> {
    sqlx::query!(
        "INSERT INTO runs (id, task_id, number, kind, resumes, trace_id, created_at, reason, state, outcome, error,
             base_commit, commit, budget, summary, verify, waiting_for, runner_starts, launched, steps_done_before,
             started_at, ended_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)
         ON CONFLICT (id) DO UPDATE SET reason = $8, state = $9, outcome = $10, error = $11, base_commit = $12,
             commit = $13, budget = $14, summary = $15, verify = $16, waiting_for = $17, runner_starts = $18,
             launched = $19, steps_done_before = $20, started_at = $21, ended_at = $22, discarded = $23,
             restarts = $24, checkpoint_steps = $25, implementer = $26, merges = $27, losses = $28, losing_since = $29,
             stopped_at = CASE WHEN $9 IN ('delivering', 'ended') THEN coalesce(runs.stopped_at, now()) END",
        run.id.0,
        run.task_id.0,
        run.number,
        run.kind.to_string(),
        run.resumes.map(|id| id.0),
        run.trace_id,
        run.created_at,
        run.reason,
        run.state.to_string(),
        run.outcome.map(|outcome| outcome.to_string()),
        run.error,
        run.base_commit,
        run.commit,
        run.budget.map(Json) as _,
        run.summary,
        Json(&run.verify) as _,
        run.waiting_for,
        run.runner_starts,
        run.is_launched,
        &run.steps_done_before,
        run.started_at,
        run.ended_at,
        run.is_discarded,
        run.restarts,
        run.checkpoint_steps.as_deref(),
        run.implementer.as_ref().map(Json) as _,
        run.merges,
        run.losses,
        run.losing_since
    )
    .execute(db)
    .await?;
    Ok(())
}
