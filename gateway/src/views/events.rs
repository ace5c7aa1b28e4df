//! Events go out as they are stored, except that a task's snapshot takes the form that the task's routes have.

use std::borrow::Cow;

use planloop_domain::{access::Grant, event::TaskSnapshot};
use planloop_store::{Store, events::RawEvent};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{PlanText, Task};
use crate::problem::{Problem, Result};

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "task_updated")]
struct TaskUpdated<T> {
    seq: i64,
    at: String,
    task: T,
}

/// One for each of `stored`.
pub(crate) async fn events<'a>(
    store: &Store,
    stored: &'a [RawEvent],
    plan_text: PlanText,
    grant: &Grant,
) -> Result<Vec<Cow<'a, RawValue>>> {
    let parse = |event: &RawEvent| {
        (event.kind == "task_updated").then(|| serde_json::from_str(event.json.get()).ok())?
    };
    let updates: Vec<Option<TaskUpdated<TaskSnapshot>>> = stored.iter().map(parse).collect();
    let tasks: Vec<_> = updates
        .iter()
        .flatten()
        .map(|update| update.task.id)
        .collect();
    let plans = plan_text.load(store, &tasks).await?;

    let render = |(event, update): (&'a RawEvent, Option<TaskUpdated<TaskSnapshot>>)| {
        let Some(TaskUpdated { seq, at, task }) = update else {
            return Ok(Cow::Borrowed(&*event.json));
        };
        let plan = plans.get(&task.id).cloned();
        to_raw_value(&TaskUpdated {
            seq,
            at,
            task: Task::new(task, plan, None, grant),
        })
        .map(Cow::Owned)
        .map_err(Problem::internal)
    };
    stored.iter().zip(updates).map(render).collect()
}
