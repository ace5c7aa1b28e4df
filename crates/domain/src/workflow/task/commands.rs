//! What a task's owner can ask for.

use super::Draft;
use crate::{
    event::{EventBody, Level},
    ids::{QuestionId, RunId},
    input::{require_at_most, require_text},
    limits,
    plan::code_span,
    refusal::Refusal,
    repo_name::{BranchChoice, RepoRef},
    run::{self, RunKind, RunOutcome, RunState},
    task::{
        Stage, TaskAction,
        landing::MergeMethod,
        question::{self, Answer, Choice, Question, Topic},
        reason::{Backlog, Reason},
    },
    text,
    workflow::{Effect, session::NewSession},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    Start {
        /// In place of the task's, as in `Retry`.
        agent: Option<String>,
    },
    Answer {
        question: QuestionId,
        answer: Answer,
    },
    FollowUp(String),
    Retry {
        /// Only if this is the run that failed the task.
        run: Option<RunId>,
        agent: Option<String>,
    },
    Cancel,
    /// Throws away the kept work and the unanswered requests.
    Discard,
    /// Replaces the plan's `verify` commands.
    Verify(Vec<String>),
    /// Runs a proof that has failed once more.
    Prove,
    Steer(String),
    /// Merges the base into the branch.
    Update,
    /// Merges the pull request, if `commit` is its head.
    Merge {
        commit: String,
        method: Option<MergeMethod>,
    },
}

impl Command {
    pub fn action(&self) -> TaskAction {
        match self {
            Self::Start { .. } => TaskAction::Start,
            Self::Answer { .. } => TaskAction::Answer,
            Self::FollowUp(_) => TaskAction::FollowUp,
            Self::Retry { .. } => TaskAction::Retry,
            Self::Cancel => TaskAction::Cancel,
            Self::Discard => TaskAction::Discard,
            Self::Verify(_) => TaskAction::Verify,
            Self::Prove => TaskAction::Prove,
            Self::Steer(_) => TaskAction::Steer,
            Self::Update => TaskAction::Update,
            Self::Merge { .. } => TaskAction::Merge,
        }
    }
}

impl Draft {
    pub(super) fn obey(&mut self, command: Command) -> Result<(), Refusal> {
        self.task.standing().allow(command.action())?;
        self.task.repairs = 0;
        self.task.unattended_runs = 0;
        match command {
            Command::Start { agent } => {
                self.hand_to(agent);
                self.queue_run(RunKind::Implement);
            }
            Command::Answer { question, answer } => self.answer(question, answer)?,
            Command::FollowUp(text) => self.follow_up(text)?,
            Command::Retry { run, agent } => self.retry(run, agent)?,
            Command::Cancel => self.close(Stage::Cancelled { reason: None }),
            Command::Discard => self.discard(),
            Command::Verify(commands) => self.change_verify(commands)?,
            Command::Prove => self.prove_afresh(),
            Command::Steer(text) => self.steer(text)?,
            Command::Update => self.ask_for_update()?,
            Command::Merge { commit, method } => self.ask_for_merge(&commit, method)?,
        }
        Ok(())
    }

    pub(super) fn follow_up(&mut self, text: String) -> Result<(), Refusal> {
        self.require_room_for(&text)?;
        self.task.backlog.push(Reason::follow_up(text));
        self.queue_run(RunKind::FollowUp);
        Ok(())
    }

    pub(super) fn require_room_for(&self, request: &str) -> Result<(), Refusal> {
        require_text("text", request, limits::MESSAGE)?;
        if !self.task.backlog.has_room_for(request) {
            return Err(Refusal::too_large(
                "The task already holds as many unanswered requests as one run can take. Retry it, or discard them.",
            ));
        }
        Ok(())
    }

    /// Returns whether that is another agent than before.
    fn hand_to(&mut self, agent: Option<String>) -> bool {
        agent.is_some_and(|agent| agent != std::mem::replace(&mut self.task.agent, agent.clone()))
    }

    fn retry(&mut self, only: Option<RunId>, agent: Option<String>) -> Result<(), Refusal> {
        if let Some(id) = only {
            self.run_in(id, &[RunState::Ended])?;
        }
        let is_handed_over = self.hand_to(agent);
        match self.runs.last() {
            Some(run)
                if run.outcome == Some(RunOutcome::Undelivered)
                    && !is_handed_over
                    && self.task.kept_work == Some(run.id) =>
            {
                self.deliver_again()
            }
            _ => self.run_again(),
        }
        Ok(())
    }

    fn answer(&mut self, id: QuestionId, answer: Answer) -> Result<(), Refusal> {
        let asked = self
            .task
            .stage
            .question()
            .filter(|open| open.id == id)
            .ok_or_else(question::stale)?
            .clone();
        match (&asked.topic, answer) {
            (Topic::Run { .. }, Answer::Words(text)) => {
                self.task.backlog.push(Reason::Answer {
                    question: asked.text,
                    text,
                });
                self.run_again();
            }
            (Topic::Drift, Answer::Choice(Choice::GoOn)) => self.accept_drift(asked),
            (Topic::Drift, Answer::Choice(Choice::PlanAgain)) => self.plan_again(&asked),
            (Topic::Repairs, Answer::Choice(Choice::TryAgain)) => self.queue_run(RunKind::Repair),
            (Topic::Repairs, Answer::Words(text)) => {
                self.task.backlog.push(Reason::Hint { text });
                self.queue_run(RunKind::Repair);
            }
            (Topic::Repairs, Answer::Choice(Choice::LeaveIt)) => {
                self.task
                    .pull
                    .iter_mut()
                    .for_each(|pull| pull.repairs_off = true);
                self.stop_repairing();
            }
            (Topic::Feedback, Answer::Choice(Choice::GoOn)) => self.queue_run(RunKind::FollowUp),
            (Topic::Feedback, Answer::Choice(Choice::Discard)) => self.discard_requests(),
            (Topic::CannotVerify, Answer::Choice(Choice::GoOn)) => {
                self.task.verify_waived = true;
                self.run_again();
            }
            (Topic::Verify { proposed }, Answer::Choice(Choice::UseThem)) => {
                self.change_verify(proposed.clone())?
            }
            (Topic::Verify { .. }, Answer::Choice(Choice::KeepVerify)) => {
                let text = "No: the verify commands stay as they are.".into();
                self.task.backlog.push(Reason::Answer {
                    question: asked.text,
                    text,
                });
                self.run_again();
            }
            (Topic::Scope, Answer::Choice(Choice::Allow)) => {
                let scope = &mut self.task.scope;
                scope.allowed.append(&mut scope.asked);
                self.deliver_again();
            }
            (Topic::Scope, Answer::Choice(Choice::LeaveOut)) => self.leave_out(),
            _ => return Err(asked.unfit_answer()),
        }
        Ok(())
    }

    /// It also answers a question about the commands.
    fn change_verify(&mut self, mut commands: Vec<String>) -> Result<(), Refusal> {
        commands.retain(|command| !command.trim().is_empty());
        require_at_most("verify commands", commands.len(), limits::VERIFY_COMMANDS)?;
        commands
            .iter()
            .try_for_each(|command| require_text("commands", command, limits::STEP_TEXT))?;

        let shown = text::list(
            commands
                .iter()
                .map(|command| code_span(&run::short_command(command))),
            5,
        );
        let notice = format!(
            "The verify commands of \"{}\" are now: {}.",
            self.task.title,
            if shown.is_empty() { "none" } else { &shown }
        );
        self.effects.push(Effect::notice(Level::Info, notice));
        self.task.verify = Some(commands);
        self.task.verify_waived = false;
        self.prove_afresh();
        self.mirror();

        match self.task.stage.question().cloned() {
            Some(Question {
                topic: Topic::CannotVerify,
                ..
            }) => self.run_again(),
            Some(Question {
                topic: Topic::Verify { .. },
                text: question,
                ..
            }) => {
                self.task.backlog.push(Reason::Answer {
                    question,
                    text: "The verify commands are replaced, as shown above.".into(),
                });
                self.run_again();
            }
            _ => {}
        }
        Ok(())
    }

    fn discard(&mut self) {
        self.task.kept_work = None;
        if let Some(run) = self.runs.last_mut() {
            run.is_discarded = true;
        }
        if self.task.pull.is_some() {
            self.untick_lost_work();
            return self.discard_requests();
        }
        // A branch only moves forward, so one that holds the discarded work cannot be used again.
        if let Some(pushed) = self.runs.last().filter(|run| run.commit.is_some()) {
            self.task.branch = format!("{}-{}", self.task.branch, pushed.number + 1);
        }
        self.checklist = self.checklist.with_only(&[]);
        self.task.backlog = Backlog::default();
        self.task.note = Some("The kept work was discarded. A retry starts afresh.".into());
    }

    fn discard_requests(&mut self) {
        self.task.backlog = Backlog::default();
        self.task.note = None;
        self.enter(Stage::UnderReview);
    }

    fn accept_drift(&mut self, asked: Question) {
        if let Some(head) = self.runs.last().and_then(|run| run.base_commit.clone()) {
            self.task.accepted_commit = head;
        }
        self.task.backlog.push(Reason::Drift {
            question: asked.text,
        });
        self.run_again();
    }

    /// Cancels the task, opens a session on the branch's new head, and asks the model for a new plan.
    fn plan_again(&mut self, asked: &Question) {
        let reason = Some(
            "The code changed after the plan was approved, so it is being planned again.".into(),
        );
        self.close(Stage::Cancelled { reason });

        let task = &self.task;
        let target = RepoRef {
            repo: task.repo.clone(),
            branch: BranchChoice::Named(task.base_branch.clone()),
            issue: task.plan_comment.map(|_| task.issue.number),
        };
        let changes = asked.text.split("\n\n").next().unwrap_or_default();
        self.effects.extend([
            Effect::StartSession(NewSession {
                target,
                description: task.title.clone(),
                replace: false,
                call_key: None,
            }),
            Effect::Emit(EventBody::message_for_user(
                format!(
                    "Plan \"{}\" again, on the code as it is now. {changes}",
                    task.title
                ),
                format!("plan-again:{}", task.id),
            )),
        ]);
    }
}
