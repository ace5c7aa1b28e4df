//! What may pass of a request to OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Object, REMOVED, is_inline, items, keep_only, keep_own_tools, kind, retain};

const FIELDS: [&str; 16] = [
    "context_management",
    "include",
    "input",
    "instructions",
    "max_output_tokens",
    "parallel_tool_calls",
    "prompt_cache_key",
    "reasoning",
    "stream",
    "stream_options",
    "temperature",
    "text",
    "tool_choice",
    "tools",
    "top_p",
    "truncation",
];
/// These stand for a history that the provider holds. Without them a request would mean something else.
const STORED_HISTORY: [&str; 3] = ["conversation", "previous_response_id", "prompt"];

pub(super) fn vet(body: &mut Object) -> Result<(), String> {
    let is_set = |field: &&str| body.get(*field).is_some_and(|value| !value.is_null());
    if let Some(field) = STORED_HISTORY.into_iter().find(is_set) {
        return Err(format!(
            "`{field}` is refused: nothing is stored at the provider, so send the whole history."
        ));
    }

    keep_only(body, &FIELDS);
    body.insert("store".into(), false.into());
    keep_own_tools(body, is_own);
    let is_hosted =
        |choice: &Value| choice.is_object() && !matches!(kind(choice), "function" | "custom");
    if body.get("tool_choice").is_some_and(is_hosted) {
        body.shift_remove("tool_choice");
    }
    // A dearer way to reason, which is the operator's to choose.
    if let Some(Value::Object(reasoning)) = body.get_mut("reasoning") {
        reasoning.shift_remove("mode");
    }
    if let Some(Value::Array(wanted)) = body.get_mut("include") {
        wanted.retain(|part| part == "reasoning.encrypted_content");
    }
    match body.get_mut("input") {
        Some(Value::Array(input)) => input.retain_mut(may_stay),
        Some(Value::String(_)) | None => {}
        Some(_) => return Err("`input` must be text or a list.".into()),
    }
    Ok(())
}

fn is_own(tool: &mut Value) -> bool {
    match kind(tool) {
        "function" | "custom" | "apply_patch" | "local_shell" => true,
        "shell" => kind(&tool["environment"]) == "local",
        "tool_search" => tool["execution"] == "client",
        "namespace" => {
            retain(tool, "tools", is_own);
            tool["tools"].get(0).is_some()
        }
        _ => false,
    }
}

fn may_stay(item: &mut Value) -> bool {
    let may_stay = match kind(item) {
        // With neither a type nor a role, it is a reference to a stored item.
        "" => item["role"].is_string(),
        // So is reasoning that has only its id.
        "reasoning" => item["encrypted_content"].is_string() || item["content"][0].is_object(),
        "additional_tools" | "tool_search_output" => {
            retain(item, "tools", is_own);
            true
        }
        "configuration_update" => {
            for changes in items(item.get_mut("tools")) {
                for list in ["add", "replace"] {
                    retain(changes, list, |entry| {
                        entry.get_mut("definition").is_some_and(is_own)
                    });
                }
            }
            true
        }
        "message" | "agent_message" | "compaction" | "compaction_trigger" | "tool_search_call" => {
            true
        }
        "shell_call" | "shell_call_output" => return true,
        other => matches!(
            other.trim_end_matches("_output"),
            "function_call" | "custom_tool_call" | "apply_patch_call" | "local_shell_call"
        ),
    };

    let text_kind = if item["role"] == "assistant" {
        "output_text"
    } else {
        "input_text"
    };
    for field in ["content", "output"] {
        for part in items(item.get_mut(field))
            .iter_mut()
            .filter(|part| !is_self_contained(part))
        {
            *part = json!({ "type": text_kind, "text": REMOVED });
        }
    }
    may_stay
}

fn is_self_contained(part: &Value) -> bool {
    let names_nothing = part["file_id"].is_null() && part["file_url"].is_null();
    match kind(part) {
        "input_text" | "output_text" | "text" | "refusal" | "reasoning_text"
        | "encrypted_content" => true,
        "input_image" => names_nothing && is_inline(&part["image_url"]),
        "input_file" => names_nothing && is_inline(&part["file_data"]),
        _ => false,
    }
}
