//! Keeps the checklist in the issue, and the report in the pull request, up to date.

use planloop_domain::{forge_text, ids::TaskId, run::RunOutcome};

use super::{Context, Next};
use crate::failure::{Result, unless_gone};

pub(super) async fn run(context: &Context<'_>, id: TaskId) -> Result<Next> {
    let (workers, store) = (context.workers, &context.store);
    let record = store.task(id).await?;
    let task = &record.task;
    let link = workers.link(&format!("tasks/{id}"));
    let issue = forge_text::Issue {
        session: task.session_id,
        revision: task.revision,
        commit: &task.commit,
        plan_text: &task.plan_text,
        checklist: &store.task_checklist(id).await?,
        link: &format!("{link}?tab=plan"),
    };
    unless_gone(workers.forge.set_body(&task.repo, "issues", task.issue_number, &issue.body()).await)?;

    let runs = store.runs(id).await?;
    if let Some((number, report)) = task.pr_number.zip(store.current_conformance(&record, &runs).await?) {
        let first = runs.iter().find(|run| run.outcome == Some(RunOutcome::Delivered));
        let summary = first.and_then(|run| run.summary.as_deref()).unwrap_or_default();
        unless_gone(
            workers
                .forge
                .set_body(&task.repo, "pulls", number, &forge_text::pull_body(task, &report, summary, &link))
                .await,
        )?;
    }
    Ok(Next::Done)
}
