//! The description of an issue or a pull request, of which planloop owns one part and people own the rest.

use super::inert::inert_within;

/// GitHub allows 65,536 characters. Bytes are counted here, which is never fewer.
const FORGE_LIMIT: usize = 65_000;
const END: &str = "<!-- planloop:end -->";

/// planloop's part, which lies between two markers.
pub struct Description {
    pub(super) marker: String,
    /// Our own words, which are meant to act on the forge.
    pub(super) lead: String,
    pub(super) text: String,
    /// The part that release 1 wrote too, spelled as it did.
    pub(super) earlier_form: String,
}

impl Description {
    /// The body of something new.
    pub fn body(&self) -> String {
        self.between("", "")
    }

    /// The same, with words below our part that people may then change.
    pub fn body_above(&self, theirs: &str) -> String {
        self.between("", format!("\n\n{theirs}").trim_end())
    }

    /// `current` with our part replaced, or `None` if it is up to date.
    pub fn rewrite(&self, current: &str) -> Option<String> {
        // A browser saves a description with CRLF.
        let current = current.replace("\r\n", "\n");
        let body = match current.split_once(&self.marker) {
            Some((before, rest)) => {
                let after = rest
                    .split_once(END)
                    .map_or_else(|| self.after_unmarked(rest), |(_, after)| after);
                self.between(before, after)
            }
            None => self.between(&format!("{current}\n\n"), ""),
        };
        (body.trim() != current.trim()).then_some(body)
    }

    /// Ours gives way where people have written so much that both do not fit.
    fn between(&self, before: &str, after: &str) -> String {
        let room = FORGE_LIMIT.saturating_sub(before.len() + after.len());
        let ours = inert_within(self.text.trim_end(), room).replace("\r\n", "\n");
        format!(
            "{}{}\n{}{ours}\n\n{END}{after}",
            before.trim_start_matches('\n'),
            self.marker,
            self.lead
        )
    }

    /// Release 1 marked no end, and a person can delete one. Our part then reaches as far as its lines are found.
    fn after_unmarked<'a>(&self, mut rest: &'a str) -> &'a str {
        for line in self
            .earlier_form
            .lines()
            .filter(|line| !line.trim().is_empty())
        {
            let whole_line = format!("\n{line}");
            let mut ends = rest
                .match_indices(&whole_line)
                .map(|(start, found)| &rest[start + found.len()..]);
            rest = ends
                .find(|after| after.is_empty() || after.starts_with('\n'))
                .unwrap_or(rest);
        }
        rest
    }
}
