//! What the forges send. The types hold only the fields that are used, because the forges do not all send the rest.

use chrono::{DateTime, Utc};
use planloop_domain::{
    checks::{Check, CheckResult},
    feedback::{self, Verdict},
    issue,
    task::{Link, landing::MergeMethod},
};
use serde::Deserialize;
use serde_json::Value;

use crate::PullState;

#[derive(Deserialize)]
pub(crate) struct Issue {
    number: i64,
    html_url: String,
    title: Option<String>,
    user: Option<Account>,
    state: Option<String>,
    body: Option<String>,
    pull_request: Option<Value>,
}

impl From<Issue> for issue::Issue {
    fn from(issue: Issue) -> Self {
        Self {
            link: Link {
                number: issue.number,
                url: issue.html_url,
            },
            title: issue.title.unwrap_or_default(),
            author: issue.user.map(|user| user.login).unwrap_or_default(),
            body: issue.body.unwrap_or_default(),
            is_open: issue.state.as_deref() != Some("closed"),
            is_pull: issue.pull_request.is_some(),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Pull {
    number: i64,
    html_url: String,
    head: Tip,
    base: Tip,
    title: String,
    state: String,
    merged_at: Option<String>,
    draft: Option<bool>,
    mergeable: Option<bool>,
    node_id: Option<String>,
    updated_at: Option<String>,
}

#[derive(Deserialize)]
struct Tip {
    sha: String,
    #[serde(rename = "ref")]
    branch: String,
}

impl From<Pull> for crate::Pull {
    fn from(pull: Pull) -> Self {
        Self {
            link: Link {
                number: pull.number,
                url: pull.html_url,
            },
            state: match (pull.state.as_str(), pull.merged_at) {
                ("open", _) => PullState::Open,
                (_, Some(_)) => PullState::Merged,
                (_, None) => PullState::Closed,
            },
            head: pull.head.sha,
            base: pull.base.sha,
            base_branch: pull.base.branch,
            mergeable: pull.mergeable,
            title: pull.title,
            is_draft: pull.draft == Some(true),
            node_id: pull.node_id,
            updated_at: pull.updated_at,
        }
    }
}

/// A comment, or the part that a review has in common with one.
#[derive(Clone, Deserialize)]
pub(crate) struct Post {
    pub id: u64,
    body: Option<String>,
    user: Option<Account>,
}

#[derive(Clone, Deserialize)]
struct Account {
    login: String,
}

impl From<Post> for feedback::Comment {
    fn from(post: Post) -> Self {
        let author = post.user.map(|user| user.login).unwrap_or_default();
        Self {
            id: post.id,
            author,
            body: post.body.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Review {
    #[serde(flatten)]
    pub post: Post,
    state: String,
    #[serde(default)]
    dismissed: bool,
    /// Gitea only.
    #[serde(default)]
    pub comments_count: u64,
}

#[derive(Deserialize)]
pub(crate) struct LineComment {
    #[serde(flatten)]
    pub post: Post,
    pull_request_review_id: Option<u64>,
    pub path: String,
    pub diff_hunk: Option<String>,
    // GitHub's. The first two are null once the lines have changed.
    pub line: Option<u64>,
    pub start_line: Option<u64>,
    pub original_line: Option<u64>,
    pub original_start_line: Option<u64>,
    pub side: Option<String>,
    pub in_reply_to_id: Option<u64>,
    // Gitea's: the line on the new side and on the old side, of which one is 0. GitHub means something else by them.
    pub position: Option<u64>,
    pub original_position: Option<u64>,
}

impl Review {
    /// With its own among `comments`. `None` if it is not submitted, or is dismissed.
    pub fn with_comments(
        self,
        comments: &[LineComment],
        read: impl Fn(&LineComment) -> feedback::LineComment,
    ) -> Option<feedback::Review> {
        let verdict = match self.state.as_str() {
            _ if self.dismissed => return None,
            "PENDING" | "DISMISSED" => return None,
            "APPROVED" => Verdict::Approves,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Verdict::RequestsChanges,
            _ => Verdict::Comments,
        };
        let own = comments
            .iter()
            .filter(|comment| comment.pull_request_review_id == Some(self.post.id));
        let lines = own.map(read);
        Some(feedback::Review {
            lines: lines.collect(),
            comment: self.post.into(),
            verdict,
        })
    }
}

/// The newest commit status of one context.
#[derive(Deserialize)]
pub(crate) struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        Self {
            name: status.context,
            result: match status.state.as_str() {
                "success" | "skipped" => CheckResult::Passed,
                "failure" | "error" => CheckResult::Failed,
                "pending" => CheckResult::Running,
                _ => CheckResult::Undecided,
            },
            url: status.target_url.clone(),
            output: [status.description, status.target_url]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
            job: None,
        }
    }
}

/// A comment in the listing of a whole repository's.
#[derive(Deserialize)]
pub(crate) struct ListedPost {
    #[serde(flatten)]
    post: Post,
    html_url: String,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

impl From<ListedPost> for crate::RecentComment {
    fn from(listed: ListedPost) -> Self {
        // Only the page's address tells an issue from a pull request on both forges.
        let page = listed.html_url.split('#').next().unwrap_or_default();
        let number = page
            .rsplit_once('/')
            .filter(|(list, _)| list.ends_with("/issues"))
            .and_then(|(_, number)| number.parse().ok());
        Self {
            issue: number.map(|number| Link {
                number,
                url: page.into(),
            }),
            comment: listed.post.into(),
            created_at: listed.created_at,
            updated_at: listed.updated_at,
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Branch {
    pub commit: BranchHead,
}

#[derive(Deserialize)]
pub(crate) struct BranchHead {
    #[serde(alias = "id")]
    pub sha: String,
}

/// The part of a repository that says how it merges. GitHub leaves it out for some tokens.
#[derive(Deserialize)]
pub(crate) struct MergeSettings {
    #[serde(alias = "allow_merge_commits")]
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    #[serde(alias = "allow_rebase")]
    allow_rebase_merge: Option<bool>,
    // The rest is Gitea's.
    #[serde(default)]
    allow_rebase_explicit: bool,
    #[serde(default)]
    allow_fast_forward_only_merge: bool,
    default_merge_style: Option<String>,
    #[serde(default)]
    pub default_delete_branch_after_merge: bool,
}

impl MergeSettings {
    /// The default first.
    pub fn methods(&self) -> Vec<MergeMethod> {
        let all = [
            (MergeMethod::Merge, self.allow_merge_commit != Some(false)),
            (MergeMethod::Squash, self.allow_squash_merge != Some(false)),
            (MergeMethod::Rebase, self.allow_rebase_merge != Some(false)),
            (MergeMethod::RebaseMerge, self.allow_rebase_explicit),
            (MergeMethod::FastForward, self.allow_fast_forward_only_merge),
        ];
        let mut allowed: Vec<_> = all
            .into_iter()
            .filter_map(|(method, is_allowed)| is_allowed.then_some(method))
            .collect();
        allowed.sort_by_key(|method| {
            self.default_merge_style.as_deref() != Some(method_name(*method))
        });
        allowed
    }
}

pub(crate) fn method_name(method: MergeMethod) -> &'static str {
    match method {
        MergeMethod::Merge => "merge",
        MergeMethod::Squash => "squash",
        MergeMethod::Rebase => "rebase",
        MergeMethod::RebaseMerge => "rebase-merge",
        MergeMethod::FastForward => "fast-forward-only",
    }
}
