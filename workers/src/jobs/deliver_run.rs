//! Commits a run's result, pushes it to the task's own branch, and makes sure that there is one pull request.

mod commit;
mod guards;
mod merge;

use std::time::Duration;

use async_trait::async_trait;

use planloop_domain::{
    conformance::Conformance,
    forge_text, house_rules,
    ids::RunId,
    job::{Job, Queue},
    proof::ProofState,
    run::{Run, RunKind, RunState},
    task::{Task, branch},
    workflow::task::{Change, Delivery, DeliveryFault},
};
use planloop_forge::{NewPull, Pull};
use planloop_repo::{briefing, scratch::Scratch};
use planloop_store::Store;

use super::{Context, Handler, Next, Policy, TimeLimit, follow_pull::ending};
use crate::{failure::Result, lfs::Lfs, merging, renames, replies};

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
            // git may take a push under a name that the repository no longer has.
            None if renames::follow(context, Job::DeliverRun(self.0)).await? => {
                return Ok(Next::After(Duration::ZERO));
            }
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
        courier.deliver().await?;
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
    async fn deliver(&mut self) -> Result<()> {
        let patch = self.context.store.runs().patch(self.run.id).await?;
        // A merge that leaves nothing of the task's changes is still a merge.
        if patch.is_empty() && self.run.merges.is_none() {
            return self.changed_nothing().await;
        }

        let parent = self.claim_branch().await?;
        let merge_base = self.merge_base(&parent).await?;
        let mut commits = vec![merge_base.as_str(), &self.base, &parent];
        if let Some(merged) = &self.run.merges {
            commits.extend([merged.as_str(), &self.task.base_commit]);
        }
        let scratch = self
            .context
            .workers
            .scratch(&self.task.repo, &commits)
            .await?;
        let commit = match self
            .build_commit(&scratch, &patch, &parent, &merge_base)
            .await?
        {
            Ok(commit) => commit,
            Err(Delivery::ChangedNothing) => return self.changed_nothing().await,
            Err(refused) => return self.report(refused).await,
        };
        if commit != parent {
            self.report(Delivery::Pushing {
                commit: commit.clone(),
            })
            .await?;
            self.upload_lfs(&scratch, &parent, &commit).await?;
            // A quick repair can come before the job that shows the verdict on the head which it replaces.
            if self
                .task
                .proof()
                .is_some_and(|proof| proof.state != ProofState::Pending)
            {
                self.context.workers.show_proof(&self.task).await?;
            }
            merging::push(self.context, &self.task, &scratch, &commit).await?;
        }

        let mut change = scratch.change(String::new(), merge_base, commit).await?;
        let pull = match &self.pull {
            Some(pull) => {
                self.context
                    .workers
                    .forge
                    .pull(&self.task.repo, pull.link.number)
                    .await?
            }
            None => self.open_pull(&change).await?,
        };
        // A merge just before the push has left this work out, which the task must say.
        if let Some(news) =
            ending(&pull).filter(|_| self.pull.is_some() && pull.head != change.head)
        {
            return Ok(self
                .context
                .store
                .tasks()
                .report(&self.context.claim, self.task.id, news)
                .await
                .map(drop)?);
        }
        // After a merge, the next poll measures the branch afresh.
        if self.run.merges.is_none() {
            change.against = self.pull.as_ref().unwrap_or(&pull).base_state();
        }
        self.reply(Some(&change.head)).await?;
        self.report(Delivery::Delivered {
            pull: pull.link,
            change,
        })
        .await
    }

    async fn changed_nothing(&self) -> Result<()> {
        self.reply(None).await?;
        self.report(Delivery::ChangedNothing).await
    }

    /// Content goes before its pointers, which a forge may refuse without it. That of a file left out goes nowhere.
    async fn upload_lfs(&self, scratch: &Scratch, parent: &str, commit: &str) -> Result<()> {
        let added = scratch.added_lfs(parent, commit).await?;
        if added.is_empty() {
            return Ok(());
        }
        let Context { workers, store, .. } = self.context;
        let server = Lfs::new(workers.remote(&self.task.repo).await?)?;
        for oid in added {
            // The pointer of a file that was moved or copied names what the server has already.
            if let Some(content) = store.runs().lfs_content(self.task.id, &oid).await? {
                server.upload(oid, content, &self.task.branch).await?;
            }
        }
        Ok(())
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

    /// The forge is asked only if someone else has moved the branch or its base since the task last measured it.
    async fn merge_base(&self, parent: &str) -> Result<String> {
        if self.run.merges.is_some() {
            return Ok(self.base.clone());
        }
        let is_ours = parent == self.base
            || self.run.commit.as_deref() == Some(parent)
            || self.superseded_run(parent).await?.is_some();
        match &self.task.pull {
            None if is_ours => Ok(self.base.clone()),
            Some(known)
                if known.head == parent
                    && known.measured_against == self.pull.as_ref().map(Pull::base_state) =>
            {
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

    async fn open_pull(&self, change: &Change) -> Result<Pull> {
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
            return Ok(pull);
        }

        let plan = store
            .sessions()
            .revision(task.session_id, task.revision)
            .await?
            .plan;
        let checklist = store.checklists().of_task(task.id).await?;
        let report = Conformance::new(
            task,
            &plan,
            &checklist,
            &change.head,
            &change.files,
            &self.run.verify,
        );
        let link = workers.link(&format!("tasks/{}", task.id));
        let text = forge_text::Pull {
            task,
            plan: &plan,
            report: &report,
            summary: self.summary(),
            runs: &store.runs().of_task(task.id).await?,
            link: &link,
        };
        let template = self.pull_template().await?.unwrap_or_default();
        let body = text
            .description()?
            .body_above(&house_rules::template_for_forge(&template));
        let title = house_rules::pull_title(task, &workers.commit_author(&task.repo).await?);
        let new = NewPull {
            title: &title,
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
        Ok(pull?)
    }

    /// As the implementer filled it in, or else as the repository has it.
    async fn pull_template(&self) -> Result<Option<String>> {
        let repo = self.task.repo.clone();
        let base = self.base.clone();
        let bare = self
            .context
            .workers
            .with_cache(move |cache| Ok(briefing::pull_template(&cache.commit(&repo, &base)?)));
        Ok(self.task.pull_text.clone().or(bare.await?))
    }

    /// Answers the requests that the run took, or explains its repair or its merge.
    async fn reply(&self, commit: Option<&str>) -> Result<()> {
        let is_owed = matches!(self.run.kind, RunKind::Repair | RunKind::Resolve)
            || self.task.backlog.taken_requests().next().is_some();
        let Some(pull) = self.pull.as_ref().filter(|_| is_owed) else {
            return Ok(());
        };
        let body = forge_text::reply(&self.task, &self.run, commit)?;
        replies::post_once(self.context, &self.task, pull.link.number, &body).await
    }

    fn summary(&self) -> &str {
        self.run.summary.as_deref().unwrap_or_default()
    }
}
