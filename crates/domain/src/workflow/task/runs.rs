//! A run, from its queueing to its result.

use std::time::Duration;

use super::{Draft, Merging};
use crate::{
    agents::Implementer,
    environment::Environment,
    house_rules,
    ids::RunId,
    job::Job,
    plan::{code_block, code_span},
    refusal::Refusal,
    run::{Run, RunEnding, RunKind, RunOutcome, RunState},
    task::{Stage, question::Topic, reason::Reason},
    text,
    usage::Budget,
    workflow::Effect,
};

/// How much of the work that no longer fits is shown to the next run.
const LEFT_OVER_BYTES: usize = 60_000;

#[derive(Debug, Clone, PartialEq)]
pub enum RunNews {
    /// These files of the plan differ at the base branch's head.
    Drifted { head: String, paths: Vec<String> },
    /// The commit to start from is fetched. If kept work was made on another, it has been carried over.
    Prepared {
        base: String,
        carried: Option<Carried>,
        environment: Box<Environment>,
        /// For a `resolve` run, in place of `carried`.
        merging: Option<Box<Merging>>,
        /// `None` for a proof.
        implementer: Option<Implementer>,
    },
    /// A proof has no set-up and no command to run.
    NothingToProve,
    /// The base merges into the branch without a conflict.
    NothingToResolve,
    /// `ahead` runs hold or wait for one of `slots`.
    InLine {
        ahead: i64,
        slots: i64,
        budget: Budget,
    },
    /// A local runner is about to start, from the run's last checkpoint.
    RunnerStarting,
    /// Its Kubernetes Job exists.
    Launched,
    /// What keeps its runner from working, if anything.
    WaitingFor(Option<String>),
    /// Its runner was killed or evicted, and another may go on with it.
    Lost {
        reason: String,
        /// For how long a fault may prove brief, however many runners it costs.
        retry_for: Duration,
    },
    /// It cannot be started, or is gone without a result.
    Failed(String),
}

/// Kept work, moved onto a newer commit.
#[derive(Debug, Clone, PartialEq)]
pub struct Carried {
    /// All of it that fits there, in the form of [`crate::run::Checkpoint::patch`].
    pub patch: String,
    /// The files that were changed on both sides and do not merge, and the kept work's diff of them.
    pub clashes: Vec<String>,
    pub left_over: String,
}

impl Draft {
    /// Adds a run, which takes all the kept work and every open reason.
    pub(super) fn queue_run(&mut self, kind: RunKind) {
        let is_mid_merge = self.task.kept_work.is_some()
            && self
                .runs
                .last()
                .is_some_and(|last| last.kind == RunKind::Resolve);
        let kind = match &mut self.task.pull {
            // Without a pull request, the plan itself is still to be finished.
            None => RunKind::Implement,
            Some(pull) => {
                pull.landing.merge = None;
                // Half a merge is of use only to a run that finishes it.
                if is_mid_merge { RunKind::Resolve } else { kind }
            }
        };

        let failures = self
            .task
            .pull
            .as_ref()
            .and_then(|pull| pull.failures.as_ref());
        let failures = failures
            .filter(|_| kind == RunKind::Repair)
            .map(|failures| failures.report.clone());
        let reasons: Vec<_> = failures
            .into_iter()
            .chain(self.task.backlog.take_all())
            .collect();
        let run = Run {
            reason: Some(text::storable(&reasons.join("\n\n"))).filter(|reason| !reason.is_empty()),
            resumes: self.task.kept_work,
            ..self.new_run(kind, self.runs.last().map_or(1, |last| last.number + 1))
        };
        self.enqueue(Job::PrepareRun(run.id));
        self.runs.push(run);
        self.task.note = None;
        self.task.scope.left_out.clear();
        self.enter(Stage::Implementing);
    }

    pub(super) fn new_run(&self, kind: RunKind, number: i32) -> Run {
        Run {
            id: self.moment.fresh_id.into(),
            task_id: self.task.id,
            number,
            kind,
            implementer: None,
            reason: None,
            state: RunState::Preparing,
            outcome: None,
            error: None,
            base_commit: None,
            merges: None,
            resumes: None,
            commit: None,
            budget: None,
            rounds: 0,
            tokens: 0,
            summary: None,
            verify: Vec::new(),
            waiting_for: None,
            runner_starts: 0,
            restarts: 0,
            losses: 0,
            losing_since: None,
            checkpoint_steps: None,
            is_launched: false,
            steps_done_before: self.checklist.completed_steps(),
            is_discarded: false,
            trace_id: self.moment.trace,
            created_at: self.moment.now,
            started_at: None,
            ended_at: None,
        }
    }

    /// Adds a run that does what the last one was to do.
    pub(super) fn run_again(&mut self) {
        self.queue_run(self.runs.last().map_or(RunKind::Implement, |run| run.kind));
    }

    pub(super) fn follow_run(&mut self, id: RunId, news: RunNews) -> Result<(), Refusal> {
        match news {
            RunNews::NothingToProve if self.is_proof(id) => {
                self.run_in(id, &[RunState::Preparing])?;
                self.drop_proof();
            }
            RunNews::NothingToResolve if !self.is_proof(id) => self.skip_resolving(id)?,
            RunNews::Drifted { head, paths } if !self.is_proof(id) => {
                self.run_in(id, &[RunState::Preparing])?.base_commit = Some(head);
                self.end_run(RunOutcome::Question, None);
                let text = format!(
                    "Since the plan was made, these of its files changed on {}: {}.\n\nGo on with the plan as it is, or plan again?",
                    self.task.base_branch,
                    file_list(&paths)
                );
                self.ask(Topic::Drift, text);
            }
            RunNews::NothingToProve | RunNews::NothingToResolve | RunNews::Drifted { .. } => {
                return Err(Refusal::conflict(
                    "run_state",
                    "The run is of another kind.",
                ));
            }
            RunNews::Prepared {
                base,
                carried,
                environment,
                merging,
                implementer,
            } => {
                if let Some(merging) = merging {
                    self.start_from_merge(id, *merging)?;
                }
                self.run_in(id, &[RunState::Preparing])?.implementer = implementer;
                self.prepared(id, base, carried)?;
                self.task.environment = *environment;
            }
            RunNews::InLine {
                ahead,
                slots,
                budget,
            } => self.offer_slot(id, ahead, slots, budget)?,
            RunNews::RunnerStarting => self.start_runner(id)?,
            RunNews::Launched => self.run_in(id, &[RunState::Running])?.is_launched = true,
            RunNews::WaitingFor(reason) => {
                self.run_in(id, &[RunState::Running])?.waiting_for =
                    reason.map(|reason| text::one_line(&reason, 300));
            }
            RunNews::Lost { reason, retry_for } => self.lose_runner(id, &reason, retry_for)?,
            RunNews::Failed(error) => self.give_up_run(id, &error)?,
        }
        Ok(())
    }

    /// Ends a run that has left no result.
    pub(super) fn give_up_run(&mut self, id: RunId, error: &str) -> Result<(), Refusal> {
        let run = self.run_in(
            id,
            &[RunState::Preparing, RunState::Queued, RunState::Running],
        )?;
        if run.kind == RunKind::Prove {
            self.break_off_proof(id, error);
        } else if run.checkpoint_steps.is_some() {
            self.keep_checkpoint(id);
            let error = format!(
                "{} Its work up to its last checkpoint is kept, and a retry goes on from there.",
                text::cut(error.trim(), 1_500)
            );
            self.fail_run(RunOutcome::Failed, &error);
        } else {
            self.fail_run(RunOutcome::Failed, error);
        }
        Ok(())
    }

    fn keep_checkpoint(&mut self, id: RunId) {
        self.task.kept_work = Some(id);
        self.untick_unsaved_work();
    }

    fn prepared(
        &mut self,
        id: RunId,
        base: String,
        carried: Option<Carried>,
    ) -> Result<(), Refusal> {
        let run = self.run_in(id, &[RunState::Preparing])?;
        run.base_commit = Some(base.clone());
        run.state = RunState::Queued;

        if let Some(carried) = carried {
            let earlier = run.reason.take().unwrap_or_default();
            run.reason = Some(format!("{earlier}\n\n{}", carried.explain()).trim().into());
            if !carried.clashes.is_empty() {
                self.task.note = Some(format!(
                    "The kept work clashes with newer commits in {}. The run was given that part as a diff, to make again.",
                    file_list(&carried.clashes)
                ));
            }
            self.effects
                .push(Effect::SaveStartingPatch(id, carried.patch));
        }
        if self.task.pull.is_none() {
            self.task.base_commit = base;
        }
        self.enqueue(Job::ExecuteRun(id));
        Ok(())
    }

    /// Runs get their slots in the order that they were made.
    fn offer_slot(
        &mut self,
        id: RunId,
        ahead: i64,
        slots: i64,
        budget: Budget,
    ) -> Result<(), Refusal> {
        let now = self.moment.now;
        let done = self.checklist.completed_steps();
        let run = self.run_in(id, &[RunState::Queued])?;
        if ahead >= slots {
            let limit = text::count(slots as usize, "run");
            run.waiting_for = Some(format!("Waiting for a free slot ({limit} at a time)"));
            return Ok(());
        }
        run.state = RunState::Running;
        run.waiting_for = None;
        run.budget = Some(budget);
        run.started_at = Some(now);
        run.steps_done_before = done;
        Ok(())
    }

    pub(super) fn take_result(
        &mut self,
        id: RunId,
        ending: RunEnding,
        has_saved_work: bool,
    ) -> Result<(), Refusal> {
        let run = self.run_in(id, &[RunState::Running])?;
        let kind = run.kind;
        if has_saved_work {
            self.task.kept_work = Some(id);
        } else if run.checkpoint_steps.is_some() {
            self.keep_checkpoint(id);
        }
        // Finished work can still turn out to be unusable, and its history with it.
        if has_saved_work && !matches!(ending, RunEnding::Finished { .. }) {
            self.record_steering();
            self.task.backlog.close_remembered();
        }

        match ending.bounded() {
            RunEnding::Finished { summary, verify } => {
                let (summary, pull_text) = house_rules::take_filled_template(&summary);
                if let Some(filled) = pull_text {
                    self.task.pull_text = Some(text::storable(&filled));
                }
                self.leave_sandbox();
                let run = self.run_in(id, &[RunState::Running])?;
                run.summary = Some(summary);
                run.verify = verify;
                run.state = RunState::Delivering;
                self.enqueue(Job::DeliverRun(id));
            }
            RunEnding::Question { text, options } => {
                self.end_run(RunOutcome::Question, None);
                self.ask(
                    Topic::Run {
                        suggestions: options,
                    },
                    text,
                );
            }
            RunEnding::ProposesVerify { reason, commands } => {
                self.end_run(RunOutcome::Question, None);
                let text = format!(
                    "{reason}\n\nThe run proposes these verify commands instead:\n\n{}",
                    code_block("sh", &commands.join("\n"))
                );
                self.ask(Topic::Verify { proposed: commands }, text);
            }
            RunEnding::CannotVerify { programs } => {
                self.end_run(RunOutcome::Question, None);
                let text = format!(
                    "The verify commands cannot start, because the sandbox has no {}.\n\nChange the commands, or have the program \
         installed by the repository's set-up and go on. Going on without it lets the model work all the same.",
                    file_list(&programs)
                );
                self.ask(Topic::CannotVerify, text);
            }
            RunEnding::Budget { reason } => {
                let error = format!("{reason} Its work is kept, and a retry goes on from there.");
                self.fail_run(RunOutcome::Budget, &error);
                if kind == RunKind::Repair {
                    self.ask_about_repairs(&format!("The checks fail. {error}"));
                }
            }
            RunEnding::Failed { reason } => self.fail_run(RunOutcome::Failed, &reason),
            RunEnding::Proved(_) => {
                return Err(Refusal::invalid("Only a proof can end with findings."));
            }
        }
        Ok(())
    }

    pub(super) fn cancel_run(&mut self) {
        if self
            .runs
            .last()
            .is_some_and(|run| run.state != RunState::Ended)
        {
            self.end_run(RunOutcome::Cancelled, None);
        }
    }

    pub(super) fn fail_run(&mut self, outcome: RunOutcome, error: &str) {
        let error = text::error_text(error);
        self.end_run(outcome, Some(error.clone()));
        self.task
            .backlog
            .forget(|reason| matches!(reason, Reason::Stopped { .. }));
        // A retry of what was not pushed needs no run, and leaves nothing to explain.
        if outcome != RunOutcome::Undelivered {
            self.task.backlog.push(Reason::Stopped {
                error: error.clone(),
            });
        }
        self.enter(Stage::Failed { error });
    }

    pub(super) fn end_run(&mut self, outcome: RunOutcome, error: Option<String>) {
        self.leave_sandbox();
        if let Some(run) = self.runs.last_mut() {
            run.end(outcome, error, self.moment.now);
        }
    }

    /// What follows when a run stops running, whatever becomes of it.
    fn leave_sandbox(&mut self) {
        let Some(run) = self
            .runs
            .last_mut()
            .filter(|run| run.state == RunState::Running)
        else {
            return;
        };
        run.waiting_for = None;
        let id = run.id;
        if self.task.kept_work == Some(id) {
            self.checklist = self.checklist.with_only(&self.checklist.completed_steps());
        } else {
            self.untick_lost_work();
        }
        self.record_steering();
        // Its sandbox or Job can go now.
        self.enqueue(Job::ExecuteRun(id));
    }

    /// Puts the checklist back as it was when the latest run began.
    pub(super) fn untick_lost_work(&mut self) {
        if let Some(run) = self.runs.last() {
            self.checklist = self.checklist.with_only(&run.steps_done_before);
        }
    }
}

impl Carried {
    fn explain(&self) -> String {
        let moved = "The code has newer commits than your earlier work was made on, and that work now stands on top of \
                     them. Read a file again before you change it.";
        if self.clashes.is_empty() {
            return moved.into();
        }
        format!(
            "{moved}\n\nYour changes to these files clash with the newer commits, and are not in the checkout: {}. \
             Make them again where they are still needed. They were:\n\n{}",
            file_list(&self.clashes),
            code_block(
                "diff",
                &text::storable(&text::cut(&self.left_over, LEFT_OVER_BYTES))
            )
        )
    }
}

pub(super) fn file_list(paths: &[String]) -> String {
    text::list(paths.iter().map(|path| code_span(path)), 30)
}
