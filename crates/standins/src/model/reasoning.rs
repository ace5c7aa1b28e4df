//! Reasoning that a client must bring back, and how the stand-in knows it again.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Mutex,
};

use serde_json::Value;

use super::{Reply, request::Request};
use crate::lock;

/// Servers that add reasoning to Chat Completions, each in a field of its own.
#[derive(Clone, Copy)]
pub(super) enum Dialect {
    DeepSeek,
    /// With Gemini behind it.
    OpenRouter,
}

impl Dialect {
    pub fn of(model: &str) -> Option<Self> {
        [
            ("deepseek", Self::DeepSeek),
            ("openrouter", Self::OpenRouter),
        ]
        .into_iter()
        .find_map(|(prefix, dialect)| model.starts_with(prefix).then_some(dialect))
    }
}

/// What an assistant message brings back in those fields.
#[derive(Default, Hash)]
pub(super) struct Returned {
    pub content: String,
    pub details: String,
    pub signature: String,
}

pub(super) fn sign(what: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// The `encrypted_content` of a reasoning item. It fits no other id or summary.
pub(super) fn seal(id: &Value, summary: &Value) -> String {
    let parts = summary.as_array().into_iter().flatten();
    let texts: Vec<_> = parts.map(|part| &part["text"]).collect();
    format!("sealed-{}", sign((id, texts)))
}

/// The reasoning that was streamed in a dialect, by the id of each call that it led to.
#[derive(Default)]
pub(super) struct Thoughts(Mutex<HashMap<String, String>>);

impl Thoughts {
    pub fn keep(&self, request: &Request, reply: &Reply) {
        if let (Some(_), Some(thinking)) = (request.dialect(), &reply.thinking) {
            let calls = reply.calls.iter();
            lock(&self.0).extend(calls.map(|call| (call.id.clone(), thinking.clone())));
        }
    }

    pub fn check(&self, request: &Request) -> Result<(), String> {
        let Some(dialect) = request.dialect() else {
            return Ok(());
        };
        let thoughts = lock(&self.0);
        for message in &request.messages {
            let Some(thought) = message.calls.iter().find_map(|call| thoughts.get(&call.id)) else {
                continue;
            };
            let returned = &message.reasoning;
            let (field, is_whole) = match dialect {
                Dialect::DeepSeek => ("reasoning_content", returned.content == *thought),
                Dialect::OpenRouter => (
                    "reasoning_details",
                    returned.details == *thought && returned.signature == sign(thought),
                ),
            };
            if !is_whole {
                return Err(format!(
                    "the {field} of a message with tool calls must be passed back"
                ));
            }
        }
        Ok(())
    }
}
