//! What may pass of a request to Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Object, REMOVED, items, keep_only, keep_own_tools, kind};

/// Among those left out: containers, MCP servers, threads, other models to fall back on, and dearer tiers.
const FIELDS: [&str; 17] = [
    "cache_control",
    "compaction",
    "context_management",
    "max_tokens",
    "messages",
    "metadata",
    "output_config",
    "output_format",
    "stop_sequences",
    "stream",
    "system",
    "temperature",
    "thinking",
    "tool_choice",
    "tools",
    "top_k",
    "top_p",
];
/// Anthropic defines these, and the client runs them.
const CLIENT_TOOLS: [&str; 4] = ["bash_2", "computer_2", "memory_2", "text_editor_2"];
const LEAST_THINKING: u64 = 1_024;

pub(super) fn vet(body: &mut Object) {
    keep_only(body, &FIELDS);
    keep_own_tools(body, |tool| is_own(tool));
    vet_blocks(body.get_mut("system"));
    for message in items(body.get_mut("messages")) {
        vet_blocks(message.get_mut("content"));
    }
}

/// The budget for thinking must stay below the limit.
pub(super) fn cap(body: &mut Object, limit: u64) {
    let limit = super::cap(body, "max_tokens", limit);
    let budget = body
        .get_mut("thinking")
        .and_then(|thinking| thinking.get_mut("budget_tokens"));
    let Some(budget) = budget.filter(|budget| budget.as_u64() >= Some(limit)) else {
        return;
    };
    if limit > LEAST_THINKING {
        *budget = (limit / 2).max(LEAST_THINKING).into();
    } else {
        // Context management may name thinking, and is then refused without it.
        body.retain(|name, _| !matches!(&**name, "thinking" | "context_management"));
    }
}

fn is_own(tool: &Value) -> bool {
    tool["type"].is_null()
        || kind(tool) == "custom"
        || CLIENT_TOOLS
            .iter()
            .any(|start| kind(tool).starts_with(start))
}

fn vet_blocks(blocks: Option<&mut Value>) {
    for block in items(blocks) {
        if !may_stay(block) {
            *block = json!({ "type": "text", "text": REMOVED });
        }
    }
}

fn may_stay(block: &mut Value) -> bool {
    match kind(block) {
        "text" | "thinking" | "redacted_thinking" | "tool_use" | "tool_reference"
        | "tool_removal" => true,
        "compaction" => items(block.get_mut("tool_changes"))
            .iter_mut()
            .all(may_stay),
        "tool_result" | "search_result" => {
            vet_blocks(block.get_mut("content"));
            true
        }
        "image" | "document" if kind(&block["source"]) == "content" => {
            vet_blocks(block["source"].get_mut("content"));
            true
        }
        "image" | "document" => matches!(kind(&block["source"]), "base64" | "text"),
        "tool_addition" => match kind(&block["tool"]) {
            "tool_definition" => is_own(&block["tool"]["definition"]),
            other => other == "tool_reference",
        },
        _ => false,
    }
}
