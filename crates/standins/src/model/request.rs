//! A request of any API in one form, and the rules that the real APIs enforce on it.

mod anthropic;
mod chat;
mod image;
mod responses;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::image::Image;
use super::{
    outside,
    reasoning::{Dialect, Returned, sign},
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Api {
    Anthropic,
    /// Chat Completions.
    OpenAi,
    Responses,
}

/// Which part of planloop is asking, told by the tools that it offers.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Chat,
    Runner,
    /// An outside agent that has planloop's MCP tools.
    Agent,
    Judge,
    Summary,
    /// The connection test.
    Doctor,
}

#[derive(Serialize)]
pub(super) struct Request {
    pub api: Api,
    pub model: String,
    pub role: Role,
    pub system: String,
    pub tools: Vec<String>,
    pub messages: Vec<Message>,
    #[serde(skip)]
    pub outside: Option<outside::Dialect>,
}

#[derive(Default, Hash, Serialize)]
pub(super) struct Message {
    pub role: String,
    pub text: String,
    pub images: Vec<Image>,
    pub calls: Vec<Call>,
    pub results: Vec<ToolResult>,
    /// The signatures of its thinking blocks.
    #[serde(skip)]
    signatures: Vec<String>,
    #[serde(skip)]
    pub reasoning: Returned,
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

impl Call {
    /// Both of OpenAI's APIs give a function's arguments as JSON in a string.
    fn of_function(id: &Value, function: &Value) -> Self {
        Self {
            id: string(id),
            name: string(&function["name"]),
            input: serde_json::from_str(&string(&function["arguments"])).unwrap_or_default(),
        }
    }
}

impl Request {
    pub fn read(api: Api, body: &Value) -> Self {
        let tools: Vec<_> = items(&body["tools"])
            .iter()
            .map(|tool| string(tool.get("name").unwrap_or(&tool["function"]["name"])))
            .collect();
        let outside = outside::Dialect::of(&tools, body);
        let role = match |name: &str| tools.iter().any(|tool| tool == name) {
            _ if outside.is_some() => Role::Agent,
            has if has("judge_consent") => Role::Judge,
            has if has("report_ready") => Role::Doctor,
            has if has("Bash") => Role::Runner,
            _ if tools.is_empty() => Role::Summary,
            _ => Role::Chat,
        };
        let mut request = Self {
            api,
            model: string(&body["model"]),
            role,
            system: String::new(),
            tools,
            messages: Vec::new(),
            outside,
        };
        match api {
            Api::Anthropic => {
                request.system = text(&body["system"]);
                // A beta allows further system messages among the others.
                let turns = items(&body["messages"])
                    .iter()
                    .filter(|message| message["role"] != "system");
                request.messages.extend(turns.map(anthropic::message));
            }
            Api::OpenAi => chat::read(&mut request, body),
            Api::Responses => responses::read(&mut request, body),
        }
        request
    }

    /// How this model's server adds reasoning to Chat Completions, if it does.
    pub fn dialect(&self) -> Option<Dialect> {
        Dialect::of(&self.model).filter(|_| self.api == Api::OpenAi)
    }

    /// Tool results, and a user message right after them, become one message, as with Anthropic.
    fn push(&mut self, message: Message) {
        match self.messages.last_mut() {
            Some(last)
                if message.role == "user" && !last.results.is_empty() && last.text.is_empty() =>
            {
                last.text = message.text;
                last.images.extend(message.images);
                last.results.extend(message.results);
            }
            _ => self.messages.push(message),
        }
    }

    fn push_result(&mut self, id: &Value, content: &Value) {
        let result = ToolResult {
            id: string(id),
            text: text(content),
            is_error: false,
        };
        self.push(Message {
            role: "user".into(),
            results: vec![result],
            ..Message::default()
        });
    }

    /// Signs all that comes before message `index`, as the newest models do for a thinking block.
    pub fn signature(&self, index: usize) -> String {
        sign((&self.system, &self.tools, &self.messages[..index]))
    }

    /// `sees` is whether the model has vision.
    pub fn check_images(&self, sees: bool) -> Result<(), String> {
        let images = || self.messages.iter().flat_map(|message| &message.images);
        let unseen = match self.api {
            Api::Anthropic => format!("'{}' does not support image input.", self.model),
            Api::OpenAi | Api::Responses => {
                "Invalid content type. image_url is only supported by certain models.".into()
            }
        };
        require(sees || images().next().is_none(), &unseen)?;
        require(
            images().count() <= image::MOST_IN_A_REQUEST,
            "too many images",
        )?;
        require(
            self.messages
                .iter()
                .all(|message| message.role == "user" || message.images.is_empty()),
            "only the user's messages may have images",
        )?;
        images().try_for_each(|image| image.verdict.clone())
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
                !message.text.trim().is_empty()
                    || message.calls.len() + message.results.len() + message.images.len() > 0,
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
            Api::Anthropic => anthropic::check(body, version),
            Api::OpenAi => chat::check(self, body),
            Api::Responses => responses::check(body),
        }
    }
}
