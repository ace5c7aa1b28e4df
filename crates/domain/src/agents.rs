//! The coding agents that an operator offers, and which of them did a run.

use std::{collections::BTreeMap, path::Path};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    input::one_of,
    refusal::{Refusal, RefusalKind},
    text,
};

/// The name of planloop's own implementer, which always exists.
pub const BUILTIN: &str = "builtin";
/// Where an agent's image has it, and where a run looks for it first.
pub const FOLDER: &str = "/opt/planloop-agent";
/// Where the well-known agents keep their settings and sessions, at any depth of a checkout.
const USUAL_OWN_FILES: &str = "**/{.claude,.codex,.opencode}/**";

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum AgentKind {
    Builtin,
    ClaudeCode,
    Codex,
    Opencode,
    /// Any other program that speaks the Agent Client Protocol.
    Acp,
}

impl TryFrom<String> for AgentKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        one_of(&name.trim().replace(['_', ' '], "-"))
    }
}

/// How a model is spoken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[strum(to_string = "Anthropic Messages")]
    Anthropic,
    #[strum(to_string = "Chat Completions")]
    OpenAi,
    #[strum(to_string = "OpenAI Responses")]
    Responses,
}

impl AgentKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Builtin => "planloop's own",
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Opencode => "opencode",
            Self::Acp => "an ACP agent",
        }
    }

    /// The command that its npm package installs.
    pub fn usual_command(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &["claude-agent-acp"],
            Self::Codex => &["codex-acp"],
            Self::Opencode => &["opencode", "acp"],
            Self::Builtin | Self::Acp => &[],
        }
    }

    /// `None` if it speaks all of them, or if only the operator knows.
    pub fn only_api(self) -> Option<Api> {
        match self {
            Self::ClaudeCode => Some(Api::Anthropic),
            Self::Codex => Some(Api::Responses),
            Self::Builtin | Self::Opencode | Self::Acp => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    pub name: String,
    /// Its model's name in the operator's file, and that model's `provider/id`.
    pub model: String,
    pub model_id: String,
    /// `None` for planloop's own implementer.
    pub launch: Option<Launch>,
    /// On Kubernetes: the image that has it in [`FOLDER`].
    pub image: Option<String>,
}

/// All that a runner needs to start an outside agent. It holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub name: String,
    pub kind: AgentKind,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Globs of what it keeps in a checkout for itself, beside the usual.
    pub own_files: Vec<String>,
    /// How long it may neither say anything nor call its model.
    pub silence_seconds: u64,
    pub model: ModelCard,
}

/// What an outside agent is told of its model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCard {
    pub api: Api,
    /// As its provider knows it.
    pub id: String,
    pub context_tokens: usize,
    pub output_tokens: u32,
    #[serde(default)]
    pub has_vision: bool,
}

impl Launch {
    /// As in `.gitignore`, a glob also takes in whatever lies in a folder that it matches.
    pub fn own_files(&self) -> Result<GlobSet, globset::Error> {
        let listed = self.own_files.iter().flat_map(|glob| {
            let glob = glob.trim().trim_start_matches("./").trim_matches('/');
            [glob.to_owned(), format!("{glob}/**")]
        });
        // opencode adds a `$schema` to each of these that it reads.
        let of_kind = (self.kind == AgentKind::Opencode).then(|| "**/opencode.{json,jsonc}".into());
        let globs = listed
            .chain([USUAL_OWN_FILES.into()])
            .chain(of_kind)
            .map(|glob| GlobBuilder::new(&glob).literal_separator(true).build());
        GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
    }
}

/// Who did a run. It is stored with the run, since the operator's file can change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Implementer {
    pub agent: String,
    pub kind: AgentKind,
    pub model_id: String,
}

impl Agent {
    pub fn kind(&self) -> AgentKind {
        self.launch
            .as_ref()
            .map_or(AgentKind::Builtin, |launch| launch.kind)
    }

    pub fn implementer(&self) -> Implementer {
        Implementer {
            agent: self.name.clone(),
            kind: self.kind(),
            model_id: self.model_id.clone(),
        }
    }
}

/// All the files that belong to an agent's `program`, whose path holds no link. One from npm may need any package.
pub fn installation(program: &Path) -> &Path {
    let holds_it =
        |folder: &&Path| folder.ends_with("node_modules") || *folder == Path::new(FOLDER);
    program
        .ancestors()
        .filter(holds_it)
        .last()
        .unwrap_or(program)
}

/// The form in which the name of an agent or a model is compared and stored.
pub fn normal_name(typed: &str) -> String {
    typed.trim().to_lowercase()
}

#[derive(Debug, Clone, Default)]
pub struct Agents {
    pub all: Vec<Agent>,
    /// The name of the one that implements, unless a repository or a person chooses.
    pub default: String,
}

impl Agents {
    pub fn get(&self, name: &str) -> Result<&Agent, Refusal> {
        let name = normal_name(name);
        let found = self.all.iter().find(|agent| agent.name == name);
        found.ok_or_else(|| {
            let message = format!("The agent is not known: {}.", no_such(&name, &self.names()));
            Refusal::new(RefusalKind::Invalid, "unknown_agent", message)
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.all.iter().map(|agent| agent.name.clone()).collect()
    }

    /// Those that are programs of their own.
    pub fn outside(&self) -> impl Iterator<Item = (&Agent, &Launch)> {
        self.all
            .iter()
            .filter_map(|agent| Some((agent, agent.launch.as_ref()?)))
    }
}

pub fn no_such(name: &str, names: &[String]) -> String {
    format!(
        "there is no agent named `{}`; use one of {}",
        text::one_line(name, 80),
        names.join(", ")
    )
}
