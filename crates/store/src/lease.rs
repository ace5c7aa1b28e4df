//! Holding a lease, on a conversation or on a job.

use std::time::Duration;

use tokio::{
    sync::Notify,
    time::{Instant, timeout, timeout_at},
};

use crate::Result;

/// Calls `renew` after each `interval`, or `sooner`. Returns once the lease cannot be relied on: it has passed to
/// another, or Postgres has been away for so long that it may have.
///
/// `length` is the lease's own, or longer where nobody takes it over while Postgres is away.
pub async fn keep<Renewal: Future<Output = Result<()>>>(
    length: Duration,
    interval: Duration,
    sooner: &Notify,
    renew: impl Fn() -> Renewal,
) {
    let mut valid_until = Instant::now() + length;
    loop {
        let _ = timeout(interval, sooner.notified()).await;
        let asked = Instant::now();
        match timeout_at(valid_until, renew()).await {
            Ok(Ok(())) => valid_until = asked + length,
            Ok(Err(error)) if error.is_transient() && Instant::now() + interval < valid_until => {}
            Ok(Err(_)) | Err(_) => return,
        }
    }
}
