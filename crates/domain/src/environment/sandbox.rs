//! What a sandbox has, and how a model is told of it.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{Environment, Scope};
use crate::{plan::code_block, text};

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
