//! Leaves nothing of a finished task open on the forge.

use planloop_domain::{ids::TaskId, task::TaskStatus};

use super::{Context, Next};
use crate::failure::{Result, unless_gone};

pub(super) async fn run(context: &Context<'_>, id: TaskId) -> Result<Next> {
    let (forge, record) = (&context.workers.forge, context.store.task(id).await?);
    let task = &record.task;
    if !task.status.is_finished() {
        return Ok(Next::Done);
    }
    // A request for a pull request may have been under way when the task was cancelled.
    let may_land_late = task.pr_number.is_none() && record.pull_requests > 0;
    let next = if may_land_late { context.once_settled(task.updated_at) } else { Next::Done };
    let pull = match task.pr_number {
        Some(number) => unless_gone(forge.pull(&task.repo, number).await)?,
        None if may_land_late => forge.find_pull(&task.repo, &task.base_branch, &task.branch).await?,
        None => None,
    };
    if let Some(pull) = pull.as_ref().filter(|pull| pull.is_open()) {
        forge.close_pull(&task.repo, pull.number).await?;
    }
    // A merge closes the issue by itself only on the default branch.
    let completed = task.status == TaskStatus::Completed || pull.is_some_and(|pull| pull.is_merged());
    unless_gone(forge.close_issue(&task.repo, task.issue_number, completed).await)?;
    Ok(next)
}
