//! Read, Glob and Grep, as the model calls them.

use std::fmt::Write;

use planloop_domain::{
    history::{ToolCall, ToolSpec},
    limits::TOOL_OUTPUT_BYTES,
    refusal::Refusal,
    text,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::{
    grep,
    scope::{Scope, matcher, matcher_at_any_depth},
    source::Source,
};

const READ_LINES: usize = 2_000;
const READ_LINE_BYTES: usize = 2_000;

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// Relative to the repository's root.
    file_path: String,
    /// The first line to show, from 1.
    offset: Option<usize>,
    /// How many lines to show; 2000 by default.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Glob {
    /// Such as `src/**/*.rs` or `*.{md,toml}`.
    pattern: String,
    /// The folder to look in; the root by default.
    path: Option<String>,
}

pub fn specs() -> [ToolSpec; 3] {
    [
        ToolSpec::new::<Read>(
            "Read",
            "Read a text file of the repository. Each line is shown after its number and a tab.",
        ),
        ToolSpec::new::<Glob>(
            "Glob",
            "List the repository's files whose paths match a pattern.",
        ),
        ToolSpec::new::<grep::Grep>(
            "Grep",
            "Search the repository's text files for lines that match a regular expression.",
        ),
    ]
}

pub fn is_read_tool(name: &str) -> bool {
    matches!(name, "Read" | "Glob" | "Grep")
}

/// A search ends soon after `stop`.
pub fn run(
    source: &dyn Source,
    call: &ToolCall,
    stop: &CancellationToken,
) -> Result<String, Refusal> {
    match call.name.as_str() {
        "Read" => read(source, call.arguments()?),
        "Glob" => glob(source, call.arguments()?),
        "Grep" => grep::grep(source, call.arguments()?, stop),
        other => Err(Refusal::invalid(format!("`{other}` is not a read tool."))),
    }
}

fn read(source: &dyn Source, arguments: Read) -> Result<String, Refusal> {
    let (path, content) = source.open(&arguments.file_path)?;
    let content = match content.text(&path) {
        Ok(("", _)) => return Ok(format!("`{path}` is empty.")),
        Ok((content, _)) => content,
        Err(what_it_is) => return Ok(what_it_is),
    };
    let first = arguments.offset.unwrap_or(1).max(1);
    let total = content.lines().count();
    if first > total {
        return Err(Refusal::invalid(format!(
            "`{path}` has only {}.",
            text::count(total, "line")
        )));
    }
    let mut output = String::new();
    let mut last = first;
    for (line, number) in content
        .lines()
        .zip(1..)
        .skip(first - 1)
        .take(arguments.limit.unwrap_or(READ_LINES).max(1))
    {
        let line = text::cut(line, READ_LINE_BYTES);
        if output.len() + line.len() > TOOL_OUTPUT_BYTES {
            break;
        }
        let _ = writeln!(output, "{number}\t{line}");
        last = number;
    }
    if last < total {
        let _ = write!(
            output,
            "[cut: lines {first} to {last} of {total}. Go on with offset {}.]",
            last + 1
        );
    }
    Ok(output)
}

fn glob(source: &dyn Source, arguments: Glob) -> Result<String, Refusal> {
    let scope = Scope::new(source, arguments.path.as_deref())?;
    let mut found = scope.matching(&matcher(&arguments.pattern)?);
    if found.is_empty() && !arguments.pattern.contains('/') {
        found = scope.matching(&matcher_at_any_depth(&arguments.pattern)?);
    }
    if found.is_empty() {
        let left_out = source.left_out().map(|what| format!("\n[{what}]"));
        return Ok(format!("No file matches.{}", left_out.unwrap_or_default()));
    }
    let mut output = String::new();
    for (shown, index) in found.iter().enumerate() {
        let path = &source.paths()[*index];
        if output.len() + path.len() > TOOL_OUTPUT_BYTES {
            let _ = write!(
                output,
                "[cut: {shown} of {} files. Narrow the pattern.]",
                found.len()
            );
            break;
        }
        output.extend([path, "\n"]);
    }
    Ok(output)
}
