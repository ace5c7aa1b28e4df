//! What someone has typed into a search field.

use planloop_domain::{input::require_at_most, limits, text};

use crate::Result;

/// A match holds each of these, in any order and any letter case.
pub(crate) fn words(search: Option<&str>) -> Result<Vec<String>> {
    let mut words: Vec<_> = search
        .unwrap_or_default()
        .split_whitespace()
        .map(text::storable)
        .collect();
    words.sort();
    words.dedup();
    require_at_most("words to search for", words.len(), limits::SEARCH_WORDS)?;
    // A long word is the likeliest to be missing, which spares the search for the others.
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    Ok(words)
}
