//! What may pass of a request to Chat Completions. Its many servers each add ways to search and to fetch.

use serde_json::{Value, json};

use super::{Object, REMOVED, is_inline, items, keep_only, keep_own_tools, kind};
use crate::{openai, provider::ModelSettings};

const FIELDS: [&str; 19] = [
    "frequency_penalty",
    "max_completion_tokens",
    "max_tokens",
    "messages",
    "parallel_tool_calls",
    "presence_penalty",
    "prompt_cache_key",
    "reasoning",
    "reasoning_effort",
    "response_format",
    "seed",
    "stop",
    "stream",
    "temperature",
    "tool_choice",
    "tools",
    "top_k",
    "top_p",
    "verbosity",
];
const MESSAGE_FIELDS: [&str; 10] = [
    "cache_control",
    "content",
    "name",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "refusal",
    "role",
    "tool_call_id",
    "tool_calls",
];

pub(super) fn vet(body: &mut Object, settings: &ModelSettings) {
    keep_only(body, &FIELDS);
    // A project there can store by default. Other servers may refuse the field.
    if openai::is_openais_own(settings) {
        body.insert("store".into(), false.into());
    }
    keep_own_tools(body, |tool| matches!(kind(tool), "function" | "custom"));
    if body.get("stream") == Some(&Value::Bool(true)) {
        body.insert("stream_options".into(), json!({ "include_usage": true }));
    }

    for message in items(body.get_mut("messages"))
        .iter_mut()
        .flat_map(Value::as_object_mut)
    {
        keep_only(message, &MESSAGE_FIELDS);
        items(message.get_mut("content"))
            .iter_mut()
            .for_each(vet_part);
    }
}

/// The limit has two names, and the server is sent the one that it knows.
pub(super) fn cap(body: &mut Object, settings: &ModelSettings, limit: u64) {
    let asked = ["max_tokens", "max_completion_tokens"].map(|field| body.shift_remove(field));
    let field = match openai::is_openais_own(settings) {
        true => "max_completion_tokens",
        false => "max_tokens",
    };
    body.extend(
        asked
            .into_iter()
            .flatten()
            .map(|asked| (field.into(), asked)),
    );
    super::cap(body, field, limit);
}

/// Some servers go by a part's fields and not by its type, so it keeps only those of its type.
fn vet_part(part: &mut Value) {
    let own_field = match kind(part) {
        "text" => "text",
        "refusal" => "refusal",
        "image_url" if is_inline(&part["image_url"]["url"]) => "image_url",
        "file" if is_inline(&part["file"]["file_data"]) && part["file"]["file_id"].is_null() => {
            "file"
        }
        _ => return *part = json!({ "type": "text", "text": REMOVED }),
    };
    if let Some(part) = part.as_object_mut() {
        keep_only(part, &["type", "cache_control", own_field]);
    }
}
