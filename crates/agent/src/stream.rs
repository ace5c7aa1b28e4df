//! Turning a provider's server-sent events into a reply.

use std::{collections::HashSet, io, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use planloop_domain::{
    agents::Api,
    history::{Block, Native, ToolCall},
    limits, text,
    usage::Usage,
};
use serde_json::{Value, json};
use sse_stream::{Sse, SseByteStream};

use crate::{
    anthropic,
    model::{ModelError, OnProgress, Progress, Reply, Stop},
    openai, responses,
};

/// Events repeat their framing for every token, so the wire carries far more than the reply.
const WIRE_BYTES: usize = 64 * 1024 * 1024;
const MAX_PARTS: usize = 1024;
/// What nests deeper could be stored, but not read back from inside a history.
const MAX_DEPTH: usize = 32;
/// How long the end of a body is waited for, once its last event has come.
pub(crate) const LAST_BYTES: Duration = Duration::from_millis(50);

/// A reply while it streams in.
#[derive(Default)]
pub(crate) struct Draft {
    /// In order of arrival, each with the index that the provider gave it.
    pub parts: Vec<(usize, Part)>,
    pub stop: Option<Stop>,
    pub usage: Usage,
    /// The provider has said that the reply is whole.
    pub complete: bool,
    /// Output that has been streamed, and is in no part.
    pub unfinished_bytes: usize,
    bytes: usize,
    hidden_bytes: usize,
}

pub(crate) enum Part {
    Text(String),
    Thinking {
        text: String,
        signature: String,
    },
    RedactedThinking(String),
    Native(Native, Value),
    Call {
        id: String,
        name: String,
        arguments: String,
        initial: Option<Value>,
        extra: Option<Value>,
    },
}

/// Applies one event's `data` to the draft.
pub(crate) type Apply = fn(&mut Draft, &str, OnProgress) -> Result<(), ModelError>;

pub(crate) fn reader(api: Api) -> Apply {
    match api {
        Api::Anthropic => anthropic::apply,
        Api::OpenAi => openai::apply,
        Api::Responses => responses::apply,
    }
}

impl Draft {
    pub fn part(&mut self, index: usize) -> Option<&mut Part> {
        self.parts
            .iter_mut()
            .rev()
            .find(|(other, _)| *other == index)
            .map(|(_, part)| part)
    }

    /// Counts `piece` against the limit on a reply.
    pub fn admit(&mut self, piece: &str) -> Result<(), ModelError> {
        self.bytes += piece.len();
        if self.bytes > limits::REPLY_BYTES
            || self.hidden_bytes > WIRE_BYTES / 4
            || self.parts.len() > MAX_PARTS
        {
            return Err(ModelError::Permanent(
                "The model's reply is larger than planloop accepts.".into(),
            ));
        }
        Ok(())
    }

    /// The same for what is mostly framing or ciphertext, and so says little of the tokens used.
    pub fn admit_hidden(&mut self, piece: &str) -> Result<(), ModelError> {
        self.hidden_bytes += piece.len();
        self.admit("")
    }

    /// The value of the part at `index`, which starts as `empty`.
    pub fn native(&mut self, index: usize, kind: Native, empty: Value) -> Option<&mut Value> {
        if self.part(index).is_none() {
            self.parts.push((index, Part::Native(kind, empty)));
        }
        match self.part(index) {
            Some(Part::Native(_, value)) => Some(value),
            _ => None,
        }
    }

    pub fn add_text(&mut self, index: usize, piece: &str, on_progress: OnProgress) {
        if piece.is_empty() {
            return;
        }
        let piece = text::storable(piece);
        on_progress(Progress::Text(&piece));
        match self.part(index) {
            Some(Part::Text(text)) => text.push_str(&piece),
            _ => self.parts.push((index, Part::Text(piece))),
        }
    }

    /// Output is reported at the end, if at all, so until then it is estimated.
    pub fn usage_so_far(&self) -> Usage {
        Usage {
            output_tokens: self
                .usage
                .output_tokens
                .max((self.bytes + self.unfinished_bytes) as i64 / 3),
            ..self.usage
        }
    }

    fn finish(self) -> Reply {
        let mut ids = HashSet::new();
        let blocks = self.parts.into_iter().filter_map(|(_, part)| match part {
            // Providers emit blank text, and then refuse it when it is sent back.
            Part::Text(text) => (!text.trim().is_empty()).then_some(Block::Text { text }),
            Part::Thinking { text, signature } => Some(Block::Thinking { text, signature }),
            Part::Native(kind, value) => {
                (depth(&value) <= MAX_DEPTH).then_some(Block::Native { kind, value })
            }
            Part::RedactedThinking(data) => Some(Block::RedactedThinking { data }),
            Part::Call {
                id,
                name,
                arguments,
                initial,
                extra,
            } => {
                let id = Some(id).filter(|id| is_plain(id) && ids.insert(id.clone()));
                let (input, fault) = read_arguments(&arguments, initial);
                Some(Block::Call(ToolCall {
                    id: id.unwrap_or_else(|| format!("call_{}", uuid::Uuid::new_v4().simple())),
                    name: if is_plain(&name) {
                        name
                    } else {
                        "unnamed_tool".into()
                    },
                    input,
                    fault,
                    extra: extra.filter(|extra| depth(extra) <= MAX_DEPTH),
                }))
            }
        });
        Reply {
            blocks: blocks.collect(),
            stop: self.stop.unwrap_or(Stop::Finished),
            usage: self.usage,
        }
    }
}

/// Whether every provider would take this back as an id or a name.
fn is_plain(word: &str) -> bool {
    (1..=64).contains(&word.len())
        && word
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

fn read_arguments(arguments: &str, initial: Option<Value>) -> (Value, Option<String>) {
    let parsed = match arguments.trim() {
        "" | "null" => Ok(initial.unwrap_or_else(|| json!({}))),
        arguments => serde_json::from_str(arguments),
    };
    match parsed {
        Ok(input) if depth(&input) > MAX_DEPTH => (
            json!({}),
            Some("The arguments are nested too deeply.".into()),
        ),
        Ok(input @ Value::Object(_)) => (input, None),
        Ok(_) => (
            json!({}),
            Some("The arguments must be a JSON object.".into()),
        ),
        Err(error) => (
            json!({}),
            Some(format!("The arguments are not valid JSON: {error}.")),
        ),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub(crate) fn unreadable(error: serde_json::Error) -> ModelError {
    ModelError::transient(format!(
        "The model sent an event that could not be read: {error}."
    ))
}

/// Providers agree on no code for this, only roughly on the words.
pub(crate) fn says_too_long(message: &str) -> bool {
    let message = message.to_lowercase();
    let signs = [
        "prompt is too long",
        "context_length_exceeded",
        "context length",
        "context window",
        "context size",
        "context limit",
        "exceeds the maximum number of tokens",
        "request_too_large",
    ];
    signs.iter().any(|sign| message.contains(sign))
}

/// The human-readable part of an error body, in any provider's shape.
pub fn error_message(body: &Value) -> String {
    let message = [
        &body["error"]["message"],
        &body["error"],
        &body["message"],
        body,
    ]
    .into_iter()
    .find_map(Value::as_str);
    let mut message = message.map_or_else(|| body.to_string(), Into::into);
    // OpenRouter says only that its provider failed, and passes that one's answer on as text.
    if let Some(raw) = [&body["error"], body]
        .into_iter()
        .find_map(|error| error["metadata"].get("raw"))
    {
        let nested = raw
            .as_str()
            .and_then(|raw| serde_json::from_str::<Value>(raw).ok());
        let cause = nested.as_ref().unwrap_or(raw);
        let cause = [&cause["error"]["message"], cause]
            .into_iter()
            .find_map(Value::as_str)
            .map_or_else(|| cause.to_string(), Into::into);
        message = format!("{message}: {cause}");
    }
    text::one_line(&message, 800)
}

/// An error that arrived as an event, after HTTP 200.
pub(crate) fn stream_error(body: &Value) -> ModelError {
    if says_too_long(&body.to_string()) {
        return ModelError::ContextTooLong;
    }
    ModelError::transient(format!(
        "The model failed in the middle of its reply: {}",
        error_message(body)
    ))
}

/// A body that is bounded in size, and in how long it may be silent.
pub(crate) fn chunks<E: std::error::Error>(
    body: impl Stream<Item = Result<Bytes, E>>,
    idle: Duration,
) -> impl Stream<Item = io::Result<Bytes>> {
    // Silence is measured in bytes, not events: a provider may send nothing but comments while its model queues.
    let silent = move || {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it sent nothing for {} seconds", idle.as_secs()),
        )
    };
    futures::stream::try_unfold(
        (Box::pin(body), 0),
        move |(mut body, received)| async move {
            let Some(chunk) = tokio::time::timeout(idle, body.next())
                .await
                .map_err(|_| silent())?
            else {
                return Ok(None);
            };
            let chunk = chunk.map_err(|error| io::Error::other(text::error_chain(&error)))?;
            match received + chunk.len() {
                received if received > WIRE_BYTES => Err(io::Error::other("it is too long")),
                received => Ok(Some((chunk, (body, received)))),
            }
        },
    )
}

pub(crate) fn events<E: std::error::Error>(
    body: impl Stream<Item = Result<Bytes, E>>,
    idle: Duration,
) -> impl Stream<Item = Result<Sse, ModelError>> {
    SseByteStream::new(chunks(body, idle)).map_err(|error| broke_off(&error))
}

pub(crate) fn broke_off(error: &dyn std::error::Error) -> ModelError {
    ModelError::transient(format!(
        "The model's reply broke off: {}.",
        text::error_chain(error)
    ))
}

pub(crate) fn ended_early() -> Result<Sse, ModelError> {
    Err(ModelError::transient("The model's reply ended early."))
}

/// Reads a provider's streamed answer, which may be silent for `idle`.
pub async fn read_reply<E: std::error::Error>(
    body: impl Stream<Item = Result<Bytes, E>>,
    api: Api,
    idle: Duration,
    on_progress: OnProgress<'_>,
) -> Result<Reply, ModelError> {
    let apply = reader(api);
    let mut events = std::pin::pin!(events(body, idle));
    let mut draft = Draft::default();
    while !draft.complete {
        let event = events.next().await.unwrap_or_else(ended_early)?;
        if let Some(data) = event
            .data
            .as_deref()
            .map(str::trim)
            .filter(|data| !data.is_empty())
        {
            let applied = apply(&mut draft, data, on_progress);
            on_progress(Progress::Used(draft.usage_so_far()));
            applied?;
        }
    }
    // Reading to the end lets the connection be used again.
    let _ = tokio::time::timeout(LAST_BYTES, events.next()).await;
    Ok(draft.finish())
}

#[cfg(test)]
mod tests;
