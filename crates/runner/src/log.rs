//! The run's log, sent to the gateway as it is written.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use planloop_domain::text;
use tokio_util::sync::CancellationToken;

use crate::gateway::{Gateway, Problem};

const INTERVAL: Duration = Duration::from_millis(300);
/// Even an empty post tells the runner whether its token still works.
const HEARTBEAT: Duration = Duration::from_secs(5);
const POST_BYTES: usize = 128 * 1024;
/// While the gateway is away, the middle of what waits is dropped beyond this size.
const WAITING_BYTES: usize = 2 * 1024 * 1024;

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<String>>);

impl Log {
    pub fn line(&self, line: impl AsRef<str>) {
        self.write(&format!("{}\n", line.as_ref().trim_end()));
    }

    pub fn write(&self, more: &str) {
        let mut waiting = self.waiting();
        waiting.push_str(more);
        if waiting.len() > WAITING_BYTES {
            // The start that this keeps is longer than a post, which may be under way.
            *waiting = text::cut_middle(&waiting, WAITING_BYTES / 2).into();
        }
    }

    async fn flush(&self, gateway: &Gateway) -> Result<(), Problem> {
        loop {
            let post = text::head(&self.waiting(), POST_BYTES).to_owned();
            gateway.log(&post).await?;
            let mut waiting = self.waiting();
            waiting.drain(..post.len());
            if waiting.is_empty() || post.len() < POST_BYTES / 2 {
                return Ok(());
            }
        }
    }

    /// Sends the log until it is `complete`, or the gateway no longer takes it. A post is never broken off, since it
    /// may have arrived, and sending it again would double its text.
    pub async fn ship(
        &self,
        gateway: &Gateway,
        complete: &CancellationToken,
    ) -> Result<(), Problem> {
        let mut sent = Instant::now();
        while complete
            .run_until_cancelled(tokio::time::sleep(INTERVAL))
            .await
            .is_some()
        {
            if !self.waiting().is_empty() || sent.elapsed() > HEARTBEAT {
                self.flush(gateway).await?;
                sent = Instant::now();
            }
        }
        self.flush(gateway).await
    }

    fn waiting(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
