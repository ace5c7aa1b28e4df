//! A pattern that is matched a piece at a time.
//!
//! Neither the regex crate nor ripgrep's searcher can be interrupted, and on some patterns both fall back to an engine
//! that needs seconds for each megabyte. Short pieces keep that to where it is needed, and let a search stop.

use std::ops::Range;

use planloop_domain::{refusal::Refusal, text};
use regex_automata::{Input, meta::Regex, util::syntax};
use regex_syntax::hir::{Hir, HirKind};

const PIECE_BYTES: usize = 16 * 1024;
/// Pieces of one line overlap by this much, so a match that is no longer is found wherever it lies.
pub(super) const SURE_BYTES: usize = 4 * 1024;

pub(super) struct Pattern {
    regex: Regex,
    /// No match is longer than [`SURE_BYTES`].
    is_short: bool,
}

/// The search was told to stop, or its time is up.
pub(super) struct Halted;

pub(super) type Halt<'a> = &'a (dyn Fn() -> bool + Sync);

fn names_newline(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        kind => kind.subs().iter().any(names_newline),
    }
}

impl Pattern {
    pub fn new(pattern: &str, ignore_case: bool) -> Result<Self, Refusal> {
        let invalid = |error: &dyn std::error::Error| {
            Refusal::invalid(format!(
                "The pattern is not valid: {}",
                text::error_text(&text::error_chain(error))
            ))
        };
        let config = syntax::Config::new()
            .case_insensitive(ignore_case)
            .multi_line(true)
            .crlf(true);
        let hir = syntax::parse_with(pattern, &config).map_err(|error| invalid(&error))?;
        if names_newline(&hir) {
            return Err(Refusal::invalid(
                "The pattern holds a line break, and Grep matches one line at a time. Search for one of the lines, with `context`.",
            ));
        }
        Ok(Self {
            regex: Regex::builder()
                .build_from_hir(&hir)
                .map_err(|error| invalid(&error))?,
            is_short: hir
                .properties()
                .maximum_len()
                .is_some_and(|longest| longest <= SURE_BYTES),
        })
    }

    /// Where the first line that may match starts. That rules out most files, without looking at each of their lines.
    pub fn first_candidate(&self, content: &str, halt: Halt) -> Result<Option<usize>, Halted> {
        let bytes = content.as_bytes();
        let mut start = 0;
        while start < bytes.len() {
            let end = match bytes
                .get(start..start + PIECE_BYTES)
                .map(|piece| memchr::memrchr(b'\n', piece))
            {
                None => bytes.len(),
                Some(Some(newline)) => start + newline + 1,
                Some(None) => return Ok(Some(start)),
            };
            if self
                .find_in(&content[start..end], 0..end - start, halt)?
                .is_some()
            {
                return Ok(Some(start));
            }
            start = end;
        }
        Ok(None)
    }

    /// The first match in a line.
    pub fn find(&self, line: &str, halt: Halt) -> Result<Option<Range<usize>>, Halted> {
        let mut start = 0;
        loop {
            let end = line.floor_char_boundary(start + PIECE_BYTES);
            let found = self.find_in(line, start..end, halt)?;
            if found.is_some() || end == line.len() {
                return Ok(found);
            }
            start = line.floor_char_boundary(end - SURE_BYTES);
        }
    }

    /// Whether [`Self::find`] can have missed a match in this line.
    pub fn may_miss(&self, line: &str) -> bool {
        !self.is_short && line.len() > PIECE_BYTES
    }

    /// Anchors and word boundaries still see what lies around `piece`.
    fn find_in(
        &self,
        text: &str,
        piece: Range<usize>,
        halt: Halt,
    ) -> Result<Option<Range<usize>>, Halted> {
        // The clock is read only where enough work lies ahead to be worth it.
        if text.len() > 256 && halt() {
            return Err(Halted);
        }
        Ok(self
            .regex
            .search(&Input::new(text).span(piece))
            .map(|found| found.range()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn a_search_can_be_halted_inside_one_line() {
        let line = format!("{}needle", "x".repeat(10 * PIECE_BYTES));
        let pattern = Pattern::new("needle", false).unwrap();
        assert!(matches!(pattern.find(&line, &|| false), Ok(Some(_))));

        let asked = AtomicUsize::new(0);
        let on_the_third_piece = || asked.fetch_add(1, Relaxed) == 2;
        assert!(matches!(
            pattern.find(&line, &on_the_third_piece),
            Err(Halted)
        ));
    }
}
