//! How long a failing model call is tried again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// Attempts that fail after the model has begun to answer are paid for, so they are few for every caller.
const PAID_RETRIES: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    retries: usize,
    /// A provider that asks for a longer wait than this is reported, not waited for.
    longest_wait: Duration,
}

impl Patience {
    /// Someone is watching, and can press Retry.
    pub const SHORT: Self = Self {
        retries: 3,
        longest_wait: Duration::from_secs(60),
    };
    /// For a run: about ten minutes of an overloaded provider.
    pub const LONG: Self = Self {
        retries: 44,
        longest_wait: Duration::from_secs(10 * 60),
    };

    pub(crate) fn pauses(self) -> Pauses {
        let back_off = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(10))
            .with_jitter()
            .with_max_times(self.retries);
        Pauses {
            back_off: back_off.build(),
            longest_wait: self.longest_wait,
            paid_retries: 0,
        }
    }
}

pub(crate) struct Pauses {
    back_off: backon::ExponentialBackoff,
    longest_wait: Duration,
    paid_retries: usize,
}

impl Pauses {
    /// The pause before the next attempt, if there is to be one.
    pub fn next(&mut self, asked_for: Option<Duration>, was_paid: bool) -> Option<Duration> {
        self.paid_retries += usize::from(was_paid);
        let pause = asked_for.unwrap_or(self.back_off.next()?);
        (self.paid_retries <= PAID_RETRIES && pause <= self.longest_wait).then_some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_outwaits_minutes_of_overload_but_pays_for_few_attempts() {
        let waited = |was_paid| {
            let mut pauses = Patience::LONG.pauses();
            std::iter::from_fn(|| pauses.next(None, was_paid)).collect::<Vec<_>>()
        };
        assert!(waited(false).iter().sum::<Duration>() > Duration::from_secs(5 * 60));
        assert_eq!(waited(true).len(), PAID_RETRIES);
    }
}
