//! What can still come of a dead job, given what has happened to its subject since.

use super::Job;
use crate::{run::RunKind, session::Phase, task::TaskStatus};

/// What is known of a dead job's subject. A part that the subject lacks is `None`.
#[derive(Debug, Clone, Copy)]
pub struct Subject {
    pub exists: bool,
    /// A later job of the same kind, on the same subject, has worked.
    pub was_done_later: bool,
    pub session: Option<SessionFacts>,
    pub task: Option<TaskStatus>,
    pub run: Option<RunFacts>,
}

#[derive(Debug, Clone, Copy)]
pub struct SessionFacts {
    /// `None` once it has ended.
    pub phase: Option<Phase>,
    pub has_error: bool,
    pub is_latest: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct RunFacts {
    pub kind: RunKind,
    pub has_started: bool,
    pub has_error: bool,
    /// Among its task's proofs if it is one, and else among its other runs.
    pub is_latest: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prospect {
    /// Nothing is left for it to do.
    Solved,
    /// It can be queued again.
    Again,
    /// Its run has ended, so a retry is one of the task or of the proof.
    NewRun(RunKind),
    /// Only a person can ask for this again, as the text says.
    NotAnAdmins(&'static str),
}

impl Prospect {
    pub fn of(job: Job, subject: Subject) -> Self {
        let phase = subject.session.and_then(|session| session.phase);
        let has_failed_session = subject
            .session
            .is_some_and(|session| session.has_error && session.is_latest);
        let is_task_over = matches!(
            subject.task,
            Some(TaskStatus::Completed | TaskStatus::Cancelled)
        );
        let holding_up = subject.run.filter(|run| {
            let waits = match run.kind {
                RunKind::Prove => !is_task_over,
                _ => subject.task == Some(TaskStatus::Failed),
            };
            waits && run.has_error && run.is_latest
        });
        if let Some(run) = holding_up {
            return Self::NewRun(run.kind);
        }

        match job {
            _ if !subject.exists => Self::Solved,
            // The search for stray issues that follows a failed filing mends nothing.
            Job::FileIssue(_) if phase == Some(Phase::Planning) && has_failed_session => {
                Self::NotAnAdmins(
                    "Only a person approves a plan. Its owner has been told, and retries by approving it again.",
                )
            }
            _ if subject.was_done_later => Self::Solved,

            Job::FetchRepo(_) if phase.is_none() && has_failed_session => Self::NotAnAdmins(
                "Its planning session has ended. Its owner has been told, and can start another in the conversation.",
            ),
            Job::FetchRepo(_) | Job::FetchHistory(_) if phase.is_none() => Self::Solved,
            // There may be a sandbox or a Kubernetes Job to clear away.
            Job::ExecuteRun(_) if subject.run.is_some_and(|run| run.has_started) => Self::Again,
            Job::PrepareRun(_) | Job::ExecuteRun(_) | Job::DeliverRun(_) => Self::Solved,
            Job::FetchBranch(_)
            | Job::GatherBranch(_)
            | Job::FollowPull(_)
            | Job::UpdateBranch(_)
            | Job::MergePull(_)
                if is_task_over =>
            {
                Self::Solved
            }
            Job::UpdateBranch(_) | Job::MergePull(_) => Self::NotAnAdmins(
                "Only a person merges or updates a branch. Its task shows the failure, and they can ask again there.",
            ),
            Job::ReadIssue(_) => Self::NotAnAdmins(
                "The model has been told of the failure, and reads the issue again if it needs to.",
            ),
            Job::FetchRepo(_)
            | Job::FetchHistory(_)
            | Job::FileIssue(_)
            | Job::Compact(_)
            | Job::FetchBranch(_)
            | Job::GatherBranch(_)
            | Job::FollowPull(_)
            | Job::MirrorTask(_)
            | Job::CloseTask(_)
            | Job::AnswerMention(_)
            | Job::Notify(_) => Self::Again,
        }
    }

    pub fn retry_refusal(self) -> Option<&'static str> {
        match self {
            Self::Solved => {
                Some("Its subject has moved on, so there is nothing left for it to do.")
            }
            Self::NotAnAdmins(why) => Some(why),
            Self::Again | Self::NewRun(_) => None,
        }
    }

    pub fn if_discarded(self, job: Option<Job>) -> &'static str {
        match self {
            Self::Solved | Self::NotAnAdmins(_) => {
                "It leaves the Dead count. Nothing else changes."
            }
            Self::NewRun(RunKind::Prove) => {
                "The pull request stays unproved until its owner runs the proof again."
            }
            Self::NewRun(_) => "The task stays failed until its owner retries it.",
            Self::Again => job.map_or("Its work is never done.", left_undone),
        }
    }
}

fn left_undone(job: Job) -> &'static str {
    match job {
        Job::FetchRepo(_) | Job::FetchHistory(_) | Job::FetchBranch(_) | Job::GatherBranch(_) => {
            "The code is not fetched until someone next needs it."
        }
        Job::FileIssue(_) => "An issue that a failed request may have made stays open.",
        Job::Compact(_) => "The conversation's history stays unsummarised until that is next due.",
        Job::PrepareRun(_) | Job::ExecuteRun(_) | Job::DeliverRun(_) => {
            "What is left of the run's sandbox or Kubernetes Job is not cleared away."
        }
        Job::FollowPull(_) => "The pull request is looked at again within five minutes.",
        Job::MirrorTask(_) => {
            "The issue and the pull request stay out of date until the task next changes."
        }
        Job::CloseTask(_) => "The task's issue and pull request may stay open on the forge.",
        Job::UpdateBranch(_) | Job::MergePull(_) => "The branch stays as it is.",
        Job::ReadIssue(_) => "The issue is not read.",
        Job::AnswerMention(_) => "The comment on the issue gets no reply.",
        Job::Notify(_) => "The notification is never sent.",
    }
}
