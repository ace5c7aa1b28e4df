//! What became of tasks, and what they cost, by repository, agent, model and week.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, Days, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{ids::TaskId, task::TaskStatus};

/// All the runs that one agent, with one model, made for one task.
#[derive(Debug, Clone, PartialEq)]
pub struct Stint {
    pub task: TaskId,
    pub repo: String,
    pub status: TaskStatus,
    pub merged_at: Option<DateTime<Utc>>,
    pub agent: String,
    pub model_id: String,
    /// When the first and the last of its runs started.
    pub first_start: DateTime<Utc>,
    pub last_start: DateTime<Utc>,
    /// When the last of those that pushed something started.
    pub last_delivery: Option<DateTime<Utc>>,
    pub runs: i64,
    pub repairs: i64,
    pub follow_ups: i64,
    pub run_seconds: i64,
    pub tokens: i64,
    pub cost: Option<f64>,
}

impl Stint {
    /// A merge goes to whoever pushed last, and any other state to whoever ran last.
    fn claim_to_end(&self) -> impl Ord + use<> {
        (
            self.last_delivery
                .filter(|_| self.status == TaskStatus::Completed),
            self.last_start,
        )
    }
}

/// `tasks` is the sum of `merged`, `abandoned`, `failed`, `open` and `replaced`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
pub struct Tally {
    pub name: String,
    pub tasks: i64,
    pub merged: i64,
    /// Cancelled, or closed without a merge.
    pub abandoned: i64,
    /// Failed, and neither retried nor cancelled yet.
    pub failed: i64,
    pub open: i64,
    /// Another agent or model pushed last to a merged task, or made any other task's last run.
    pub replaced: i64,
    pub runs: i64,
    pub repairs: i64,
    pub follow_ups: i64,
    pub run_seconds: i64,
    /// From the start of a task's first run to its merge.
    pub median_seconds_to_merge: Option<i64>,
    pub tokens: i64,
    /// Of the runs, in US dollars. Null unless a price is configured.
    pub cost: Option<f64>,
    /// All of the cost, that of tasks which were not merged too, for each one that was.
    pub cost_per_merge: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Tallies {
    pub total: Tally,
    /// Those with the most tasks come first, as in `by_agent` and `by_model`.
    pub by_repo: Vec<Tally>,
    pub by_agent: Vec<Tally>,
    pub by_model: Vec<Tally>,
    /// By the Monday of the week in which a task's first run started, oldest first.
    pub by_week: Vec<Tally>,
}

/// A stint, with what only all of its task's stints can tell.
#[derive(Clone, Copy)]
struct Share<'a> {
    stint: &'a Stint,
    task_start: DateTime<Utc>,
    bears_end: bool,
}

impl Tallies {
    pub fn of(stints: &[Stint]) -> Self {
        let mut shares = Vec::new();
        for of_task in group(stints, |stint| stint.task.0).into_values() {
            let task_start = of_task.iter().map(|stint| stint.first_start).min();
            let strongest = of_task.iter().map(|stint| stint.claim_to_end()).max();
            shares.extend(of_task.into_iter().map(|stint| Share {
                stint,
                task_start: task_start.unwrap_or(stint.first_start),
                bears_end: Some(stint.claim_to_end()) == strongest,
            }));
        }

        let by = |name: fn(&Share) -> String| -> Vec<Tally> {
            let groups = group(shares.iter().copied(), name).into_iter();
            groups.map(|(name, shares)| tally(name, shares)).collect()
        };
        let largest_first = |mut tallies: Vec<Tally>| {
            tallies.sort_by_key(|tally| -tally.tasks);
            tallies
        };
        Self {
            by_repo: largest_first(by(|share| share.stint.repo.clone())),
            by_agent: largest_first(by(|share| share.stint.agent.clone())),
            by_model: largest_first(by(|share| share.stint.model_id.clone())),
            by_week: by(|share| monday(share.task_start)),
            total: tally("all".into(), shares),
        }
    }
}

fn group<T, Key: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> Key,
) -> BTreeMap<Key, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups
}

fn monday(time: DateTime<Utc>) -> String {
    let days_since = Days::new(time.weekday().num_days_from_monday().into());
    (time.date_naive() - days_since).to_string()
}

fn tally(name: String, shares: Vec<Share>) -> Tally {
    let sum = |part: fn(&Stint) -> i64| shares.iter().map(|share| part(share.stint)).sum();
    let costs = shares.iter().filter_map(|share| share.stint.cost);
    let mut tally = Tally {
        name,
        runs: sum(|stint| stint.runs),
        repairs: sum(|stint| stint.repairs),
        follow_ups: sum(|stint| stint.follow_ups),
        run_seconds: sum(|stint| stint.run_seconds),
        tokens: sum(|stint| stint.tokens),
        cost: costs.reduce(|first, second| first + second),
        ..Tally::default()
    };

    let mut waits = Vec::new();
    for of_task in group(shares, |share| share.stint.task.0).into_values() {
        tally.tasks += 1;
        let Some(last) = of_task.iter().find(|share| share.bears_end) else {
            tally.replaced += 1;
            continue;
        };
        match last.stint.status {
            TaskStatus::Completed => tally.merged += 1,
            TaskStatus::Cancelled => tally.abandoned += 1,
            TaskStatus::Failed => tally.failed += 1,
            TaskStatus::ReadyToImplement
            | TaskStatus::Implementing
            | TaskStatus::WaitingInput
            | TaskStatus::UnderReview => tally.open += 1,
        }
        let merged_at = last.stint.merged_at;
        waits.extend(merged_at.map(|time| (time - last.task_start).num_seconds()));
    }

    tally.median_seconds_to_merge = median(waits);
    tally.cost_per_merge = tally
        .cost
        .filter(|_| tally.merged > 0)
        .map(|cost| cost / tally.merged as f64);
    tally
}

fn median(mut values: Vec<i64>) -> Option<i64> {
    values.sort_unstable();
    let upper = *values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}
