//! A word to the implementer while it works. If no run hears it, it is a follow-up like any other.

use super::Draft;
use crate::{
    ids::RunId,
    refusal::Refusal,
    run::RunState,
    task::{
        Stage,
        reason::{Reason, Steer},
    },
    workflow::Effect,
};

impl Draft {
    pub(super) fn steer(&mut self, text: String) -> Result<(), Refusal> {
        self.require_room_for(&text)?;
        self.log(format!("\n[You say: {}]\n", text.trim()));
        if matches!(self.task.stage, Stage::UnderReview | Stage::Failed { .. }) {
            return self.follow_up(text);
        }
        let id = self.moment.fresh_id.into();
        self.task.backlog.push(Reason::Steer(Steer { id, text }));
        Ok(())
    }

    pub(super) fn note_heard(&mut self, run: RunId) -> Result<(), Refusal> {
        self.run_in(run, &[RunState::Running])?
            .require_implementing()?;
        if self.task.backlog.has_unheard_steering() {
            self.task.backlog.hear_steering();
            self.log("[The implementer has your message.]\n".into());
        }
        Ok(())
    }

    /// For a run that stops. Later runs read its record, and must not undo what was asked for.
    pub(super) fn record_steering(&mut self) {
        let Some(run) = self.runs.last_mut() else {
            return;
        };
        for steer in self.task.backlog.heard_steering() {
            let earlier = run.reason.take().unwrap_or_default();
            run.reason = Some(
                format!(
                    "{earlier}\n\nWhile the run worked, the user said: {}",
                    steer.text
                )
                .trim()
                .into(),
            );
        }
    }

    fn log(&mut self, text: String) {
        if let Some(run) = self.runs.last() {
            self.effects.push(Effect::Log {
                task: self.task.id,
                run: run.id,
                text,
            });
        }
    }
}
