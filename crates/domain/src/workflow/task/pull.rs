//! What happens on the pull request, and the runs and questions that follow from it.

use std::time::Duration;

use super::{BranchNews, Change, Draft};
use crate::{
    checks::{ChecksState, Failures, NamedCheck},
    feedback::Feedback,
    job::Job,
    limits,
    proof::ProofState,
    refusal::Refusal,
    repo_name::RepoName,
    run::{RunKind, RunState},
    task::{
        PullRequest, Stage,
        question::Topic,
        reason::{Reason, Requester},
    },
    text,
    workflow::Effect,
};

/// A pull request that cannot be followed is tried again after this long.
const FOLLOW_AGAIN: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, PartialEq)]
pub enum ForgeNews {
    /// The repository was renamed or transferred.
    Renamed(RepoName),
    Merged,
    /// Without a merge.
    Closed,
    /// The branch, which the task knew at `from`, was measured afresh.
    Measured {
        from: String,
        change: Change,
    },
    /// The verdict on `head`. `failures` is given if their output is new.
    Checks {
        head: String,
        state: ChecksState,
        failures: Option<Failures>,
        unread: Vec<String>,
        named: Vec<NamedCheck>,
    },
    MarkedReady {
        head: String,
    },
    /// From people with write access, and from the rest.
    Feedback {
        accepted: Vec<Feedback>,
        ignored: Vec<String>,
    },
    Branch(BranchNews),
    /// Polling has given up on this error, or with `None`, works again.
    CannotFollow(Option<String>),
    /// What the forge will not close of a finished task, if anything.
    LeftOpen(Option<LeftOpen>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct LeftOpen {
    /// The issue is closed last, so it is always among them.
    pub pull_too: bool,
    pub error: String,
}

impl Draft {
    pub(super) fn follow_forge(&mut self, news: ForgeNews) -> Result<(), Refusal> {
        match news {
            // A merge wins over a cancel: the code is in, whatever was wanted afterwards.
            ForgeNews::Merged if self.task.stage != Stage::Completed => {
                self.end_on_forge(Stage::Completed)
            }
            ForgeNews::LeftOpen(left) if self.task.is_finished() => {
                let keeps_issue = self.task.plan_comment.is_some();
                self.task.activity = left.map(|LeftOpen { pull_too, error }| {
                    let what = if pull_too && keeps_issue {
                        "The pull request is"
                    } else if pull_too {
                        "The issue and the pull request are"
                    } else {
                        "The issue is"
                    };
                    text::one_line(&format!("{what} still open. {error}"), 400)
                });
            }
            ForgeNews::Merged | ForgeNews::LeftOpen(_) => return Err(self.moved_on()),
            ForgeNews::Renamed(repo) => self.task.repo = repo,
            ForgeNews::Closed => {
                self.open_pull()?;
                let reason = Some("The pull request was closed without being merged.".into());
                self.end_on_forge(Stage::Cancelled { reason });
            }
            ForgeNews::Measured { from, change } => self.measured(&from, change)?,
            ForgeNews::Checks {
                head,
                state,
                failures,
                unread,
                named,
            } => {
                let pull = self.pull_at(&head)?;
                pull.unread_checks = unread;
                pull.named_checks = named;
                pull.judged(state, failures);
            }
            ForgeNews::MarkedReady { head } => self.pull_at(&head)?.is_marked_ready = true,
            ForgeNews::Feedback { accepted, ignored } => self.take_feedback(accepted, ignored)?,
            ForgeNews::Branch(news) => self.follow_branch(news)?,
            ForgeNews::CannotFollow(error) => {
                self.open_pull()?;
                if error.is_some() {
                    self.effects.push(Effect::Enqueue {
                        job: Job::FollowPull(self.task.id),
                        delay: FOLLOW_AGAIN,
                    });
                }
                self.task.activity = error.map(|error| {
                    text::one_line(&format!("Cannot follow the pull request: {error}"), 400)
                });
            }
        }
        Ok(())
    }

    /// Starts what the task's state calls for, if it is free to.
    pub(super) fn go_on(&mut self) {
        if self.is_mended() {
            self.stop_repairing();
        }
        let backlog = &self.task.backlog;
        let is_merging = self
            .task
            .landing()
            .is_some_and(|landing| landing.merge.is_some());
        match self.task.stage {
            Stage::UnderReview if is_merging => {}
            Stage::UnderReview if backlog.requests().next().is_some() => self.address_requests(),
            Stage::Failed { .. } if backlog.has_new_request() => self.address_requests(),
            Stage::UnderReview => self.look_after_pull(),
            _ => {}
        }
    }

    /// The branch comes first, since merging the base in has the checks run again.
    fn look_after_pull(&mut self) {
        if !self.tend_branch() {
            self.repair();
        }
    }

    /// Whether the task is held up by checks that no longer fail.
    fn is_mended(&self) -> bool {
        let was_only_repairing = self
            .runs
            .last()
            .is_some_and(|run| run.kind == RunKind::Repair)
            && self.task.backlog.requests().next().is_none();
        let is_held_up = match &self.task.stage {
            Stage::Asking(question) => question.topic == Topic::Repairs || was_only_repairing,
            Stage::Failed { .. } => was_only_repairing,
            _ => false,
        };
        is_held_up
            && self
                .task
                .pull
                .as_ref()
                .is_some_and(|pull| pull.checks.needs_no_repair())
    }

    pub(super) fn stop_repairing(&mut self) {
        self.task
            .backlog
            .forget(|reason| matches!(reason, Reason::Hint { .. } | Reason::Stopped { .. }));
        self.enter(Stage::UnderReview);
    }

    /// A machine that comments on every push would otherwise keep the task running for ever.
    fn address_requests(&mut self) {
        if self.task.unattended_runs < limits::UNATTENDED_RUNS {
            self.task.unattended_runs += 1;
            self.task.repairs = 0;
            return self.queue_run(RunKind::FollowUp);
        }
        let waiting = self
            .task
            .backlog
            .requests()
            .map(|(from, words)| format!("- {}", from.quote(words)));
        let text = format!(
            "Reviews and comments have started {} runs with no word from you, and ask for more:\n\n{}\n\nGo on with these requests, or discard them?",
            self.task.unattended_runs,
            waiting.take(10).collect::<Vec<_>>().join("\n")
        );
        self.ask(Topic::Feedback, text);
    }

    fn repair(&mut self) {
        let is_due =
            |pull: &&mut PullRequest| pull.checks == ChecksState::Failed && !pull.failure_handled;
        let Some(pull) = self.task.pull.as_mut().filter(is_due) else {
            return;
        };
        pull.failure_handled = true;
        if pull.repairs_off {
            return;
        }
        if self.task.repairs < limits::REPAIRS {
            self.task.repairs += 1;
            return self.queue_run(RunKind::Repair);
        }
        let names = text::list(
            pull.failures
                .iter()
                .flat_map(|failures| failures.names.iter().cloned()),
            20,
        );
        self.ask_about_repairs(&format!(
            "After {} repairs, these checks still fail: {names}.",
            self.task.repairs
        ));
    }

    pub(super) fn measured(&mut self, from: &str, change: Change) -> Result<(), Refusal> {
        // The new head may be the run's own, which its delivery is about to report.
        if self
            .runs
            .last()
            .is_some_and(|run| run.state == RunState::Delivering)
        {
            return Err(self.moved_on());
        }
        let known = self.pull_at(from)?.clone();
        if change.head == from {
            self.set_change(change);
            return Ok(());
        }
        // Merging the base in mends nothing. A person who pushes anything else has taken the work in hand.
        let only_updates =
            change.merge_base != self.task.base_commit && change.files == known.changed_files;
        self.set_head(
            known.link,
            change,
            if only_updates {
                known.failed_verify
            } else {
                Vec::new()
            },
        );
        Ok(())
    }

    /// What does not fit stays unmarked on the forge, and is offered again.
    fn take_feedback(
        &mut self,
        accepted: Vec<Feedback>,
        mut marked: Vec<String>,
    ) -> Result<(), Refusal> {
        self.open_pull()?;
        for feedback in accepted {
            if feedback.asks_for_update() {
                self.update_if_free()?;
            } else if self.task.backlog.has_room_for(&feedback.text) {
                self.task.backlog.push(Reason::Request {
                    from: Requester::Reviewer(feedback.author),
                    text: feedback.text,
                    threads: feedback.threads,
                });
            } else {
                break;
            }
            marked.push(feedback.key);
        }
        self.effects
            .push(Effect::MarkFeedback(self.task.id, marked));
        Ok(())
    }

    fn end_on_forge(&mut self, stage: Stage) {
        self.close(stage);
        let requests = self.task.backlog.requests().count();
        let left = [
            (requests > 0).then(|| format!("{} unanswered", text::count(requests, "request"))),
            self.task
                .kept_work
                .map(|_| "work that was never pushed".into()),
        ];
        let left: Vec<_> = left.into_iter().flatten().collect();
        self.task.note = (!left.is_empty())
            .then(|| format!("The pull request ended with {}.", left.join(" and ")));
    }

    pub(super) fn open_pull(&mut self) -> Result<&mut PullRequest, Refusal> {
        let refusal = self.moved_on();
        let is_open = !self.task.is_finished();
        self.task.pull.as_mut().filter(|_| is_open).ok_or(refusal)
    }

    pub(super) fn pull_at(&mut self, head: &str) -> Result<&mut PullRequest, Refusal> {
        let pull = Some(self.open_pull()?).filter(|pull| pull.head == head);
        pull.ok_or_else(|| Refusal::conflict("task_state", "The task's branch has moved."))
    }

    fn moved_on(&self) -> Refusal {
        Refusal::conflict(
            "task_state",
            format!("The task is {}.", self.task.stage.status()),
        )
    }
}

impl PullRequest {
    fn judged(&mut self, mut state: ChecksState, failures: Option<Failures>) {
        // The proof may have begun again while the forge was being asked.
        if self
            .proof
            .as_ref()
            .is_some_and(|proof| proof.state == ProofState::Pending)
        {
            state = ChecksState::Pending;
        }
        if state != self.checks {
            self.failure_handled = false;
        }
        self.checks = state;
        if failures.is_some() || state.needs_no_repair() {
            self.failures = failures;
        }
    }
}
