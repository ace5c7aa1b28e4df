//! How often, and how closely, a pull request is looked at. The longer nothing happens, the less is asked of the forge.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// Each time that so many intervals pass in quiet, the pause grows by one.
const INTERVALS_A_STEP: u32 = 10;
/// A short interval must not make a pull request quiet while its checks are only starting.
const SHORTEST_STEP: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: u32 = 4;
/// A quiet pull request is still read in full after so many intervals, for what leaves no trace on it: a base that has
/// moved, or a check that is run again.
const INTERVALS_TO_FULL_LOOK: u32 = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Pace {
    stamp: String,
    quiet_since: DateTime<Utc>,
    full_look_at: DateTime<Utc>,
}

impl Pace {
    /// Starts afresh, unless the stamp is as it was.
    pub fn resume(earlier: Option<Self>, stamp: String, now: DateTime<Utc>) -> Self {
        let unchanged = earlier.filter(|earlier| earlier.stamp == stamp);
        unchanged.unwrap_or(Self {
            stamp,
            quiet_since: now,
            full_look_at: now,
        })
    }

    /// Returns whether this look must be a full one.
    pub fn begin_look(&mut self, interval: Duration, now: DateTime<Utc>) -> bool {
        let is_full = self.quiet_steps(interval, now) == 0
            || now >= self.full_look_at + interval * INTERVALS_TO_FULL_LOOK;
        if is_full {
            self.full_look_at = now;
        }
        is_full
    }

    pub fn pause(&self, interval: Duration, now: DateTime<Utc>) -> Duration {
        interval * (1 + self.quiet_steps(interval, now).min(LONGEST_PAUSE - 1))
    }

    fn quiet_steps(&self, interval: Duration, now: DateTime<Utc>) -> u32 {
        let quiet = (now - self.quiet_since).to_std().unwrap_or_default();
        quiet.div_duration_f64(SHORTEST_STEP.max(interval * INTERVALS_A_STEP)) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// The minute of each look in the first 100, and whether it was a full one.
    fn looks(stamp_at: impl Fn(i64) -> &'static str) -> Vec<(i64, bool)> {
        let (mut now, mut memo, mut looks) = (DateTime::UNIX_EPOCH, None, Vec::new());
        while let minute @ ..100 = now.timestamp() / 60 {
            let mut pace = Pace::resume(memo, stamp_at(minute).into(), now);
            looks.push((minute, pace.begin_look(MINUTE, now)));
            now += pace.pause(MINUTE, now);
            memo = Some(pace);
        }
        looks
    }

    #[test]
    fn looks_grow_rare_and_shallow_while_nothing_happens() {
        let looks = looks(|_| "the same");
        assert!(looks[..10].iter().all(|(_, is_full)| *is_full));
        let late: Vec<_> = looks.iter().filter(|(minute, _)| *minute >= 32).collect();
        assert!(late.windows(2).all(|pair| pair[1].0 - pair[0].0 == 4));
        let full: Vec<_> = late
            .iter()
            .filter(|look| look.1)
            .map(|look| look.0)
            .collect();
        assert_eq!(full, [44, 60, 76, 92]);
    }

    #[test]
    fn a_change_brings_back_full_looks_at_every_interval() {
        let looks = looks(|minute| if minute < 50 { "before" } else { "after" });
        let expected: Vec<_> = (52..62).map(|minute| (minute, true)).collect();
        assert!(looks.windows(10).any(|window| window == expected));
    }
}
