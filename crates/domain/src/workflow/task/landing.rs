//! Keeping a pull request mergeable, and merging it. Its branch only ever moves forward.

use super::{Change, Draft, runs::file_list};
use crate::{
    ids::RunId,
    job::Job,
    limits,
    plan::code_block,
    refusal::Refusal,
    run::{RunKind, RunOutcome, RunState},
    task::{
        Stage,
        landing::{BASE_SIDE, Comparison, MergeMethod, MergeOrder, TASK_SIDE},
    },
    text,
    workflow::Effect,
};

/// How many conflicting files a task names.
const NAMED_CONFLICTS: usize = 100;
/// How much of a commit's id a person must give.
const SHORTEST_ID: usize = 7;

#[derive(Debug, Clone, PartialEq)]
pub enum BranchNews {
    Compared {
        head: String,
        comparison: Comparison,
    },
    /// The repository allows these.
    Methods(Vec<MergeMethod>),
    /// The branch, which the task knew at `from`, now holds its base.
    Updated {
        from: String,
        change: Change,
    },
    /// The update needs a run.
    Conflicts,
    UpdateRefused(String),
    MergeRefused(String),
}

/// What a `resolve` run starts from.
#[derive(Debug, Clone, PartialEq)]
pub struct Merging {
    /// Of the task's branch.
    pub head: String,
    /// The merge with its conflicts, against the run's base, in the form of [`crate::run::Checkpoint::patch`].
    pub patch: String,
    pub conflicts: Vec<String>,
    /// What git says of them.
    pub messages: String,
}

impl Draft {
    pub(super) fn ask_for_update(&mut self) -> Result<(), Refusal> {
        let now = self.moment.now;
        let landing = &mut self.open_pull()?.landing;
        landing.update.get_or_insert(now);
        landing.refusal = None;
        Ok(())
    }

    /// For a comment, which can come at any stage. Nothing would follow an update up while the task waits for its owner.
    pub(super) fn update_if_free(&mut self) -> Result<(), Refusal> {
        let why = match self.task.stage {
            Stage::Failed { .. } => "The task has failed. Retry it first.",
            Stage::Asking(_) => "The task has a question. Answer it first.",
            _ => return self.ask_for_update(),
        };
        self.follow_branch(BranchNews::UpdateRefused(why.into()))
    }

    pub(super) fn ask_for_merge(
        &mut self,
        commit: &str,
        method: Option<MergeMethod>,
    ) -> Result<(), Refusal> {
        let pull = self.open_pull()?;
        let seen = commit.trim().to_ascii_lowercase();
        if seen != pull.head && (seen.len() < SHORTEST_ID || !pull.head.starts_with(&seen)) {
            let message = format!(
                "The pull request is now at {}, which is not the commit that you named. Look at its changes first.",
                text::head(&pull.head, 12)
            );
            return Err(Refusal::conflict("stale_commit", message));
        }
        pull.landing.merge = Some(MergeOrder {
            commit: pull.head.clone(),
            method,
        });
        pull.landing.refusal = None;
        self.enqueue(Job::MergePull(self.task.id));
        Ok(())
    }

    pub(super) fn follow_branch(&mut self, news: BranchNews) -> Result<(), Refusal> {
        match news {
            BranchNews::Compared {
                head,
                mut comparison,
            } => {
                let landing = &mut self.pull_at(&head)?.landing;
                let earlier = landing.comparison.take();
                comparison.is_handled = earlier.is_some_and(|earlier| {
                    earlier.is_handled && earlier.base_head == comparison.base_head
                });
                comparison.conflicts.truncate(NAMED_CONFLICTS);
                comparison
                    .conflicts
                    .iter_mut()
                    .for_each(|path| *path = text::storable(path));
                landing.comparison = Some(comparison);
            }
            BranchNews::Methods(methods) => self.open_pull()?.landing.methods = methods,
            BranchNews::Updated { from, change } => {
                let pull = self.open_pull()?;
                pull.landing.update = None;
                pull.landing.comparison = None;
                // A poll or a run may have come first, and then knows better.
                if pull.head == from && self.task.stage != Stage::Implementing {
                    self.measured(&from, change)?;
                }
                self.enqueue(Job::FollowPull(self.task.id));
            }
            BranchNews::Conflicts if self.task.stage != Stage::UnderReview => {}
            BranchNews::Conflicts if self.task.kept_work.is_some() => {
                let why =
                    "It has conflicts, and the task has kept work. Finish or discard that first.";
                self.follow_branch(BranchNews::UpdateRefused(why.into()))?;
            }
            BranchNews::Conflicts => self.resolve()?,
            BranchNews::UpdateRefused(why) => {
                let landing = &mut self.open_pull()?.landing;
                landing.update = None;
                landing.refusal = Some(text::error_text(&format!(
                    "The branch was not updated. {why}"
                )));
            }
            BranchNews::MergeRefused(why) => {
                let landing = &mut self.open_pull()?.landing;
                landing.merge = None;
                landing.refusal = Some(text::error_text(&format!(
                    "The pull request was not merged. {why}"
                )));
            }
        }
        Ok(())
    }

    /// Starts the update that was asked for, or a run for a conflict that the forge reports. Returns whether it did.
    pub(super) fn tend_branch(&mut self) -> bool {
        let Some(pull) = &self.task.pull else {
            return false;
        };
        if pull.landing.update.is_some() {
            self.enqueue(Job::UpdateBranch(self.task.id));
            return true;
        }

        let is_new_conflict = |found: &Comparison| {
            found.is_reported && !found.is_handled && !found.conflicts.is_empty()
        };
        let is_due = pull
            .landing
            .comparison
            .as_ref()
            .is_some_and(is_new_conflict)
            && !pull.repairs_off
            && self.task.kept_work.is_none()
            && self.task.unattended_runs < limits::UNATTENDED_RUNS;
        self.task.unattended_runs += i32::from(is_due);
        is_due && self.resolve().is_ok()
    }

    fn resolve(&mut self) -> Result<(), Refusal> {
        let landing = &mut self.open_pull()?.landing;
        landing.update = None;
        if let Some(comparison) = &mut landing.comparison {
            comparison.is_handled = true;
        }
        self.queue_run(RunKind::Resolve);
        Ok(())
    }

    pub(super) fn start_from_merge(&mut self, id: RunId, merging: Merging) -> Result<(), Refusal> {
        let base_branch = self.task.base_branch.clone();
        let run = self.run_in(id, &[RunState::Preparing])?;
        run.merges = Some(merging.head);
        if !merging.conflicts.is_empty() {
            let conflicts = format!(
                "These files have conflicts: {}. In their markers, {TASK_SIDE} is this task's work, and {BASE_SIDE} is what \
                 others have pushed meanwhile, to {base_branch} or to this branch. git says:\n\n{}",
                file_list(&merging.conflicts),
                code_block("", &text::cut(&merging.messages, 8_000))
            );
            let earlier = run.reason.take().unwrap_or_default();
            run.reason = Some(text::storable(format!("{conflicts}\n\n{earlier}").trim()));
        }
        self.effects
            .push(Effect::SaveStartingPatch(id, merging.patch));
        Ok(())
    }

    /// The conflict has gone since the run was queued, so a plain update will do.
    pub(super) fn skip_resolving(&mut self, id: RunId) -> Result<(), Refusal> {
        self.run_in(id, &[RunState::Preparing])?;
        self.end_run(RunOutcome::NoChange, None);
        self.stop_repairing();
        self.ask_for_update()
    }
}
