//! The part of a CI job's log that says why it failed.

use crate::text;

/// How GitHub's and Gitea's runners mark an error or a failed step.
const SIGNS: [&str; 3] = ["##[error]", "::error", "❌  Failure"];
const LINES_AFTER: usize = 3;

/// At most `bytes` of what leads up to the log's errors, or of its end if it marks none. What follows a failure is
/// usually uploads and clean-up.
pub fn excerpt(log: &str, bytes: usize) -> String {
    let lines: Vec<_> = log
        .trim_start_matches('\u{FEFF}')
        .lines()
        .map(plain)
        .collect();
    let is_error = |line: &String| SIGNS.iter().any(|sign| line.contains(sign));
    let up_to = |index: usize| lines[..lines.len().min(index + 1 + LINES_AFTER)].join("\n");
    let (Some(first), Some(last)) = (
        lines.iter().position(is_error),
        lines.iter().rposition(is_error),
    ) else {
        return text::tail(&lines.join("\n"), bytes).into();
    };

    let (early, late) = (up_to(first), up_to(last));
    if late.len() - early.len() <= bytes / 2 {
        return text::tail(&late, bytes).into();
    }
    format!(
        "{}\n…\n{}",
        text::tail(&early, bytes / 2),
        text::tail(&late, bytes / 2)
    )
}

/// Without its timestamp and colours.
fn plain(line: &str) -> String {
    let is_time = |word: &str| chrono::DateTime::parse_from_rfc3339(word).is_ok();
    let (stamp, rest) = line.split_once(' ').unwrap_or((line, ""));
    let mut pieces = if is_time(stamp) { rest } else { line }.split("\u{1B}[");
    let start = pieces.next().unwrap_or_default();
    let after_code = |piece| {
        str::split_once(piece, |c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest)
    };
    std::iter::once(start)
        .chain(pieces.map(after_code))
        .collect()
}
