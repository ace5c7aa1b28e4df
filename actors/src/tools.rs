//! The tools that the model has in a chat.

mod approval;
mod issues;
pub(crate) mod planning;
mod reading;
mod tasks;

use planloop_domain::{
    checklist::PlanTool,
    history::{ToolCall, ToolOutput, ToolSpec},
    input::one_of,
    refusal::Refusal,
};
use planloop_store::Result;
use strum::VariantArray;

use crate::turn::Turn;

pub(crate) fn specs() -> Vec<ToolSpec> {
    let mut specs = Vec::from(planning::specs());
    specs.push(approval::spec());
    specs.extend(reading::specs());
    specs.push(issues::spec());
    specs.extend(tasks::specs());
    specs.extend(PlanTool::VARIANTS.iter().map(|tool| tool.spec()));
    specs
}

/// What a reviewer's comment must not set off.
const FOR_OWNER: [&str; 5] = [
    "start_planning",
    "cancel_planning",
    "approve_plan",
    "list_tasks",
    "offer_task_action",
];

/// A refusal is the model's to hear; any other error ends the turn. Every tool is safe to run twice.
pub(crate) async fn call(turn: &Turn, call: &ToolCall) -> Result<ToolOutput> {
    turn.store
        .access()
        .require_own(turn.state.user, turn.conversation())
        .await?;
    if FOR_OWNER.contains(&call.name.as_str()) && turn.is_for_reviewer().await? {
        let message = "A reviewer's comment began this turn, and only the user can ask for that.";
        return Err(Refusal::forbidden("owner_only", message).into());
    }

    let text = match call.name.as_str() {
        name if reading::is_tool(name) => return reading::read(turn, call).await,
        "read_issue" => issues::read(turn, call.arguments()?).await,
        "start_planning" => planning::start(turn, call).await,
        "propose_plan" => planning::propose(turn, call).await,
        "cancel_planning" => planning::cancel(turn).await,
        "approve_plan" => approval::approve(turn, call.arguments()?).await,
        "list_tasks" => tasks::list(turn).await,
        "read_task" => tasks::read(turn, call.arguments()?).await,
        "offer_task_action" => tasks::offer(turn, call.arguments()?).await,

        name => {
            let tool: PlanTool = one_of(name).map_err(Refusal::invalid)?;
            let command = tool.command(call.input.clone())?;
            Ok(turn
                .store
                .checklists()
                .command(turn.state.user, &turn.conversation().to_string(), command)
                .await?
                .to_answer(tool))
        }
    };
    text.map(ToolOutput::ok)
}
