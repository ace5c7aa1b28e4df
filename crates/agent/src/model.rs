//! What the tool loop needs of a model, whether it is called directly or through the gateway's relay.

use std::{borrow::Cow, time::Duration};

use async_trait::async_trait;
use planloop_domain::{
    history::{Block, Entry, ToolSpec},
    usage::Usage,
};
use serde::{Deserialize, Serialize};

/// Also the body of a call to the relay. It cannot name a model: the server chooses that.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request<'a> {
    pub system: Cow<'a, str>,
    pub tools: Cow<'a, [ToolSpec]>,
    pub entries: Cow<'a, [Entry]>,
}

impl<'a> Request<'a> {
    pub fn new(system: &'a str, tools: &'a [ToolSpec], entries: &'a [Entry]) -> Self {
        Self {
            system: system.into(),
            tools: tools.into(),
            entries: entries.into(),
        }
    }

    /// On the high side for prose and about right for code.
    pub fn estimated_tokens(&self) -> usize {
        (self.system.len()
            + self.tools.len() * 500
            + self.entries.iter().map(Entry::weight).sum::<usize>())
            / 3
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// No text block is blank, and call ids are unique.
    pub blocks: Vec<Block>,
    pub stop: Stop,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model finished its reply, with or without calls.
    Finished,
    /// It reached the limit on output.
    Cut,
    /// It declined, or stopped for a reason that we do not know.
    Other(String),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ModelError {
    #[error("The conversation is too long for the model's context window.")]
    ContextTooLong,
    #[error("{message}")]
    Transient {
        message: String,
        retry_after: Option<Duration>,
    },
    #[error("{0}")]
    Permanent(String),
    #[error("{0}")]
    OverBudget(String),
}

impl ModelError {
    pub fn transient(message: impl Into<String>) -> Self {
        Self::Transient {
            message: message.into(),
            retry_after: None,
        }
    }
}

pub enum Progress<'a> {
    /// An attempt begins. Text from any earlier one is void.
    Begin,
    Text(&'a str),
    /// What the call has used so far, over all its attempts. The last of these counts, however the call ends.
    Used(Usage),
    /// The request goes without its images, for this reason.
    Blind(&'a str),
    /// An attempt has failed, and the next follows after a pause.
    Waiting {
        error: &'a str,
        pause: Duration,
    },
}

pub type OnProgress<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// For a caller that only wants to know what a call has used.
pub fn meter(used: &mut Usage) -> impl FnMut(Progress) + Send {
    move |progress| {
        if let Progress::Used(so_far) = progress {
            *used = so_far;
        }
    }
}

#[async_trait]
pub trait Model: Send + Sync {
    /// Retries by itself, so an error is final for now.
    async fn reply(
        &self,
        request: &Request<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Reply, ModelError>;
}
