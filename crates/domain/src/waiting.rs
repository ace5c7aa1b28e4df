//! What a conversation, a session or a task is waiting for.

use chrono::{DateTime, Utc};

use crate::job::Queue;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Waiting {
    pub reason: String,
    /// `None` where nobody knows.
    pub until: Option<DateTime<Utc>>,
}

/// One thing that holds work up. Those that are listed first outlast the others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hindrance {
    Paused(Queue),
    NoWorker(Queue),
    NoRedis,
    /// A job or a model call failed, and will be tried again.
    Retry {
        error: String,
        at: DateTime<Utc>,
    },
    /// A run has no slot or no Pod yet.
    Run(String),
}

/// The hindrance that matters most.
pub fn explain(hindrances: impl IntoIterator<Item = Hindrance>) -> Option<Waiting> {
    let (reason, until) = match hindrances.into_iter().min()? {
        Hindrance::Paused(queue) => (format!("An admin has paused the {queue} queue."), None),
        Hindrance::NoWorker(queue) => (format!("No worker is serving the {queue} queue."), None),
        Hindrance::NoRedis => ("Redis is not answering, so no job starts.".into(), None),
        Hindrance::Retry { error, at } => (error, Some(at)),
        Hindrance::Run(reason) => (reason, None),
    };
    Some(Waiting { reason, until })
}
