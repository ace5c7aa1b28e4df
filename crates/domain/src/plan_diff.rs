//! The difference between two revisions of a plan.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, TextDiff};
use utoipa::ToSchema;

use crate::{
    plan::{Revision, Step},
    text,
};

/// Steps with at least this [`likeness`] are taken for one that was reworded.
const ALIKE: f64 = 0.6;
/// Only so much of each is compared, since every step is held against every other.
const COMPARED_BYTES: usize = 300;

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
    /// Its place among the other steps has changed.
    pub moved: bool,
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
        steps: step_changes(&old.plan.steps, &new.plan.steps),
        unified,
    }
}

/// Two steps with the same description outrank any other pair. Shared files count for half as much as the words.
fn likeness(a: &Step, b: &Step) -> f64 {
    if a.description == b.description {
        return 2.0 + f64::from(a == b);
    }
    let words = strsim::sorensen_dice(
        text::head(&a.description, COMPARED_BYTES),
        text::head(&b.description, COMPARED_BYTES),
    );
    let paths =
        |step: &Step| -> BTreeSet<_> { step.files.iter().map(|file| file.path.clone()).collect() };
    let ours = paths(a);
    let theirs = paths(b);
    let files =
        ours.intersection(&theirs).count() as f64 / ours.union(&theirs).count().max(1) as f64;
    words + files / 2.0
}

/// For each new step, the index of the old one that it stems from.
fn origins(old: &[Step], new: &[Step]) -> Vec<Option<usize>> {
    let is_kept = |step: &Step, others: &[Step]| {
        others
            .iter()
            .any(|other| other.description == step.description)
    };
    let kept: Vec<_> = new.iter().map(|step| is_kept(step, old)).collect();
    let mut pairs = Vec::new();
    for (from, a) in old.iter().enumerate() {
        let has_twin = is_kept(a, new);
        for (to, b) in new.iter().enumerate() {
            if a.description == b.description || !(has_twin || kept[to]) {
                pairs.push((likeness(a, b), from, to));
            }
        }
    }
    pairs.retain(|(likeness, ..)| *likeness >= ALIKE);
    // The sort is stable, so steps that are equally alike keep their order.
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut origins = vec![None; new.len()];
    for (_, from, to) in pairs {
        if origins[to].is_none() && !origins.contains(&Some(from)) {
            origins[to] = Some(from);
        }
    }
    origins
}

fn step_changes(old: &[Step], new: &[Step]) -> Vec<StepChange> {
    let origins = origins(old, new);
    let change = |from: Option<usize>, to: Option<usize>, moved| StepChange {
        change: match (from, to) {
            (Some(from), Some(to)) if old[from] == new[to] => Change::Unchanged,
            (Some(_), Some(_)) => Change::Changed,
            (Some(_), None) => Change::Removed,
            (None, _) => Change::Added,
        },
        from: from.map(|index| index + 1),
        to: to.map(|index| index + 1),
        moved,
    };

    let places: Vec<_> = (0..old.len()).map(Some).collect();
    let mut changes = Vec::new();
    for op in similar::capture_diff_slices(Algorithm::Myers, &places, &origins) {
        let (tag, olds, news) = op.as_tag_tuple();
        let gone: Vec<_> = olds
            .filter(|from| !origins.contains(&Some(*from)))
            .collect();
        // New steps that stand where as many are gone have replaced them. Otherwise it would be a guess.
        let are_replaced = gone.len() == news.clone().filter(|to| origins[*to].is_none()).count();
        let mut gone = gone.into_iter();
        for to in news {
            changes.push(match origins[to] {
                Some(from) => change(Some(from), Some(to), tag != DiffTag::Equal),
                None if are_replaced => change(gone.next(), Some(to), false),
                None => change(None, Some(to), false),
            });
        }
        changes.extend(gone.map(|from| change(Some(from), None, false)));
    }
    changes
}
