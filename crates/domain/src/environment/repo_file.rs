//! `.planloop.toml`, in which a repository describes its own runs. It applies whole, or not at all.

use std::fmt;

use serde::{Deserialize, Serialize};
use toml::de::{DeTable, Deserializer};

use super::Environment;
use crate::text;

pub const NAME: &str = ".planloop.toml";
pub const MAX_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RepoFile {
    Absent,
    Valid(Environment),
    /// A sentence that names the line and the key.
    Wrong(String),
}

/// What a repository may name. `None` is anything.
#[derive(Default)]
pub struct Allowed {
    /// Whole names, or the start of one and `*`.
    pub images: Option<Vec<String>>,
    pub agents: Option<Vec<String>>,
}

impl Allowed {
    fn has_image(&self, image: &str) -> bool {
        let patterns = self.images.as_ref();
        patterns.is_none_or(|patterns| patterns.iter().any(|pattern| super::fits(pattern, image)))
    }
}

impl RepoFile {
    pub fn read(content: &str, allowed: &Allowed) -> Self {
        if content.len() > MAX_BYTES {
            return Self::unreadable(format!("It is larger than {} kB.", MAX_BYTES / 1024));
        }
        let content = text::with_unix_lines(content);
        match parse(&content, allowed) {
            Ok(environment) => Self::Valid(environment),
            Err(fault) => Self::Wrong(fault.explain(&content)),
        }
    }

    pub fn unreadable(why: impl fmt::Display) -> Self {
        Self::Wrong(format!("{NAME} cannot be read. {why}"))
    }

    pub fn fault(&self) -> Option<&str> {
        match self {
            Self::Wrong(fault) => Some(fault),
            Self::Absent | Self::Valid(_) => None,
        }
    }

    pub fn environment(&self) -> Environment {
        match self {
            Self::Valid(environment) => environment.clone(),
            Self::Absent | Self::Wrong(_) => Environment::default(),
        }
    }

    /// For the model that plans.
    pub fn advice(&self) -> String {
        let keys = "Its keys, all optional, are setup (a shell script that installs the dependencies), verify (a list \
            of commands that every task must pass), env (a table of strings), cache_key (a list of globs of the files \
            that setup depends on), scope (\"report\" or \"ask\"), approvals (1, or 2 different people), commit_message \
            and pull_title (templates with {title}, {subject}, {issue}, {issue_url}, {branch} and {author}), and image \
            and agent (only ones that the operator offers). It applies once it is on the base branch.";
        match self {
            Self::Valid(_) => format!("The repository describes its runs in {NAME}."),
            Self::Absent => format!(
                "The repository has no {NAME}. If its tests need something that the sandbox lacks, say so, and offer \
                 a plan that adds one. {keys}"
            ),
            Self::Wrong(fault) => format!(
                "{fault}\nNone of it applies, and no task can run unless its plan changes {NAME}. Tell the user, and \
                 offer a plan that mends it. {keys}"
            ),
        }
    }
}

/// For a file that is wrong, and so does not apply: a slip in it must not waive the second approver.
pub fn may_ask_for_two_approvals(content: &str) -> bool {
    let content = text::with_unix_lines(content).to_lowercase();
    let settings = content
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    settings
        .filter_map(|line| line.split_once(['=', ':']))
        .any(|(key, value)| {
            let bare = |part: &str| part.trim().trim_matches(['"', '\'']).to_owned();
            bare(key).starts_with("approval") && bare(value) != "1"
        })
}

struct Fault {
    offset: usize,
    /// Without one, the key is taken from the line.
    key: Option<String>,
    cause: String,
}

impl Fault {
    fn of(error: &toml::de::Error, key: Option<String>) -> Self {
        Self {
            offset: error.span().map_or(0, |span| span.start),
            key,
            cause: error.message().into(),
        }
    }

    fn explain(self, content: &str) -> String {
        let line = text::head(content, self.offset).matches('\n').count();
        let on_line = || Some(content.lines().nth(line)?.split_once('=')?.0.into());
        let key = self
            .key
            .or_else(on_line)
            .map(|key| format!(", key `{}`", text::one_line(&key, 80)))
            .unwrap_or_default();
        format!(
            "{NAME} is not valid at line {}{key}: {}.",
            line + 1,
            text::one_line(&self.cause, 400).trim_end_matches('.')
        )
    }
}

fn parse(content: &str, allowed: &Allowed) -> Result<Environment, Fault> {
    let table = DeTable::parse(content).map_err(|error| Fault::of(&error, None))?;
    let environment: Environment =
        serde_path_to_error::deserialize(Deserializer::from(table.clone()))
            .map_err(|error| Fault::of(error.inner(), Some(error.path().to_string())))?;

    let at = |(key, cause): (&str, String)| Fault {
        offset: (table.get_ref().keys())
            .find(|found| found.get_ref() == key)
            .map_or(0, |found| found.span().start),
        key: Some(key.into()),
        cause,
    };
    environment.check(allowed.agents.as_deref()).map_err(at)?;
    match &environment.image {
        Some(image) if !allowed.has_image(image) => Err(at((
            "image",
            format!(
                "{image} is not on the allow-list. An operator can add it to PLANLOOP_RUN_IMAGES"
            ),
        ))),
        _ => Ok(environment),
    }
}
