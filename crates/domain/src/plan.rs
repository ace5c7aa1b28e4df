//! A plan, and its stored revisions.

use std::fmt::Write;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{
    ids::SessionId,
    input::{require_at_most, require_text_in},
    limits,
    refusal::Refusal,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct Plan {
    /// One line; it becomes the title of the issue and the pull request.
    pub title: String,
    /// What changes and why, in Markdown.
    pub summary: String,
    pub steps: Vec<Step>,
    /// What could go wrong, and what was assumed.
    #[serde(default, deserialize_with = "one_or_many")]
    pub risks: Vec<String>,
    /// Shell commands that show that the change works, run from the repository's root.
    #[serde(default, deserialize_with = "one_or_many")]
    pub verify: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct Step {
    pub description: String,
    /// Every file that the step touches.
    #[serde(default)]
    pub files: Vec<PlannedFile>,
    /// The existing code that the step rests on.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct PlannedFile {
    /// Relative to the repository's root.
    pub path: String,
    pub action: FileAction,
    /// The file on the forge, if it exists at the plan's commit. Set by the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub url: Option<String>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileAction {
    Create,
    Modify,
    Delete,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct Evidence {
    pub path: String,
    /// Where the quote starts, from 1.
    pub line: usize,
    /// Copied from the file exactly, without line numbers.
    pub quote: String,
    /// The quoted lines on the forge. Set by the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub url: Option<String>,
}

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
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Author {
    Model,
    User,
    /// An agent of the user's own, over MCP.
    Agent,
}

/// One version of a session's plan. It never changes once stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    pub session_id: SessionId,
    /// From 1.
    pub revision: i32,
    pub plan: Plan,
    /// The plan as Markdown: what the issue and the run are given.
    pub text: String,
    pub author: Author,
    /// The `seq` of the event that showed it.
    pub seq: i64,
    pub created_at: DateTime<Utc>,
}

/// Models often send one string where a list is asked for.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of strings")]
    enum Form {
        Many(Vec<String>),
        One(Option<String>),
    }
    let items = match Form::deserialize(deserializer)? {
        Form::Many(items) => items,
        Form::One(item) => item.into_iter().collect(),
    };
    Ok(items
        .into_iter()
        .filter(|item| !item.trim().is_empty())
        .collect())
}

impl Plan {
    /// Checks what can be checked without the repository.
    pub fn validate(&self) -> Result<(), Refusal> {
        require_text_in("The title", &self.title, limits::TITLE)?;
        require_text_in("The summary", &self.summary, limits::PLAN_BYTES)?;
        if self.steps.is_empty() {
            return Err(Refusal::invalid("A plan needs at least one step."));
        }
        require_at_most("steps", self.steps.len(), limits::PLAN_STEPS)?;
        for (index, step) in self.steps.iter().enumerate() {
            require_text_in(
                &format!("The description of Step {}", index + 1),
                &step.description,
                limits::STEP_TEXT,
            )?;
        }
        require_at_most(
            "files in the plan",
            self.files().count(),
            limits::PLAN_FILES,
        )?;
        let quotes = self.steps.iter().map(|step| step.evidence.len()).sum();
        require_at_most("quotes in the plan", quotes, limits::PLAN_QUOTES)?;
        require_at_most(
            "verify commands",
            self.verify.len(),
            limits::VERIFY_COMMANDS,
        )?;
        require_at_most(
            "bytes in the plan",
            self.to_text().len(),
            limits::PLAN_BYTES,
        )
    }

    pub fn files(&self) -> impl Iterator<Item = &PlannedFile> {
        self.steps.iter().flat_map(|step| &step.files)
    }

    /// Every path that the plan changes or quotes, each once.
    pub fn paths(&self) -> std::collections::BTreeSet<&str> {
        let quoted = self
            .steps
            .iter()
            .flat_map(|step| &step.evidence)
            .map(|evidence| evidence.path.as_str());
        self.files()
            .map(|file| file.path.as_str())
            .chain(quoted)
            .collect()
    }

    /// The plan as Markdown.
    pub fn to_text(&self) -> String {
        let mut text = format!("# {}\n\n{}\n\n## Steps\n", self.title, self.summary.trim());
        for (index, step) in self.steps.iter().enumerate() {
            let _ = write!(
                text,
                "\n### Step {}\n\n{}\n",
                index + 1,
                step.description.trim()
            );
            if !step.files.is_empty() {
                text.push('\n');
            }
            for file in &step.files {
                let _ = writeln!(
                    text,
                    "- {} {}",
                    file.action,
                    link(&file.path, file.url.as_deref())
                );
            }
            for evidence in &step.evidence {
                let place = link(
                    &format!("{}:{}", evidence.path, evidence.line),
                    evidence.url.as_deref(),
                );
                let _ = write!(text, "\n{place}\n\n{}\n", code_block("", &evidence.quote));
            }
        }
        if !self.risks.is_empty() {
            text.push_str("\n## Risks\n\n");
            self.risks
                .iter()
                .for_each(|risk| text.extend(["- ", risk.trim(), "\n"]));
        }
        if !self.verify.is_empty() {
            let _ = write!(
                text,
                "\n## Verify\n\n{}\n",
                code_block("sh", &self.verify.join("\n"))
            );
        }
        text
    }
}

fn link(label: &str, url: Option<&str>) -> String {
    url.map_or_else(
        || code_span(label),
        |url| format!("[{}]({url})", code_span(label)),
    )
}

/// More backticks than `text` has in a row, so that it cannot close its own fence.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub fn code_span(text: &str) -> String {
    let fence = fence(text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!(
        "{fence}{pad}{}{pad}{fence}",
        text.replace(['\n', '\r'], " ")
    )
}

pub fn code_block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// How many bytes of a plan's text a model is shown: about half of its context window.
pub fn room_in_context(context_tokens: usize) -> usize {
    context_tokens / 2 * 3
}
