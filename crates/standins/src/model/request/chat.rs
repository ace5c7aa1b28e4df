//! A request to OpenAI's Chat Completions API.

use serde_json::Value;

use super::{Api, Call, Message, Request, Returned, image, items, require, string, text};

pub(super) fn read(request: &mut Request, body: &Value) {
    for message in items(&body["messages"]) {
        let content = &message["content"];
        match message["role"].as_str() {
            Some("system") => request.system = text(content),
            Some("tool") => request.push_result(&message["tool_call_id"], content),
            _ => request.push(Message {
                role: string(&message["role"]),
                text: text(content),
                images: image::all_in(Api::OpenAi, content),
                calls: items(&message["tool_calls"])
                    .iter()
                    .map(|call| Call::of_function(&call["id"], &call["function"]))
                    .collect(),
                reasoning: reasoning(message),
                ..Message::default()
            }),
        }
    }
}

fn reasoning(message: &Value) -> Returned {
    let details = items(&message["reasoning_details"]);
    let joined = |field: &str| {
        details
            .iter()
            .map(|detail| string(&detail[field]))
            .collect()
    };
    Returned {
        content: string(&message["reasoning_content"]),
        details: joined("text"),
        signature: joined("signature"),
    }
}

pub(super) fn check(request: &Request, body: &Value) -> Result<(), String> {
    require(
        body["tools"]
            .as_array()
            .is_none_or(|tools| !tools.is_empty()),
        "tools must not be an empty list",
    )?;
    require(
        request.tools.is_empty() || !request.model.starts_with("reasoner"),
        &format!(
            "Function tools with reasoning_effort are not supported for {} in \
             /v1/chat/completions. Please use /v1/responses instead.",
            request.model
        ),
    )
}
