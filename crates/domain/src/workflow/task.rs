//! The life of a task and its runs.
//!
//! An input changes what is known. [`Draft::go_on`] then starts whatever the new state calls for, so it does not
//! matter in which order a review, a check and an answer arrive.

mod commands;
mod delivery;
mod landing;
mod proving;
mod pull;
mod restarts;
mod runs;
mod steering;

use std::time::Duration;

pub use self::{
    commands::Command,
    delivery::{Change, Delivery, DeliveryFault},
    landing::{BranchNews, Merging},
    pull::{ForgeNews, LeftOpen},
    runs::{Carried, RunNews},
};
use super::{Decision, Effect, Moment};
use crate::{
    checklist::Checklist,
    event::{EventBody, TaskSnapshot},
    ids::RunId,
    inbox,
    job::Job,
    refusal::Refusal,
    run::{Run, RunEnding, RunState},
    task::{
        Stage, Task,
        question::{Question, Topic},
    },
    text,
};

/// Changes within this time reach the forge in one write.
const MIRROR_DELAY: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub task: Task,
    pub checklist: Checklist,
    /// The latest runs, oldest first. A decision needs only the last, and may add one.
    pub runs: Vec<Run>,
    /// The same for the runs that prove its pull request.
    pub proofs: Vec<Run>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Command(Command),
    /// A plan tool has changed the task's checklist to this.
    Ticked(Checklist),
    /// A job's word on a run.
    Run(RunId, RunNews),
    /// A runner has saved its work so far.
    Checkpoint(RunId),
    /// A runner has fetched all that was said to it.
    Heard(RunId),
    /// A runner's own word on how it ended.
    Result {
        run: RunId,
        ending: RunEnding,
        has_saved_work: bool,
    },
    Delivery(RunId, Delivery),
    Forge(ForgeNews),
}

pub fn decide(state: &State, input: Input, moment: Moment) -> Result<Decision<State>, Refusal> {
    let State {
        task,
        checklist,
        runs,
        proofs,
    } = state.clone();
    let mut draft = Draft {
        task,
        checklist,
        runs,
        proofs,
        effects: Vec::new(),
        moment,
    };
    match input {
        Input::Command(command) => draft.obey(command)?,
        Input::Ticked(checklist) => draft.checklist = checklist,
        Input::Run(run, news) => draft.follow_run(run, news)?,
        Input::Heard(run) => draft.note_heard(run)?,
        Input::Checkpoint(run) => draft.note_checkpoint(run)?,
        Input::Result { run, ending, .. } if draft.is_proof(run) => {
            draft.take_findings(run, ending)?
        }
        Input::Result {
            run,
            ending,
            has_saved_work,
        } => draft.take_result(run, ending, has_saved_work)?,
        Input::Delivery(run, news) => draft.follow_delivery(run, news)?,
        Input::Forge(news) => draft.follow_forge(news)?,
    }
    draft.forget_replaced_verify();
    draft.go_on();
    draft.keep_proving();
    Ok(draft.finish(state))
}

pub(super) fn announcement(task: &Task) -> Effect {
    Effect::Emit(EventBody::TaskUpdated {
        task: TaskSnapshot::from(task).into(),
    })
}

/// A decision while it is being made.
struct Draft {
    task: Task,
    checklist: Checklist,
    runs: Vec<Run>,
    proofs: Vec<Run>,
    effects: Vec<Effect>,
    moment: Moment,
}

impl Draft {
    /// Derives what follows from the rest, and tells the user if what they can see has changed.
    fn finish(mut self, before: &State) -> Decision<State> {
        if let Some(activity) = self.runs.last().and_then(Run::activity) {
            self.task.activity = Some(activity);
        }
        self.task.steps_completed = self.checklist.completed as i32;
        if self.checklist != before.checklist {
            self.mirror();
        }

        // The proof counts among the checks, so they are judged again.
        if self.task.proof() != before.task.proof() {
            self.mirror();
            self.enqueue(Job::FollowPull(self.task.id));
        }
        if before.task.kept_work.is_some() && self.task.kept_work.is_none() {
            self.effects.push(Effect::DropLfs(self.task.id));
        }

        if TaskSnapshot::from(&self.task) != TaskSnapshot::from(&before.task)
            || self.task.named_checks() != before.task.named_checks()
        {
            self.task.updated_at = self.moment.now;
            // First, so that the thread shows the task's news before what follows from it.
            self.effects.insert(0, announcement(&self.task));
            self.effects.push(Effect::SetInbox {
                id: self.task.id.0,
                entry: inbox::for_task(&self.task),
            });
        }
        Decision {
            state: State {
                task: self.task,
                checklist: self.checklist,
                runs: self.runs,
                proofs: self.proofs,
            },
            effects: self.effects,
        }
    }

    fn enter(&mut self, stage: Stage) {
        self.task.stage = stage;
        self.task.activity = None;
    }

    fn ask(&mut self, topic: Topic, text: String) {
        // Whoever asked for the run is told on the pull request why it waits.
        if self.task.pull.is_some() {
            self.mirror();
        }
        self.enter(Stage::Asking(Question {
            id: self.moment.fresh_id.into(),
            text,
            topic,
        }));
    }

    fn ask_about_repairs(&mut self, situation: &str) {
        let situation = text::error_text(situation);
        self.ask(
            Topic::Repairs,
            format!("{situation}\n\nTry again, with a hint if you have one, or leave it to you?"),
        );
    }

    /// Ends the task and its run, and has the forge tidied up.
    fn close(&mut self, stage: Stage) {
        self.cancel_run();
        self.enter(stage);
        self.enqueue(Job::CloseTask(self.task.id));
        // That issue may stay open, so its comment must say how the task has ended.
        if self.task.plan_comment.is_some() {
            self.mirror();
        }
        self.effects.push(Effect::DropLfs(self.task.id));
    }

    /// The run with this id, if it is the task's latest run or proof, and in one of `states`.
    fn run_in(&mut self, id: RunId, states: &[RunState]) -> Result<&mut Run, Refusal> {
        let moved_on = |state| Refusal::conflict("run_state", format!("The run is {state}."));
        let mut latest = self
            .runs
            .last_mut()
            .into_iter()
            .chain(self.proofs.last_mut());
        let run = latest
            .find(|run| run.id == id)
            .ok_or_else(|| moved_on(RunState::Ended))?;
        if states.contains(&run.state) {
            Ok(run)
        } else {
            Err(moved_on(run.state))
        }
    }

    fn enqueue(&mut self, job: Job) {
        self.effects.push(Effect::enqueue(job));
    }

    /// Brings the issue and the pull request up to date soon.
    fn mirror(&mut self) {
        let mirror = Effect::Enqueue {
            job: Job::MirrorTask(self.task.id),
            delay: MIRROR_DELAY,
        };
        if !self.effects.contains(&mirror) {
            self.effects.push(mirror);
        }
    }
}
