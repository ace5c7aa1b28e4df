//! What happens next to a session or a task.
//!
//! Each has one pure `decide`: from its state and an input to a refusal, or to the next state and its effects.
//! The store loads the first under the conversation's lock, and commits the last two together.

pub mod session;
pub mod task;

use std::time::Duration;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{
    approval::Person,
    audit::Act,
    diff::Diff,
    environment::repo_file::RepoFile,
    event::{EventBody, Level},
    ids::{RunId, SessionId, TaskId, UserId},
    inbox::InboxEntry,
    job::Job,
    plan::Revision,
    repo_name::RepoName,
};

/// What a decision needs of the world, and may not take for itself.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: DateTime<Utc>,
    /// For whatever the decision creates, which is at most one thing of each kind.
    pub fresh_id: Uuid,
    /// The `seq` that the decision's first event will get.
    pub next_seq: i64,
    /// Ties together the log lines of the request that led here.
    pub trace: Uuid,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Decision<State> {
    pub state: State,
    /// To be carried out in order.
    pub effects: Vec<Effect>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Emit(EventBody),
    Enqueue {
        job: Job,
        delay: Duration,
    },
    /// Replaces the inbox item of a session or a task. `None` clears it.
    SetInbox {
        id: Uuid,
        entry: Option<InboxEntry>,
    },
    /// Replaces the inbox items of the conversation's reviewers. Those who have approved get none.
    AskReviewers {
        entry: Option<InboxEntry>,
        approved: Vec<UserId>,
    },
    Audit(Person, Act),
    StartSession(session::NewSession),
    SaveBriefing(SessionId, String, RepoFile),
    RememberRepo(RepoName),
    SaveRevision {
        revision: Box<Revision>,
        call_key: Option<String>,
    },
    CreateTask(Box<task::State>),
    /// Unless it has started already.
    StartTask {
        task: TaskId,
        agent: Option<String>,
        by: Person,
    },
    /// The patch that a run begins with, where that is not its kept work as it was saved.
    SaveStartingPatch(RunId, String),
    /// The LFS content of the task's runs is pushed, or no longer wanted.
    DropLfs(TaskId),
    SaveDiff(TaskId, Diff),
    /// These reviews and comments are not to be taken again.
    MarkFeedback(TaskId, Vec<String>),
    Log {
        task: TaskId,
        run: RunId,
        text: String,
    },
}

impl Effect {
    fn enqueue(job: Job) -> Self {
        Self::Enqueue {
            job,
            delay: Duration::ZERO,
        }
    }

    fn notice(level: Level, text: impl Into<String>) -> Self {
        Self::Emit(EventBody::Notice {
            level,
            text: text.into(),
        })
    }
}
