//! A task's diff, made to fit: every file is listed, and the text holds whole files only.

use diffy::{
    Line,
    patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{limits, text};

const FILE_START: &str = "diff --git ";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Diff {
    pub text: String,
    /// The files that `text` had no room for.
    pub left_out: Vec<FileChange>,
    /// Something is missing from `text`. Earlier releases cut it anywhere, and listed nothing.
    pub is_cut: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    pub path: String,
    /// Of a renamed file.
    pub old_path: Option<String>,
    pub change: FileChangeKind,
    /// Lines.
    pub added: usize,
    pub removed: usize,
    pub binary: bool,
    /// As git writes it, such as `100755`. Both are null if the file stays and keeps its mode.
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    /// It is not in the diff's text.
    pub left_out: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    Added,
    Removed,
    #[default]
    Modified,
    Renamed,
}

impl Diff {
    /// Leaves the largest files out of git's diff, until the rest fits.
    pub fn fitted(whole: &str) -> Self {
        let whole = text::storable(whole);
        let sections = sections(&whole);
        let mut by_size: Vec<_> = (0..sections.len()).collect();
        by_size.sort_by_key(|index| sections[*index].len());
        let mut fits = vec![false; sections.len()];
        let mut bytes = 0;
        for index in by_size {
            bytes += sections[index].len();
            fits[index] = bytes <= limits::DIFF_BYTES;
        }

        let mut diff = Self::default();
        for (section, fits) in sections.into_iter().zip(fits) {
            if fits {
                diff.text.push_str(section);
            } else {
                diff.is_cut = true;
                diff.left_out.extend(FileChange::read(section, true));
            }
        }
        diff
    }

    /// By path.
    pub fn files(&self) -> Vec<FileChange> {
        let shown = sections(&self.text).into_iter();
        let mut files: Vec<_> = shown
            .filter_map(|section| FileChange::read(section, false))
            .chain(self.left_out.iter().cloned())
            .collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && !self.is_cut
    }

    /// The files that are left out come first, since the end may be cut again.
    pub fn for_model(&self) -> String {
        if self.left_out.is_empty() {
            return self.text.clone();
        }
        let paths = text::list(self.left_out.iter().map(|file| file.path.clone()), 20);
        format!(
            "[Also changed, and too large to show: {paths}]\n{}",
            self.text
        )
    }
}

/// One for each file. A line of a file's content has a sign in front, so it cannot pass for a header.
fn sections(diff: &str) -> Vec<&str> {
    let is_line_start = |at: &usize| *at == 0 || diff.as_bytes()[at - 1] == b'\n';
    let starts = diff.match_indices(FILE_START).map(|(at, _)| at);
    let mut bounds: Vec<_> = starts.filter(is_line_start).collect();
    // git writes a file that becomes a link, or the reverse, as a removal and an addition under the same header.
    bounds.dedup_by_key(|at| diff[*at..].lines().next());
    bounds.push(diff.len());
    bounds
        .windows(2)
        .map(|pair| &diff[pair[0]..pair[1]])
        .collect()
}

impl FileChange {
    /// `None` for a section that an earlier release cut short.
    fn read(section: &str, left_out: bool) -> Option<Self> {
        // As bytes, because a path need not be UTF-8.
        let patches = PatchSet::parse_bytes(section.as_bytes(), ParseOptions::gitdiff());
        let patches: Vec<_> = patches.collect::<Result<_, _>>().ok()?;
        let (change, old_path, path) = paths(patches.first()?);
        let texts = || patches.iter().filter_map(|file| file.patch().as_text());
        let lines = || {
            texts()
                .flat_map(|text| text.hunks())
                .flat_map(|hunk| hunk.lines())
        };
        Some(Self {
            path,
            old_path,
            change: if patches.len() > 1 {
                FileChangeKind::Modified
            } else {
                change
            },
            added: lines()
                .filter(|line| matches!(line, Line::Insert(_)))
                .count(),
            removed: lines()
                .filter(|line| matches!(line, Line::Delete(_)))
                .count(),
            binary: patches.iter().any(|file| file.patch().is_binary()),
            old_mode: patches.first()?.old_mode().map(in_octal),
            new_mode: patches.last()?.new_mode().map(in_octal),
            left_out,
        })
    }
}

fn paths(file: &FilePatch<[u8]>) -> (FileChangeKind, Option<String>, String) {
    let shown = |path: &[u8]| text::storable(&String::from_utf8_lossy(path));
    // Only the paths of a rename or a copy come without `a/` and `b/`.
    let is_bare = file.operation().is_rename() || file.operation().is_copy();
    match file.operation().strip_prefix(usize::from(!is_bare)) {
        FileOperation::Create(path) | FileOperation::Copy { to: path, .. } => {
            (FileChangeKind::Added, None, shown(&path))
        }
        FileOperation::Delete(path) => (FileChangeKind::Removed, None, shown(&path)),
        FileOperation::Modify { modified, .. } => {
            (FileChangeKind::Modified, None, shown(&modified))
        }
        FileOperation::Rename { from, to } => {
            (FileChangeKind::Renamed, Some(shown(&from)), shown(&to))
        }
    }
}

fn in_octal(mode: &FileMode) -> String {
    let octal = match mode {
        FileMode::Regular => "100644",
        FileMode::Executable => "100755",
        FileMode::Symlink => "120000",
        FileMode::Gitlink => "160000",
    };
    octal.into()
}
