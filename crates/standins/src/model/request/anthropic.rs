//! A request to Anthropic's Messages API.

use serde_json::Value;

use super::{Api, Call, Message, ToolResult, image, items, require, string, text};

pub(super) fn message(message: &Value) -> Message {
    let mut read = Message {
        role: string(&message["role"]),
        text: text(&message["content"]),
        images: image::all_in(Api::Anthropic, &message["content"]),
        ..Message::default()
    };
    for block in items(&message["content"]) {
        match block["type"].as_str() {
            Some("tool_use") => read.calls.push(Call {
                id: string(&block["id"]),
                name: string(&block["name"]),
                input: block["input"].clone(),
            }),
            Some("tool_result") => {
                read.results.push(ToolResult {
                    id: string(&block["tool_use_id"]),
                    text: text(&block["content"]),
                    is_error: block["is_error"] == true,
                });
            }
            Some("thinking") => read.signatures.push(string(&block["signature"])),
            _ => {}
        }
    }
    read
}

pub(super) fn check(body: &Value, version: Option<&str>) -> Result<(), String> {
    require(
        version.is_some() && body["max_tokens"].is_u64(),
        "anthropic-version and max_tokens are required",
    )?;
    require(
        version < Some("2026-10-21")
            || ["temperature", "top_p", "top_k"]
                .iter()
                .all(|name| body[name].is_null()),
        "sampling parameters are not supported",
    )?;
    require(
        !matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool")),
        "forced tool use is not supported",
    )?;
    let contents = || {
        items(&body["messages"])
            .iter()
            .map(|message| items(&message["content"]))
            .chain([items(&body["system"])])
    };
    let is_blank =
        |block: &Value| block["type"] == "text" && string(&block["text"]).trim().is_empty();
    require(
        !contents().flatten().any(is_blank),
        "text content blocks must contain non-whitespace text",
    )?;
    require(
        contents().all(|blocks| blocks.is_sorted_by_key(|block| block["type"] != "tool_result")),
        "tool results must come before text",
    )?;
    require(
        contents()
            .flatten()
            .filter(|block| block["cache_control"].is_object())
            .count()
            <= 4,
        "at most 4 blocks may have cache_control",
    )
}
