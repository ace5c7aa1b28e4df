//! Reading code and its history in a chat: on the session's commit while planning, and on a task's branch afterwards.

use std::sync::PoisonError;

use planloop_domain::history::{ToolCall, ToolOutput, ToolSpec};
use planloop_repo::{briefing::Nearby, history, tools};
use planloop_store::Result;
use serde_json::json;

use super::{planning, tasks};
use crate::{Snapshot, turn::Turn};

pub(super) fn is_tool(name: &str) -> bool {
    tools::is_read_tool(name) || history::is_history_tool(name)
}

pub(super) fn specs() -> impl Iterator<Item = ToolSpec> {
    tools::specs().into_iter().chain(history::specs()).map(|mut spec| {
        spec.schema["properties"]["task_id"] = json!({
            "type": "string",
            "description": "Look at this task's branch. By default the active session's code is read or, once its plan is approved, its task's.",
        });
        spec
    })
}

pub(super) async fn read(turn: &Turn, call: &ToolCall) -> Result<ToolOutput> {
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
        Ok(output) => Ok(ToolOutput {
            text: format!("{at}\n{}", output.text),
            ..output
        }),
        Err(error) => {
            let mut refusal = error.into_refusal()?;
            refusal.message = format!("{at}\n{}", refusal.message);
            Err(refusal.into())
        }
    }
}

async fn run(turn: &Turn, snapshot: Snapshot, call: &ToolCall) -> Result<ToolOutput> {
    let chat = &turn.assistant.chat;
    if history::is_history_tool(&call.name) {
        return Ok(ToolOutput::ok(chat.read_history(snapshot, call).await?));
    }

    let call = call.clone();
    let reading = chat.read_code(snapshot, move |commit, stop| {
        let file = Vec::from_iter(call.input["file_path"].as_str().map(String::from));
        Ok((tools::run(commit, &call, stop)?, Nearby::of(commit, &file)))
    });
    let (text, nearby) = reading.await?;
    let mut output = ToolOutput::ok(text);
    output.text.extend(conventions(turn, nearby));
    Ok(output)
}

/// Those that the model has not been given yet.
pub(super) fn conventions(turn: &Turn, nearby: Nearby) -> Option<String> {
    let mut given = turn
        .given_instructions
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    nearby.news(&turn.history.entries, &mut given)
}
