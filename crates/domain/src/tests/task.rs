//! What must hold of a task, whatever happens to it and in whatever order.

mod inputs;

use std::collections::BTreeSet;

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use self::inputs::{Move, moves};
use super::fixtures::{moment, new_task};
use crate::{
    checklist::StepStatus,
    event::{EventBody, TaskSnapshot},
    job::Job,
    limits,
    proof::ProofState,
    run::{Run, RunOutcome, RunState},
    task::{
        Stage, TaskAction,
        landing::BranchAction,
        question::{Answer, Choice},
    },
    workflow::{
        Decision, Effect,
        task::{Command, Delivery, DeliveryFault, ForgeNews, Input, State, decide},
    },
};

/// A task, and what an observer has noted of it.
struct Life {
    state: State,
    /// Each job is taken to be over as soon as its run has moved on.
    jobs: Vec<Job>,
    /// Requests that were accepted, and neither carried out nor thrown away.
    owed: Vec<String>,
    /// Steering that a run has fetched.
    heard: Vec<String>,
    /// The states and questions that it has been through.
    seen: BTreeSet<String>,
}

fn live(moves: &[Move]) -> Life {
    let mut life = Life {
        state: new_task(),
        jobs: Vec::new(),
        owed: Vec::new(),
        heard: Vec::new(),
        seen: BTreeSet::new(),
    };
    for (number, next) in (1..).zip(moves) {
        let input = next.input(&life.state, &format!("<{number}>"));
        let Ok(Decision { state, effects }) = decide(&life.state, input.clone(), moment(number))
        else {
            continue;
        };
        let before = std::mem::replace(&mut life.state, state);
        life.observe(&before, &input, &effects);

        life.has_at_most_one_live_run();
        life.stays_ended(&before, &input);
        life.leads_on();
        life.proves_its_head(&before);
        life.keeps_requests(&before);
        life.keeps_work(&before, &input);
        life.shows_what_is_so(&before, &effects);
    }
    life
}

fn job_of(run: &Run) -> Option<Job> {
    match run.state {
        RunState::Preparing => Some(Job::PrepareRun(run.id)),
        RunState::Queued | RunState::Running => Some(Job::ExecuteRun(run.id)),
        RunState::Delivering => Some(Job::DeliverRun(run.id)),
        RunState::Ended => None,
    }
}

fn is_carried_out(run: &Run) -> bool {
    matches!(
        run.outcome,
        Some(RunOutcome::Delivered | RunOutcome::NoChange)
    )
}

fn was_told(run: &Run, request: &str) -> bool {
    run.reason
        .as_ref()
        .is_some_and(|reason| reason.contains(&format!(":\n\n{request}")))
}

impl Life {
    fn observe(&mut self, before: &State, input: &Input, effects: &[Effect]) {
        let runs = &self.state.runs;
        self.jobs.retain(|job| {
            !matches!(
                job,
                Job::PrepareRun(_) | Job::ExecuteRun(_) | Job::DeliverRun(_)
            ) || runs
                .iter()
                .chain(&self.state.proofs)
                .any(|run| job_of(run) == Some(*job))
        });
        self.jobs
            .extend(effects.iter().filter_map(|effect| match effect {
                Effect::Enqueue { job, .. } => Some(*job),
                _ => None,
            }));

        match input {
            Input::Command(Command::FollowUp(text) | Command::Steer(text)) => {
                self.owed.push(text.clone())
            }
            Input::Heard(_) => {
                self.heard.extend(
                    before
                        .task
                        .backlog
                        .steering()
                        .map(|steer| steer.text.clone()),
                );
                self.owed.retain(|request| !self.heard.contains(request));
            }
            Input::Forge(ForgeNews::Feedback { accepted, .. }) => {
                self.owed.push(accepted[0].text.clone())
            }
            Input::Command(
                Command::Discard
                | Command::Answer {
                    answer: Answer::Choice(Choice::Discard),
                    ..
                },
            ) => {
                self.owed.clear();
            }
            _ => {}
        }
        for run in runs
            .iter()
            .filter(|run| is_carried_out(run) && !before.runs.contains(run))
        {
            self.owed.retain(|request| !was_told(run, request));
        }

        let task = &self.state.task;
        self.seen.insert(task.stage.status().to_string());
        self.seen
            .extend(runs.last().map(|run| run.kind.to_string()));
        self.seen
            .extend(task.proof().map(|proof| format!("proof {:?}", proof.state)));
        self.seen.extend(
            task.stage
                .question()
                .map(|question| format!("{:?}", question.kind())),
        );
        if matches!(
            (&before.task.stage, &task.stage),
            (Stage::Cancelled { .. }, Stage::Completed)
        ) {
            self.seen.insert("a merge after a cancel".into());
        }
        if task.repairs == limits::REPAIRS {
            self.seen.insert("the last repair".into());
        }
    }

    fn has_at_most_one_live_run(&self) {
        let live = self
            .state
            .runs
            .iter()
            .filter(|run| run.state != RunState::Ended)
            .count();
        assert_eq!(
            live,
            usize::from(self.state.task.stage == Stage::Implementing)
        );
        assert!(
            self.state
                .runs
                .iter()
                .all(|run| run.outcome.is_some() == (run.state == RunState::Ended))
        );
        assert!(
            self.state.task.repairs <= limits::REPAIRS
                && self.state.task.unattended_runs <= limits::UNATTENDED_RUNS
        );
    }

    fn stays_ended(&self, before: &State, input: &Input) {
        if *input == Input::Forge(ForgeNews::Merged) {
            assert_eq!(self.state.task.stage, Stage::Completed);
        } else if before.task.is_finished() {
            assert_eq!(self.state.task.stage, before.task.stage);
        }
        assert!(!before.task.is_finished() || self.state.runs == before.runs);
    }

    fn leads_on(&self) {
        let task = &self.state.task;
        let accepts = |command: Command| {
            assert!(task.standing().actions().contains(&command.action()));
            decide(&self.state, Input::Command(command), moment(1_000)).is_ok()
        };
        assert!(match &task.stage {
            Stage::Ready => accepts(Command::Start { agent: None }),
            Stage::Implementing => self
                .jobs
                .contains(&self.state.runs.last().and_then(job_of).unwrap()),
            Stage::Asking(question) => {
                let mut replies = question.options();
                replies.extend(question.kind().takes_words().then(|| "My own words".into()));
                let answers = replies.iter().map(|reply| question.read(reply).unwrap());
                !replies.is_empty()
                    && answers.into_iter().all(|answer| {
                        accepts(Command::Answer {
                            question: question.id,
                            answer,
                        })
                    })
            }
            Stage::UnderReview => match task.landing().unwrap().action() {
                Some(BranchAction::Merge) => self.jobs.contains(&Job::MergePull(task.id)),
                Some(BranchAction::Update) if !self.jobs.contains(&Job::UpdateBranch(task.id)) =>
                    false,
                _ => task.backlog.requests().next().is_none(),
            },
            Stage::Failed { .. } => accepts(Command::Retry {
                run: None,
                agent: None
            }),
            Stage::Completed | Stage::Cancelled { .. } =>
                self.jobs.contains(&Job::CloseTask(task.id)),
        });
        assert!(task.pull.is_none() || self.jobs.contains(&Job::FollowPull(task.id)));
        assert_eq!(
            task.standing().actions().contains(&TaskAction::Cancel),
            !task.is_finished()
        );
    }

    fn proves_its_head(&self, before: &State) {
        let task = &self.state.task;
        let is_pending = task
            .proof()
            .is_some_and(|proof| proof.state == ProofState::Pending);
        let is_free = !task.is_finished() && task.stage != Stage::Implementing;
        let jobs: Vec<_> = self.state.proofs.iter().filter_map(job_of).collect();
        assert_eq!(jobs.len(), usize::from(is_pending && is_free));
        assert!(jobs.iter().all(|job| self.jobs.contains(job)));

        let Some(pull) = &task.pull else { return };
        assert!(task.proof().is_none_or(|proof| proof.commit == pull.head));
        assert!(is_pending || before.task.newest_commit() == pull.head);
    }

    fn keeps_requests(&self, before: &State) {
        let mut held: Vec<_> = self
            .state
            .task
            .backlog
            .requests()
            .map(|(_, text)| text)
            .collect();
        // A word that a failed run has heard is asked of the next one again.
        held.retain(|text| !self.heard.iter().any(|heard| heard == text));
        assert_eq!(held, self.owed);
        for new_run in &self.state.runs[before.runs.len()..] {
            assert!(self.owed.iter().all(|request| was_told(new_run, request)));
        }
    }

    fn keeps_work(&self, before: &State, input: &Input) {
        let kept = self.state.task.kept_work;
        let acting = before.runs.last();
        let expected = match input {
            Input::Command(Command::Discard) => None,
            Input::Delivery(_, Delivery::Delivered { .. } | Delivery::ChangedNothing) => None,
            Input::Delivery(
                _,
                Delivery::Failed {
                    fault: DeliveryFault::Unusable,
                    ..
                },
            ) => acting.unwrap().resumes,
            Input::Result {
                run,
                has_saved_work: true,
                ..
            } => {
                assert_eq!(
                    acting.unwrap().resumes,
                    before.task.kept_work,
                    "newer work holds the earlier"
                );
                Some(*run)
            }
            // A run that ends with no result leaves its last checkpoint.
            _ => {
                let has_just_failed = |run: &&Run| {
                    let now = &self.state.runs[before.runs.len() - 1];
                    run.state == RunState::Running
                        && now.state == RunState::Ended
                        && !self.state.task.is_finished()
                };
                let saved = acting
                    .filter(has_just_failed)
                    .filter(|run| run.checkpoint_steps.is_some());
                saved.map(|run| run.id).or(before.task.kept_work)
            }
        };
        assert_eq!(kept, expected);
        assert!(
            self.state.runs[before.runs.len()..]
                .iter()
                .all(|new_run| new_run.resumes == kept)
        );
    }

    fn shows_what_is_so(&self, before: &State, effects: &[Effect]) {
        let snapshot = TaskSnapshot::from(&self.state.task);
        let is_changed = snapshot != TaskSnapshot::from(&before.task);
        assert_eq!(
            effects.contains(&Effect::Emit(EventBody::TaskUpdated {
                task: snapshot.into()
            })),
            is_changed
        );

        let is_running = self
            .state
            .runs
            .last()
            .is_some_and(|run| run.state == RunState::Running);
        assert!(
            is_running
                || self
                    .state
                    .checklist
                    .steps
                    .iter()
                    .all(|step| step.status != StepStatus::InProgress)
        );
    }
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn no_order_of_inputs_breaks_the_rules(moves in moves()) {
        live(&moves);
    }
}

#[test]
fn the_random_lives_reach_every_state_and_question() {
    let mut runner = TestRunner::new(super::seeded());
    let seen: BTreeSet<_> = (0..runner.config().cases)
        .flat_map(|_| live(&moves().new_tree(&mut runner).unwrap().current()).seen)
        .collect();
    let states = [
        "implementing",
        "waiting_input",
        "under_review",
        "failed",
        "completed",
        "cancelled",
    ];
    let rarer = [
        "Run",
        "Drift",
        "Repairs",
        "Feedback",
        "CannotVerify",
        "Verify",
        "a merge after a cancel",
        "the last repair",
        "Scope",
        "proof Passed",
        "proof Failed",
        "proof FailsOnBase",
        "resolve",
    ];
    for expected in states.into_iter().chain(rarer) {
        assert!(seen.contains(expected), "{expected}");
    }
}
