//! The settings of a repository's runs, from the operator and from the repository itself.

pub mod repo_file;
mod sandbox;

use std::collections::BTreeMap;

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

pub use self::sandbox::{KNOWN_TOOLS, Sandbox, describe, search_script};
use crate::{
    agents, house_rules, limits,
    repo_name::{ForgeSite, RepoName},
    task::Task,
    text,
};

/// Manifests, lock files and toolchain pins, at any depth.
const USUAL_CACHE_KEY: &str = "**/{package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-lock.yaml,\
    bun.lock,bun.lockb,deno.lock,.nvmrc,pyproject.toml,setup.py,setup.cfg,requirements*.txt,uv.lock,poetry.lock,\
    Pipfile.lock,.python-version,Cargo.toml,Cargo.lock,rust-toolchain*,go.mod,go.sum,Gemfile,Gemfile.lock,\
    composer.json,composer.lock,pom.xml,*.gradle,*.gradle.kts,mix.lock,*.csproj,.tool-versions}";

/// What the operator, or a repository itself, sets for its runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    pub image: Option<String>,
    pub setup: Option<String>,
    pub env: BTreeMap<String, String>,
    /// Commands that every task must pass, beside its plan's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Vec<String>>,
    /// Globs of the files that the warm cache depends on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_key: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// The name of the agent that implements, unless a person chooses another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// How many different people must approve a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals: Option<i32>,
    /// Templates, as [`crate::house_rules`] fills them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_title: Option<String>,
}

/// What happens to changed files that the plan does not name.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Scope {
    Report,
    Ask,
}

impl TryFrom<String> for Scope {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        crate::input::one_of(name.trim())
    }
}

impl Environment {
    /// These settings, and those of `other` for each key or variable that they leave unset.
    pub fn over(self, other: Self) -> Self {
        Self {
            image: self.image.or(other.image),
            setup: self.setup.or(other.setup),
            env: other.env.into_iter().chain(self.env).collect(),
            verify: self.verify.or(other.verify),
            cache_key: self.cache_key.or(other.cache_key),
            scope: self.scope.or(other.scope),
            agent: self.agent.or(other.agent),
            approvals: self.approvals.or(other.approvals),
            commit_message: self.commit_message.or(other.commit_message),
            pull_title: self.pull_title.or(other.pull_title),
        }
    }

    /// The operator's variables may be secrets, so they are never stored.
    pub fn without_variables(self) -> Self {
        Self {
            env: BTreeMap::new(),
            ..self
        }
    }

    pub fn required_verify(&self) -> &[String] {
        self.verify.as_deref().unwrap_or_default()
    }

    pub fn cache_files(&self) -> Result<GlobSet, globset::Error> {
        let usual = [USUAL_CACHE_KEY.to_owned()];
        let globs = self.cache_key.as_deref().unwrap_or(&usual).iter();
        let globs = globs
            .map(|glob| Glob::new(glob.trim().trim_start_matches("./").trim_start_matches('/')));
        GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
    }

    /// What the types alone do not rule out, as a key and what is wrong with it. `agents` are those that it may name, if
    /// that is known.
    fn check(&self, agents: Option<&[String]>) -> Result<(), (&'static str, String)> {
        if let (Some(name), Some(names)) = (&self.agent, agents)
            && !names.contains(&agents::normal_name(name))
        {
            return Err(("agent", agents::no_such(name, names)));
        }

        let require =
            |key, holds: bool, cause: String| if holds { Ok(()) } else { Err((key, cause)) };
        let no_nul = || "it holds a NUL character".to_owned();
        let is_image =
            |image: &String| !image.is_empty() && image.bytes().all(|byte| byte.is_ascii_graphic());
        require(
            "agent",
            self.agent.iter().all(|name| !name.contains('\0')),
            no_nul(),
        )?;
        require(
            "image",
            self.image.iter().all(is_image),
            "an image's name is one word".into(),
        )?;
        require(
            "setup",
            self.setup.iter().all(|setup| !setup.contains('\0')),
            no_nul(),
        )?;
        require(
            "approvals",
            matches!(self.approvals, None | Some(1 | 2)),
            "it is 1 or 2".into(),
        )?;
        for (name, value) in &self.env {
            let is_name = !name.is_empty() && !name.contains(['=', '\0']);
            require(
                "env",
                is_name,
                format!("`{name}` cannot be a variable's name"),
            )?;
            require("env", !value.contains('\0'), no_nul())?;
        }

        for (key, template) in [
            ("commit_message", &self.commit_message),
            ("pull_title", &self.pull_title),
        ] {
            template
                .as_deref()
                .map(house_rules::check)
                .transpose()
                .map_err(|cause| (key, cause))?;
        }

        let commands = self.required_verify();
        let most = limits::VERIFY_COMMANDS;
        require(
            "verify",
            commands.len() <= most,
            format!("it may have {most} commands"),
        )?;
        for command in commands {
            let fits = !command.trim().is_empty() && command.len() <= limits::STEP_TEXT;
            require(
                "verify",
                fits,
                format!("a command has from 1 to {} bytes", limits::STEP_TEXT),
            )?;
            require("verify", !command.contains('\0'), no_nul())?;
        }

        let globs = self.cache_key.as_deref().unwrap_or_default();
        let most = limits::CACHE_KEY_GLOBS;
        require(
            "cache_key",
            globs.len() <= most,
            format!("it may have {most} globs"),
        )?;
        require(
            "cache_key",
            globs.iter().all(|glob| !glob.contains('\0')),
            no_nul(),
        )?;
        self.cache_files()
            .map(drop)
            .map_err(|error| ("cache_key", error.to_string()))
    }
}

/// Environments by lower-case `owner/name`, or by the start of one and `*`.
#[derive(Debug, Clone, Default)]
pub struct Environments(BTreeMap<String, Environment>);

impl Environments {
    /// `tables` are named as the operator typed them. A name that could match nothing is refused.
    pub fn new(
        tables: BTreeMap<String, Environment>,
        site: &ForgeSite,
        agents: &[String],
    ) -> Result<Self, String> {
        let mut environments = BTreeMap::new();
        for (name, environment) in tables {
            let pattern = pattern(name.trim(), site).ok_or_else(|| {
                format!(
                    "the table `{}` names no repository; write owner/name, owner/* or *",
                    text::one_line(&name, 200)
                )
            })?;
            environment.check(Some(agents)).map_err(|(key, cause)| {
                format!("the key `{key}` of the table for {pattern} is wrong: {cause}")
            })?;
            if environments.insert(pattern.clone(), environment).is_some() {
                return Err(format!("two tables are for {pattern}"));
            }
        }
        Ok(Self(environments))
    }

    /// All the settings of a task's runs, the operator's variables included.
    pub fn for_task(&self, task: &Task) -> Environment {
        self.of(&task.repo).over(task.environment.clone())
    }

    /// The most specific match. Only `approvals` is taken from a wider table too, so that none waives it by silence.
    pub fn of(&self, repo: &RepoName) -> Environment {
        let key = repo.key();
        let mut matching: Vec<_> = self
            .0
            .iter()
            .filter(|(pattern, _)| fits(pattern, &key))
            .collect();
        matching.sort_by_key(|(pattern, _)| (!pattern.ends_with('*'), pattern.len()));
        Environment {
            approvals: matching.iter().rev().find_map(|(_, table)| table.approvals),
            ..matching
                .last()
                .map(|(_, table)| (*table).clone())
                .unwrap_or_default()
        }
    }
}

/// `pattern` is a whole name, or the start of one and `*`.
fn fits(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(pattern == name, |start| name.starts_with(start))
}

fn pattern(name: &str, site: &ForgeSite) -> Option<String> {
    let key = |name: &str| Some(site.locate(name).ok()?.repo.key());
    match name.strip_suffix('*') {
        None => key(name),
        Some("" | "*/") => Some("*".into()),
        // With a letter for the star, it must be a whole name.
        Some(start) => Some(format!(
            "{}*",
            key(&format!("{start}x"))?.strip_suffix('x')?
        )),
    }
}
