//! How long a failing model call is tried again.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

/// Attempts that fail after the model has begun to answer are paid for, so they are few for every caller.
const PAID_RETRIES: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    retries: usize,
    /// More retries follow until this long after the first failure.
    at_least: Duration,
    /// A provider that asks for a longer wait than this is reported, not waited for.
    longest_wait: Duration,
}

impl Patience {
    /// For a run: about ten minutes of an overloaded provider.
    pub const LONG: Self = Self {
        retries: 44,
        at_least: Duration::ZERO,
        longest_wait: Duration::from_secs(10 * 60),
    };

    /// Someone is watching, who can press Stop, and afterwards Retry.
    pub(crate) fn short(at_least: Duration) -> Self {
        Self {
            retries: 3,
            at_least,
            longest_wait: Duration::from_secs(60),
        }
    }

    pub(crate) fn pauses(self) -> Pauses {
        let back_off = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(10))
            .with_jitter()
            .without_max_times();
        Pauses {
            back_off: back_off.build(),
            patience: self,
            first_failure: None,
            retries: 0,
            paid_retries: 0,
        }
    }
}

pub(crate) struct Pauses {
    back_off: backon::ExponentialBackoff,
    patience: Patience,
    first_failure: Option<Instant>,
    retries: usize,
    paid_retries: usize,
}

impl Pauses {
    /// The pause before the next attempt, if there is to be one.
    pub fn next(&mut self, asked_for: Option<Duration>, was_paid: bool) -> Option<Duration> {
        self.retries += 1;
        self.paid_retries += usize::from(was_paid);
        let failing_for = self
            .first_failure
            .get_or_insert_with(Instant::now)
            .elapsed();
        let back_off = self.back_off.next()?;

        let pause = if self.retries <= self.patience.retries {
            asked_for.unwrap_or(back_off)
        } else if failing_for < self.patience.at_least {
            // Only time bounds these, so a provider that asks for no wait at all must not set their pace.
            asked_for.unwrap_or_default().max(back_off)
        } else {
            return None;
        };
        (self.paid_retries <= PAID_RETRIES && pause <= self.patience.longest_wait).then_some(pause)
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

    #[test]
    fn a_chat_goes_past_its_retries_at_a_pace_of_its_own_until_its_time_is_over() {
        let mut pauses = Patience::short(Duration::from_secs(3600)).pauses();
        let mut next = || pauses.next(Some(Duration::ZERO), false).unwrap();
        assert_eq!([next(), next(), next()], [Duration::ZERO; 3]);
        assert!(next() >= Duration::from_secs(2));

        pauses.patience.at_least = Duration::ZERO;
        assert_eq!(pauses.next(None, false), None);
    }
}
