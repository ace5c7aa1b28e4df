//! The Anthropic Messages API.

use std::borrow::Cow;

use planloop_domain::{
    history::{Block, Entry},
    usage::Usage,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{ModelError, OnProgress, Request, Stop},
    provider::ModelSettings,
    stream::{Draft, Part, stream_error, unreadable},
};

pub(crate) const VERSION: &str = "2026-10-21";
pub(crate) const DEFAULT_OUTPUT_TOKENS: u32 = 32_000;

#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    system: [Cached<'a>; 1],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
    #[serde(flatten)]
    options: &'a serde_json::Map<String, Value>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Cached<'a>>,
}

#[derive(Serialize)]
struct Cached<'a> {
    #[serde(flatten)]
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Breakpoint>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Breakpoint {}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: ImageSource<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

fn content(entry: &Entry) -> (&'static str, Vec<Content<'_>>) {
    match entry {
        Entry::User { text, images } => {
            let images = images.iter().filter_map(|image| {
                let source = ImageSource {
                    media_type: &image.media_type,
                    data: image.base64.as_ref()?,
                };
                Some(Content::Image { source })
            });
            ("user", images.chain([Content::Text { text }]).collect())
        }
        Entry::Assistant { blocks } => {
            let content = blocks.iter().filter_map(|block| match block {
                Block::Text { text } => Some(Content::Text { text }),
                Block::Thinking { text, signature } => Some(Content::Thinking {
                    thinking: text,
                    signature,
                }),
                Block::RedactedThinking { data } => Some(Content::RedactedThinking { data }),
                Block::Call(call) => Some(Content::ToolUse {
                    id: &call.id,
                    name: &call.name,
                    input: &call.input,
                }),
                Block::Native { .. } => None,
            });
            ("assistant", content.collect())
        }
        Entry::Results { results } => {
            let content = results.iter().map(|result| Content::ToolResult {
                tool_use_id: &result.call_id,
                content: &result.output.text,
                is_error: result.output.is_error,
            });
            ("user", content.collect())
        }
    }
}

pub(crate) fn body<'a>(settings: &'a ModelSettings, request: &'a Request) -> Body<'a> {
    let mut messages: Vec<Message> = Vec::new();
    for (role, content) in request.entries.iter().map(content) {
        let content = content.into_iter().map(|content| Cached {
            content,
            cache_control: None,
        });
        match messages.last_mut().filter(|last| last.role == role) {
            Some(last) => last.content.extend(content),
            None => messages.push(Message {
                role,
                content: content.collect(),
            }),
        }
    }
    // The last breakpoint writes this request to the cache. The one before finds the previous request there,
    // even when more blocks lie between them than the provider looks back over.
    let user_messages = messages
        .iter_mut()
        .rev()
        .filter(|message| message.role == "user");
    for last in user_messages
        .take(2)
        .filter_map(|message| message.content.last_mut())
    {
        last.cache_control = Some(Breakpoint {});
    }
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.schema,
    });
    Body {
        model: &settings.id,
        max_tokens: settings.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
        stream: true,
        system: [Cached {
            content: Content::Text {
                text: &request.system,
            },
            cache_control: Some(Breakpoint {}),
        }],
        tools: tools.collect(),
        messages,
        options: &settings.options,
    }
}

/// The fields of every event type. New types appear from time to time, and are passed over.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: usize,
    message: Option<Started>,
    content_block: Fields,
    delta: Fields,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Started {
    usage: Option<Counts>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Fields {
    #[serde(rename = "type")]
    kind: String,
    text: String,
    thinking: String,
    signature: String,
    data: String,
    id: String,
    name: String,
    input: Option<Value>,
    partial_json: String,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
}

#[derive(Deserialize)]
struct StopDetails {
    explanation: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    iterations: Option<Vec<Iteration>>,
}

#[derive(Deserialize)]
struct Iteration {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(flatten)]
    counts: Counts,
}

impl Counts {
    /// Counts are running totals, so each that is given replaces the last.
    fn over(&self, last: Usage) -> Usage {
        let or = |count: Option<u32>, last| count.map_or(last, Into::into);
        Usage {
            input_tokens: or(self.input_tokens, last.input_tokens),
            cache_read_tokens: or(self.cache_read_input_tokens, last.cache_read_tokens),
            cache_write_tokens: or(self.cache_creation_input_tokens, last.cache_write_tokens),
            output_tokens: or(self.output_tokens, last.output_tokens),
            cost: None,
        }
    }

    /// The totals leave out what a compaction at the provider has used.
    fn with_compaction(&self) -> Option<Usage> {
        let iterations = self.iterations.as_ref()?;
        let is_compacted = iterations
            .iter()
            .any(|one| one.kind.as_deref() == Some("compaction"));
        let each = iterations
            .iter()
            .map(|one| one.counts.over(Usage::default()));
        each.reduce(|first, second| first + second)
            .filter(|_| is_compacted)
    }
}

pub(crate) fn apply(
    draft: &mut Draft,
    data: &str,
    on_progress: OnProgress,
) -> Result<(), ModelError> {
    let event: Event = match serde_json::from_str(data) {
        Ok(event) => event,
        // An error or a new type of event may use a known field's name for something else.
        Err(error) => {
            let event: Value = serde_json::from_str(data).map_err(unreadable)?;
            match event["type"].as_str().unwrap_or_default() {
                kind if kind.starts_with("message_") || kind.starts_with("content_block_") => {
                    return Err(unreadable(error));
                }
                kind => Event {
                    kind: kind.to_owned().into(),
                    ..Event::default()
                },
            }
        }
    };
    if let Some(counts) = event
        .usage
        .or(event.message.and_then(|message| message.usage))
    {
        draft.usage = counts
            .with_compaction()
            .unwrap_or_else(|| counts.over(draft.usage));
    }
    match &*event.kind {
        "content_block_start" => {
            draft.admit(data)?;
            let block = event.content_block;
            let part = match block.kind.as_str() {
                "thinking" => Part::Thinking {
                    text: block.thinking,
                    signature: block.signature,
                },
                "redacted_thinking" => Part::RedactedThinking(block.data),
                "tool_use" => Part::Call {
                    id: block.id,
                    name: block.name,
                    arguments: String::new(),
                    initial: block.input,
                    extra: None,
                },
                _ => Part::Text(String::new()),
            };
            draft.parts.push((event.index, part));
            draft.add_text(event.index, &block.text, on_progress);
        }
        "content_block_delta" => {
            let delta = event.delta;
            [
                &delta.text,
                &delta.thinking,
                &delta.signature,
                &delta.partial_json,
            ]
            .into_iter()
            .try_for_each(|piece| draft.admit(piece))?;
            match draft.part(event.index) {
                Some(Part::Thinking { text, signature }) => {
                    text.push_str(&delta.thinking);
                    signature.push_str(&delta.signature);
                }
                Some(Part::Call { arguments, .. }) => arguments.push_str(&delta.partial_json),
                _ => draft.add_text(event.index, &delta.text, on_progress),
            }
        }
        "message_delta" => match event.delta.stop_reason.as_deref() {
            None => {}
            Some("end_turn" | "tool_use" | "stop_sequence") => draft.stop = Some(Stop::Finished),
            Some("max_tokens") => draft.stop = Some(Stop::Cut),
            Some("model_context_window_exceeded") => return Err(ModelError::ContextTooLong),
            Some(other) => {
                let explanation = event
                    .delta
                    .stop_details
                    .and_then(|details| details.explanation);
                let reason = explanation.map_or_else(
                    || other.into(),
                    |explanation| format!("{other}: {explanation}"),
                );
                draft.stop = Some(Stop::Other(planloop_domain::text::one_line(&reason, 600)));
            }
        },
        "message_stop" => draft.complete = true,
        // llama.cpp sends its errors with no `type`, or with a type of its own.
        kind if event.error.is_some() || kind.is_empty() || kind.ends_with("error") => {
            return Err(stream_error(
                &serde_json::from_str(data).map_err(unreadable)?,
            ));
        }
        _ => {}
    }
    Ok(())
}
