//! Grep. Each search has threads of its own, so the system shares the processors between searches and none queues.

mod pattern;

use std::{
    collections::VecDeque,
    fmt::Write,
    num::NonZero,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use planloop_domain::{limits::TOOL_OUTPUT_BYTES, refusal::Refusal, text};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use self::pattern::{Halt, Halted, Pattern, SURE_BYTES};
use crate::{content::Content, scope::Scope, source::Source};

const LINE_BYTES: usize = 400;
const MAX_CONTEXT: usize = 20;
const MAX_THREADS: usize = 4;
/// Fewer files are not worth another thread.
const FILES_PER_THREAD: usize = 32;
const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Grep {
    /// A regular expression in Rust's syntax, matched against each line.
    pattern: String,
    /// The file or folder to search; the root by default.
    path: Option<String>,
    /// Search only the files that match this, such as `*.rs` or `*.{py,js}`. With `!` in front, all the others.
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// How many lines to show before and after each match; at most 20.
    context: Option<usize>,
}

/// What one file, or many, gave.
#[derive(Default)]
struct Found {
    lines: String,
    too_large: usize,
    not_text: usize,
    /// Lines in which a very long match could have been missed.
    unsure: usize,
}

struct Search<'a> {
    source: &'a dyn Source,
    pattern: Pattern,
    context: usize,
    halt: Halt<'a>,
}

pub(crate) fn grep(
    source: &dyn Source,
    arguments: Grep,
    stop: &CancellationToken,
) -> Result<String, Refusal> {
    let pattern = Pattern::new(&arguments.pattern, arguments.ignore_case.unwrap_or(false))?;
    let scope = Scope::new(source, arguments.path.as_deref())?;
    let files = match arguments.glob.as_deref().filter(|glob| !glob.is_empty()) {
        Some(glob) => scope.filtered(glob)?,
        None => scope.files.collect(),
    };
    if files.is_empty() {
        return Ok("No file matches `glob`, so nothing was searched.".into());
    }

    let deadline = Instant::now() + TIME_LIMIT;
    let halt = || stop.is_cancelled() || Instant::now() > deadline;
    let asked_context = arguments.context.unwrap_or(0);
    let search = Search {
        source,
        pattern,
        context: asked_context.min(MAX_CONTEXT),
        halt: &halt,
    };
    let found = search.all(&files).map_err(Refusal::invalid)?;

    let mut output = found.lines;
    if output.len() > TOOL_OUTPUT_BYTES {
        output.truncate(
            text::head(&output, TOOL_OUTPUT_BYTES)
                .rfind('\n')
                .map_or(0, |end| end + 1),
        );
        output.push_str("[cut: there are more matches. Narrow the pattern, `path` or `glob`.]\n");
    }
    if output.is_empty() {
        output.push_str("No matches.\n");
        output.extend(source.left_out().map(|what| format!("[{what}]\n")));
    } else if asked_context > MAX_CONTEXT {
        let _ = writeln!(
            output,
            "[`context` is {MAX_CONTEXT} lines here, which is the most. Use Read for more.]"
        );
    }
    if found.unsure > 0 {
        let lines = text::count(found.unsure, "very long line");
        let _ = writeln!(
            output,
            "[in {lines}, a match of more than {SURE_BYTES} bytes may have been missed]"
        );
    }
    if found.too_large + found.not_text > 0 {
        let too_large = text::count(found.too_large, "file");
        let _ = write!(
            output,
            "[skipped: {too_large} over 10 MB, {} not text]",
            found.not_text
        );
    }
    Ok(output)
}

impl Search<'_> {
    /// Files are taken in order, and no more are once the output is full. So what is found has no gaps.
    fn all(&self, files: &[usize]) -> Result<Found, String> {
        let next = AtomicUsize::new(0);
        let bytes = AtomicUsize::new(0);
        let work = || {
            let mut read = self.source.reader();
            let mut results = Vec::new();
            while bytes.load(Relaxed) <= TOOL_OUTPUT_BYTES
                && let Some(index) = files.get(next.fetch_add(1, Relaxed))
            {
                let found = self.file(&self.source.paths()[*index], &*read(*index)?);
                let found = found.map_err(
                    |Halted| "The search took too long. Narrow it with `path` or `glob`.",
                )?;
                bytes.fetch_add(found.lines.len(), Relaxed);
                results.push((*index, found));
            }
            Ok::<_, String>(results)
        };

        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = cores
            .min(MAX_THREADS)
            .min(files.len().div_ceil(FILES_PER_THREAD));
        let mut results = std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let mut results = work()?;
            for helper in helpers {
                results.extend(
                    helper
                        .join()
                        .map_err(|_| "The search failed unexpectedly.")??,
                );
            }
            Ok::<_, String>(results)
        })?;

        results.sort_unstable_by_key(|(index, _)| *index);
        let mut all = Found::default();
        for (_, found) in results {
            all.lines.push_str(&found.lines);
            all.too_large += found.too_large;
            all.not_text += found.not_text;
            all.unsure += found.unsure;
        }
        Ok(all)
    }

    fn file(&self, path: &str, content: &Content) -> Result<Found, Halted> {
        match content {
            Content::Text(content, _) => self.text(path, content),
            Content::TooLarge { .. } => Ok(Found {
                too_large: 1,
                ..Found::default()
            }),
            _ => Ok(Found {
                not_text: 1,
                ..Found::default()
            }),
        }
    }

    /// The matching lines as `path:number:line`, with context as `path-number-line`.
    fn text(&self, path: &str, content: &str) -> Result<Found, Halted> {
        let mut found = Found::default();
        let Some(candidate) = self.pattern.first_candidate(content, self.halt)? else {
            return Ok(found);
        };
        let mut newlines_before = memchr::memrchr_iter(b'\n', &content.as_bytes()[..candidate]);
        let start = newlines_before
            .nth(self.context)
            .map_or(0, |newline| newline + 1);
        let first_number = memchr::memchr_iter(b'\n', &content.as_bytes()[..start]).count() + 1;

        let output = &mut found.lines;
        let mut before = VecDeque::new();
        let mut after = 0;
        for (line, number) in content[start..].lines().zip(first_number..) {
            if number % 64 == 0 && (self.halt)() {
                return Err(Halted);
            }
            if let Some(matched) = self.pattern.find(line, self.halt)? {
                for (line, number) in before.drain(..) {
                    let _ = writeln!(output, "{path}-{number}-{}", text::cut(line, LINE_BYTES));
                }
                let from = if matched.end > LINE_BYTES {
                    line.floor_char_boundary(matched.start.saturating_sub(80))
                } else {
                    0
                };
                let lead = if from > 0 { "[cut] …" } else { "" };
                let _ = writeln!(
                    output,
                    "{path}:{number}:{lead}{}",
                    text::cut(&line[from..], LINE_BYTES)
                );
                after = self.context;
            } else {
                found.unsure += usize::from(self.pattern.may_miss(line));
                if after > 0 {
                    let _ = writeln!(output, "{path}-{number}-{}", text::cut(line, LINE_BYTES));
                    after -= 1;
                } else {
                    before.push_back((line, number));
                    before.drain(..before.len().saturating_sub(self.context));
                }
            }
            if output.len() > TOOL_OUTPUT_BYTES {
                break;
            }
        }
        Ok(found)
    }
}
