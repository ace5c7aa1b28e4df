//! The difference between two revisions of a plan.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, TextDiff};
use utoipa::ToSchema;

use crate::plan::Revision;

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct PlanDiff {
    pub from: i32,
    pub to: i32,
    /// The steps of both revisions, in order.
    pub steps: Vec<StepChange>,
    /// A unified diff of the two texts. Empty if they are the same.
    pub unified: String,
}

#[derive(Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct StepChange {
    pub change: Change,
    /// The step's number in each revision; null where it is absent.
    pub from: Option<usize>,
    pub to: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Unchanged,
    Changed,
    Added,
    Removed,
}

pub fn between(old: &Revision, new: &Revision) -> PlanDiff {
    let old_steps = &old.plan.steps;
    let new_steps = &new.plan.steps;
    let descriptions = |revision: &Revision| {
        revision
            .plan
            .steps
            .iter()
            .map(|step| step.description.clone())
            .collect()
    };
    let old_texts: Vec<_> = descriptions(old);
    let new_texts: Vec<_> = descriptions(new);
    let mut steps = Vec::new();
    for op in similar::capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
        let (tag, mut olds, mut news) = op.as_tag_tuple();
        for _ in 0..olds.len().max(news.len()) {
            let from = olds.next();
            let to = news.next();
            let change = match (from, to) {
                (Some(a), Some(b)) if tag == DiffTag::Equal && old_steps[a] == new_steps[b] => {
                    Change::Unchanged
                }
                (Some(_), Some(_)) => Change::Changed,
                (Some(_), None) => Change::Removed,
                (None, _) => Change::Added,
            };
            steps.push(StepChange {
                change,
                from: from.map(|index| index + 1),
                to: to.map(|index| index + 1),
            });
        }
    }
    let unified = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&old.text, &new.text)
        .unified_diff()
        .header(
            &format!("revision {}", old.revision),
            &format!("revision {}", new.revision),
        )
        .to_string();
    PlanDiff {
        from: old.revision,
        to: new.revision,
        steps,
        unified,
    }
}
