//! Outside coding agents, each of which has names of its own for its shell and for the tools of an MCP server.

use serde_json::{Value, json};

use super::Call;

const NAMESPACE: &str = "mcp__planloop";
/// Each agent's shell tool, and the argument that takes the command.
const SHELLS: [(&str, &str); 3] = [
    ("Bash", "command"),
    ("bash", "command"),
    ("exec_command", "cmd"),
];

/// How an agent offers planloop's MCP tools.
pub(super) enum Dialect {
    /// Under their names with this start.
    Prefixed(String),
    /// Codex: in a namespace of this name.
    Namespaced(String),
    /// Codex with its maker's newest models: as functions for its one JavaScript tool.
    Scripted,
}

/// How a call is written in the Responses API.
#[derive(Default)]
pub(super) enum Form {
    #[default]
    Function,
    InNamespace(String),
    /// Its input is text.
    Custom,
}

impl Dialect {
    /// `None` if it is no outside agent that asks, or one that has not been given the tools.
    pub fn of(tools: &[String], body: &Value) -> Option<Self> {
        let prefix = tools.iter().find_map(|tool| {
            tool.strip_suffix("complete_step")
                .filter(|start| !start.is_empty())
        });
        let namespace = tools.iter().find(|tool| tool.starts_with(NAMESPACE));
        match (prefix, namespace) {
            (Some(prefix), _) => Some(Self::Prefixed(prefix.into())),
            (None, Some(namespace)) => Some(Self::Namespaced(namespace.clone())),
            _ => {
                let is_deferred = body["input"][0]["type"] == "additional_tools"
                    && body["input"]
                        .to_string()
                        .contains(&format!("- {NAMESPACE}"));
                is_deferred.then_some(Self::Scripted)
            }
        }
    }

    /// Turns `shell`, or the plain name of an MCP tool, into what the agent knows. `tools` are those that it offers.
    pub fn translate(&self, call: &mut Call, tools: &[String]) {
        if call.name == "shell" {
            let shell = SHELLS
                .into_iter()
                .find(|(name, _)| tools.iter().any(|tool| tool == name));
            let (name, argument) = shell.unwrap_or(SHELLS[2]);
            let command = call.input.take().unwrap_or_default()["command"].take();
            call.name = name.into();
            call.input = Some(json!({ argument: command }));
        } else if !tools.contains(&call.name) {
            match self {
                Self::Prefixed(prefix) => call.name.insert_str(0, prefix),
                Self::Namespaced(namespace) => call.form = Form::InNamespace(namespace.clone()),
                Self::Scripted => call.name = format!("{NAMESPACE}__{}", call.name),
            }
        }

        if matches!(self, Self::Scripted) {
            call.raw = Some(format!(
                "text(await tools.{}({}));",
                call.name,
                call.arguments()
            ));
            call.name = "exec".into();
            call.form = Form::Custom;
        }
    }
}
