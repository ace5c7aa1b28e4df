//! From a run's patch to the commit that its branch should have.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{
    environment::{
        Scope,
        repo_file::{self, RepoFile},
    },
    forge_text, result_check,
    run::{Run, RunKind},
    user::Author,
    workflow::task::{Delivery, DeliveryFault},
};
use planloop_forge::ForgeError;
use planloop_repo::scratch::{Misfit, Scratch};

use super::Courier;
use crate::failure::Result;

/// A commit, or why there is none.
type Built = Result<String, Delivery>;

fn refuse(why: impl Into<String>, fault: DeliveryFault) -> Result<Built> {
    Ok(Err(Delivery::Failed {
        error: why.into(),
        fault,
    }))
}

impl Courier<'_> {
    /// The commit is `parent` itself if that already holds the change.
    pub(super) async fn build_commit(
        &self,
        scratch: &Scratch,
        patch: &str,
        parent: &str,
        merge_base: &str,
    ) -> Result<Built> {
        if self.run.commit.as_deref() == Some(parent) {
            return Ok(Ok(parent.into()));
        }
        let Ok(patch) = BASE64_STANDARD.decode(patch) else {
            return refuse("it is not a patch", DeliveryFault::Unusable);
        };
        if let Err(why) = result_check::check_size(&patch) {
            return refuse(why, DeliveryFault::Unusable);
        }
        // git itself refuses every spelling of `.git`.
        let mut tree = match scratch.apply(&self.base, &patch).await? {
            Ok(tree) => tree,
            Err(Misfit(why)) => {
                return refuse(
                    format!("it does not apply ({why})"),
                    DeliveryFault::Unusable,
                );
            }
        };
        if let Some(path) = scratch.new_submodule(&self.base, &tree).await? {
            let why = format!("`{path}` is a git repository of its own, whose files would be lost");
            return refuse(why, DeliveryFault::Unusable);
        }
        let mut parents = vec![parent];
        if let Some(earlier) = self.superseded_run(parent).await? {
            if earlier.base_commit.as_ref() != Some(&self.base) {
                parents.push(&self.base);
            }
        } else if parent != self.base {
            let Ok(merged) = scratch.merge(parent, &patch).await? else {
                let why = "it conflicts with commits that were pushed to the branch meanwhile, which stay";
                return refuse(why, DeliveryFault::Mendable);
            };
            tree = merged;
        }

        let left_out = &self.task.scope.left_out;
        if !left_out.is_empty() {
            let original = if self.task.pull.is_some() {
                parent
            } else {
                &self.base
            };
            tree = scratch.without(&tree, left_out, original).await?;
            if scratch.changed(original, &tree).await?.is_empty() {
                return Ok(Err(Delivery::ChangedNothing));
            }
        }

        let mut changed = scratch.changed(parent, &tree).await?;
        if changed.is_empty() && parents.len() == 1 {
            return Ok(Ok(parent.into()));
        }
        // Putting a file back as the base has it adds nothing to the base.
        let added_to_base: HashSet<_> = scratch
            .changed(merge_base, &tree)
            .await?
            .into_iter()
            .collect();
        changed.retain(|path| added_to_base.contains(path));
        let plan = self
            .context
            .store
            .sessions()
            .revision(self.task.session_id, self.task.revision)
            .await?
            .plan;
        if let Err(why) = result_check::check_paths(&changed, &plan) {
            return refuse(why, DeliveryFault::Mendable);
        }

        if changed.iter().any(|path| path == repo_file::NAME)
            && let Some(fault) = self.repo_file_fault(scratch, &tree).await?
        {
            return refuse(fault.trim_end_matches('.'), DeliveryFault::Mendable);
        }
        let outside = self.task.scope.outside(&plan, &changed);
        if self.task.environment.scope == Some(Scope::Ask) && !outside.is_empty() {
            return Ok(Err(Delivery::OutOfScope(outside)));
        }

        let said = || forge_text::commit_subject(self.summary());
        let subject = match self.run.kind {
            RunKind::Implement | RunKind::Prove => forge_text::title(&self.task.title),
            RunKind::Repair => said().unwrap_or_else(|| "Repair failing checks".into()),
            RunKind::FollowUp => said().unwrap_or_else(|| "Address feedback".into()),
        };
        let message = format!("{subject}\n\nPlan: {}\n", self.task.issue.url);
        let author = self.author().await?;
        Ok(Ok(scratch
            .commit(&tree, &parents, &message, &author, self.run.created_at)
            .await?))
    }

    /// Once merged, a wrong file would stop every task of the repository.
    async fn repo_file_fault(&self, scratch: &Scratch, tree: &str) -> Result<Option<String>> {
        let Some(content) = scratch.read(tree, repo_file::NAME).await? else {
            return Ok(None);
        };
        let allowed = self.context.workers.allowed_in(&self.task.repo);
        let file = content
            .text(repo_file::NAME)
            .map_or_else(RepoFile::unreadable, |(text, _)| {
                RepoFile::read(text, &allowed)
            });
        Ok(file.fault().map(Into::into))
    }

    /// The earlier run that pushed `commit`, if no pull request came of it. This run began from the base with that
    /// work kept or discarded, so its result replaces that run's and is not added to it.
    pub(super) async fn superseded_run(&self, commit: &str) -> Result<Option<Run>> {
        if self.task.pull.is_some() {
            return Ok(None);
        }
        let runs = self.context.store.runs().of_task(self.task.id).await?;
        Ok(runs
            .into_iter()
            .find(|run| run.id != self.run.id && run.commit.as_deref() == Some(commit)))
    }

    /// Some checks refuse a commit whose author has no account on the forge.
    async fn author(&self) -> Result<Author> {
        let workers = self.context.workers;
        let author = match &workers.settings.git_author {
            Some(author) => Some(author.clone()),
            None => match workers.forge.author(&self.task.repo).await {
                // Not every token may ask whose it is.
                Err(ForgeError::Rejected { .. }) => None,
                own => own?,
            },
        };
        Ok(author.unwrap_or_else(|| Author {
            name: "planloop".into(),
            email: "planloop@localhost".into(),
        }))
    }
}
