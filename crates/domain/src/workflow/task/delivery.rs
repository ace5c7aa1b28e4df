//! The end of a finished run: its commit and its pull request, or the reason that there is none.

use super::{Draft, runs::file_list};
use crate::{
    checks::ChecksState,
    diff::Diff,
    ids::RunId,
    job::Job,
    refusal::Refusal,
    run::{self, RunKind, RunOutcome, RunState},
    task::{Link, PullRequest, Stage, landing::Landing, question::Topic},
    text,
    workflow::Effect,
};

#[derive(Debug, Clone, PartialEq)]
pub enum Delivery {
    /// The branch's name cannot be had, and this one can.
    BranchRenamed(String),
    /// This commit is about to be pushed. Like all the others, it is refused once the task is cancelled.
    Pushing {
        commit: String,
    },
    RequestingPull,
    /// The result changes these files, to which nobody has agreed.
    OutOfScope(Vec<String>),
    Delivered {
        pull: Link,
        change: Change,
    },
    ChangedNothing,
    Failed {
        error: String,
        fault: DeliveryFault,
    },
}

/// What the task's branch adds to its base.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub head: String,
    /// The base branch and its head, as the forge gave them.
    pub against: String,
    pub merge_base: String,
    pub files: Vec<String>,
    pub diff: Diff,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeliveryFault {
    /// Not the work's: a retry pushes the same result again.
    Elsewhere,
    /// The work was refused, or no longer fits the branch. A run goes on from it, and mends it.
    Mendable,
    /// No run could start from it.
    Unusable,
}

impl Draft {
    pub(super) fn follow_delivery(&mut self, id: RunId, news: Delivery) -> Result<(), Refusal> {
        let run = self.run_in(id, &[RunState::Delivering])?;
        match news {
            Delivery::BranchRenamed(name) => self.task.branch = name,
            Delivery::Pushing { commit } => run.commit = Some(commit),
            Delivery::RequestingPull => self.task.pull_requests += 1,
            Delivery::OutOfScope(paths) => {
                self.end_run(RunOutcome::Question, None);
                let text = format!(
                    "The run changed {} that the plan does not name: {}.\n\nNothing is pushed yet. Allow them, or leave them out?",
                    text::count(paths.len(), "file"),
                    file_list(&paths)
                );
                self.task.scope.asked = paths;
                self.ask(Topic::Scope, text);
            }
            Delivery::Delivered { pull, change } => {
                let failed_verify = run.failed_verify();
                self.end_run(RunOutcome::Delivered, None);
                self.close_work();
                self.set_head(pull, change, failed_verify);
                self.task
                    .pull
                    .iter_mut()
                    .for_each(|pull| pull.repairs_off = false);
                self.enter(Stage::UnderReview);
                self.enqueue(Job::FollowPull(self.task.id));
            }
            Delivery::ChangedNothing => self.changed_nothing(id)?,
            Delivery::Failed {
                error,
                fault: DeliveryFault::Elsewhere,
            } => {
                let error = format!(
                    "The result could not be delivered. {error} The work is kept, and a retry pushes it again."
                );
                self.fail_run(RunOutcome::Undelivered, &error);
            }
            Delivery::Failed {
                error,
                fault: DeliveryFault::Mendable,
            } => {
                let error = format!(
                    "The run's result was refused: {error}. Its work is kept, and a retry goes on from there."
                );
                self.fail_run(RunOutcome::Failed, &error);
            }
            Delivery::Failed {
                error,
                fault: DeliveryFault::Unusable,
            } => {
                self.task.kept_work = run.resumes;
                self.untick_lost_work();
                let error = format!(
                    "The run's result was refused: {error}. A retry starts from where that run began."
                );
                self.fail_run(RunOutcome::Failed, &error);
            }
        }
        Ok(())
    }

    /// Takes the latest run's result up again, with no new run.
    pub(super) fn deliver_again(&mut self) {
        let Some(run) = self.runs.last_mut() else {
            return;
        };
        run.state = RunState::Delivering;
        run.outcome = None;
        run.error = None;
        run.ended_at = None;
        let job = Job::DeliverRun(run.id);
        self.enter(Stage::Implementing);
        self.enqueue(job);
    }

    pub(super) fn leave_out(&mut self) {
        let scope = &mut self.task.scope;
        scope.left_out.append(&mut scope.asked);
        let note = format!(
            "Left out, as outside the plan: {}.",
            file_list(&scope.left_out)
        );
        // The summary is all that the pull request and later runs know of this one.
        if let Some(summary) = self.runs.last_mut().and_then(|run| run.summary.as_mut()) {
            summary.extend(["\n\n", &note]);
        }
        self.task.note = Some(note);
        self.deliver_again();
    }

    fn changed_nothing(&mut self, id: RunId) -> Result<(), Refusal> {
        let run = self.run_in(id, &[RunState::Delivering])?.clone();
        let said = text::cut(run.summary.as_deref().unwrap_or_default(), 1500);
        let Some(pull) = &mut self.task.pull else {
            self.close_work();
            self.checklist = self.checklist.with_only(&[]);
            let error =
                format!("The run changed nothing, so no pull request was opened. It said: {said}");
            self.fail_run(RunOutcome::NoChange, &error);
            return Ok(());
        };
        if run.base_commit.as_ref() == Some(&pull.head) {
            pull.failed_verify = run.failed_verify();
        }
        let checks = pull.checks;

        self.end_run(RunOutcome::NoChange, None);
        self.close_work();
        self.mirror();
        if run.kind == RunKind::Repair && checks == ChecksState::Failed {
            self.ask_about_repairs(&format!(
                "The checks fail, and the repair run changed nothing. It said: {said}"
            ));
        } else {
            self.task.note = Some(format!("The last run changed nothing. It said: {said}"));
            self.enter(Stage::UnderReview);
        }
        Ok(())
    }

    /// A command that the user has removed holds nothing back, even if a run was already under way with it.
    pub(super) fn forget_replaced_verify(&mut self) {
        if let (Some(pull), Some(commands)) = (&mut self.task.pull, &self.task.verify) {
            let in_force: Vec<_> = commands
                .iter()
                .chain(self.task.environment.required_verify())
                .map(|command| run::short_command(command))
                .collect();
            pull.failed_verify
                .retain(|failed| in_force.contains(failed));
        }
    }

    /// The branch holds all that the run was given to do.
    fn close_work(&mut self) {
        self.task.kept_work = None;
        self.task.backlog.close_taken();
    }

    /// The branch has a new head, of whose checks nothing is known yet.
    pub(super) fn set_head(&mut self, link: Link, change: Change, failed_verify: Vec<String>) {
        let earlier = self.task.pull.take();
        self.task.pull = Some(PullRequest {
            link,
            head: change.head.clone(),
            head_seen_at: self.moment.now,
            changed_files: Vec::new(),
            measured_against: None,
            unread_checks: earlier
                .as_ref()
                .map(|pull| pull.unread_checks.clone())
                .unwrap_or_default(),
            checks: ChecksState::Pending,
            named_checks: Vec::new(),
            repairs_off: earlier.as_ref().is_some_and(|pull| pull.repairs_off),
            landing: Landing {
                comparison: None,
                refusal: None,
                ..earlier
                    .as_ref()
                    .map(|pull| pull.landing.clone())
                    .unwrap_or_default()
            },
            failures: earlier.and_then(|pull| pull.failures),
            failure_handled: false,
            failed_verify,
            is_marked_ready: false,
            proof: None,
        });
        self.prove_afresh();
        self.set_change(change);
    }

    pub(super) fn set_change(&mut self, change: Change) {
        if let Some(pull) = &mut self.task.pull {
            pull.changed_files = change
                .files
                .iter()
                .map(|path| text::storable(path))
                .collect();
            pull.measured_against = Some(change.against);
        }
        self.task.base_commit = change.merge_base;
        self.effects
            .push(Effect::SaveDiff(self.task.id, change.diff));
        self.mirror();
    }
}
