//! What the forge keeps. The control routes read and show these records as they are.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};

use super::{LOGIN, merging::Merge};

/// By `Repo::key`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Repos(BTreeMap<String, Repo>);

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Repo {
    pub id: u64,
    pub name: String,
    /// Oldest first.
    pub former_names: Vec<String>,
    pub default_branch: String,
    pub private: bool,
    /// `none`, `read`, `write` or `admin`, by an account's id. The id is text, as JSON's keys are.
    pub permissions: BTreeMap<String, String>,
    pub archived: bool,
    pub has_issues: bool,
    pub size_kb: u64,
    pub allow_merge_commit: bool,
    pub allow_squash_merge: bool,
    pub allow_rebase_merge: bool,
    pub delete_branch_on_merge: bool,
    /// Unless it is empty, the words with which the base's protection refuses every merge.
    pub merge_refusal: String,
    /// A check fails each pull request that leaves the changelog alone.
    pub wants_changelog: bool,
    /// Pull requests too. An issue's number is its index plus one.
    pub issues: Vec<Issue>,
    pub checks: Vec<Check>,
    pub last_id: u64,
}

impl Default for Repo {
    fn default() -> Self {
        Self {
            id: 0,
            name: String::new(),
            former_names: Vec::new(),
            default_branch: "main".into(),
            private: true,
            permissions: BTreeMap::new(),
            archived: false,
            has_issues: true,
            size_kb: 1,
            allow_merge_commit: true,
            allow_squash_merge: true,
            allow_rebase_merge: true,
            delete_branch_on_merge: false,
            merge_refusal: String::new(),
            wants_changelog: false,
            issues: Vec::new(),
            checks: Vec::new(),
            last_id: 0,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Issue {
    pub number: usize,
    #[serde(default = "Issue::author_by_default")]
    pub author: String,
    pub title: String,
    pub body: String,
    pub state: String,
    pub pull: Option<Pull>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pull {
    pub head: String,
    pub base: String,
    pub draft: bool,
    pub merged: bool,
    /// Set if it was merged through the API.
    pub merge: Option<Merge>,
    /// `None` while GitHub works it out. With `true`, git has the last word.
    #[serde(default = "Pull::mergeable_by_default")]
    pub mergeable: Option<bool>,
    pub reviews: Vec<Review>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    /// Those of the token's user.
    pub reactions: BTreeSet<String>,
    /// Set on a review's line comments, like the fields below.
    pub path: String,
    pub line: u64,
    pub start_line: Option<u64>,
    pub diff_hunk: Option<String>,
    /// Its lines have changed since.
    pub outdated: bool,
    /// The first comment of its thread.
    pub in_reply_to: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Review {
    #[serde(flatten)]
    pub comment: Comment,
    pub state: String,
    #[serde(default)]
    pub comments: Vec<Comment>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Check {
    pub id: u64,
    pub commit: String,
    pub name: String,
    /// `None` while it runs.
    pub conclusion: Option<String>,
    pub output: String,
    /// A commit status, not a check run.
    pub status: bool,
    /// A later suite is newer.
    pub suite: u64,
    pub workflow: u64,
    pub event: String,
    /// The job's log, if that is not `output`.
    pub log: Option<String>,
    /// Its page.
    pub url: Option<String>,
}

impl Default for Check {
    fn default() -> Self {
        Self {
            id: 0,
            commit: String::new(),
            name: String::new(),
            conclusion: None,
            output: String::new(),
            status: false,
            suite: 1,
            workflow: 1,
            event: "pull_request".into(),
            log: None,
            url: None,
        }
    }
}

/// The check runs of one suite on one commit, which Actions shows as the jobs of a run.
pub(super) struct Run<'a> {
    /// Gives the run its commit, suite, workflow and event.
    pub first: &'a Check,
    pub jobs: Vec<&'a Check>,
}

impl Repos {
    pub fn insert(&mut self, mut repo: Repo) {
        repo.id = self.0.values().map(|other| other.id).max().unwrap_or(0) + 1;
        self.0.insert(repo.key(), repo);
    }

    /// By its name, or a former one.
    pub fn named(&self, name: &str) -> Option<&Repo> {
        self.0
            .get(&name.to_lowercase())
            .or_else(|| self.0.values().find(|repo| repo.answers_to(name)))
    }

    pub fn named_mut(&mut self, name: &str) -> Option<&mut Repo> {
        let key = self.named(name)?.key();
        self.0.get_mut(&key)
    }

    pub fn numbered_mut(&mut self, id: u64) -> Option<&mut Repo> {
        self.0.values_mut().find(|repo| repo.id == id)
    }
}

impl Repo {
    /// Its first name in lower case, which also names its folder.
    pub fn key(&self) -> String {
        self.former_names
            .first()
            .unwrap_or(&self.name)
            .to_lowercase()
    }

    fn answers_to(&self, name: &str) -> bool {
        let mut names = self.former_names.iter().chain([&self.name]);
        names.any(|known| known.eq_ignore_ascii_case(name))
    }

    /// As on a real forge, no other repository has the same.
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.id * 1_000_000 + self.last_id
    }

    pub fn issue(&self, number: usize) -> Option<&Issue> {
        self.issues.get(number.checked_sub(1)?)
    }

    pub fn issue_mut(&mut self, number: usize) -> Option<&mut Issue> {
        self.issues.get_mut(number.checked_sub(1)?)
    }

    /// Opens an issue or a pull request, and returns its number.
    pub fn open(
        &mut self,
        author: String,
        title: String,
        body: String,
        pull: Option<Pull>,
    ) -> usize {
        let number = self.issues.len() + 1;
        self.issues.push(Issue {
            number,
            author,
            title,
            body,
            state: "open".into(),
            pull,
            comments: Vec::new(),
        });
        number
    }

    /// Those on issues and on pull requests, without the reviews'.
    pub fn comments(&self) -> impl Iterator<Item = (&Issue, &Comment)> {
        self.issues
            .iter()
            .flat_map(|issue| issue.comments.iter().map(move |comment| (issue, comment)))
    }

    pub fn comment(&self, id: u64) -> Option<(&Issue, &Comment)> {
        self.comments().find(|(_, comment)| comment.id == id)
    }

    pub fn comment_mut(&mut self, id: u64) -> Option<&mut Comment> {
        let mut comments = self.issues.iter_mut().flat_map(|issue| &mut issue.comments);
        comments.find(|comment| comment.id == id)
    }

    pub fn line_comment_mut(&mut self, id: u64) -> Option<&mut Comment> {
        self.issues
            .iter_mut()
            .flat_map(|issue| &mut issue.pull)
            .flat_map(|pull| &mut pull.reviews)
            .flat_map(|review| &mut review.comments)
            .find(|comment| comment.id == id)
    }

    /// Later suites first.
    pub fn runs(&self) -> Vec<Run<'_>> {
        let mut runs = BTreeMap::new();
        for check in self.checks.iter().filter(|check| !check.status) {
            let run = runs
                .entry((Reverse(check.suite), &check.commit))
                .or_insert(Run {
                    first: check,
                    jobs: Vec::new(),
                });
            run.jobs.push(check);
        }
        runs.into_values().collect()
    }
}

/// GitHub's times are in whole seconds.
pub(super) fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(0)
}

impl Issue {
    fn author_by_default() -> String {
        LOGIN.into()
    }
}

impl Pull {
    fn mergeable_by_default() -> Option<bool> {
        Some(true)
    }

    pub fn line_comments(&self) -> impl Iterator<Item = (&Review, &Comment)> {
        self.reviews
            .iter()
            .flat_map(|review| review.comments.iter().map(move |comment| (review, comment)))
    }

    pub fn line_comment(&self, id: u64) -> Option<&Comment> {
        self.line_comments()
            .map(|(_, comment)| comment)
            .find(|comment| comment.id == id)
    }
}

impl Comment {
    /// As just written, unless it says when it was.
    pub fn dated(mut self) -> Self {
        if self.created_at == DateTime::<Utc>::default() {
            self.created_at = now();
        }
        self.updated_at = self.updated_at.max(self.created_at);
        self
    }

    /// `reply` in this comment's thread, and so on the same lines.
    pub fn answered_by(&self, reply: Self) -> Self {
        Self {
            id: reply.id,
            author: reply.author,
            body: reply.body,
            reactions: reply.reactions,
            in_reply_to: self.in_reply_to.or(Some(self.id)),
            ..self.clone()
        }
    }
}

impl Check {
    /// Made from the commit and the suite, so that it stays when a check is replaced.
    pub fn run_id(&self) -> u64 {
        let digits = self.commit.get(..6).unwrap_or_default();
        u64::from_str_radix(digits, 16).unwrap_or_default() * 1_000_000 + self.suite
    }
}

impl Run<'_> {
    /// That of its worst job, or `None` while one runs.
    pub fn conclusion(&self) -> Option<&str> {
        const BEST_FIRST: [&str; 4] = ["skipped", "neutral", "success", "cancelled"];
        let badness = |conclusion: &&str| {
            BEST_FIRST
                .iter()
                .position(|known| known == conclusion)
                .unwrap_or(BEST_FIRST.len())
        };
        let conclusions: Option<Vec<_>> = self
            .jobs
            .iter()
            .map(|job| job.conclusion.as_deref())
            .collect();
        conclusions?.into_iter().max_by_key(badness)
    }
}
