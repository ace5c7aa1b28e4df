//! Random inputs for a task. Most fit its state, so that long lives come about; the rest are late or out of turn.

use proptest::prelude::*;
use uuid::Uuid;

use crate::{
    checklist,
    checks::{ChecksState, Failures},
    feedback::Feedback,
    proof::Findings,
    run::{RunEnding, RunState, Verification},
    task::{
        landing::Comparison,
        question::{Answer, Choice},
    },
    tests::fixtures::link,
    usage::Budget,
    workflow::task::{
        BranchNews, Carried, Change, Command, Delivery, DeliveryFault, ForgeNews, Input, LeftOpen,
        RunNews, State,
    },
};

/// Who acts next, and a number from which what they do is chosen.
#[derive(Debug, Clone, Copy)]
pub enum Move {
    /// Whichever job or runner has the latest run.
    Worker(usize),
    /// One that speaks of any run, in any state.
    LateWorker(usize),
    /// Whichever job or runner has the latest proof.
    Prover(usize),
    Owner(usize),
    Reviewer,
    Checks(usize),
    Forge(usize),
    Branch(usize),
    Ending(usize),
}

pub fn moves() -> impl Strategy<Value = Vec<Move>> {
    let number = || 0..100_000usize;
    let one = prop_oneof![
            300 => number().prop_map(Move::Worker),
            20 => number().prop_map(Move::LateWorker),
    80 => number().prop_map(Move::Prover),
            25 => number().prop_map(Move::Owner),
            15 => Just(Move::Reviewer),
            80 => number().prop_map(Move::Checks),
            10 => number().prop_map(Move::Forge),
        25 => number().prop_map(Move::Branch),
            2 => number().prop_map(Move::Ending),
        ];
    prop::collection::vec(one, 0..360)
}

/// Picks among `options` by their weights.
fn pick<T>(number: usize, options: impl IntoIterator<Item = (usize, T)>) -> T {
    let options: Vec<_> = options.into_iter().collect();
    let mut left = number % options.iter().map(|(weight, _)| weight).sum::<usize>();
    let is_hit =
        |(weight, _): &(usize, T)| left.checked_sub(*weight).map(|rest| left = rest).is_none();
    options.into_iter().find(is_hit).unwrap().1
}

/// `words` are unique to this move.
fn change(words: &str) -> Change {
    Change {
        head: words.into(),
        against: "main".into(),
        merge_base: "base".into(),
        files: Vec::new(),
        diff: Default::default(),
    }
}

impl Move {
    /// `words` are unique to this move, so that whatever it says can be followed.
    pub fn input(self, state: &State, words: &str) -> Input {
        let head = state
            .task
            .pull
            .as_ref()
            .map_or("none", |pull| &pull.head)
            .to_owned();
        match self {
            Self::Worker(number) => {
                let run_state = state.runs.last().map_or(RunState::Ended, |run| run.state);
                worker(
                    state,
                    state.runs.len().saturating_sub(1),
                    run_state,
                    number,
                    words,
                )
            }
            Self::LateWorker(number) => {
                let states = [
                    RunState::Preparing,
                    RunState::Queued,
                    RunState::Running,
                    RunState::Delivering,
                ];
                worker(
                    state,
                    number % (state.runs.len() + 1),
                    states[number / 7 % 4],
                    number / 31,
                    words,
                )
            }
            Self::Prover(number) => prover(state, number, words),
            Self::Owner(number) => Input::Command(owner(state, number, words)),
            Self::Reviewer => {
                let feedback = Feedback {
                    key: words.into(),
                    author: "reviewer".into(),
                    text: words.into(),
                    threads: Vec::new(),
                    comments: Vec::new(),
                };
                Input::Forge(ForgeNews::Feedback {
                    accepted: vec![feedback],
                    ignored: Vec::new(),
                })
            }
            Self::Checks(number) => {
                use ChecksState::*;
                let state = pick(
                    number,
                    [
                        (12, Failed),
                        (2, Passed),
                        (1, Pending),
                        (1, FailsOnBase),
                        (1, Inconclusive),
                    ],
                );
                let failures = Failures {
                    fingerprint: words.into(),
                    names: vec!["build".into()],
                    report: words.into(),
                };
                Input::Forge(ForgeNews::Checks {
                    head,
                    state,
                    unread: Vec::new(),
                    named: Vec::new(),
                    failures: Some(failures).filter(|_| state == Failed),
                })
            }
            Self::Forge(number) => Input::Forge(pick(
                number,
                [
                    (
                        4,
                        ForgeNews::Measured {
                            from: head.clone(),
                            change: change(words),
                        },
                    ),
                    (1, ForgeNews::MarkedReady { head }),
                    (1, ForgeNews::CannotFollow(Some(words.into()))),
                    (
                        1,
                        ForgeNews::LeftOpen(Some(LeftOpen {
                            pull_too: true,
                            error: words.into(),
                        })),
                    ),
                ],
            )),
            Self::Branch(number) => Input::Forge(ForgeNews::Branch(branch(head, number, words))),
            Self::Ending(number) => pick(
                number,
                [
                    (1, Input::Command(Command::Cancel)),
                    (1, Input::Forge(ForgeNews::Closed)),
                    (1, Input::Forge(ForgeNews::Merged)),
                ],
            ),
        }
    }
}

fn branch(head: String, number: usize, words: &str) -> BranchNews {
    let comparison = Comparison {
        base_head: words.into(),
        is_behind: true,
        conflicts: pick(number / 97, [(1, vec!["file".into()]), (1, Vec::new())]),
        is_reported: true,
        is_handled: false,
    };
    pick(
        number,
        [
            (
                2,
                BranchNews::Compared {
                    head: head.clone(),
                    comparison,
                },
            ),
            (
                2,
                BranchNews::Updated {
                    from: head,
                    change: change(words),
                },
            ),
            (1, BranchNews::Conflicts),
            (1, BranchNews::UpdateRefused(words.into())),
            (4, BranchNews::MergeRefused(words.into())),
        ],
    )
}

fn owner(state: &State, number: usize, words: &str) -> Command {
    let open = state
        .task
        .stage
        .question()
        .map_or(Uuid::nil().into(), |question| question.id);
    let answer = |answer| Command::Answer {
        question: open,
        answer,
    };
    let choices = [
        Choice::GoOn,
        Choice::TryAgain,
        Choice::LeaveIt,
        Choice::Discard,
        Choice::UseThem,
        Choice::KeepVerify,
        Choice::Allow,
        Choice::LeaveOut,
    ];
    let others = [
        (8, Command::Start { agent: None }),
        (
            4,
            Command::Retry {
                run: None,
                agent: None,
            },
        ),
        (
            2,
            Command::Retry {
                run: None,
                agent: Some("other".into()),
            },
        ),
        (3, Command::FollowUp(words.into())),
        (1, Command::Discard),
        (3, Command::Prove),
        (3, Command::Steer(words.into())),
        (2, Command::Update),
        (
            1,
            Command::Merge {
                commit: state.task.newest_commit().into(),
                method: None,
            },
        ),
        (1, Command::Verify(vec![words.into()])),
        (6, answer(Answer::Words(words.into()))),
        (1, answer(Answer::Choice(Choice::PlanAgain))),
        (
            1,
            Command::Answer {
                question: Uuid::max().into(),
                answer: Answer::Words(words.into()),
            },
        ),
    ];
    pick(
        number,
        choices
            .map(|choice| (3, answer(Answer::Choice(choice))))
            .into_iter()
            .chain(others),
    )
}

fn prover(state: &State, number: usize, words: &str) -> Input {
    let latest = state.proofs.last();
    let run = latest.map_or(Uuid::max().into(), |run| run.id);
    let news = |news| Input::Run(run, news);
    let found = |exit_code| {
        let verify = vec![Verification {
            command: "test".into(),
            exit_code: Some(exit_code),
            output: None,
        }];
        let ending = RunEnding::Proved(Findings {
            failed_setup: None,
            verify,
        });
        Input::Result {
            run,
            ending,
            has_saved_work: false,
        }
    };
    let prepared = RunNews::Prepared {
        merging: None,
        implementer: None,
        base: "base".into(),
        carried: None,
        environment: Default::default(),
    };
    let budget = Budget {
        tokens: 1,
        rounds: 1,
        seconds: 1_000,
    };
    match latest.map(|run| run.state) {
        Some(RunState::Preparing) => pick(
            number,
            [(1, news(prepared)), (1, news(RunNews::NothingToProve))],
        ),
        Some(RunState::Queued) => news(RunNews::InLine {
            ahead: 0,
            slots: 1,
            budget,
        }),
        _ => pick(
            number,
            [
                (4, found(0)),
                (8, found(1)),
                (1, news(lost(words, number))),
                (1, news(RunNews::Failed(words.into()))),
            ],
        ),
    }
}

/// What could be said of the run with this index, by someone who takes it to be in `run_state`.
fn worker(state: &State, index: usize, run_state: RunState, number: usize, words: &str) -> Input {
    let run = state
        .runs
        .get(index)
        .map_or(Uuid::max().into(), |run| run.id);
    let news = |news| Input::Run(run, news);
    let result = |ending, has_saved_work| Input::Result {
        run,
        ending,
        has_saved_work,
    };
    let undelivered = |fault| {
        Input::Delivery(
            run,
            Delivery::Failed {
                error: words.into(),
                fault,
            },
        )
    };
    match run_state {
        RunState::Preparing => {
            let carried = Carried {
                patch: String::new(),
                clashes: vec!["file".into()],
                left_over: words.into(),
            };
            pick(
                number,
                [
                    (
                        30,
                        news(RunNews::Prepared {
                            merging: None,
                            implementer: None,
                            base: "base".into(),
                            carried: None,
                            environment: Default::default(),
                        }),
                    ),
                    (
                        3,
                        news(RunNews::Prepared {
                            merging: None,
                            implementer: None,
                            base: "base".into(),
                            carried: Some(carried),
                            environment: Default::default(),
                        }),
                    ),
                    (
                        1,
                        news(RunNews::Drifted {
                            head: "base".into(),
                            paths: vec!["file".into()],
                        }),
                    ),
                    (1, news(RunNews::Failed(words.into()))),
                ],
            )
        }
        RunState::Queued => {
            let budget = Budget {
                tokens: 1,
                rounds: 1,
                seconds: 1_000,
            };
            news(RunNews::InLine {
                ahead: pick(number, [(9, 0), (1, 1)]),
                slots: 1,
                budget,
            })
        }
        RunState::Running => {
            let verify = vec![Verification {
                command: "test".into(),
                output: None,
                exit_code: Some(pick(number / 97, [(5, 0), (1, 1)])),
            }];
            let tick = |command: checklist::Command| {
                command
                    .apply(Some(state.checklist.clone()))
                    .unwrap()
                    .plan
                    .unwrap()
            };
            let is_running = state
                .runs
                .last()
                .is_some_and(|run| run.state == RunState::Running);
            let step = (number / 97 % 3 + 1) as i64;
            pick(
                number,
                [
                    (
                        30,
                        result(
                            RunEnding::Finished {
                                summary: words.into(),
                                verify,
                            },
                            true,
                        ),
                    ),
                    (
                        1,
                        result(
                            RunEnding::Question {
                                text: words.into(),
                                options: Vec::new(),
                            },
                            true,
                        ),
                    ),
                    (
                        1,
                        result(
                            RunEnding::Budget {
                                reason: words.into(),
                            },
                            true,
                        ),
                    ),
                    (
                        1,
                        result(
                            RunEnding::Failed {
                                reason: words.into(),
                            },
                            true,
                        ),
                    ),
                    (
                        1,
                        result(
                            RunEnding::Failed {
                                reason: words.into(),
                            },
                            false,
                        ),
                    ),
                    (1, news(RunNews::Failed(words.into()))),
                    (4, news(RunNews::RunnerStarting)),
                    (2, news(lost(words, number))),
                    (3, Input::Checkpoint(run)),
                    (3, Input::Heard(run)),
                    (
                        1,
                        result(
                            RunEnding::CannotVerify {
                                programs: vec!["uv".into()],
                            },
                            false,
                        ),
                    ),
                    (
                        1,
                        result(
                            RunEnding::ProposesVerify {
                                reason: words.into(),
                                commands: vec!["true".into()],
                            },
                            true,
                        ),
                    ),
                    // The store takes a runner's ticks only while its token is valid.
                    (
                        usize::from(is_running) * 4,
                        Input::Ticked(tick(checklist::Command::Start(step))),
                    ),
                    (
                        usize::from(is_running) * 4,
                        Input::Ticked(tick(checklist::Command::Complete(step))),
                    ),
                ],
            )
        }
        RunState::Delivering | RunState::Ended => pick(
            number,
            [
                (
                    30,
                    Input::Delivery(
                        run,
                        Delivery::Delivered {
                            pull: link(2),
                            change: change(words),
                        },
                    ),
                ),
                (2, Input::Delivery(run, Delivery::ChangedNothing)),
                (
                    2,
                    Input::Delivery(run, Delivery::OutOfScope(vec![words.into()])),
                ),
                (
                    2,
                    Input::Delivery(
                        run,
                        Delivery::Pushing {
                            commit: words.into(),
                        },
                    ),
                ),
                (1, undelivered(DeliveryFault::Elsewhere)),
                (1, undelivered(DeliveryFault::Mendable)),
                (1, undelivered(DeliveryFault::Unusable)),
            ],
        ),
    }
}

fn lost(reason: &str, number: usize) -> RunNews {
    RunNews::Lost {
        reason: reason.into(),
        retry_for: std::time::Duration::from_secs([0, 90][number % 2]),
    }
}
