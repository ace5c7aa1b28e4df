//! A run's model calls: one at a time, within its budget, counted however they end, and over when the run is.

use std::{sync::Arc, time::Duration};

use actix_web::{
    http::StatusCode,
    web::{Data, Json, Payload},
};
use backon::{ConstantBuilder, Retryable};
use chrono::Utc;
use planloop_agent::model::{ModelError, Progress, Reply, Request};
use planloop_agent::patience::Patience;
use planloop_domain::{task::Task, usage::Usage};
use planloop_store::{Store, runs::RunPass, usage::Purpose};

use super::{HISTORY_BYTES, Implementing};
use crate::{
    Gateway,
    extract::{parse_json, read_body},
    problem::{Problem, Result},
};

/// As long as a runner waits for its answer.
const CALL_LIMIT: Duration = Duration::from_secs(3600);

pub(super) async fn relay(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
    payload: Payload,
) -> Result<Json<Reply>> {
    let turns = gateway.relays.get(pass.run.id);
    // A task of its own, so that a run cannot escape the count by hanging up.
    let counted = actix_web::rt::spawn(async move {
        let store = &gateway.store;
        let pass = Arc::new(pass);
        let task = store.tasks().get(pass.run.task_id).await?;
        let _turn = turns.lock().await;

        let mut used = Usage::default();
        let answer = tokio::select! {
            answer = call(&gateway, &pass, &task, payload, &mut used) => answer,
            problem = run_is_over(store, &pass, &task) => Err(problem),
        };
        if used.total() > 0 {
            // The answer is paid for, so it waits for a Postgres that is away.
            let record = || {
                store
                    .usage()
                    .record(task.user_id, Purpose::Run(task.id, pass.run.id), used)
            };
            record
                .retry(ConstantBuilder::new().with_max_times(600))
                .when(planloop_store::Error::is_transient)
                .await?;
        }
        answer.map(Json)
    });
    counted.await.map_err(Problem::internal)?
}

/// `used` is kept up to date, so that it is right whenever the call is dropped.
async fn call(
    gateway: &Gateway,
    pass: &Arc<RunPass>,
    task: &Task,
    payload: Payload,
    used: &mut Usage,
) -> Result<Reply> {
    let store = &gateway.store;
    let request: Request = parse_json(&read_body(payload.into_inner(), HISTORY_BYTES).await?)?;
    store
        .usage()
        .require_daily_budget(task.user_id, gateway.chat.daily_tokens)
        .await?;
    store.runs().spend_round(pass).await?;

    let mut on_progress = |progress: Progress| match progress {
        Progress::Used(so_far) => *used = so_far,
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
        Progress::Begin | Progress::Text(_) => {}
    };
    gateway
        .chat
        .model
        .reply_with(Patience::LONG, &request, &mut on_progress)
        .await
        .map_err(|error| {
            let code = if error == ModelError::ContextTooLong {
                "context_too_long"
            } else {
                "model_failed"
            };
            Problem::new(StatusCode::FAILED_DEPENDENCY, code, error.to_string())
        })
}

/// Returns once the run has ended, or another runner has taken it over.
async fn run_is_over(store: &Store, pass: &RunPass, task: &Task) -> Problem {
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
        .wait_for(task.conversation_id, CALL_LIMIT, check)
        .await
    {
        Ok(Some(error)) | Err(error) => error.into(),
        Ok(None) => Problem::new(
            StatusCode::FAILED_DEPENDENCY,
            "model_failed",
            "The model took longer than an hour.",
        ),
    }
}
