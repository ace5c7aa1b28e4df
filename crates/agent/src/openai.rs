//! OpenAI's Chat Completions API, as OpenAI, Ollama, vLLM, llama.cpp and others speak it.

use planloop_domain::{
    history::Image,
    history::{Entry, Native},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    model::{ModelError, OnProgress, Request, Stop},
    provider::ModelSettings,
    stream::{Draft, Part, stream_error, unreadable},
};

/// Text and reasoning have no index of their own here; calls count from 0.
const TEXT: usize = usize::MAX;
const REASONING_CONTENT: usize = TEXT - 1;
const REASONING_DETAILS: usize = TEXT - 2;

#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
    #[serde(flatten)]
    options: &'a serde_json::Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "function", rename_all = "snake_case")]
enum Tool<'a> {
    Function {
        name: &'a str,
        description: &'a str,
        parameters: &'a Value,
    },
}

struct UserContent<'a> {
    text: String,
    images: Vec<&'a Image>,
}

/// Some servers take only a string, so a list of parts is sent only where there are images.
impl Serialize for UserContent<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.images.is_empty() {
            return serializer.serialize_str(&self.text);
        }
        let urls = self.images.iter().filter_map(|image| image.data_url());
        let images = urls.map(|url| json!({ "type": "image_url", "image_url": { "url": url } }));
        serializer.collect_seq(images.chain([json!({ "type": "text", "text": self.text })]))
    }
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: UserContent<'a>,
    },
    Assistant {
        content: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_details: Option<&'a Value>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

pub(crate) fn is_openais_own(settings: &ModelSettings) -> bool {
    let host = settings.base_url.host_str();
    host.is_some_and(|host| host.ends_with("openai.com") || host.ends_with("azure.com"))
}

pub(crate) fn body<'a>(settings: &'a ModelSettings, request: &'a Request) -> Body<'a> {
    let mut messages = vec![Message::System {
        content: &request.system,
    }];
    for entry in request.entries.iter() {
        match (entry, messages.last_mut()) {
            // Many chat templates refuse two user messages in a row.
            (Entry::User { text, images }, Some(Message::User { content })) => {
                content.text.extend(["\n\n", text]);
                content.images.extend(images);
            }
            (Entry::User { text, images }, _) => messages.push(Message::User {
                content: UserContent {
                    text: text.clone(),
                    images: images.iter().collect(),
                },
            }),
            (Entry::Assistant { .. }, _) => {
                let calls = entry.calls().map(|call| {
                    let function =
                        json!({ "name": call.name, "arguments": call.input.to_string() });
                    let mut sent =
                        json!({ "id": call.id, "type": "function", "function": function });
                    if let Some(extra) = &call.extra {
                        sent["extra_content"] = extra.clone();
                    }
                    sent
                });
                let content = Some(entry.spoken()).filter(|text| !text.is_empty());
                messages.push(Message::Assistant {
                    content,
                    tool_calls: calls.collect(),
                    reasoning_content: entry.native(Native::ReasoningContent),
                    reasoning_details: entry.native(Native::ReasoningDetails),
                });
            }
            (Entry::Results { results }, _) => {
                messages.extend(results.iter().map(|result| Message::Tool {
                    tool_call_id: &result.call_id,
                    content: &result.output.text,
                }))
            }
        }
    }
    // OpenAI's newer models refuse the old name for the limit, and Ollama knows no other.
    let new_name = is_openais_own(settings);
    let tools = request.tools.iter().map(|tool| Tool::Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.schema,
    });
    Body {
        model: &settings.id,
        stream: true,
        stream_options: json!({ "include_usage": true }),
        max_tokens: settings.max_output_tokens.filter(|_| !new_name),
        max_completion_tokens: settings.max_output_tokens.filter(|_| new_name),
        tools: tools.collect(),
        messages,
        options: &settings.options,
    }
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<usize>,
    id: Option<String>,
    function: Option<Function>,
    extra_content: Option<Value>,
}

#[derive(Deserialize, Default)]
struct Function {
    name: Option<String>,
    /// A piece of JSON text, or from some servers the whole object.
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u32>,
}

pub(crate) fn apply(
    draft: &mut Draft,
    data: &str,
    on_progress: OnProgress,
) -> Result<(), ModelError> {
    if data == "[DONE]" {
        draft.complete = true;
        return Ok(());
    }
    let chunk: Chunk = serde_json::from_str(data).map_err(unreadable)?;
    if let Some(error) = chunk.error {
        return Err(stream_error(&error));
    }
    if let Some(counts) = chunk.usage {
        let cached = counts
            .prompt_tokens_details
            .and_then(|details| details.cached_tokens)
            .unwrap_or(0);
        draft.usage.input_tokens = counts
            .prompt_tokens
            .unwrap_or(0)
            .saturating_sub(cached)
            .into();
        draft.usage.cache_read_tokens = cached.into();
        draft.usage.output_tokens = counts.completion_tokens.unwrap_or(0).into();
    }
    let Some(choice) = chunk.choices.into_iter().flatten().next() else {
        return Ok(());
    };
    if let Some(delta) = choice.delta {
        if let Some(piece) = delta.reasoning_content {
            draft.admit(&piece)?;
            if let Some(Value::String(whole)) =
                draft.native(REASONING_CONTENT, Native::ReasoningContent, json!(""))
            {
                whole.push_str(&piece);
            }
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            draft.admit_hidden(&detail.to_string())?;
            if let Some(Value::Array(details)) =
                draft.native(REASONING_DETAILS, Native::ReasoningDetails, json!([]))
            {
                add_detail(details, detail);
            }
        }
        for piece in [delta.content, delta.refusal].into_iter().flatten() {
            draft.admit(&piece)?;
            draft.add_text(TEXT, &piece, on_progress);
        }
        delta
            .tool_calls
            .into_iter()
            .flatten()
            .try_for_each(|call| add_to_call(draft, call))?;
    }
    match choice.finish_reason.as_deref() {
        None | Some("") => {}
        Some("length") => draft.stop = Some(Stop::Cut),
        Some("error") => {
            return Err(ModelError::transient(
                "The model failed in the middle of its reply.",
            ));
        }
        Some("content_filter") => draft.stop = Some(Stop::Other("content_filter".into())),
        // Servers differ on whether a reply with calls ends in `tool_calls` or `stop`.
        Some(_) => draft.stop = Some(Stop::Finished),
    }
    Ok(())
}

/// OpenRouter streams a text or a summary in fragments, of which the last brings the signature for all of it.
fn add_detail(details: &mut Vec<Value>, detail: Value) {
    let continues = |last: &&mut Value| {
        matches!(
            detail["type"].as_str(),
            Some("reasoning.text" | "reasoning.summary")
        ) && ["type", "index"]
            .iter()
            .all(|field| last[field] == detail[field])
    };
    let (Some(last), Some(fields)) = (details.last_mut().filter(continues), detail.as_object())
    else {
        return details.push(detail);
    };
    for (name, value) in fields
        .iter()
        .filter(|(_, value)| !value.is_null() && *value != "")
    {
        match (name.as_str(), &mut last[name], value) {
            ("text" | "summary", Value::String(whole), Value::String(piece)) => {
                whole.push_str(piece)
            }
            (_, field, _) => *field = value.clone(),
        }
    }
}

fn add_to_call(draft: &mut Draft, delta: CallDelta) -> Result<(), ModelError> {
    let Function {
        name: new_name,
        arguments: piece,
    } = delta.function.unwrap_or_default();
    let new_id = delta.id.unwrap_or_default();
    let new_name = new_name.unwrap_or_default();
    let piece = match piece {
        Some(Value::String(piece)) => piece,
        whole => whole.map(|whole| whole.to_string()).unwrap_or_default(),
    };
    draft.admit(&piece)?;
    // Some servers give every call index 0, or none. A name with another id then marks the next call.
    let index = delta.index.unwrap_or(0).min(REASONING_DETAILS - 1);
    let continues = matches!(draft.part(index), Some(Part::Call { id, name, .. })
        if new_name.is_empty() || name.is_empty() || *id == new_id && !id.is_empty() || new_id.is_empty() && delta.index.is_some());
    if !continues {
        let call = Part::Call {
            id: String::new(),
            name: String::new(),
            arguments: String::new(),
            initial: None,
            extra: None,
        };
        draft.parts.push((index, call));
    }
    if let Some(Part::Call {
        id,
        name,
        arguments,
        extra,
        ..
    }) = draft.part(index)
    {
        for (field, new) in [(id, new_id), (name, new_name)] {
            if field.is_empty() {
                *field = new;
            }
        }
        arguments.push_str(&piece);
        *extra = delta.extra_content.or(extra.take());
    }
    Ok(())
}
