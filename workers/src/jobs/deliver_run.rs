//! Commits a run's result, pushes it to the task's own branch, and makes sure that there is one pull request.

mod commit;

use async_trait::async_trait;
use planloop_domain::{
    conformance::Conformance,
    forge_text,
    ids::RunId,
    job::{Job, Queue},
    run::{Run, RunState},
    task::{Link, Task, branch},
    workflow::task::{Change, Delivery, DeliveryFault},
};
use planloop_forge::{NewPull, Pull};
use planloop_repo::scratch::{PushError, Scratch};
use planloop_store::Store;

use super::{Context, Handler, Next, Policy, TimeLimit, follow_pull::ending};
use crate::failure::{Failure, Result};

/// A token that has just expired is renewed by the next attempt. A push that is refused this often will not work.
const ATTEMPTS_WHEN_REFUSED: i32 = 3;

pub(super) struct DeliverRun(pub RunId);

#[async_trait]
impl Handler for DeliverRun {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 12,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let Context {
            workers,
            store,
            claim,
        } = context;
        let run = store.runs().get(self.0).await?;
        let (RunState::Delivering, Some(base)) = (run.state, run.base_commit.clone()) else {
            return Ok(Next::Done);
        };
        let task = store.tasks().get(run.task_id).await?;
        let pull = match &task.pull {
            Some(known) => Some(workers.forge.pull(&task.repo, known.link.number).await?),
            None => None,
        };
        if let Some(news) = pull.as_ref().and_then(ending) {
            store.tasks().report(claim, task.id, news).await?;
            return Ok(Next::Done);
        }

        let mut courier = Courier {
            context,
            task,
            run,
            base,
            pull,
        };
        let outcome = courier.deliver().await?;
        courier.report(outcome).await?;
        Ok(Next::Done)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let runs = context.store.runs();
        let failed = Delivery::Failed {
            error: error.into(),
            fault: DeliveryFault::Elsewhere,
        };
        runs.report_delivery(&context.claim, &runs.get(self.0).await?, failed)
            .await
    }

    async fn after_losing(&self, store: &Store) -> planloop_store::Result<()> {
        let task = store
            .tasks()
            .get(store.runs().get(self.0).await?.task_id)
            .await?;
        store
            .jobs()
            .enqueue(task.conversation_id, Job::CloseTask(task.id))
            .await
    }
}

/// One attempt at a delivery.
struct Courier<'a> {
    context: &'a Context<'a>,
    task: Task,
    run: Run,
    /// The commit that the run worked on.
    base: String,
    pull: Option<Pull>,
}

impl Courier<'_> {
    async fn deliver(&mut self) -> Result<Delivery> {
        let patch = self.context.store.runs().patch(self.run.id).await?;
        if patch.is_empty() {
            self.reply(None).await?;
            return Ok(Delivery::ChangedNothing);
        }

        let parent = self.claim_branch().await?;
        let merge_base = self.merge_base(&parent).await?;
        let scratch = self
            .context
            .workers
            .scratch(&self.task.repo, &[&merge_base, &self.base, &parent])
            .await?;
        let commit = match self
            .build_commit(&scratch, &patch, &parent, &merge_base)
            .await?
        {
            Ok(commit) => commit,
            Err(refused) => return Ok(refused),
        };
        if commit != parent {
            self.report(Delivery::Pushing {
                commit: commit.clone(),
            })
            .await?;
            self.push(&scratch, &commit).await?;
        }

        let change = scratch.change(merge_base, commit).await?;
        let pull = match &self.pull {
            Some(pull) => pull.link.clone(),
            None => self.open_pull(&change).await?,
        };
        self.reply(Some(&change.head)).await?;
        Ok(Delivery::Delivered { pull, change })
    }

    async fn report(&self, news: Delivery) -> Result<()> {
        Ok(self
            .context
            .store
            .runs()
            .report_delivery(&self.context.claim, &self.run, news)
            .await?)
    }

    /// The commit that the result goes on top of. A branch that is still to be made gets a name that it can have.
    async fn claim_branch(&mut self) -> Result<String> {
        let branches = self.context.workers.branches(&self.task.repo).await?;
        if let Some(own) = branches
            .iter()
            .find(|branch| branch.name == self.task.branch)
        {
            return Ok(own.commit.clone());
        }
        if let Some(name) = branch::instead_of(
            &self.task.branch,
            branches.iter().map(|branch| branch.name.as_str()),
        ) {
            self.report(Delivery::BranchRenamed(name.clone())).await?;
            self.task.branch = name;
        }
        Ok(self.base.clone())
    }

    /// The forge is asked only if someone else has moved the branch since the task last measured it.
    async fn merge_base(&self, parent: &str) -> Result<String> {
        let is_ours = parent == self.base || self.run.commit.as_deref() == Some(parent);
        match &self.task.pull {
            None if is_ours => Ok(self.base.clone()),
            Some(known) if known.is_measured && known.head == parent => {
                Ok(self.task.base_commit.clone())
            }
            _ => {
                let base_branch = self
                    .pull
                    .as_ref()
                    .map_or(&self.task.base_branch, |pull| &pull.base_branch);
                self.context
                    .workers
                    .merge_base(&self.task, base_branch, parent)
                    .await
            }
        }
    }

    async fn push(&self, scratch: &Scratch, commit: &str) -> Result<()> {
        let workers = self.context.workers;
        let Err(error) = scratch
            .push(
                &workers.remote(&self.task.repo).await?,
                commit,
                &self.task.branch,
            )
            .await
        else {
            return Ok(());
        };
        let advice = match error {
            PushError::Failed(_) => return Err(Failure::Passing(error.to_string())),
            PushError::Rejected(_) => "",
            PushError::Denied(_) => {
                workers.forge.renew_token(&self.task.repo);
                " Check that the token can write to the repository."
            }
        };
        Err(match self.context.claim.attempt >= ATTEMPTS_WHEN_REFUSED {
            true => Failure::Permanent(format!("{error}.{advice}")),
            false => Failure::Passing(error.to_string()),
        })
    }

    async fn open_pull(&self, change: &Change) -> Result<Link> {
        let Context { workers, store, .. } = self.context;
        let task = &self.task;
        let find = || {
            workers
                .forge
                .find_pull(&task.repo, &task.base_branch, &task.branch)
        };
        if task.pull_requests > 0
            && let Some(pull) = find().await?
        {
            return Ok(pull.link);
        }

        let plan = store
            .sessions()
            .revision(task.session_id, task.revision)
            .await?
            .plan;
        let checklist = store.checklists().of_task(task.id).await?;
        let report = Conformance::new(
            &plan,
            &checklist,
            &change.head,
            &change.files,
            &self.run.verify,
        );
        let body = forge_text::pull(
            task,
            &report,
            self.summary(),
            &workers.link(&format!("tasks/{}", task.id)),
        )?
        .body();
        let new = NewPull {
            title: &forge_text::title(&task.title),
            body: &body,
            base: &task.base_branch,
            head: &task.branch,
        };

        self.report(Delivery::RequestingPull).await?;
        let pull = match workers.forge.create_pull(&task.repo, new).await {
            // A branch can have one open pull request, so this is also the answer when ours has just landed.
            Err(refused) if matches!(refused.status(), Some(409 | 422)) => {
                find().await?.ok_or(refused)
            }
            created => created,
        };
        Ok(pull?.link)
    }

    /// Answers the requests that the run took, once.
    async fn reply(&self, commit: Option<&str>) -> Result<()> {
        let task = &self.task;
        let Some(pull) = self
            .pull
            .as_ref()
            .filter(|_| task.backlog.taken_requests().next().is_some())
        else {
            return Ok(());
        };
        let forge = &self.context.workers.forge;
        let marker = forge_text::reply_marker(self.run.id);
        if !forge
            .comments(&task.repo, pull.link.number)
            .await?
            .iter()
            .any(|comment| comment.body.starts_with(&marker))
        {
            let body = forge_text::reply(task, self.run.id, commit, self.summary())?;
            forge.comment(&task.repo, pull.link.number, &body).await?;
        }
        Ok(())
    }

    fn summary(&self) -> &str {
        self.run.summary.as_deref().unwrap_or_default()
    }
}
