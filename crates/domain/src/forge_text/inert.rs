//! Making outside text harmless on a forge, with a zero-width space in each mention, reference, tag and image.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::MARKER;
use crate::text;

const BREAK: char = '\u{200B}';
const PASSES: usize = 4;

/// For a title or a commit message, where nothing is code.
pub fn inert(outside: &str) -> String {
    break_all_but(outside, &[])
}

/// For a whole Markdown document. Code stays as it is, to be copied: the forge links nothing there.
pub fn inert_markdown(document: &str) -> String {
    // planloop looks for its markers in code too.
    let mut document = document.replace(MARKER, &MARKER.replacen('<', &format!("<{BREAK}"), 1));
    // Breaking a tag can change which backticks pair up, so this goes on until a reading finds nothing more.
    for _ in 0..PASSES {
        let safer = break_all_but(&document, &code_in(&document));
        if safer == document {
            return document;
        }
        document = safer;
    }
    inert(&document)
}

/// In order.
fn code_in(document: &str) -> Vec<Range<usize>> {
    let as_on_a_forge =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_FOOTNOTES;
    let events = Parser::new_ext(document, as_on_a_forge).into_offset_iter();
    let code = events
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    code.map(|(_, range)| range).collect()
}

fn break_all_but(outside: &str, spared: &[Range<usize>]) -> String {
    let mut safe = String::with_capacity(outside.len());
    let mut spared = spared.iter().peekable();
    let mut chars = outside.char_indices().peekable();
    let mut next_stop = 0;
    while let Some((offset, c)) = chars.next() {
        safe.push(c);
        if next_stop <= offset {
            let is_stop = |c: char| c == '`' || c.is_ascii_whitespace();
            next_stop = outside[offset..]
                .find(is_stop)
                .map_or(outside.len(), |found| offset + found);
        }
        while spared.next_if(|range| range.end <= offset).is_some() {}
        let is_spared = spared.peek().is_some_and(|range| range.contains(&offset));
        let next = chars.peek().map_or(' ', |(_, next)| *next);
        // GitHub takes a backtick into a bare link that it touches, so the code that it would open is none there.
        let swallows_backtick = starts_link(&safe, next) && outside[next_stop..].starts_with('`');
        if !is_spared && (is_live(&safe, c, next) || swallows_backtick) {
            safe.push(BREAK);
        }
    }
    safe
}

fn starts_link(so_far: &str, next: char) -> bool {
    match next {
        '/' => so_far.ends_with(':'),
        '.' => so_far.ends_with("www"),
        _ => false,
    }
}

/// Whether `last`, the end of `so_far`, starts something with `next`.
fn is_live(so_far: &str, last: char, next: char) -> bool {
    let follows = |word: &str| text::tail(so_far, word.len()).eq_ignore_ascii_case(word);
    match last {
        '@' => !next.is_whitespace() && next != BREAK,
        '#' => next.is_ascii_digit() || follows("&#") && next != BREAK,
        '!' => next.is_ascii_digit() || next == '[',
        '<' => next.is_ascii_alphabetic() || "!/?".contains(next),
        '&' => next.is_ascii_alphabetic(),
        '-' => next.is_ascii_digit() && follows("gh-"),
        '/' => next.is_ascii_digit() && ["/issues/", "/pull/", "/pulls/"].into_iter().any(follows),
        _ => false,
    }
}

/// [`inert_markdown`] in about `bytes`. A cut can open a code span, so what is left is read again.
pub(crate) fn inert_within(document: &str, bytes: usize) -> String {
    let whole = inert_markdown(document);
    if whole.len() <= bytes {
        return whole;
    }
    let shorter = inert_markdown(&text::cut(&whole, bytes));
    if shorter.len() <= bytes + 100 {
        shorter
    } else {
        text::cut(&inert(&whole), bytes).into()
    }
}
