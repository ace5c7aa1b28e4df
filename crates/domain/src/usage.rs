//! What model calls consume, and the budgets on that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{refusal::Refusal, run::OUT_OF_TIME};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Input that was neither read from the provider's cache nor written to it.
    pub input_tokens: i64,
    pub cache_read_tokens: i64,
    pub cache_write_tokens: i64,
    pub output_tokens: i64,
    /// In US dollars. Null unless a price is configured.
    pub cost: Option<f64>,
}

impl Usage {
    pub fn total(&self) -> i64 {
        self.input_tokens + self.cache_read_tokens + self.cache_write_tokens + self.output_tokens
    }
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens + other.input_tokens,
            cache_read_tokens: self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens: self.cache_write_tokens + other.cache_write_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
            cost: self
                .cost
                .into_iter()
                .chain(other.cost)
                .reduce(|first, second| first + second),
        }
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> f64 {
        (usage.input_tokens as f64 * self.input
            + usage.output_tokens as f64 * self.output
            + usage.cache_read_tokens as f64 * self.cache_read
            + usage.cache_write_tokens as f64 * self.cache_write)
            / 1e6
    }
}

impl std::str::FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let price = |part: &str| {
            part.trim()
                .parse()
                .ok()
                .filter(|n: &f64| n.is_finite() && *n >= 0.0)
        };
        match text
            .split(',')
            .map(price)
            .collect::<Option<Vec<_>>>()
            .as_deref()
        {
            Some(&[input, output]) => Ok(Self {
                input,
                output,
                cache_read: input,
                cache_write: input,
            }),
            Some(&[input, output, cache_read, cache_write]) => Ok(Self {
                input,
                output,
                cache_read,
                cache_write,
            }),
            _ => Err(
                "give dollars for a million tokens as input,output or input,output,cache read,cache write",
            ),
        }
    }
}

/// What one run may spend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    pub tokens: i64,
    pub rounds: i32,
    pub seconds: i64,
}

impl Budget {
    /// Refuses a model call once a run's tokens or time are spent.
    pub fn require(self, tokens: i64, elapsed: chrono::TimeDelta) -> Result<(), Refusal> {
        if tokens >= self.tokens {
            return Err(Refusal::over_budget(format!(
                "The run used up its budget of {} tokens (PLANLOOP_RUN_TOKENS).",
                self.tokens
            )));
        }
        if elapsed.num_seconds() >= self.seconds {
            return Err(Refusal::over_budget(OUT_OF_TIME));
        }
        Ok(())
    }
}

/// A user's `own` budget stands in place of the installation's. `None`, like an own budget of 0, is no limit.
pub fn daily_limit(own: Option<i64>, usual: Option<i64>) -> Option<i64> {
    own.or(usual).filter(|limit| *limit > 0)
}

/// Refuses a model call once a user has had `limit` tokens today.
pub fn require_daily_budget(tokens_today: i64, limit: Option<i64>) -> Result<(), Refusal> {
    match limit {
        Some(limit) if tokens_today >= limit => Err(Refusal::over_budget(format!(
            "Today's budget of {limit} tokens is used up. It is renewed at midnight, UTC. An admin can raise it for you, or PLANLOOP_DAILY_TOKENS for everyone."
        ))),
        _ => Ok(()),
    }
}
