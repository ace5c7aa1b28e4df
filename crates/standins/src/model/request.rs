//! A request of either API in one form, and the rules that the real APIs enforce on it.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Api {
    Anthropic,
    OpenAi,
}

/// Which part of planloop is asking, told by the tools that it offers.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Chat,
    Runner,
    Judge,
    Summary,
}

#[derive(Serialize)]
pub(super) struct Request {
    pub api: Api,
    pub role: Role,
    pub system: String,
    pub tools: Vec<String>,
    pub messages: Vec<Message>,
}

#[derive(Default, Hash, Serialize)]
pub(super) struct Message {
    pub role: String,
    pub text: String,
    pub calls: Vec<Call>,
    pub results: Vec<ToolResult>,
    /// The signatures of its thinking blocks.
    #[serde(skip)]
    signatures: Vec<String>,
}

#[derive(Hash, Serialize)]
pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
}

#[derive(Hash, Serialize)]
pub(super) struct ToolResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content is a string or a list of blocks.
fn text(content: &Value) -> String {
    let blocks = items(content)
        .iter()
        .filter_map(|block| block["text"].as_str());
    content
        .as_str()
        .into_iter()
        .chain(blocks)
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Request {
    pub fn read(api: Api, body: &Value) -> Self {
        let tools: Vec<_> = items(&body["tools"])
            .iter()
            .map(|tool| string(tool.get("name").unwrap_or(&tool["function"]["name"])))
            .collect();
        let role = match |name: &str| tools.iter().any(|tool| tool == name) {
            has if has("judge_consent") => Role::Judge,
            has if has("Bash") => Role::Runner,
            _ if tools.is_empty() => Role::Summary,
            _ => Role::Chat,
        };
        let mut request = Self {
            api,
            role,
            system: text(&body["system"]),
            tools,
            messages: Vec::new(),
        };
        for message in items(&body["messages"]) {
            match api {
                Api::Anthropic => request.messages.push(anthropic_message(message)),
                Api::OpenAi => request.push_openai(message),
            }
        }
        request
    }

    /// Tool messages, and a user message right after them, become one message, as with Anthropic.
    fn push_openai(&mut self, message: &Value) {
        let role = string(&message["role"]);
        let text = text(&message["content"]);
        if role == "system" {
            self.system = text;
            return;
        }
        if role == "assistant"
            || !self
                .messages
                .last()
                .is_some_and(|last| !last.results.is_empty() && last.text.is_empty())
        {
            self.messages.push(Message {
                role: if role == "tool" {
                    "user".into()
                } else {
                    role.clone()
                },
                ..Message::default()
            });
        }
        let Some(last) = self.messages.last_mut() else {
            return;
        };
        if role == "tool" {
            return last.results.push(ToolResult {
                id: string(&message["tool_call_id"]),
                text,
                is_error: false,
            });
        }
        last.text = text;
        last.calls
            .extend(items(&message["tool_calls"]).iter().map(|call| {
                Call {
                    id: string(&call["id"]),
                    name: string(&call["function"]["name"]),
                    input: serde_json::from_str(&string(&call["function"]["arguments"]))
                        .unwrap_or_default(),
                }
            }));
    }

    /// Signs all that comes before message `index`, as the newest models do for a thinking block.
    pub fn signature(&self, index: usize) -> String {
        let mut hasher = DefaultHasher::new();
        (&self.system, &self.tools, &self.messages[..index]).hash(&mut hasher);
        format!("{:x}", hasher.finish())
    }

    pub fn check(&self, body: &Value, version: Option<&str>) -> Result<(), String> {
        require(
            body["model"].is_string() && body["stream"] == true,
            "model and stream are required",
        )?;
        require(
            self.messages
                .first()
                .is_some_and(|first| first.role == "user"),
            "the first message must be the user's",
        )?;
        require(
            self.messages.last().is_some_and(|last| last.role == "user"),
            "the conversation must end with a user message",
        )?;
        let mut ids = HashSet::new();
        let mut open = Vec::new();
        for (index, message) in self.messages.iter().enumerate() {
            let mut answered: Vec<_> = message.results.iter().map(|result| &result.id).collect();
            answered.sort();
            require(
                answered == open,
                "each tool call needs exactly one result, in the next message",
            )?;
            require(
                !message.text.trim().is_empty() || message.calls.len() + message.results.len() > 0,
                "a message must not be empty",
            )?;
            require(
                message
                    .calls
                    .iter()
                    .all(|call| ids.insert(&call.id) && call.input.is_object()),
                "a tool call needs a unique id and an object",
            )?;
            require(
                message
                    .signatures
                    .iter()
                    .all(|signature| *signature == self.signature(index)),
                "invalid signature in thinking block",
            )?;
            open = message.calls.iter().map(|call| &call.id).collect();
            open.sort();
        }
        match self.api {
            Api::Anthropic => check_anthropic(body, version),
            Api::OpenAi => require(
                body["tools"]
                    .as_array()
                    .is_none_or(|tools| !tools.is_empty()),
                "tools must not be an empty list",
            ),
        }
    }
}

fn anthropic_message(message: &Value) -> Message {
    let mut read = Message {
        role: string(&message["role"]),
        text: text(&message["content"]),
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

fn check_anthropic(body: &Value, version: Option<&str>) -> Result<(), String> {
    require(
        version.is_some() && body["max_tokens"].is_u64(),
        "anthropic-version and max_tokens are required",
    )?;
    require(
        ["temperature", "top_p", "top_k"]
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
