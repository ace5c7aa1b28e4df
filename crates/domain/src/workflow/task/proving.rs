//! The proof of a pull request's head: one run with no model on the commit, and if that fails, one on the base.

use super::Draft;
use crate::{
    checks::ChecksState,
    ids::RunId,
    job::Job,
    proof::{Proof, ProofState},
    refusal::Refusal,
    run::{self, Run, RunEnding, RunKind, RunOutcome, RunState},
    task::Stage,
    workflow::Effect,
};

impl Draft {
    pub(super) fn is_proof(&self, id: RunId) -> bool {
        self.proofs.iter().any(|run| run.id == id)
    }

    /// Forgets what was found, so that [`Self::keep_proving`] begins again.
    pub(super) fn prove_afresh(&mut self) {
        self.end_proof_run(RunOutcome::Cancelled, None);
        if let Some(pull) = &mut self.task.pull {
            pull.proof = Some(Proof::pending(pull.head.clone()));
            pull.checks = ChecksState::Pending;
            pull.failure_handled = false;
        }
    }

    /// A proof gives way to a run, which is about to replace its commit. If that pushes nothing, the proof goes on.
    pub(super) fn keep_proving(&mut self) {
        if self.task.stage == Stage::Implementing || self.task.is_finished() {
            return self.end_proof_run(RunOutcome::Cancelled, None);
        }
        let is_live = self.proofs.iter().any(|run| run.state != RunState::Ended);
        let pending = self
            .task
            .proof()
            .filter(|proof| proof.state == ProofState::Pending);
        let Some(proof) = pending.filter(|_| !is_live) else {
            return;
        };
        let commit = match proof.is_on_base() {
            true => self.task.base_commit.clone(),
            false => proof.commit.clone(),
        };
        let number = self.runs.last().map_or(1, |run| run.number);
        let run = Run {
            base_commit: Some(commit),
            ..self.new_run(RunKind::Prove, number)
        };
        self.enqueue(Job::PrepareRun(run.id));
        self.proofs.push(run);
    }

    pub(super) fn take_findings(&mut self, id: RunId, ending: RunEnding) -> Result<(), Refusal> {
        self.run_in(id, &[RunState::Running])?;
        match ending.bounded() {
            RunEnding::Proved(findings) => {
                self.end_proof_run(RunOutcome::NoChange, None);
                self.change_proof(|proof| proof.take(findings));
            }
            RunEnding::Failed { reason } | RunEnding::Budget { reason } => {
                self.break_off_proof(id, &reason)
            }
            _ => self.break_off_proof(
                id,
                "The runner does not know proofs. Its image may be of an older release.",
            ),
        }
        Ok(())
    }

    pub(super) fn break_off_proof(&mut self, id: RunId, error: &str) {
        self.effects.push(Effect::Log {
            task: self.task.id,
            run: id,
            text: format!("\n[The proof broke off. {error}]\n"),
        });
        self.end_proof_run(RunOutcome::Failed, Some(crate::text::error_text(error)));
        self.change_proof(|proof| proof.break_off(error));
    }

    pub(super) fn drop_proof(&mut self) {
        self.end_proof_run(RunOutcome::NoChange, None);
        if let Some(pull) = &mut self.task.pull {
            pull.proof = None;
        }
    }

    fn change_proof(&mut self, change: impl FnOnce(&mut Proof)) {
        let Some(pull) = &mut self.task.pull else {
            return;
        };
        let Some(proof) = &mut pull.proof else { return };
        change(proof);
        // The proof's word counts for more than the run's own.
        if proof.state != ProofState::Pending && proof.error.is_none() && proof.setup.is_none() {
            let failed = proof
                .failures()
                .map(|failed| run::short_command(&failed.command));
            pull.failed_verify = failed.collect();
        }
    }

    fn end_proof_run(&mut self, outcome: RunOutcome, error: Option<String>) {
        let Some(run) = self
            .proofs
            .last_mut()
            .filter(|run| run.state != RunState::Ended)
        else {
            return;
        };
        let sandbox = (run.state == RunState::Running).then_some(run.id);
        run.end(outcome, error, self.moment.now);
        if let Some(id) = sandbox {
            self.enqueue(Job::ExecuteRun(id));
        }
    }
}
