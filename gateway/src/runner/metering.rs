//! What every model call of a run goes through: it is counted however it ends, and over when the run is.

use std::time::Duration;

use actix_web::http::StatusCode;
use backon::{ConstantBuilder, Retryable};
use chrono::Utc;
use planloop_agent::model::{OnProgress, Progress};
use planloop_domain::usage::Usage;
use planloop_store::{Store, runs::CallPass, usage::Purpose};

use crate::{
    Gateway,
    problem::{Problem, Result},
};

/// As long as a runner waits for its answer.
const CALL_LIMIT: Duration = Duration::from_secs(3600);
/// The token has only just been checked, and checking it again would hold up the call's start.
const HEAD_START: Duration = Duration::from_millis(100);

/// Must run in a task of its own, so that a run cannot escape the count by hanging up.
pub(super) async fn metered<T>(
    gateway: &Gateway,
    pass: &CallPass,
    call: impl AsyncFnOnce(OnProgress<'_>) -> Result<T>,
) -> Result<T> {
    let store = &gateway.store;
    let mut used = Usage::default();
    let mut on_progress = |progress: Progress| match progress {
        Progress::Used(so_far) => used = so_far,
        Progress::Waiting { error, pause } => {
            let store = store.clone();
            let pass = pass.clone();
            let error = error.to_owned();
            tokio::spawn(async move {
                store
                    .waits()
                    .run_waits(&pass, &error, Utc::now() + pause)
                    .await
            });
        }
        Progress::Begin | Progress::Text(_) | Progress::Blind(_) => {}
    };
    let answer = tokio::select! {
        answer = call(&mut on_progress) => answer,
        problem = run_is_over(store, pass) => Err(problem),
    };

    if used.total() > 0 {
        // The answer is paid for, so it waits for a Postgres that is away.
        let purpose = Purpose::Run(pass.task, pass.run);
        (|| store.usage().record(pass.user, purpose, used))
            .retry(ConstantBuilder::new().with_max_times(600))
            .when(planloop_store::Error::is_transient)
            .await?;
    }
    answer
}

pub(super) fn model_failed(why: impl ToString) -> Problem {
    Problem::new(
        StatusCode::FAILED_DEPENDENCY,
        "model_failed",
        why.to_string(),
    )
}

/// Returns once the run has ended, or another runner has taken it over.
async fn run_is_over(store: &Store, pass: &CallPass) -> Problem {
    tokio::time::sleep(HEAD_START).await;
    let check = || async {
        Ok(store
            .runs()
            .confirm(pass)
            .await
            .err()
            .filter(|error| error.has_moved_on()))
    };
    match store
        .events()
        .wait_for(pass.conversation, CALL_LIMIT, check)
        .await
    {
        Ok(Some(error)) | Err(error) => error.into(),
        Ok(None) => model_failed("The model took longer than an hour."),
    }
}
