//! The `ConversationActor`, its registry, the turn that it runs and the chat tools.

mod actor;
mod history;
mod notes;
mod reading;
mod registry;
mod tools;
mod turn;

use std::{sync::Arc, time::Duration};

use planloop_agent::roster::Roster;
use planloop_domain::{environment::Environments, history::ToolSpec, repo_name::ForgeSite};
use planloop_repo::cache::Cache;
use planloop_store::Store;

pub use crate::{
    reading::{ReadSlots, Snapshot},
    registry::Registry,
};

/// What every conversation of a gateway shares.
pub struct Chat {
    pub store: Store,
    pub roster: Roster,
    pub cache: Cache,
    pub readers: ReadSlots,
    pub site: ForgeSite,
    pub environments: Environments,
    pub auto_start: bool,
    pub daily_tokens: Option<i64>,
    /// How long a job that fails is tried again, at least.
    pub retry_for: Duration,
}

/// [`Chat`], with the tools that the model gets and the fingerprint of its set-up, which are worked out once.
struct Assistant {
    chat: Arc<Chat>,
    tools: Vec<ToolSpec>,
    fingerprint: String,
}
