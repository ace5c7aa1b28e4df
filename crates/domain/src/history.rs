//! What a model has been told and has said, in a form that fits every provider.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ids::AttachmentId, input, limits, refusal::Refusal, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Entry {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Assistant {
        blocks: Vec<Block>,
    },
    /// One result for each call of the entry before, in the same order.
    Results {
        results: Vec<ToolResult>,
    },
}

/// An attached image. A history holds only its id, and a gateway adds its content before a model call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub id: AttachmentId,
    pub media_type: String,
    #[serde(skip)]
    pub base64: Option<Arc<str>>,
}

impl Image {
    pub fn data_url(&self) -> Option<String> {
        Some(format!(
            "data:{};base64,{}",
            self.media_type,
            self.base64.as_ref()?
        ))
    }
}

/// Providers scale an image down to about 1,600 tokens.
const IMAGE_WEIGHT: usize = 3 * 1_600;

impl Entry {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User {
            text: text.into(),
            images: Vec::new(),
        }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } => images,
            Self::Assistant { .. } | Self::Results { .. } => &[],
        }
    }

    /// Whether the model has been given these words, in a message or by a tool.
    pub fn tells(&self, words: &str) -> bool {
        match self {
            Self::User { text, .. } => text.contains(words),
            other => other
                .results()
                .iter()
                .any(|result| result.output.text.contains(words)),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.blocks().iter().filter_map(|block| match block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn results(&self) -> &[ToolResult] {
        match self {
            Self::Results { results } => results,
            Self::User { .. } | Self::Assistant { .. } => &[],
        }
    }

    pub fn native(&self, wanted: Native) -> Option<&Value> {
        self.blocks().iter().find_map(|block| match block {
            Block::Native { kind, value } if *kind == wanted => Some(value),
            _ => None,
        })
    }

    /// What an assistant entry says to the user.
    pub fn spoken(&self) -> String {
        let texts = self.blocks().iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// Claude's thinking is signed against all that came before it, so it cannot move into a new history. Other
    /// models on Chat Completions refuse a tool call that comes back without its reasoning.
    pub fn forget_thinking(&mut self) {
        if let Self::Assistant { blocks } = self {
            blocks.retain(|block| match block {
                Block::Text { .. } | Block::Call(_) => true,
                Block::Native { kind, value } => match kind {
                    Native::ReasoningContent | Native::Phase => true,
                    Native::ReasoningDetails => !value[0]["format"]
                        .as_str()
                        .is_some_and(|format| format.starts_with("anthropic")),
                    Native::ReasoningItem => false,
                },
                Block::Thinking { .. } | Block::RedactedThinking { .. } => false,
            });
        }
    }

    /// Roughly how many bytes the entry adds to a request.
    pub fn weight(&self) -> usize {
        let block_weight = |block: &Block| match block {
            Block::Text { text } | Block::Thinking { text, .. } => text.len(),
            Block::RedactedThinking { data } => data.len(),
            Block::Native { value, .. } => value.to_string().len(),
            Block::Call(call) => 60 + call.input.to_string().len(),
        };
        16 + match self {
            Self::User { text, images } => text.len() + images.len() * IMAGE_WEIGHT,
            Self::Assistant { blocks } => blocks.iter().map(block_weight).sum(),
            Self::Results { results } => results
                .iter()
                .map(|result| 60 + result.output.text.len())
                .sum::<usize>(),
        }
    }

    fn blocks(&self) -> &[Block] {
        match self {
            Self::Assistant { blocks } => blocks,
            Self::User { .. } | Self::Results { .. } => &[],
        }
    }
}

/// How many entries at the end a summary must leave alone: calls and results that the model has not seen yet, and a
/// message that is still to be answered, which stays in the user's own words.
pub fn unseen_tail(entries: &[Entry]) -> usize {
    let mut seen = entries;
    let unseen: [fn(&Entry) -> bool; 3] = [
        |entry| matches!(entry, Entry::Results { .. }),
        |entry| entry.calls().next().is_some(),
        |entry| matches!(entry, Entry::User { .. }),
    ];
    // A message can follow results, as a reminder does.
    if let [earlier @ .., Entry::Results { .. }, Entry::User { .. }] = seen {
        seen = &seen[..=earlier.len()];
    }
    for is_unseen in unseen {
        if let Some((_, earlier)) = seen.split_last().filter(|(last, _)| is_unseen(last)) {
            seen = earlier;
        }
    }
    entries.len() - seen.len()
}

/// A history that every provider accepts, from one in which some stored entries could not be read.
pub fn fill_gaps(stored: Vec<Option<Entry>>) -> Vec<Entry> {
    const LOST: &str = "A part of the history was lost here.";
    let mut entries: Vec<Entry> = Vec::with_capacity(stored.len());
    let mut is_after_gap = false;
    for mut entry in stored {
        is_after_gap |= entry.is_none();
        if is_after_gap {
            entry.iter_mut().for_each(Entry::forget_thinking);
        }
        let calls: Vec<_> = entries.last().into_iter().flat_map(Entry::calls).collect();
        let lost = |call: &&ToolCall| ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            output: ToolOutput::error(LOST),
        };
        entries.push(match entry {
            None | Some(Entry::Results { .. }) if calls.is_empty() => Entry::user(LOST),
            None => Entry::Results {
                results: calls.iter().map(lost).collect(),
            },
            Some(entry) => entry,
        });
    }
    entries
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    Thinking {
        text: String,
        signature: String,
    },
    RedactedThinking {
        data: String,
    },
    Call(ToolCall),
    /// Something of one API's own, which goes back to it as it came.
    Native {
        kind: Native,
        value: Value,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Native {
    /// Chat Completions, as DeepSeek and OpenRouter extend it.
    ReasoningContent,
    ReasoningDetails,
    /// The Responses API. A phase belongs to the text that follows it.
    ReasoningItem,
    Phase,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Always an object, so that it can be sent back. It is empty if `fault` is set.
    pub input: Value,
    /// Why the call cannot be run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// Provider data that must be sent back with the call, such as Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Value>,
}

impl ToolCall {
    pub fn arguments<T: serde::de::DeserializeOwned>(&self) -> Result<T, Refusal> {
        input::parse(self.input.clone())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    #[serde(flatten)]
    pub output: ToolOutput,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolOutput {
    pub text: String,
    pub is_error: bool,
}

impl ToolOutput {
    pub fn ok(text: impl AsRef<str>) -> Self {
        Self::new(text.as_ref(), false)
    }

    pub fn error(text: impl AsRef<str>) -> Self {
        Self::new(text.as_ref(), true)
    }

    /// Tools cut their own output where they can say how to get the rest. This is the backstop behind them.
    fn new(text: &str, is_error: bool) -> Self {
        let text = if text.trim().is_empty() {
            "(no output)"
        } else {
            text
        };
        Self {
            text: text::storable(&text::cut(text, limits::TOOL_OUTPUT_BYTES + 2048)),
            is_error,
        }
    }
}

impl From<Result<String, Refusal>> for ToolOutput {
    fn from(result: Result<String, Refusal>) -> Self {
        result.map_or_else(|refusal| Self::error(refusal.message), Self::ok)
    }
}

/// A tool as the model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl ToolSpec {
    pub fn new<Arguments: schemars::JsonSchema>(name: &str, description: &str) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema: input::schema::<Arguments>(),
        }
    }
}

/// The arguments of a tool that takes none.
#[derive(Deserialize, schemars::JsonSchema)]
pub struct NoArguments {}
