//! OpenAI's Responses API, used without state: nothing is stored there, so reasoning comes and goes encrypted.

use planloop_domain::history::{Block, Entry, Native};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    model::{ModelError, OnProgress, Request, Stop},
    provider::ModelSettings,
    stream::{Draft, Part, stream_error, unreadable},
};

pub(crate) fn body(settings: &ModelSettings, request: &Request) -> Value {
    // A strict schema may have no optional argument, and strict is the default here.
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": false,
        })
    });
    let mut body = json!({
        "model": settings.id,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "instructions": request.system,
        "input": request.entries.iter().flat_map(items).collect::<Value>(),
    });
    if !request.tools.is_empty() {
        body["tools"] = tools.collect();
    }
    if let Some(limit) = settings.max_output_tokens {
        body["max_output_tokens"] = limit.into();
    }
    for (name, value) in &settings.options {
        body[name] = value.clone();
    }
    body
}

fn items(entry: &Entry) -> Vec<Value> {
    match entry {
        Entry::User { text, images } => {
            let content = if images.is_empty() {
                json!(text)
            } else {
                let urls = images.iter().filter_map(|image| image.data_url());
                let images = urls.map(
                    |url| json!({ "type": "input_image", "image_url": url, "detail": "auto" }),
                );
                images
                    .chain([json!({ "type": "input_text", "text": text })])
                    .collect()
            };
            vec![json!({ "type": "message", "role": "user", "content": content })]
        }
        Entry::Assistant { blocks } => reply_items(blocks),
        Entry::Results { results } => {
            let output = |result: &planloop_domain::history::ToolResult| json!({ "type": "function_call_output", "call_id": result.call_id, "output": result.output.text });
            results.iter().map(output).collect()
        }
    }
}

fn reply_items(blocks: &[Block]) -> Vec<Value> {
    let mut items = Vec::new();
    let mut phase = None;
    for block in blocks {
        match block {
            Block::Native {
                kind: Native::ReasoningItem,
                value,
            } => items.push(value.clone()),
            Block::Native {
                kind: Native::Phase,
                value,
            } => phase = Some(value),
            Block::Text { text } => {
                let mut message =
                    json!({ "type": "message", "role": "assistant", "content": text });
                if let Some(phase) = phase.take() {
                    message["phase"] = phase.clone();
                }
                items.push(message);
            }
            Block::Call(call) => items.push(json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.input.to_string(),
            })),
            Block::Native { .. } | Block::Thinking { .. } | Block::RedactedThinking { .. } => {}
        }
    }
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(
        rename = "response.output_text.delta",
        alias = "response.refusal.delta"
    )]
    Text {
        #[serde(default)]
        output_index: usize,
        delta: String,
    },
    #[serde(
        rename = "response.function_call_arguments.delta",
        alias = "response.custom_tool_call_input.delta",
        alias = "response.reasoning_summary_text.delta",
        alias = "response.reasoning_text.delta"
    )]
    Unfinished {
        #[serde(default)]
        delta: String,
    },
    #[serde(rename = "response.output_item.done")]
    Item {
        #[serde(default)]
        output_index: usize,
        item: Value,
    },
    #[serde(
        rename = "response.completed",
        alias = "response.incomplete",
        alias = "response.failed"
    )]
    End { response: Response },
    #[serde(rename = "error")]
    Error(Value),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Response {
    error: Option<Value>,
    incomplete_details: Option<Incomplete>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: u32,
    output_tokens: u32,
    input_tokens_details: Option<InputDetails>,
}

#[derive(Default, Deserialize)]
struct InputDetails {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

pub(crate) fn apply(
    draft: &mut Draft,
    data: &str,
    on_progress: OnProgress,
) -> Result<(), ModelError> {
    match serde_json::from_str(data).map_err(unreadable)? {
        Event::Text {
            output_index,
            delta,
        } => {
            draft.admit(&delta)?;
            draft.add_text(output_index, &delta, on_progress);
        }
        Event::Unfinished { delta } => draft.unfinished_bytes += delta.len(),
        Event::Item { output_index, item } => add_item(draft, output_index, item)?,
        Event::End { response } => end(draft, response)?,
        Event::Error(error) => return Err(stream_error(&error)),
        Event::Other => {}
    }
    Ok(())
}

/// Only text is of use in pieces. Everything else is taken once it is whole.
fn add_item(draft: &mut Draft, index: usize, mut item: Value) -> Result<(), ModelError> {
    let text = |field: &str| item[field].as_str().unwrap_or_default().to_owned();
    match text("type").as_str() {
        "function_call" => {
            let arguments = text("arguments");
            draft.admit(&arguments)?;
            draft.unfinished_bytes = draft.unfinished_bytes.saturating_sub(arguments.len());
            let call = Part::Call {
                id: text("call_id"),
                name: text("name"),
                arguments,
                initial: None,
                extra: None,
            };
            draft.parts.push((index, call));
        }
        // An item with neither would be looked up by its id, and nothing is stored.
        "reasoning" if item["encrypted_content"].is_string() || item["content"][0].is_object() => {
            draft.admit_hidden(&item.to_string())?;
            draft
                .parts
                .push((index, Part::Native(Native::ReasoningItem, item)));
        }
        "message" if item["phase"].is_string() => {
            let its_text = draft
                .parts
                .iter()
                .rposition(|(other, part)| *other == index && matches!(part, Part::Text(_)));
            if let Some(position) = its_text {
                draft.parts.insert(
                    position,
                    (index, Part::Native(Native::Phase, item["phase"].take())),
                );
            }
        }
        _ => {}
    }
    Ok(())
}

fn end(draft: &mut Draft, response: Response) -> Result<(), ModelError> {
    if let Some(counts) = response.usage {
        let details = counts.input_tokens_details.unwrap_or_default();
        let read = details.cached_tokens.unwrap_or(0);
        let written = details.cache_write_tokens.unwrap_or(0);
        draft.usage.input_tokens = counts
            .input_tokens
            .saturating_sub(read)
            .saturating_sub(written)
            .into();
        draft.usage.cache_read_tokens = read.into();
        draft.usage.cache_write_tokens = written.into();
        draft.usage.output_tokens = counts.output_tokens.into();
    }
    if let Some(error) = response.error {
        return Err(stream_error(&error));
    }
    draft.stop = Some(
        match response
            .incomplete_details
            .and_then(|details| details.reason)
            .as_deref()
        {
            None => Stop::Finished,
            Some("max_output_tokens") => Stop::Cut,
            Some(reason) => Stop::Other(planloop_domain::text::one_line(reason, 60)),
        },
    );
    draft.complete = true;
    Ok(())
}
