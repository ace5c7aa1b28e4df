//! Read, Glob and Grep in a chat: on the session's commit while planning, and on a task's branch afterwards.

use planloop_domain::history::{ToolCall, ToolSpec};
use planloop_store::Result;
use serde_json::json;

use super::{planning, tasks};
use crate::{Snapshot, turn::Turn};

pub(super) fn specs() -> [ToolSpec; 3] {
    planloop_repo::tools::specs().map(|mut spec| {
        spec.schema["properties"]["task_id"] = json!({
            "type": "string",
            "description": "Look at this task's branch. By default the active session's code is read or, once its plan is approved, its task's.",
        });
        spec
    })
}

pub(super) async fn read(turn: &Turn, call: &ToolCall) -> Result<String> {
    let task = match call.input["task_id"]
        .as_str()
        .filter(|id| !id.trim().is_empty())
    {
        Some(id) => tasks::own(turn, id).await?,
        None => {
            let session = planning::current(turn).await?;
            let Some(task) = session.task_id else {
                return run(turn, Snapshot::of_session(&session)?, call).await;
            };
            turn.store.tasks().get(task).await?
        }
    };

    // Outside planning there is more than one commit that the model could mean.
    let place = match &task.pull {
        Some(pull) => format!("the head of pull request #{}", pull.link.number),
        None => format!(
            "on {}, without the task's work, which is not pushed",
            task.base_branch
        ),
    };
    let at = format!("[at commit {}, {place}]", task.newest_commit());
    match run(turn, Snapshot::of_task(&task), call).await {
        Ok(output) => Ok(format!("{at}\n{output}")),
        Err(error) => {
            let mut refusal = error.into_refusal()?;
            refusal.message = format!("{at}\n{}", refusal.message);
            Err(refusal.into())
        }
    }
}

async fn run(turn: &Turn, snapshot: Snapshot, call: &ToolCall) -> Result<String> {
    let call = call.clone();
    let reading = turn
        .assistant
        .chat
        .read_code(snapshot, move |commit, stop| {
            planloop_repo::tools::run(commit, &call, stop)
        });
    Ok(reading.await?)
}
