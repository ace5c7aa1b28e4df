//! One attempt at a job: claim its row, keep the lease, run the handler, and record what is to happen next.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;
use planloop_domain::{
    ids::JobId,
    job::{Job, Queue, backoff},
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
    jobs::{self, Context, Next},
};

const RENEW: Duration = Duration::from_secs(3);
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(super) async fn run(workers: &Workers, worker: Uuid, queue: Queue, id: JobId, release: &CancellationToken) {
    let claim = match workers.store.claim_job(id, worker).await {
        Ok(Some(claim)) => claim,
        Ok(None) => return,
        Err(error) => return tracing::warn!(job = %id, %error, "could not claim a job"),
    };
    let kind = claim.job.map(|job| job.key().0);
    let span = tracing::info_span!("job", %id, kind, attempt = claim.attempt, trace = %claim.trace);
    let context = Context { workers, store: workers.store.claiming(claim), attempt: claim.attempt };
    let attempt = async {
        let never = Notify::new();
        let outcome = tokio::select! {
            biased;
            outcome = decide(&context, claim.job) => outcome,
            () = lease::keep(LEASE, RENEW, &never, || workers.store.renew_job(claim)) => None,
            () = release.cancelled() => Some(Outcome::Release),
        };
        match &outcome {
            Some(Outcome::Retry { error, .. } | Outcome::Dead { error }) => {
                tracing::warn!(error, dead = matches!(outcome, Some(Outcome::Dead { .. })), "the attempt failed");
                workers.metrics.attempts(queue, false).inc();
            }
            Some(Outcome::Done) => {
                tracing::info!("done");
                workers.metrics.attempts(queue, true).inc();
            }
            Some(Outcome::Wait(_)) => drop(workers.metrics.attempts(queue, true).inc()),
            Some(Outcome::Release) | None => {}
        }
        let recorded = match outcome {
            Some(outcome) => workers.store.finish_job(claim, outcome).await,
            None => Err(Error::Fenced),
        };
        if let Err(error) = recorded {
            tracing::warn!(%error, "the attempt's outcome was not recorded");
            if let (Error::Fenced, Some(job)) = (error, claim.job) {
                let _ = jobs::after_losing(&workers.store, job).await;
            }
        }
    };
    attempt.instrument(span).await;
}

/// `None` if the job has passed to another worker.
async fn decide(context: &Context<'_>, job: Option<Job>) -> Option<Outcome> {
    let Some(job) = job else {
        // During a rolling upgrade, a newer worker will take it.
        return Some(Outcome::Wait(Duration::from_secs(5)));
    };
    let limit = match job {
        Job::ExecuteRun(_) => TIME_LIMIT + Duration::from_secs(context.workers.settings.budget.seconds.unsigned_abs()),
        _ => TIME_LIMIT,
    };
    let result = if context.attempt > job.max_attempts() {
        Err(Failure::Permanent("The workers that took it kept stopping.".into()))
    } else {
        match tokio::time::timeout(limit, AssertUnwindSafe(jobs::run(context, job)).catch_unwind()).await {
            Ok(Ok(result)) => result,
            Ok(Err(_panic)) => Err(Failure::Passing("planloop hit a bug; its log has the details.".into())),
            Err(_) => Err(Failure::Passing(format!("It took longer than {} minutes.", limit.as_secs() / 60))),
        }
    };
    let after = backoff(context.attempt, rand::random());
    let error = match result {
        // A refusal means that the subject has moved on or is gone, and whatever moved it queued what follows.
        Ok(Next::Done) | Err(Failure::Store(Error::Refused(_))) => return Some(Outcome::Done),
        Ok(Next::After(delay)) | Err(Failure::Limited(delay)) => return Some(Outcome::Wait(delay)),
        Err(Failure::Store(Error::Fenced)) => return None,
        Err(failure @ (Failure::Passing(_) | Failure::Store(_))) if context.attempt < job.max_attempts() => {
            return Some(Outcome::Retry { error: failure.to_string(), after });
        }
        Err(failure) => failure.to_string(),
    };
    match jobs::give_up(context, job, &error).await {
        Ok(()) | Err(Error::Refused(_)) => Some(Outcome::Dead { error }),
        Err(Error::Fenced) => None,
        // The job must not die before its user has been told.
        Err(_) => Some(Outcome::Retry { error, after }),
    }
}
