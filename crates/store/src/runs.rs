//! A run from its queueing to its result, and what its token allows.

use planloop_domain::{
    ids::{RunId, TaskId},
    job::Job,
    limits,
    refusal::{Ground, Refusal},
    run::{Checkpoint, LogChunk, Run, RunEnding, RunKind, RunOutcome, RunResult, RunState},
    task::{self, Question, QuestionKind, TaskAction, TaskEvent},
    text,
    usage::Budget,
};
use secrecy::{ExposeSecret, SecretString};
use sqlx::types::Json;

use crate::{
    Result, Store, found, rows,
    tasks::TaskRecord,
    tokens::{generate, hash},
    tx::Tx,
};

const LOG_PAGE: i64 = 200;

async fn load(db: impl sqlx::PgExecutor<'_>, id: RunId) -> Result<Run> {
    let row = sqlx::query_scalar!(r#"SELECT to_jsonb(r) AS "r!: Json<Run>" FROM runs r WHERE id = $1"#, id.0);
    found(row.fetch_optional(db).await?, "run")
}

impl Store {
    pub async fn run(&self, id: RunId) -> Result<Run> {
        load(&self.pool, id).await
    }

    /// Oldest first.
    pub async fn runs(&self, task: TaskId) -> Result<Vec<Run>> {
        let runs = sqlx::query_scalar!(
            r#"SELECT to_jsonb(r) AS "r!: Json<Run>" FROM runs r WHERE task_id = $1 ORDER BY number"#,
            task.0
        );
        Ok(rows(runs.fetch_all(&self.pool).await?))
    }

    /// Locks a run and its task. Refused unless the run is in one of `states`.
    pub(crate) async fn open_run(&self, id: RunId, states: &[RunState]) -> Result<(Tx<'_>, TaskRecord, Run)> {
        let task =
            sqlx::query_scalar!("SELECT task_id FROM runs WHERE id = $1", id.0).fetch_optional(&self.pool).await?;
        let (mut tx, record) = self.open_task(task.ok_or_else(|| Refusal::not_found("run"))?.into()).await?;
        let run = load(tx.db(), id).await?;
        if !states.contains(&run.state) {
            return Err(Refusal::conflict("run_state", format!("The run is {}.", run.state)).into());
        }
        Ok((tx, record, run))
    }

    pub async fn run_prepared(&self, id: RunId, base_commit: &str) -> Result<()> {
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Preparing]).await?;
        run.base_commit = Some(base_commit.into());
        tx.move_run(&mut record, &mut run, RunState::Queued).await?;
        tx.save_task(&mut record).await?;
        tx.enqueue(Job::ExecuteRun(id)).await?;
        tx.commit().await
    }

    /// Asks the user what to do, because `paths` of the plan differ at `head`.
    pub async fn run_drifted(&self, id: RunId, head: &str, paths: &[String]) -> Result<()> {
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Preparing]).await?;
        let mut names: Vec<_> = paths.iter().take(30).map(|path| planloop_domain::plan::code_span(path)).collect();
        if paths.len() > names.len() {
            names.push(format!("and {} more", paths.len() - names.len()));
        }
        let text = format!(
            "Since the plan was made, these of its files changed on {}: {}.\n\nGo on with the plan as it is, or plan again?",
            record.task.base_branch,
            names.join(", ")
        );
        let options = vec![task::GO_ON.into(), task::PLAN_AGAIN.into()];
        run.base_commit = Some(head.into());
        tx.end_run(&mut run, RunOutcome::Question, None).await?;
        record.task.apply(TaskEvent::Asked(Question { text, options, kind: QuestionKind::Drift }))?;
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    /// Starts the run if one of `slots` is free for it. Runs get their slots in the order that they were made.
    pub async fn take_slot(&self, id: RunId, slots: i64, budget: Budget) -> Result<bool> {
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Queued]).await?;
        sqlx::query!("SELECT pg_advisory_xact_lock(hashtextextended('run slots', 0))").execute(tx.db()).await?;
        let ahead = sqlx::query_scalar!(
            r#"SELECT count(*) AS "n!" FROM (
                   SELECT FROM runs WHERE state = 'running' OR (state = 'queued' AND id < $1) LIMIT $2
               ) ahead"#,
            id.0,
            slots
        );
        let free = ahead.fetch_one(tx.db()).await? < slots;
        if free {
            (run.budget, run.started_at) = (Some(budget), Some(chrono::Utc::now()));
            tx.move_run(&mut record, &mut run, RunState::Running).await?;
        } else {
            record.task.activity =
                Some(format!("Waiting for a free slot ({} at a time)", text::count(slots as usize, "run")));
        }
        tx.save_task(&mut record).await?;
        tx.commit().await?;
        Ok(free)
    }

    /// Makes a token for the run. With `replace`, its earlier tokens stop working.
    pub async fn issue_run_token(&self, id: RunId, replace: bool) -> Result<SecretString> {
        let (mut tx, ..) = self.open_run(id, &[RunState::Running]).await?;
        let token = generate(&format!("plr_{}", id.0.simple()));
        sqlx::query!(
            "UPDATE runs SET token_hashes = CASE WHEN $3 THEN ARRAY[$2::bytea] ELSE token_hashes || $2 END WHERE id = $1",
            id.0,
            hash(&token),
            replace
        )
        .execute(tx.db())
        .await?;
        tx.commit().await?;
        Ok(token)
    }

    /// The run that `token` belongs to, for as long as it is running.
    pub async fn authenticate_run(&self, token: &SecretString) -> Result<Run> {
        let id = token.expose_secret().split('_').nth(1).and_then(|id| id.parse::<uuid::Uuid>().ok());
        let run = sqlx::query_scalar!(
            r#"SELECT to_jsonb(r) AS "r!: Json<Run>" FROM runs r
               WHERE id = $1 AND state = 'running' AND $2 = ANY(token_hashes)"#,
            id,
            hash(token)
        );
        let refusal =
            || Refusal::new(Ground::Unauthenticated, "invalid_run_token", "This is not the token of a running run.");
        Ok(run.fetch_optional(&self.pool).await?.ok_or_else(refusal)?.0)
    }

    pub async fn is_launched(&self, id: RunId) -> Result<bool> {
        Ok(sqlx::query_scalar!("SELECT launched FROM runs WHERE id = $1", id.0).fetch_one(&self.pool).await?)
    }

    pub async fn mark_launched(&self, id: RunId) -> Result<()> {
        sqlx::query!("UPDATE runs SET launched = true WHERE id = $1", id.0).execute(&self.pool).await?;
        Ok(())
    }

    /// Says what a running run is waiting for, or with `None`, that it is at work.
    pub async fn set_run_activity(&self, id: RunId, waiting_for: Option<&str>) -> Result<()> {
        let (mut tx, mut record, run) = self.open_run(id, &[RunState::Running]).await?;
        record.task.activity = waiting_for.or(run.activity()).map(|text| text::one_line(text, 300));
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    /// Counts one model call against the run's budget, or refuses it.
    pub async fn spend_round(&self, id: RunId) -> Result<()> {
        let run = sqlx::query_scalar!(
            r#"UPDATE runs r SET rounds = rounds + 1 WHERE id = $1 AND rounds < (budget ->> 'rounds')::int
               RETURNING to_jsonb(r) AS "r!: Json<Run>""#,
            id.0
        );
        match run.fetch_optional(&self.pool).await? {
            Some(Json(run)) => Ok(run.require_budget(chrono::Utc::now())?),
            None => Err(self.run(id).await?.out_of_rounds().into()),
        }
    }

    /// Appends to the run's log, up to its limit.
    pub async fn append_log(&self, run: &Run, text: &str) -> Result<()> {
        let text = text::storable(&text::cut_middle(text, 256 * 1024));
        // The run's row stays locked until the insert commits, so that ids become visible in order.
        sqlx::query!(
            "WITH counted AS (
                 UPDATE runs SET log_bytes = log_bytes + octet_length($3) WHERE id = $1 AND log_bytes <= $4 RETURNING log_bytes
             )
             INSERT INTO run_logs (task_id, run_id, text)
             SELECT $2, $1, CASE WHEN log_bytes <= $4 THEN $3 ELSE $5 END FROM counted",
            run.id.0,
            run.task_id.0,
            text,
            limits::RUN_LOG_BYTES,
            "[The log has reached its size limit. The run goes on.]\n"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// The task's log after chunk `after`, and whether there is more.
    pub async fn log(&self, task: TaskId, after: i64) -> Result<(Vec<LogChunk>, bool)> {
        let chunks = sqlx::query_as!(
            LogChunk,
            "SELECT id, run_id, at, text FROM run_logs WHERE task_id = $1 AND id > $2 ORDER BY id LIMIT $3",
            task.0,
            after,
            LOG_PAGE + 1
        );
        let mut chunks = chunks.fetch_all(&self.pool).await?;
        let more = chunks.len() > LOG_PAGE as usize;
        chunks.truncate(LOG_PAGE as usize);
        Ok((chunks, more))
    }

    pub async fn run_work(&self, id: RunId) -> Result<Option<Checkpoint>> {
        let row = sqlx::query!("SELECT patch, history FROM run_work WHERE run_id = $1", id.0);
        let Some(row) = row.fetch_optional(&self.pool).await? else { return Ok(None) };
        Ok(Some(Checkpoint { patch: row.patch, history: serde_json::from_str(&row.history)? }))
    }

    /// Takes a run's result. The first one counts: it ends the run's token.
    pub async fn submit_result(&self, id: RunId, RunResult { ending, work }: RunResult) -> Result<()> {
        let history = serde_json::to_string(&work.history)?;
        let (mut tx, mut record, mut run) = self.open_run(id, &[RunState::Running]).await?;
        // A run that failed before it could do anything must not bury the checkpoint that it was given.
        if !work.history.is_empty() || matches!(ending, RunEnding::Finished { .. }) {
            sqlx::query!("INSERT INTO run_work VALUES ($1, $2, $3)", id.0, work.patch, history)
                .execute(tx.db())
                .await?;
        }
        match ending.bounded() {
            RunEnding::Finished { summary, verify } => {
                (run.summary, run.verify) = (Some(summary), verify);
                tx.move_run(&mut record, &mut run, RunState::Delivering).await?;
                tx.enqueue(Job::DeliverRun(id)).await?;
            }
            RunEnding::Question { text, options } => {
                tx.end_run(&mut run, RunOutcome::Question, None).await?;
                record.task.apply(TaskEvent::Asked(Question { text, options, kind: QuestionKind::Run }))?;
            }
            RunEnding::Budget { reason } => {
                let error = format!("{reason} Its work is kept, and a retry goes on from there.");
                tx.end_run(&mut run, RunOutcome::Budget, Some(&error)).await?;
                record.task.apply(match run.kind {
                    RunKind::Repair => TaskEvent::Asked(Question::about_repairs(&format!("The checks fail. {error}"))),
                    RunKind::Implement | RunKind::FollowUp => TaskEvent::Failed(error),
                })?;
            }
            RunEnding::Failed { reason } => tx.fail_run(&mut record, &mut run, RunOutcome::Failed, &reason).await?,
        }
        tx.save_task(&mut record).await?;
        tx.commit().await
    }

    /// Fails a run that has no result yet. Refused if it has one, or has ended.
    pub async fn run_failed(&self, id: RunId, error: &str) -> Result<()> {
        let states = [RunState::Preparing, RunState::Queued, RunState::Running];
        let (mut tx, mut record, mut run) = self.open_run(id, &states).await?;
        tx.fail_run(&mut record, &mut run, RunOutcome::Failed, error).await?;
        tx.save_task(&mut record).await?;
        tx.commit().await
    }
}

impl Tx<'_> {
    pub(crate) async fn last_run(&mut self, task: TaskId) -> Result<Option<Run>> {
        let run = sqlx::query_scalar!(
            r#"SELECT to_jsonb(r) AS "r!: Json<Run>" FROM runs r WHERE task_id = $1 ORDER BY number DESC LIMIT 1"#,
            task.0
        );
        Ok(run.fetch_optional(self.db()).await?.map(|run| run.0))
    }

    /// Adds a run, which goes on from whatever work `after` left undelivered. The caller saves the task.
    pub(crate) async fn queue_run(
        &mut self,
        record: &mut TaskRecord,
        action: TaskAction,
        kind: RunKind,
        reason: Option<String>,
        after: Option<&Run>,
    ) -> Result<()> {
        record.task.apply(TaskEvent::Run(action))?;
        let after = after
            .filter(|run| matches!(run.outcome, Some(RunOutcome::Question | RunOutcome::Budget | RunOutcome::Failed)));
        let run = sqlx::query_scalar!(
            r#"INSERT INTO runs AS r (id, task_id, number, kind, reason, state, resumes, trace_id)
               VALUES ($1, $2, (SELECT count(*) + 1 FROM runs WHERE task_id = $2), $3, $4, 'preparing',
                   coalesce((SELECT run_id FROM run_work WHERE run_id = $5), $6), $7)
               RETURNING to_jsonb(r) AS "r!: Json<Run>""#,
            RunId::generate().0,
            record.task.id.0,
            kind.as_str(),
            reason.as_deref().map(text::storable),
            after.map(|run| run.id.0),
            after.and_then(|run| run.resumes).map(|id| id.0),
            self.store.trace
        );
        let Json(run) = run.fetch_one(self.db()).await?;
        record.task.activity = run.activity().map(Into::into);
        self.enqueue(Job::PrepareRun(run.id)).await
    }

    pub(crate) async fn move_run(&mut self, record: &mut TaskRecord, run: &mut Run, state: RunState) -> Result<()> {
        let before = std::mem::replace(&mut run.state, state);
        record.task.activity = run.activity().map(Into::into);
        self.save_run(run, before).await
    }

    pub(crate) async fn end_run(&mut self, run: &mut Run, outcome: RunOutcome, error: Option<&str>) -> Result<()> {
        let before = std::mem::replace(&mut run.state, RunState::Ended);
        (run.outcome, run.error, run.ended_at) = (Some(outcome), error.map(text::error_text), Some(chrono::Utc::now()));
        self.save_run(run, before).await
    }

    pub(crate) async fn fail_run(
        &mut self,
        record: &mut TaskRecord,
        run: &mut Run,
        outcome: RunOutcome,
        error: &str,
    ) -> Result<()> {
        self.end_run(run, outcome, Some(error)).await?;
        Ok(record.task.apply(TaskEvent::Failed(text::error_text(error)))?)
    }

    pub(crate) async fn save_run(&mut self, run: &Run, before: RunState) -> Result<()> {
        sqlx::query!(
            "UPDATE runs SET state = $2, outcome = $3, error = $4, base_commit = $5, resumes = $6, commit = $7,
                 budget = $8, summary = $9, verify = $10, started_at = $11, ended_at = $12
             WHERE id = $1",
            run.id.0,
            run.state.as_str(),
            run.outcome.map(RunOutcome::as_str),
            run.error,
            run.base_commit,
            run.resumes.map(|id| id.0),
            run.commit,
            run.budget.map(Json) as _,
            run.summary,
            Json(&run.verify) as _,
            run.started_at,
            run.ended_at
        )
        .execute(self.db())
        .await?;
        if before == RunState::Running && run.state != RunState::Running {
            // Its sandbox or Job can go now.
            self.enqueue(Job::ExecuteRun(run.id)).await?;
        }
        Ok(())
    }
}
