use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use planloop_domain::{limits::TOOL_OUTPUT_BYTES, refusal::Refusal, text};
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    content::Content,
    source::Source,
    tools::{Scope, matcher_at_any_depth},
};

const LINE_BYTES: usize = 400;
const MAX_CONTEXT: usize = 20;
/// Files are searched this many at a time, so that a full output ends the search and bounds its memory.
const BATCH: usize = 2048;
const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Grep {
    /// A regular expression in Rust's syntax, matched against each line.
    pattern: String,
    /// The file or folder to search; the root by default.
    path: Option<String>,
    /// Search only the files that match this, such as `*.rs`.
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// How many lines to show before and after each match.
    context: Option<usize>,
}

enum Searched {
    Lines(String),
    TooLarge,
    NotText,
}

pub(crate) fn grep(source: &dyn Source, arguments: Grep) -> Result<String, Refusal> {
    let regex = RegexBuilder::new(&arguments.pattern)
        .case_insensitive(arguments.ignore_case.unwrap_or(false))
        .multi_line(true)
        .crlf(true)
        .build()
        .map_err(|error| {
            Refusal::invalid(format!(
                "The pattern is not valid: {}",
                text::error_text(&error.to_string())
            ))
        })?;
    let scope = Scope::new(source, arguments.path.as_deref())?;
    let files = match arguments.glob.as_deref().filter(|glob| !glob.is_empty()) {
        Some(glob) => scope.matching(&matcher_at_any_depth(glob)?),
        None => scope.files.collect(),
    };
    let context = arguments.context.unwrap_or(0).min(MAX_CONTEXT);
    let deadline = Instant::now() + TIME_LIMIT;

    let mut output = String::new();
    let mut too_large = 0;
    let mut not_text = 0;
    for batch in files.chunks(BATCH) {
        let searched = batch.par_iter().with_min_len(8).map_init(
            || source.reader(),
            |read, index| {
                if Instant::now() > deadline {
                    return Err(
                        "The search took too long. Narrow it with `path` or `glob`.".to_owned()
                    );
                }
                Ok(match &*read(*index)? {
                    Content::Text(content, _) => {
                        Searched::Lines(search(&regex, &source.paths()[*index], content, context))
                    }
                    Content::TooLarge { .. } => Searched::TooLarge,
                    _ => Searched::NotText,
                })
            },
        );
        for result in searched
            .collect::<Result<Vec<_>, String>>()
            .map_err(Refusal::invalid)?
        {
            match result {
                Searched::Lines(lines) if output.len() <= TOOL_OUTPUT_BYTES => {
                    output.push_str(&lines)
                }
                Searched::Lines(_) => {}
                Searched::TooLarge => too_large += 1,
                Searched::NotText => not_text += 1,
            }
        }
        if output.len() > TOOL_OUTPUT_BYTES {
            output.truncate(
                text::head(&output, TOOL_OUTPUT_BYTES)
                    .rfind('\n')
                    .map_or(0, |end| end + 1),
            );
            output
                .push_str("[cut: there are more matches. Narrow the pattern, `path` or `glob`.]\n");
            break;
        }
    }
    if output.is_empty() {
        output.push_str("No matches.\n");
    }
    if too_large + not_text > 0 {
        let _ = write!(
            output,
            "[skipped: {} over 10 MB, {not_text} not text]",
            text::count(too_large, "file")
        );
    }
    Ok(output)
}

/// The matching lines as `path:number:line`, with context as `path-number-line`.
fn search(regex: &Regex, path: &str, content: &str, context: usize) -> String {
    let mut output = String::new();
    // One pass over the whole text rules out most files, and the lines before the first match.
    let Some(first) = regex.find(content) else {
        return output;
    };
    let mut newlines_before = memchr::memrchr_iter(b'\n', &content.as_bytes()[..first.start()]);
    let start = newlines_before
        .nth(context)
        .map_or(0, |newline| newline + 1);
    let first_number = memchr::memchr_iter(b'\n', &content.as_bytes()[..start]).count() + 1;

    let mut before = std::collections::VecDeque::new();
    let mut after = 0;
    for (line, number) in content[start..].lines().zip(first_number..) {
        if let Some(found) = regex.find(line) {
            for (line, number) in before.drain(..) {
                let _ = writeln!(output, "{path}-{number}-{}", text::cut(line, LINE_BYTES));
            }
            let from = if found.end() > LINE_BYTES {
                line.floor_char_boundary(found.start().saturating_sub(80))
            } else {
                0
            };
            let lead = if from > 0 { "[cut] …" } else { "" };
            let _ = writeln!(
                output,
                "{path}:{number}:{lead}{}",
                text::cut(&line[from..], LINE_BYTES)
            );
            after = context;
        } else if after > 0 {
            let _ = writeln!(output, "{path}-{number}-{}", text::cut(line, LINE_BYTES));
            after -= 1;
        } else if context > 0 {
            if before.len() == context {
                before.pop_front();
            }
            before.push_back((line, number));
        }
        if output.len() > TOOL_OUTPUT_BYTES {
            break;
        }
    }
    output
}
