//! A request to OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Api, Call, Message, Request, image, items, require, string, text};
use crate::model::reasoning;

pub(super) fn read(request: &mut Request, body: &Value) {
    request.system = string(&body["instructions"]);
    if body["input"].is_string() {
        request.push(said_by_user(&body["input"]));
    }
    for item in items(&body["input"]) {
        let content = &item["content"];
        match (item["type"].as_str(), item["role"].as_str()) {
            (Some("function_call_output" | "custom_tool_call_output"), _) => {
                request.push_result(&item["call_id"], &item["output"])
            }
            (Some("function_call"), _) => {
                let call = Call::of_function(&item["call_id"], item);
                add_to_reply(request, "", Some(call));
            }
            (Some("custom_tool_call"), _) => {
                let call = Call {
                    id: string(&item["call_id"]),
                    name: string(&item["name"]),
                    input: json!({ "input": item["input"] }),
                };
                add_to_reply(request, "", Some(call));
            }
            (Some("additional_tools"), _) => {}
            (_, Some("assistant")) => add_to_reply(request, &text(content), None),
            (_, Some("system" | "developer")) => request.system = text(content),
            (_, Some("user")) => request.push(said_by_user(content)),
            _ => {}
        }
    }
}

fn said_by_user(content: &Value) -> Message {
    Message {
        role: "user".into(),
        text: text(content),
        images: image::all_in(Api::Responses, content),
        ..Message::default()
    }
}

/// The items of one reply become one message, as with the other APIs.
fn add_to_reply(request: &mut Request, text: &str, call: Option<Call>) {
    let mut reply = request
        .messages
        .pop_if(|last| last.role == "assistant")
        .unwrap_or_else(|| Message {
            role: "assistant".into(),
            ..Message::default()
        });
    reply.text += text;
    reply.calls.extend(call);
    request.messages.push(reply);
}

pub(super) fn check(body: &Value) -> Result<(), String> {
    require(
        body["store"] == false && body["previous_response_id"].is_null(),
        "nothing is stored here: store must be false, with no previous_response_id",
    )?;
    items(&body["tools"]).iter().try_for_each(check_tool)?;
    items(&body["input"]).iter().try_for_each(check_item)
}

fn check_tool(tool: &Value) -> Result<(), String> {
    match tool["type"].as_str() {
        Some("function") => require(
            tool["name"].is_string() && tool["strict"].is_boolean(),
            "a function tool needs a name and strict",
        ),
        Some("custom") => require(tool["name"].is_string(), "a custom tool needs a name"),
        Some("namespace") => items(&tool["tools"]).iter().try_for_each(check_tool),
        _ => Err(format!(
            "no tool of the type {} is hosted here",
            tool["type"]
        )),
    }
}

fn check_item(item: &Value) -> Result<(), String> {
    match item["type"].as_str().unwrap_or("message") {
        "function_call"
        | "function_call_output"
        | "custom_tool_call"
        | "custom_tool_call_output" => Ok(()),
        "additional_tools" => items(&item["tools"]).iter().try_for_each(check_tool),
        "reasoning" => require(
            item["encrypted_content"] == reasoning::seal(&item["id"], &item["summary"]),
            "the encrypted content of a reasoning item could not be verified",
        ),
        "message" => {
            let kinds: &[&str] = match item["role"].as_str() {
                Some("assistant") => &["output_text", "refusal"],
                Some("user") => &["input_text", "input_image"],
                Some("system" | "developer") => &["input_text"],
                _ => return Err(format!("unknown role {}", item["role"])),
            };
            require(
                items(&item["content"])
                    .iter()
                    .all(|part| kinds.iter().any(|kind| part["type"] == *kind)),
                &format!(
                    "the content of this role's message must be {}",
                    kinds.join(" or ")
                ),
            )
        }
        other => Err(format!("unknown input item {other}")),
    }
}
