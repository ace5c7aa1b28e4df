//! What a repository's runs find in their sandbox, and how a model is told of it.

pub mod repo_file;

use std::{collections::BTreeMap, fmt::Write};

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use crate::{
    limits,
    plan::code_block,
    repo_name::{ForgeSite, RepoName},
    task::Task,
    text,
};

/// The programs that a sandbox is searched for.
pub const KNOWN_TOOLS: &[&str] = &[
    "bash",
    "bun",
    "bundle",
    "cargo",
    "cc",
    "clang",
    "cmake",
    "composer",
    "conda",
    "curl",
    "deno",
    "docker",
    "dotnet",
    "gcc",
    "git",
    "go",
    "gradle",
    "hatch",
    "java",
    "jq",
    "just",
    "make",
    "mix",
    "mvn",
    "mypy",
    "node",
    "nox",
    "npm",
    "npx",
    "perl",
    "php",
    "pip",
    "pipx",
    "pnpm",
    "poetry",
    "pre-commit",
    "pytest",
    "python",
    "python3",
    "rg",
    "ruby",
    "ruff",
    "swift",
    "tox",
    "uv",
    "yarn",
];

/// A shell script that prints those of `programs` that it finds, one on each line. Their names must be plain words.
pub fn search_script(programs: &[&str]) -> String {
    format!(
        r#"for p in {}; do if command -v -- "$p" >/dev/null 2>&1; then echo "$p"; fi; done"#,
        programs.join(" ")
    )
}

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

    /// What the types alone do not rule out, as a key and what is wrong with it.
    fn check(&self) -> Result<(), (&'static str, String)> {
        let require =
            |key, holds: bool, cause: String| if holds { Ok(()) } else { Err((key, cause)) };
        let no_nul = || "it holds a NUL character".to_owned();
        let is_image =
            |image: &String| !image.is_empty() && image.bytes().all(|byte| byte.is_ascii_graphic());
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
        for (name, value) in &self.env {
            let is_name = !name.is_empty() && !name.contains(['=', '\0']);
            require(
                "env",
                is_name,
                format!("`{name}` cannot be a variable's name"),
            )?;
            require("env", !value.contains('\0'), no_nul())?;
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
    pub fn new(tables: BTreeMap<String, Environment>, site: &ForgeSite) -> Result<Self, String> {
        let mut environments = BTreeMap::new();
        for (name, environment) in tables {
            let pattern = pattern(name.trim(), site).ok_or_else(|| {
                format!(
                    "the table `{}` names no repository; write owner/name, owner/* or *",
                    text::one_line(&name, 200)
                )
            })?;
            environment.check().map_err(|(key, cause)| {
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

    /// The most specific match.
    pub fn of(&self, repo: &RepoName) -> Environment {
        let key = repo.key();
        let matching = self.0.iter().filter(|(pattern, _)| fits(pattern, &key));
        let best = matching.max_by_key(|(pattern, _)| (!pattern.ends_with('*'), pattern.len()));
        best.map(|(_, environment)| environment.clone())
            .unwrap_or_default()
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

/// What a worker knows of the sandboxes that it starts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sandbox {
    /// The default image. `None` where runs are local.
    pub image: Option<String>,
    /// A sentence on what it can reach.
    pub network: String,
    /// Those of [`KNOWN_TOOLS`] that it has, where that is known before a run.
    pub tools: Option<Vec<String>>,
}

/// For a model. The variables' values may be secrets, so only their names are given.
pub fn describe(sandbox: Option<&Sandbox>, environment: &Environment) -> String {
    let mut lines = String::new();
    match sandbox {
        None => lines.push_str("Nothing is known yet of its programs or its network.\n"),
        Some(Sandbox {
            image,
            network,
            tools,
        }) => {
            let _ = match image {
                Some(default) => writeln!(
                    lines,
                    "Image: {}",
                    environment.image.as_ref().unwrap_or(default)
                ),
                None => writeln!(
                    lines,
                    "Image: none; it has the programs of planloop's own machine."
                ),
            };
            let _ = writeln!(lines, "Network: {network}");
            let _ = match tools {
                Some(tools) => {
                    let missing: Vec<_> = KNOWN_TOOLS
                        .iter()
                        .copied()
                        .filter(|known| !tools.iter().any(|tool| tool == known))
                        .collect();
                    writeln!(
                        lines,
                        "Installed: {}.\nNot installed: {}.",
                        tools.join(", "),
                        missing.join(", ")
                    )
                }
                None => writeln!(
                    lines,
                    "Which programs the image has shows only when a run starts."
                ),
            };
        }
    }
    let _ = match &environment.setup {
        Some(setup) => writeln!(
            lines,
            "Set-up, which runs first and may add programs:\n{}",
            code_block("sh", &text::cut(setup, 4_000))
        ),
        None => writeln!(
            lines,
            "Set-up: none, so the project's dependencies are not installed."
        ),
    };
    if !environment.required_verify().is_empty() {
        let commands = code_block(
            "sh",
            &text::cut(&environment.required_verify().join("\n"), 4_000),
        );
        let _ = writeln!(
            lines,
            "Every task must pass these, beside its plan's verify commands:\n{commands}"
        );
    }
    if environment.scope == Some(Scope::Ask) {
        lines.push_str(
            "A change to a file that the plan does not name waits for the user's leave.\n",
        );
    }
    if !environment.env.is_empty() {
        let _ = writeln!(
            lines,
            "Variables: {}.",
            text::list(environment.env.keys().cloned(), 50)
        );
    }
    format!(
        "The sandbox in which the plan is implemented and verified:\n<sandbox>\n{lines}</sandbox>"
    )
}
