//! One attempt at a job: claim its row, keep the lease, run the handler, and record what is to happen next.

use std::{panic::AssertUnwindSafe, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::FutureExt;
use planloop_domain::{
    ids::JobId,
    job::{Job, Queue},
};
use planloop_store::{
    Error,
    jobs::{LEASE, Outcome},
    lease,
};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use uuid::Uuid;

use crate::{
    Workers,
    failure::Failure,
    jobs::{self, Context, Next, TimeLimit},
    renames,
};

const RENEW: Duration = Duration::from_secs(3);
/// Jitter adds up to as much again, so the pauses double from at most half a second to at most five minutes.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(150))
    .with_jitter()
    .without_max_times();
/// The longest pause while a fault may still prove brief, so that work goes on soon after it.
const BRISK_PAUSE: Duration = Duration::from_secs(8);
/// A job whose attempts went on failures is not to blame for the next worker that stops.
const SPARE_ATTEMPTS: i32 = 3;

pub(super) async fn run(
    workers: &Workers,
    worker: Uuid,
    queue: Queue,
    id: JobId,
    release: &CancellationToken,
) {
    let claim = match workers.store.jobs().claim(id, worker).await {
        Ok(Some(claim)) => claim,
        Ok(None) => return,
        Err(error) => return tracing::warn!(job = %id, %error, "could not claim a job"),
    };
    let kind = claim.job.map(Job::kind);
    let span = tracing::info_span!("job", %id, kind, attempt = claim.attempt, trace = %claim.trace);
    let context = Context {
        workers,
        store: workers.store.traced(claim.trace),
        claim,
    };
    let attempt = async {
        let never = Notify::new();
        let patience = claim
            .job
            .map_or(LEASE, |job| jobs::handler(job).outlives_postgres_by());
        let outcome = tokio::select! {
            biased;
            outcome = work(&context) => outcome,
            () = lease::keep(patience, RENEW, &never, || workers.store.jobs().renew(&claim)) => None,
            () = release.cancelled() => Some(Outcome::Release),
        };
        match &outcome {
            Some(Outcome::Failed { error }) => {
                tracing::info!(error, "its work failed");
                workers.metrics.attempts(queue, false).inc();
            }
            Some(
                Outcome::Retry { error, .. }
                | Outcome::Repeat { error, .. }
                | Outcome::Dead { error },
            ) => {
                tracing::warn!(
                    error,
                    dead = matches!(outcome, Some(Outcome::Dead { .. })),
                    "the attempt failed"
                );
                workers.metrics.attempts(queue, false).inc();
            }
            Some(Outcome::Done) => {
                tracing::info!("done");
                workers.metrics.attempts(queue, true).inc();
            }
            Some(Outcome::Wait(_) | Outcome::HeldUp { .. }) => {
                workers.metrics.attempts(queue, true).inc();
            }
            Some(Outcome::Release) | None => {}
        }
        let recorded = match outcome {
            Some(outcome) => workers.store.jobs().finish(&claim, outcome).await,
            None => Err(Error::Fenced),
        };
        if let Err(error) = recorded {
            tracing::warn!(%error, "the attempt's outcome was not recorded");
            if let (Error::Fenced, Some(job)) = (error, claim.job) {
                let _ = jobs::handler(job).after_losing(&workers.store).await;
            }
        }
    };
    attempt.instrument(span).await;
}

/// `None` if the job has passed to another worker.
async fn work(context: &Context<'_>) -> Option<Outcome> {
    let Some(handler) = context.claim.job.map(jobs::handler) else {
        // During a rolling upgrade, a newer worker will take it.
        return Some(Outcome::Wait(Duration::from_secs(5)));
    };
    let policy = handler.policy();
    let attempt = context.claim.attempt;
    let limit = Duration::from_secs(match policy.time_limit {
        TimeLimit::Minutes(minutes) => 60 * minutes,
        TimeLimit::MinutesAfterRun(minutes) => {
            60 * minutes + context.workers.settings.budget.seconds.unsigned_abs()
        }
    });
    let has_failed = !context.claim.failing_for.is_zero();
    let spare = if has_failed { SPARE_ATTEMPTS } else { 0 };
    let result = if attempt > policy.attempts + spare {
        Err(Failure::Permanent(
            "The workers that took it kept stopping.".into(),
        ))
    } else {
        match tokio::time::timeout(limit, AssertUnwindSafe(handler.run(context)).catch_unwind())
            .await
        {
            Ok(Ok(result)) => result,
            Ok(Err(_panic)) => Err(Failure::Passing(
                "planloop hit a bug; its log has the details.".into(),
            )),
            Err(_) => Err(Failure::Passing(format!(
                "It took longer than {} minutes.",
                limit.as_secs() / 60
            ))),
        }
    };

    let result = match (result, context.claim.job) {
        (Err(Failure::Moved(message)), Some(job)) => match renames::follow(context, job).await {
            Ok(true) => Ok(Next::After(Duration::ZERO)),
            Ok(false) => Err(Failure::Passing(message)),
            Err(failure) => Err(failure),
        },
        (result, _) => result,
    };

    let after = BACK_OFF
        .build()
        .take(attempt.clamp(1, 16) as usize)
        .last()
        .unwrap_or_default();
    let error = match result {
        Ok(Next::Done) => return Some(Outcome::Done),
        Ok(Next::Failed(error)) => return Some(Outcome::Failed { error }),
        Ok(Next::After(delay)) => return Some(Outcome::Wait(delay)),
        Err(Failure::HeldUp { reason, after }) => return Some(Outcome::HeldUp { reason, after }),
        // Whatever moved the subject on has queued what follows.
        Err(Failure::Store(error)) if error.has_moved_on() => return Some(Outcome::Done),
        Err(Failure::Store(Error::Fenced)) => return None,
        Err(failure @ (Failure::Passing(_) | Failure::Store(_))) => {
            let error = failure.to_string();
            let is_last = attempt >= policy.attempts;
            let may_be_brief = context.claim.failing_for < context.workers.settings.retry_for;
            if may_be_brief && (is_last || after > BRISK_PAUSE) {
                let after = after.min(BRISK_PAUSE);
                return Some(Outcome::Repeat { error, after });
            }
            if !is_last {
                return Some(Outcome::Retry { error, after });
            }
            error
        }
        Err(failure) => failure.to_string(),
    };
    match handler.last_words(context, &error).await {
        Err(Error::Fenced) => None,
        // The job must not die before its user has been told.
        Err(untold) if !untold.has_moved_on() => Some(Outcome::Retry { error, after }),
        _ => Some(Outcome::Dead { error }),
    }
}
