//! A run whose runner is lost goes on from its last checkpoint.

use std::time::Duration;

use super::Draft;
use crate::{
    event::Level,
    ids::RunId,
    refusal::Refusal,
    run::{RunKind, RunState},
    text,
    workflow::Effect,
};

impl Draft {
    pub(super) fn note_checkpoint(&mut self, id: RunId) -> Result<(), Refusal> {
        let done = self.checklist.completed_steps();
        let run = self.run_in(id, &[RunState::Running])?;
        run.checkpoint_steps = Some(done);
        run.losses = 0;
        run.losing_since = None;
        Ok(())
    }

    pub(super) fn start_runner(&mut self, id: RunId) -> Result<(), Refusal> {
        let run = self.run_in(id, &[RunState::Running])?;
        // A worker that dies with its runner has had no time to report the loss.
        let is_unannounced = run.runner_starts > run.restarts;
        run.runner_starts += 1;
        if is_unannounced {
            self.restart(id, "Its worker restarted or lost it.")?;
        }
        Ok(())
    }

    /// A run is given up only if it gets nowhere, both for several runners and for longer than a fault that passes.
    pub(super) fn lose_runner(
        &mut self,
        id: RunId,
        reason: &str,
        retry_for: Duration,
    ) -> Result<(), Refusal> {
        let now = self.moment.now;
        let run = self.run_in(id, &[RunState::Running])?;
        run.losses += 1;
        let losing_for = now - *run.losing_since.get_or_insert(now);
        let may_be_brief = losing_for.to_std().unwrap_or_default() < retry_for;
        let gets_nowhere = run.keeps_losing_runners() && !may_be_brief;
        if gets_nowhere || run.seconds_left(now) <= 0 {
            return self.give_up_run(id, reason);
        }
        run.is_launched = false;
        self.restart(id, &text::one_line(reason, 300))
    }

    fn restart(&mut self, id: RunId, cause: &str) -> Result<(), Refusal> {
        let run = self.run_in(id, &[RunState::Running])?;
        run.restarts += 1;
        let number = run.number;
        let is_proof = run.kind == RunKind::Prove;
        let what = match run.checkpoint_steps {
            _ if is_proof => "The proof began again.".into(),
            Some(_) => format!("Run {number} goes on from its last checkpoint."),
            None => {
                format!("Run {number} began again. The work that it had done until then is gone.")
            }
        };
        let note = format!("{what} {cause}");
        self.effects.push(Effect::Log {
            task: self.task.id,
            run: id,
            text: format!("\n[{note}]\n"),
        });
        if !is_proof {
            self.untick_unsaved_work();
            let notice = format!("{}: {note}", self.task.title);
            self.effects.push(Effect::notice(Level::Warning, notice));
            self.task.note = Some(note);
        }
        Ok(())
    }

    /// Puts the checklist back as it was at the latest run's last checkpoint, or else at its start.
    pub(super) fn untick_unsaved_work(&mut self) {
        match self
            .runs
            .last()
            .and_then(|run| run.checkpoint_steps.as_ref())
        {
            Some(saved) => self.checklist = self.checklist.with_only(saved),
            None => self.untick_lost_work(),
        }
    }
}
