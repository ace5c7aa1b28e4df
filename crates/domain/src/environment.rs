//! What a repository's runs find in their sandbox, and how a model is told of it.

use std::{collections::BTreeMap, fmt::Write};

use serde::{Deserialize, Serialize};

use crate::{
    plan::code_block,
    repo_name::{ForgeSite, RepoName},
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

/// What the operator set for a repository's runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    pub image: Option<String>,
    pub setup: Option<String>,
    pub env: BTreeMap<String, String>,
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
            if environments.insert(pattern.clone(), environment).is_some() {
                return Err(format!("two tables are for {pattern}"));
            }
        }
        Ok(Self(environments))
    }

    /// The most specific match.
    pub fn of(&self, repo: &RepoName) -> Environment {
        let key = repo.key();
        let fits = |pattern: &str| {
            pattern
                .strip_suffix('*')
                .map_or(pattern == key, |start| key.starts_with(start))
        };
        let matching = self.0.iter().filter(|(pattern, _)| fits(pattern));
        let best = matching.max_by_key(|(pattern, _)| (!pattern.ends_with('*'), pattern.len()));
        best.map(|(_, environment)| environment.clone())
            .unwrap_or_default()
    }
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
