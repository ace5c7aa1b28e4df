//! How a pull request stands to its base: up to date, behind, or in conflict.

use planloop_domain::{
    task::{PullRequest, landing::Comparison},
    workflow::task::{BranchNews, ForgeNews},
};

use super::Poll;
use crate::failure::{Failure, Result};

impl Poll<'_> {
    pub(super) async fn follow_base(&mut self, known: &PullRequest) -> Result<()> {
        let forge = &self.context.workers.forge;
        let base_head = forge
            .branch_head(&self.task.repo, &self.pull.base_branch)
            .await?;
        let base_head = base_head.unwrap_or_else(|| self.pull.base.clone());

        let earlier = known.landing.comparison.as_ref();
        let mut comparison = match earlier.filter(|earlier| earlier.base_head == base_head) {
            Some(same) => same.clone(),
            None => {
                self.follow_methods(known).await?;
                let Some(found) = self.compare(known, base_head).await? else {
                    return Ok(());
                };
                found
            }
        };
        comparison.is_reported =
            !comparison.conflicts.is_empty() && self.pull.is_called_unmergeable();

        if Some(&comparison) != earlier {
            let head = known.head.clone();
            self.report(ForgeNews::Branch(BranchNews::Compared { head, comparison }))
                .await?;
        }
        Ok(())
    }

    async fn follow_methods(&mut self, known: &PullRequest) -> Result<()> {
        let methods = self
            .context
            .workers
            .forge
            .merge_methods(&self.task.repo)
            .await?;
        if methods != known.landing.methods {
            self.report(ForgeNews::Branch(BranchNews::Methods(methods)))
                .await?;
        }
        Ok(())
    }

    /// `None` if the branch has moved meanwhile.
    async fn compare(&self, known: &PullRequest, base_head: String) -> Result<Option<Comparison>> {
        let mut comparison = Comparison {
            is_behind: base_head != self.task.base_commit,
            base_head,
            conflicts: Vec::new(),
            is_reported: false,
            is_handled: false,
        };
        if !comparison.is_behind {
            return Ok(Some(comparison));
        }

        match self
            .context
            .workers
            .try_merge(&self.task, &self.pull.base_branch)
            .await
        {
            Ok(trial) if trial.head != known.head => return Ok(None),
            Ok(trial) => {
                comparison.is_behind = trial.merged.is_some();
                comparison.conflicts = trial
                    .merged
                    .map(|merged| merged.conflicts)
                    .unwrap_or_default();
            }
            // Checks and reviews must still be followed. An update says what is wrong.
            Err(Failure::Permanent(error)) => {
                tracing::warn!(error, "could not try a merge with the base")
            }
            Err(failure) => return Err(failure),
        }
        Ok(Some(comparison))
    }
}
