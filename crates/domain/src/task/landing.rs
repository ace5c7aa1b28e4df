//! How a pull request stands to its base, and the update or the merge that has been asked for.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What conflict markers call the two sides.
pub const TASK_SIDE: &str = "planloop-task";
pub const BASE_SIDE: &str = "planloop-base";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landing {
    /// Of the pull request's present head.
    pub comparison: Option<Comparison>,
    /// When an update was asked for that is not done yet.
    pub update: Option<DateTime<Utc>>,
    pub merge: Option<MergeOrder>,
    /// Those that the repository allows, its default first.
    pub methods: Vec<MergeMethod>,
    /// Why the last update or merge did not happen.
    pub refusal: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub base_head: String,
    pub is_behind: bool,
    /// The files that a trial merge could not merge.
    pub conflicts: Vec<String>,
    /// The forge says that it cannot merge the pull request.
    pub is_reported: bool,
    /// A run has been started for these conflicts.
    pub is_handled: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeOrder {
    /// The head that the person saw.
    pub commit: String,
    /// By default, the repository's first.
    pub method: Option<MergeMethod>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
    /// Only on Gitea, like `fast_forward`: a rebase, and then a merge commit.
    RebaseMerge,
    FastForward,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BranchState {
    Current,
    Behind,
    Conflict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BranchAction {
    Update,
    Merge,
}

impl Landing {
    pub fn conflicts(&self) -> &[String] {
        self.comparison
            .as_ref()
            .map_or(&[], |found| &found.conflicts)
    }

    pub fn state(&self) -> Option<BranchState> {
        self.comparison.as_ref().map(|found| match found {
            _ if !found.conflicts.is_empty() => BranchState::Conflict,
            _ if found.is_behind => BranchState::Behind,
            _ => BranchState::Current,
        })
    }

    pub fn action(&self) -> Option<BranchAction> {
        let merge = self.merge.as_ref().map(|_| BranchAction::Merge);
        merge.or(self.update.map(|_| BranchAction::Update))
    }
}

/// How many lines look like conflict markers. A file can have some by right, such as the underline of a heading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Markers {
    pub all: usize,
    /// Those that begin a conflict.
    pub opening: usize,
}

impl Markers {
    pub fn count(content: &[u8]) -> Self {
        let mut found = Self::default();
        for line in content.split(|byte| *byte == b'\n') {
            let first_word = line.split(|byte| *byte == b' ').next().unwrap_or_default();
            match first_word.trim_ascii_end() {
                b"<<<<<<<" => found.opening += 1,
                b"|||||||" | b"=======" | b">>>>>>>" => {}
                _ => continue,
            }
            found.all += 1;
        }
        found
    }

    /// Whether a merged file has more of them than its two sides and their base account for.
    pub fn are_left_over(self, base: Self, sides: [Self; 2]) -> bool {
        let [ours, theirs] = sides.map(|side| side.all);
        self.all
            > (ours + theirs)
                .saturating_sub(base.all)
                .max(ours)
                .max(theirs)
    }
}

/// Whether a diff adds a marker of planloop's own merge.
pub fn adds_own_markers(diff: &str) -> bool {
    let markers = [
        format!("+<<<<<<< {TASK_SIDE}"),
        format!("+>>>>>>> {BASE_SIDE}"),
    ];
    diff.lines()
        .any(|line| markers.iter().any(|marker| line.starts_with(marker)))
}
