//! The files that a tool's `path` and globs select.

use globset::{GlobBuilder, GlobMatcher};
use planloop_domain::{plan_check::tidy_path, refusal::Refusal};

use crate::source::Source;

pub(crate) fn matcher(pattern: &str) -> Result<GlobMatcher, Refusal> {
    // globset panics if its regular expression grows too large to compile.
    planloop_domain::input::require_text("pattern", pattern, 1_000)?;
    planloop_domain::input::require_at_most(
        "`{` groups in the pattern",
        pattern.matches('{').count(),
        30,
    )?;
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    let glob = GlobBuilder::new(pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .build();
    Ok(glob
        .map_err(|error| Refusal::invalid(format!("The glob is not valid: {}.", error.kind())))?
        .compile_matcher())
}

/// As in `.gitignore`, a pattern without a slash matches a name in any folder.
pub(crate) fn matcher_at_any_depth(pattern: &str) -> Result<GlobMatcher, Refusal> {
    if pattern.contains('/') {
        matcher(pattern)
    } else {
        matcher(&format!("**/{pattern}"))
    }
}

/// The files that a tool's `path` argument selects.
pub(crate) struct Scope<'a> {
    paths: &'a [String],
    folder: String,
    pub files: std::ops::Range<usize>,
}

impl<'a> Scope<'a> {
    pub fn new(source: &'a dyn Source, path: Option<&str>) -> Result<Self, Refusal> {
        let folder = tidy_path(path.unwrap_or_default()).map_err(Refusal::invalid)?;
        let files = source.under(&folder);
        if files.is_empty() && !folder.is_empty() {
            return Err(source.missing(&folder));
        }
        Ok(Self {
            paths: source.paths(),
            folder,
            files,
        })
    }

    /// The files that ripgrep's `--glob` would select.
    pub fn filtered(&self, glob: &str) -> Result<Vec<usize>, Refusal> {
        let excluded = glob.strip_prefix('!');
        let matcher =
            matcher_at_any_depth(excluded.map_or(glob, |glob| glob.trim_end_matches('/')))?;
        let matching = self.matching(&matcher);
        if matching.is_empty() && !glob.contains('{') && glob.contains([',', ' ', '|', ';']) {
            return Err(Refusal::invalid(
                "`glob` takes one pattern. Write several as `*.{py,js}` or `{src,tests}/**`.",
            ));
        }
        if excluded.is_none() {
            return Ok(matching);
        }
        let is_in_excluded_folder = |path: &str| {
            path.match_indices('/')
                .any(|(end, _)| matcher.is_match(&path[..end]))
        };
        let is_kept = |index: &usize| {
            matching.binary_search(index).is_err() && !is_in_excluded_folder(&self.paths[*index])
        };
        Ok(self.files.clone().filter(is_kept).collect())
    }

    /// A pattern may be written from the scope's folder or from the root.
    pub fn matching(&self, glob: &GlobMatcher) -> Vec<usize> {
        let matches = |path: &str| {
            glob.is_match(path)
                || !self.folder.is_empty()
                    && glob.is_match(path[self.folder.len()..].trim_start_matches('/'))
        };
        self.files
            .clone()
            .filter(|index| matches(&self.paths[*index]))
            .collect()
    }
}
