//! From the result of a `resolve` run to the commit that merges the base into its branch.

use std::collections::HashSet;

use planloop_domain::workflow::task::DeliveryFault;
use planloop_repo::scratch::Scratch;

use super::{
    Courier,
    commit::{Built, refuse},
    guards::markers_in,
};
use crate::failure::Result;

impl Courier<'_> {
    /// `tree` is the run's merge of its base with `merged_head`. The branch is now at `parent`.
    pub(super) async fn build_merge(
        &self,
        scratch: &Scratch,
        mut tree: String,
        merged_head: &str,
        parent: &str,
    ) -> Result<Built> {
        // What differs from git's own merge is the run's work, and only that is held against the plan.
        let ancestor = &self.task.base_commit;
        let by_git = scratch
            .merge_trees(ancestor, merged_head, &self.base)
            .await?
            .tree;
        let left_out = &self.task.scope.left_out;
        if !left_out.is_empty() {
            tree = scratch.without(&tree, left_out, &by_git).await?;
        }

        let marked = self.left_over_markers(scratch, &tree, merged_head).await?;
        if let Some(objection) = markers_in(&marked) {
            return Ok(Err(objection));
        }
        let changed = scratch.changed(&by_git, &tree).await?;
        if let Some(objection) = self.objection(scratch, &tree, changed, &self.base).await? {
            return Ok(Err(objection));
        }

        if parent != merged_head {
            let with_newer = scratch.merge_trees(merged_head, &tree, parent).await?;
            if !with_newer.conflicts.is_empty() {
                let why = "it conflicts with commits that were pushed to the branch meanwhile, which stay";
                return refuse(why, DeliveryFault::Mendable);
            }
            tree = with_newer.tree;
        }
        self.commit(scratch, &tree, &[parent, &self.base])
            .await
            .map(Ok)
    }

    /// The files that have markers which neither side had.
    async fn left_over_markers(
        &self,
        scratch: &Scratch,
        tree: &str,
        head: &str,
    ) -> Result<Vec<String>> {
        let unlike_head: HashSet<_> = scratch
            .with_changed_markers(head, tree)
            .await?
            .into_iter()
            .collect();
        let unlike_base = scratch.with_changed_markers(&self.base, tree).await?;

        let mut marked = Vec::new();
        for path in unlike_base
            .into_iter()
            .filter(|path| unlike_head.contains(path))
        {
            let at = async |commit: &str| scratch.markers(commit, &path).await;
            let sides = [at(head).await?, at(&self.base).await?];
            if at(tree)
                .await?
                .are_left_over(at(&self.task.base_commit).await?, sides)
            {
                marked.push(path);
            }
        }
        Ok(marked)
    }
}
