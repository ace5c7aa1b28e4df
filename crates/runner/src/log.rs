//! The run's log, sent to the gateway as it is written.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::gateway::{Gateway, Problem};

const INTERVAL: Duration = Duration::from_millis(300);
/// Even an empty post tells the runner whether its token still works.
const HEARTBEAT: Duration = Duration::from_secs(5);
const PENDING_BYTES: usize = 128 * 1024;

#[derive(Default)]
pub(crate) struct Log(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    text: String,
    dropped: usize,
}

impl Log {
    pub fn line(&self, line: impl AsRef<str>) {
        self.write(&format!("{}\n", line.as_ref().trim_end()));
    }

    pub fn write(&self, text: &str) {
        let mut pending = self.pending();
        let kept =
            planloop_domain::text::head(text, PENDING_BYTES.saturating_sub(pending.text.len()));
        pending.text.push_str(kept);
        pending.dropped += text.len() - kept.len();
    }

    /// Text leaves the buffer only once it is sent, so that a flush that is cut short loses nothing.
    pub async fn flush(&self, gateway: &Gateway) -> Result<(), Problem> {
        let (mut text, dropped) = {
            let pending = self.pending();
            (pending.text.clone(), pending.dropped)
        };
        let sent = text.len();
        if dropped > 0 {
            text += &format!("\n[{dropped} bytes came too fast for the log]\n");
        }
        gateway.log(&text).await?;
        let mut pending = self.pending();
        pending.text.drain(..sent);
        pending.dropped -= dropped;
        Ok(())
    }

    /// Sends the log for as long as the gateway takes it, and returns why it no longer does.
    pub async fn ship(&self, gateway: &Gateway) -> anyhow::Error {
        let mut sent = Instant::now();
        loop {
            tokio::time::sleep(INTERVAL).await;
            if !self.pending().text.is_empty() || sent.elapsed() > HEARTBEAT {
                if let Err(problem) = self.flush(gateway).await {
                    return problem.into();
                }
                sent = Instant::now();
            }
        }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
