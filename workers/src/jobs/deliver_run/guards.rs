//! What keeps a run's result from being pushed.

use std::collections::HashSet;

use planloop_domain::{
    environment::{
        Scope,
        repo_file::{self, RepoFile},
    },
    plan::{Revision, code_span},
    result_check, text,
    workflow::task::{Delivery, DeliveryFault},
};
use planloop_repo::scratch::Scratch;

use super::Courier;
use crate::failure::Result;

fn to_be_mended(why: impl Into<String>) -> Delivery {
    Delivery::Failed {
        error: why.into(),
        fault: DeliveryFault::Mendable,
    }
}

/// `None` if there are no such files.
pub(super) fn markers_in(paths: &[String]) -> Option<Delivery> {
    let files = text::list(paths.iter().map(|path| code_span(path)), 10);
    (!paths.is_empty()).then(|| to_be_mended(format!("it leaves conflict markers in {files}")))
}

impl Courier<'_> {
    /// `changed` are the files of `tree` that the run has changed.
    pub(super) async fn objection(
        &self,
        scratch: &Scratch,
        tree: &str,
        mut changed: Vec<String>,
        merge_base: &str,
    ) -> Result<Option<Delivery>> {
        // Putting a file back as the base has it adds nothing to the base.
        let added_to_base: HashSet<_> = scratch
            .changed(merge_base, tree)
            .await?
            .into_iter()
            .collect();
        changed.retain(|path| added_to_base.contains(path));

        let plan = self.approved().await?.plan;
        if let Err(why) = result_check::check_paths(&changed, &plan) {
            return Ok(Some(to_be_mended(why)));
        }
        if changed.iter().any(|path| path == repo_file::NAME)
            && let Some(fault) = self.repo_file_fault(scratch, tree).await?
        {
            return Ok(Some(to_be_mended(fault.trim_end_matches('.'))));
        }
        let outside = self.task.scope.outside(&plan, &changed);
        let must_ask = self.task.environment.scope == Some(Scope::Ask) && !outside.is_empty();
        Ok(must_ask.then_some(Delivery::OutOfScope(outside)))
    }

    /// Any run can merge in its sandbox. Only a step that speaks of markers may mean to add some, as to a test.
    pub(super) async fn new_markers(
        &self,
        scratch: &Scratch,
        parent: &str,
        tree: &str,
    ) -> Result<Option<Delivery>> {
        let suspects = scratch.with_changed_markers(parent, tree).await?;
        if suspects.is_empty() {
            return Ok(None);
        }
        let plan = self.approved().await?.plan;
        let is_meant = |path: &String| {
            plan.steps.iter().any(|step| {
                let words = step.description.to_lowercase();
                (words.contains("conflict marker") || words.contains("<<<<<<<"))
                    && step.files.iter().any(|file| file.path == *path)
            })
        };

        let mut marked = Vec::new();
        for path in suspects.into_iter().filter(|path| !is_meant(path)) {
            if scratch.markers(tree, &path).await?.opening
                > scratch.markers(parent, &path).await?.opening
            {
                marked.push(path);
            }
        }
        Ok(markers_in(&marked))
    }

    async fn approved(&self) -> Result<Revision> {
        let sessions = self.context.store.sessions();
        Ok(sessions
            .revision(self.task.session_id, self.task.revision)
            .await?)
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
}
