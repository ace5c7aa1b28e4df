//! From a run's patch to the commit that its branch should have.

use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{
    forge_text, house_rules, result_check,
    run::{Run, RunKind},
    workflow::task::{Delivery, DeliveryFault},
};
use planloop_repo::scratch::{Misfit, Scratch};

use super::Courier;
use crate::{failure::Result, merging};

/// A commit, or why there is none.
pub(super) type Built = Result<String, Delivery>;

pub(super) fn refuse(why: impl Into<String>, fault: DeliveryFault) -> Result<Built> {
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
        if let Some(merged_head) = &self.run.merges {
            return self.build_merge(scratch, tree, merged_head, parent).await;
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

        let changed = scratch.changed(parent, &tree).await?;
        if changed.is_empty() && parents.len() == 1 {
            return Ok(Ok(parent.into()));
        }
        if let Some(objection) = self.objection(scratch, &tree, changed, merge_base).await? {
            return Ok(Err(objection));
        }
        if let Some(objection) = self.new_markers(scratch, parent, &tree).await? {
            return Ok(Err(objection));
        }
        self.commit(scratch, &tree, &parents).await.map(Ok)
    }

    pub(super) async fn commit(
        &self,
        scratch: &Scratch,
        tree: &str,
        parents: &[&str],
    ) -> Result<String> {
        let said = || forge_text::commit_subject(self.summary());
        let subject = match self.run.kind {
            RunKind::Implement | RunKind::Prove => forge_text::title(&self.task.title),
            RunKind::Repair => said().unwrap_or_else(|| "Repair failing checks".into()),
            RunKind::FollowUp => said().unwrap_or_else(|| "Address feedback".into()),
            RunKind::Resolve => merging::subject(&self.task),
        };
        let author = self.context.workers.commit_author(&self.task.repo).await?;
        let message = house_rules::commit_message(&self.task, &subject, &author);
        Ok(scratch
            .commit(tree, parents, &message, &author, self.run.created_at)
            .await?)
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
}
