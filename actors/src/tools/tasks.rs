//! The model can look at tasks and suggest an action. Only the user's button acts.

use planloop_domain::{
    event::EventBody,
    history::{NoArguments, ToolSpec},
    input::require_text,
    limits,
    refusal::Refusal,
    task::TaskAction,
};
use planloop_store::{Result, paging::Cursor, tasks::TaskFilter};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{notes::describe_task, turn::Turn};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Offer {
    task_id: String,
    action: TaskAction,
    /// The answer or the follow-up, in the user's sense. Required for those two actions.
    text: Option<String>,
}

pub(super) fn specs() -> [ToolSpec; 2] {
    [
        ToolSpec::new::<NoArguments>(
            "list_tasks",
            "List the user's tasks, newest first, with their states and links.",
        ),
        ToolSpec::new::<Offer>(
            "offer_task_action",
            "Show the user a button that starts, answers, follows up, retries or cancels a task, or discards its kept work. Nothing happens until they press it.",
        ),
    ]
}

pub(super) async fn list(turn: &Turn) -> Result<String> {
    let tasks = turn
        .store
        .tasks()
        .list(turn.state.user, TaskFilter::default(), Cursor::parse(None)?)
        .await?
        .items;
    if tasks.is_empty() {
        return Ok("The user has no tasks.".into());
    }
    Ok(tasks
        .iter()
        .map(|task| describe_task(&task.into()))
        .collect::<Vec<_>>()
        .join("\n"))
}

pub(super) async fn offer(
    turn: &Turn,
    Offer {
        task_id,
        action,
        text,
    }: Offer,
) -> Result<String> {
    let task_id = task_id
        .trim()
        .parse()
        .map_err(|_| Refusal::not_found("task"))?;
    let task = turn.store.tasks().get_own(turn.state.user, task_id).await?;
    task.standing().allow(action)?;
    let takes_text = matches!(action, TaskAction::Answer | TaskAction::FollowUp);
    if takes_text {
        require_text("text", text.as_deref().unwrap_or_default(), limits::MESSAGE)?;
    }
    let question_id = task
        .stage
        .question()
        .filter(|_| action == TaskAction::Answer)
        .map(|question| question.id);
    let offer = EventBody::ActionOffered {
        task_id,
        action,
        text: text.filter(|_| takes_text),
        question_id,
    };
    turn.store.events().emit(turn.lease(), &offer).await?;
    Ok("The user now has the button. Nothing has been done yet.".into())
}
