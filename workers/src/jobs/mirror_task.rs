//! Keeps the checklist in the issue, the report in the pull request and the proof's commit status up to date.

use async_trait::async_trait;
use planloop_domain::{
    forge_text::{self, Description},
    ids::TaskId,
    job::Queue,
    run::RunOutcome,
    task::{
        Stage, Task,
        question::{Question, QuestionKind},
    },
};
use planloop_forge::{Described, unless_gone};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{failure::Result, replies};

pub(super) struct MirrorTask(pub TaskId);

#[async_trait]
impl Handler for MirrorTask {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 20,
            time_limit: TimeLimit::Minutes(10),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let store = &context.store;
        let task = store.tasks().get(self.0).await?;
        let link = context.workers.link(&format!("tasks/{}", task.id));
        let approved = store
            .sessions()
            .revision(task.session_id, task.revision)
            .await?;
        context.workers.show_proof(&task).await?;
        let issue = forge_text::Issue {
            session: task.session_id,
            revision: task.revision,
            commit: &task.commit,
            credits: task.credits.as_ref(),
            plan_text: &approved.text,
            checklist: &store.checklists().of_task(task.id).await?,
            link: &format!("{link}?tab=plan"),
            is_cancelled: task.plan_comment.is_some()
                && matches!(task.stage, Stage::Cancelled { .. }),
        };
        rewrite(
            context,
            &task,
            task.plan_comment
                .map_or(Described::Issue(task.issue.number), Described::Comment),
            &issue.description()?,
        )
        .await?;

        let runs = store.runs().of_task(task.id).await?;
        if let Some((pull, report)) = task.pull.as_ref().zip(
            store
                .tasks()
                .conformance(&task, &approved.plan, &runs)
                .await?,
        ) {
            let first = runs
                .iter()
                .find(|run| run.outcome == Some(RunOutcome::Delivered));
            let summary = first
                .and_then(|run| run.summary.as_deref())
                .unwrap_or_default();
            let description = forge_text::Pull {
                task: &task,
                plan: &approved.plan,
                report: &report,
                summary,
                runs: &runs,
                link: &link,
            }
            .description()?;
            rewrite(
                context,
                &task,
                Described::Pull(pull.link.number),
                &description,
            )
            .await?;
        }
        // What the run asks matters to whoever wanted it. What planloop itself asks is only for the task's owner.
        let is_of_run = |question: &&Question| {
            matches!(question.kind(), QuestionKind::Run | QuestionKind::Verify)
        };
        if let Some((pull, question)) = task
            .pull
            .as_ref()
            .zip(task.stage.question().filter(is_of_run))
        {
            replies::post_once(
                context,
                &task,
                pull.link.number,
                &forge_text::question(&task, question, &link)?,
            )
            .await?;
        }
        Ok(Next::Done)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let task = context.store.tasks().get(self.0).await?;
        let warning = format!(
            "{} or its pull request could not be updated. {error}",
            task.issue.url
        );
        context
            .store
            .events()
            .warn(&context.claim, task.conversation_id, &warning)
            .await
    }
}

/// Writes are scarcer than reads, so a description that is up to date is not written.
async fn rewrite(
    context: &Context<'_>,
    task: &Task,
    subject: Described,
    ours: &Description,
) -> Result<()> {
    let forge = &context.workers.forge;
    let current = unless_gone(forge.description(&task.repo, subject).await)?;
    if let Some(body) = current.and_then(|current| ours.rewrite(&current)) {
        unless_gone(forge.set_description(&task.repo, subject, &body).await)?;
    }
    Ok(())
}
