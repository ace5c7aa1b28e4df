//! A run's token, and what it allows.

use std::time::Duration;

use planloop_domain::{
    history::Entry,
    ids::RunId,
    refusal::{Refusal, RefusalKind},
    run::{Checkpoint, Run, RunEnding, RunKind, RunResult},
    task::reason::Steer,
    workflow::task::{Input, RunNews},
};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{PgConnection, PgExecutor};

use super::{Runs, lfs, row::select_runs};
use crate::{
    Result,
    jobs::Claim,
    tasks,
    tokens::{generate, hash},
    tx::Writer,
};

/// Shows that a request carried the token of this running run.
pub struct RunPass {
    pub run: Run,
    token_hash: Vec<u8>,
}

fn invalid_token() -> Refusal {
    Refusal::new(
        RefusalKind::Unauthenticated,
        "invalid_run_token",
        "This is not the token of a running run.",
    )
}

/// The run that a token claims to be for.
pub fn run_of(token: &SecretString) -> Option<RunId> {
    token.expose_secret().split('_').nth(1)?.parse().ok()
}

pub(super) async fn prove_token(
    db: impl PgExecutor<'_>,
    run: RunId,
    token_hash: &[u8],
) -> Result<()> {
    let valid = sqlx::query!(
        "SELECT id FROM runs WHERE id = $1 AND state = 'running' AND $2 = ANY(token_hashes)",
        run.0,
        token_hash
    );
    Ok(valid
        .fetch_optional(db)
        .await?
        .map(drop)
        .ok_or_else(invalid_token)?)
}

impl RunPass {
    pub(crate) async fn prove(&self, db: impl PgExecutor<'_>) -> Result<()> {
        prove_token(db, self.run.id, &self.token_hash).await
    }
}

impl Runs<'_> {
    /// The token for a local runner, which starts from the run's last checkpoint. Earlier tokens stop working.
    pub async fn replace_token(self, claim: &Claim, run: &Run) -> Result<SecretString> {
        self.issue_token(claim, run, RunNews::RunnerStarting, false)
            .await
    }

    /// A further token, for a Pod. One from an earlier attempt may be in use, so it stays valid.
    pub async fn add_token(self, claim: &Claim, run: &Run) -> Result<SecretString> {
        self.issue_token(
            claim,
            run,
            RunNews::WaitingFor(Some("Waiting for its Pod".into())),
            true,
        )
        .await
    }

    async fn issue_token(
        self,
        claim: &Claim,
        run: &Run,
        news: RunNews,
        keep_earlier: bool,
    ) -> Result<SecretString> {
        let (mut tx, state) = self.0.tasks().open(Writer::Job(claim), run.task_id).await?;
        tasks::apply(&mut tx, &state, Input::Run(run.id, news)).await?;
        let token = generate(&format!("plr_{}", run.id.0.simple()));
        sqlx::query!(
            "UPDATE runs SET token_hashes = CASE WHEN $3 THEN token_hashes || $2::bytea ELSE ARRAY[$2] END,
                 model_wait_until = NULL
             WHERE id = $1",
            run.id.0,
            hash(&token),
            keep_earlier
        )
        .execute(tx.db())
        .await?;
        tx.commit().await?;
        Ok(token)
    }

    /// Reports that the run's runner is gone. Its token ends, in case it is not. Returns whether the run keeps losing them.
    pub async fn lose_runner(
        self,
        claim: &Claim,
        run: &Run,
        reason: String,
        retry_for: Duration,
    ) -> Result<bool> {
        let (mut tx, state) = self.0.tasks().open(Writer::Job(claim), run.task_id).await?;
        let news = RunNews::Lost { reason, retry_for };
        let after = tasks::apply(&mut tx, &state, Input::Run(run.id, news)).await?;
        sqlx::query!(
            "UPDATE runs SET token_hashes = '{}' WHERE id = $1",
            run.id.0
        )
        .execute(tx.db())
        .await?;
        tx.commit().await?;
        let mut runs = after.runs.iter().chain(&after.proofs);
        Ok(runs.any(|stored| stored.id == run.id && stored.keeps_losing_runners()))
    }

    pub async fn authenticate(self, token: &SecretString) -> Result<RunPass> {
        let token_hash = hash(token);
        let row = select_runs!(
            "WHERE id = $1 AND state = 'running' AND $2 = ANY(token_hashes)",
            run_of(token).map(|id| id.0),
            token_hash
        );
        let run = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or_else(invalid_token)?
            .try_into()?;
        Ok(RunPass { run, token_hash })
    }

    pub async fn save_checkpoint(self, pass: &RunPass, work: &Checkpoint) -> Result<()> {
        let (mut tx, state) = self
            .0
            .tasks()
            .open(Writer::Runner(pass), pass.run.task_id)
            .await?;
        save_work(tx.db(), pass.run.id, work).await?;
        tasks::apply(&mut tx, &state, Input::Checkpoint(pass.run.id)).await?;
        tx.commit().await
    }

    /// All that has been said to the run, which thereby counts as heard.
    pub async fn hear_steering(self, pass: &RunPass) -> Result<Vec<Steer>> {
        let tasks = self.0.tasks();
        let mut task = tasks.get(pass.run.task_id).await?;
        if task.backlog.has_unheard_steering() {
            task = tasks
                .decide(Writer::Runner(pass), task.id, Input::Heard(pass.run.id))
                .await?
                .task;
        }
        Ok(task.backlog.steering().cloned().collect())
    }

    /// Takes a run's result. The first one counts: it ends the run's token.
    pub async fn submit(self, pass: &RunPass, RunResult { ending, work }: RunResult) -> Result<()> {
        let run = pass.run.id;

        // A run that failed before it could do anything has no work to take the place of what it was given.
        let has_replied = work
            .history
            .iter()
            .any(|entry| matches!(entry, Entry::Assistant { .. }));
        let has_saved_work = pass.run.kind != RunKind::Prove
            && (has_replied
                || !work.patch.is_empty()
                || matches!(ending, RunEnding::Finished { .. }));

        let (mut tx, state) = self
            .0
            .tasks()
            .open(Writer::Runner(pass), pass.run.task_id)
            .await?;
        if has_saved_work {
            save_work(tx.db(), run, &work).await?;
        }
        tasks::apply(
            &mut tx,
            &state,
            Input::Result {
                run,
                ending,
                has_saved_work,
            },
        )
        .await?;
        tx.commit().await
    }
}

async fn save_work(db: &mut PgConnection, run: RunId, work: &Checkpoint) -> Result<()> {
    sqlx::query!(
        "INSERT INTO run_work VALUES ($1, $2, $3) ON CONFLICT (run_id) DO UPDATE SET patch = $2, history = $3",
        run.0,
        work.patch,
        serde_json::to_string(&work.history)?
    )
    .execute(&mut *db)
    .await?;
    lfs::keep_only(db, run, &work.lfs).await
}
