//! What a task's next run must be told, beyond the plan.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{feedback::Thread, ids::SteerId, limits, text};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reason {
    /// Someone wants a change. It stays until a run that took it has finished, or the user discards it.
    Request {
        from: Requester,
        text: String,
        /// Where on the pull request it was asked.
        #[serde(default)]
        threads: Vec<Thread>,
    },
    /// The owner's word to a run under way. Once that run has heard it, it is no longer a request.
    Steer(Steer),
    Answer {
        question: String,
        text: String,
    },
    /// The user's advice on failing checks.
    Hint {
        text: String,
    },
    /// The user accepted the drift that this question named.
    Drift {
        question: String,
    },
    /// Why the last run did not finish.
    Stopped {
        error: String,
    },
    /// What release 1 told a run that did not finish, word for word.
    Earlier {
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steer {
    pub id: SteerId,
    pub text: String,
}

impl Steer {
    /// Shows that a history has this one.
    pub fn opening(&self) -> String {
        format!("<steering id=\"{}\">", self.id)
    }
}

/// As the model reads it.
impl fmt::Display for Steer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\nThe user, who is watching, says:\n\n{}\n</steering>",
            self.opening(),
            self.text
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requester {
    Owner,
    /// By their login on the forge.
    Reviewer(String),
    /// Release 1 kept a request's author as part of its text.
    Unknown,
}

impl Requester {
    /// The start of their request, on one line.
    pub fn quote(&self, request: &str) -> String {
        let start = text::one_line(request, 120);
        match self {
            Self::Reviewer(login) => format!("{login}: {start}"),
            Self::Owner | Self::Unknown => start,
        }
    }
}

impl Reason {
    pub(crate) fn follow_up(text: String) -> Self {
        Self::Request {
            from: Requester::Owner,
            text,
            threads: Vec::new(),
        }
    }
}

/// As the model reads it.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request {
                from: Requester::Owner,
                text,
                ..
            } => write!(f, "The user asks for a follow-up:\n\n{text}"),
            Self::Request {
                from: Requester::Reviewer(login),
                text,
                ..
            } => {
                write!(f, "{login} writes on the pull request:\n\n{text}")
            }
            Self::Request {
                from: Requester::Unknown,
                text,
                ..
            }
            | Self::Earlier { text } => f.write_str(text),
            Self::Steer(steer) => steer.fmt(f),
            Self::Answer { question, text } => {
                write!(f, "You asked: {question}\n\nThe user answers: {text}")
            }
            Self::Hint { text } => write!(f, "The checks still fail. The user says: {text}"),
            Self::Drift { question } => write!(
                f,
                "The code has changed since the plan was made, and the user chose to go on. They were asked: {question}"
            ),
            Self::Stopped { error } => write!(f, "The attempt before this one stopped: {error}"),
        }
    }
}

/// A task's open reasons, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backlog(Vec<Entry>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    reason: Reason,
    /// The task's latest run was given it.
    taken: bool,
}

impl Backlog {
    pub fn requests(&self) -> impl Iterator<Item = (&Requester, &str)> {
        self.0.iter().filter_map(Entry::request)
    }

    /// The requests that the latest run was given.
    pub fn taken_requests(&self) -> impl Iterator<Item = (&Requester, &str)> {
        self.0
            .iter()
            .filter(|entry| entry.taken)
            .filter_map(Entry::request)
    }

    /// The threads in which those were asked.
    pub fn taken_threads(&self) -> impl Iterator<Item = &Thread> {
        self.0
            .iter()
            .filter(|entry| entry.taken)
            .flat_map(|entry| match &entry.reason {
                Reason::Request { threads, .. } => threads.as_slice(),
                _ => &[],
            })
    }

    pub(crate) fn has_new_request(&self) -> bool {
        self.0
            .iter()
            .any(|entry| !entry.taken && entry.request().is_some())
    }

    /// Whether one run could still be given all the requests, with this one.
    pub(crate) fn has_room_for(&self, request: &str) -> bool {
        let held: usize = self.requests().map(|(_, text)| text.chars().count()).sum();
        self.requests().count() < limits::OPEN_REQUESTS
            && held + request.chars().count() <= limits::OPEN_REQUEST_TEXT
    }

    pub(crate) fn push(&mut self, reason: Reason) {
        self.0.push(Entry {
            reason,
            taken: false,
        });
    }

    /// What has been said to the latest run, heard or not.
    pub fn steering(&self) -> impl Iterator<Item = &Steer> {
        self.0.iter().filter_map(|entry| match &entry.reason {
            Reason::Steer(steer) => Some(steer),
            _ => None,
        })
    }

    pub(crate) fn heard_steering(&self) -> impl Iterator<Item = &Steer> {
        self.0.iter().filter_map(|entry| match &entry.reason {
            Reason::Steer(steer) if entry.taken => Some(steer),
            _ => None,
        })
    }

    pub fn has_unheard_steering(&self) -> bool {
        self.0
            .iter()
            .any(|entry| !entry.taken && matches!(entry.reason, Reason::Steer(_)))
    }

    pub(crate) fn hear_steering(&mut self) {
        for entry in &mut self.0 {
            entry.taken |= matches!(entry.reason, Reason::Steer(_));
        }
    }

    /// Gives every reason to a run. What was said to the run before it becomes a follow-up.
    pub(crate) fn take_all(&mut self) -> Vec<String> {
        for entry in &mut self.0 {
            entry.taken = true;
            if let Reason::Steer(steer) = &entry.reason {
                entry.reason = Reason::follow_up(steer.text.clone());
            }
        }
        self.0
            .iter()
            .map(|entry| entry.reason.to_string())
            .collect()
    }

    /// Drops what the latest run was given, because it has finished.
    pub(crate) fn close_taken(&mut self) {
        self.0.retain(|entry| !entry.taken);
    }

    /// Drops what a saved history already tells the next run. Requests are repeated until they are answered.
    pub(crate) fn close_remembered(&mut self) {
        self.0
            .retain(|entry| !entry.taken || entry.request().is_some());
    }

    pub(crate) fn forget(&mut self, is_outdated: impl Fn(&Reason) -> bool) {
        self.0.retain(|entry| !is_outdated(&entry.reason));
    }
}

impl Entry {
    fn request(&self) -> Option<(&Requester, &str)> {
        match &self.reason {
            Reason::Request { from, text, .. } => Some((from, text)),
            Reason::Steer(steer) if !self.taken => Some((&Requester::Owner, &steer.text)),
            _ => None,
        }
    }
}
