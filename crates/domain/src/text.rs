//! Cutting and cleaning text that comes from outside.

use std::borrow::Cow;

use crate::limits;

/// The longest start of `text` that fits in `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The longest end of `text` that fits in `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Keeps at most `bytes` of `text`, and says how much is missing.
pub fn cut(text: &str, bytes: usize) -> Cow<'_, str> {
    let kept = head(text, bytes);
    match text.len() - kept.len() {
        0 => text.into(),
        missing => format!("{kept}… [cut: {missing} more bytes]").into(),
    }
}

/// Like [`cut`], but keeps both ends: a command's verdict is usually at its end.
pub fn cut_middle(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let start = head(text, bytes / 4);
    let end = tail(text, bytes - bytes / 4);
    format!(
        "{start}\n… [cut: {} bytes] …\n{end}",
        text.len() - start.len() - end.len()
    )
    .into()
}

/// `text` on one line of at most `chars` characters.
pub fn one_line(text: &str, chars: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let line = words.take(chars).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= chars {
        return line;
    }
    line.chars()
        .take(chars.saturating_sub(1))
        .chain(['…'])
        .collect()
}

pub fn with_unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Replaces NUL, which Postgres cannot store in text.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}

/// An error message that is short enough to store and show.
pub fn error_text(text: &str) -> String {
    storable(&cut(text.trim(), limits::ERROR_BYTES))
}

/// An error with its sources, each named once.
pub fn error_chain(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()).take(8) {
        let source = source.to_string();
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}

/// "1 file", "2 files".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// "a, b, and 3 more".
pub fn list(mut items: impl Iterator<Item = String>, most: usize) -> String {
    let mut shown: Vec<_> = items.by_ref().take(most).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(", ")
}

/// Fills the `{{name}}` slots of a template in one pass, so that a value cannot add a slot.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split("{{");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let slot = part.split_once("}}").and_then(|(name, rest)| {
            values
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| (*value, rest))
        });
        let (value, rest) = slot.unwrap_or(("{{", part));
        filled.extend([value, rest]);
    }
    filled
}

/// Outside text that cannot end the `tag` that it stands in, nor pass for a note of planloop's.
pub fn fenced_in(tag: &str, outside: &str) -> String {
    let unclosed = replace_in_any_case(outside, &format!("</{tag}"), &format!("<\\/{tag}"));
    without_notes(&unclosed)
}

/// Outside text that can neither begin nor end a note of planloop's.
pub fn without_notes(outside: &str) -> String {
    replace_in_any_case(outside, "planloop_note", "planloop note")
}

/// `pattern` is lower-case ASCII.
fn replace_in_any_case(text: &str, pattern: &str, replacement: &str) -> String {
    let mut replaced = String::new();
    let mut done = 0;
    for (at, _) in text.to_ascii_lowercase().match_indices(pattern) {
        replaced.extend([&text[done..at], replacement]);
        done = at + pattern.len();
    }
    replaced + &text[done..]
}
