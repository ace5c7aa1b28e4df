//! How long a failing model call is tried again.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

/// Attempts that fail after the model has begun to answer are paid for, so only these few follow each other quickly.
const PAID_RETRIES: usize = 3;
const LONGEST_PAID_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    retries: usize,
    /// A provider that asks for a longer wait than this is reported, not waited for.
    longest_wait: Duration,
}

impl Patience {
    /// For a run: about ten minutes of an overloaded provider.
    pub const LONG: Self = Self {
        retries: 44,
        longest_wait: Duration::from_secs(10 * 60),
    };

    /// Someone is watching, who can press Stop, and afterwards Retry.
    pub(crate) const SHORT: Self = Self {
        retries: 3,
        longest_wait: Duration::from_secs(60),
    };

    /// More retries follow until `at_least` has passed since the first failure.
    pub(crate) fn pauses(self, at_least: Duration) -> Pauses {
        let back_off = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(10))
            .with_jitter()
            .without_max_times();
        Pauses {
            back_off: back_off.build(),
            patience: self,
            at_least,
            first_failure: None,
            retries: 0,
            paid_retries: 0,
        }
    }
}

pub(crate) struct Pauses {
    back_off: backon::ExponentialBackoff,
    patience: Patience,
    at_least: Duration,
    first_failure: Option<Instant>,
    retries: usize,
    paid_retries: usize,
}

impl Pauses {
    /// The pause before the next attempt, if there is to be one.
    pub fn next(&mut self, asked_for: Option<Duration>, was_paid: bool) -> Option<Duration> {
        let first_failure = self.first_failure.get_or_insert_with(Instant::now);
        let failing_for = first_failure.elapsed();
        self.after(failing_for, asked_for, was_paid)
    }

    fn after(
        &mut self,
        failing_for: Duration,
        asked_for: Option<Duration>,
        was_paid: bool,
    ) -> Option<Duration> {
        self.retries += 1;
        self.paid_retries += usize::from(was_paid);
        let back_off = self.back_off.next()?;

        let is_costly = was_paid && self.paid_retries > PAID_RETRIES;
        let pause = if self.retries <= self.patience.retries && !is_costly {
            asked_for.unwrap_or(back_off)
        } else if failing_for < self.at_least {
            // Only time bounds these, so a provider that asks for no wait at all must not set their pace.
            let pace = match is_costly {
                true => failing_for.min(LONGEST_PAID_PAUSE).max(back_off),
                false => back_off,
            };
            asked_for.unwrap_or_default().max(pace)
        } else {
            return None;
        };
        (pause <= self.patience.longest_wait).then_some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// The pauses between attempts that all fail at once.
    fn waited(patience: Patience, at_least: Duration, was_paid: bool) -> Vec<Duration> {
        let (mut pauses, mut waited) = (patience.pauses(at_least), Vec::new());
        while let Some(pause) = pauses.after(waited.iter().sum(), None, was_paid) {
            waited.push(pause);
        }
        waited
    }

    #[test]
    fn a_run_outwaits_minutes_of_overload_but_pays_for_few_attempts() {
        let waited = |was_paid| waited(Patience::LONG, Duration::ZERO, was_paid);
        assert!(waited(false).iter().sum::<Duration>() > 5 * MINUTE);
        assert_eq!(waited(true).len(), PAID_RETRIES);
    }

    #[test]
    fn replies_that_break_off_for_a_minute_are_outlasted_in_few_attempts() {
        for patience in [Patience::SHORT, Patience::LONG] {
            let waited = waited(patience, MINUTE * 3 / 2, true);
            assert!(waited.iter().sum::<Duration>() > MINUTE, "{waited:?}");
            assert!(waited.len() <= 10, "{waited:?}");
        }
    }

    #[test]
    fn a_chat_goes_past_its_retries_at_a_pace_of_its_own_until_its_time_is_over() {
        let mut pauses = Patience::SHORT.pauses(60 * MINUTE);
        let mut next = || pauses.next(Some(Duration::ZERO), false).unwrap();
        assert_eq!([next(), next(), next()], [Duration::ZERO; 3]);
        assert!(next() >= Duration::from_secs(2));

        pauses.at_least = Duration::ZERO;
        assert_eq!(pauses.next(None, false), None);
    }
}
