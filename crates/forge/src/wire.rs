//! What the forges send. The types hold only the fields that are used, because the forges do not all send the rest.

use planloop_domain::{
    checks::{Check, CheckResult},
    feedback::{self, Verdict},
    task::Link,
};
use serde::Deserialize;
use serde_json::Value;

use crate::PullState;

#[derive(Deserialize)]
pub(crate) struct Issue {
    number: i64,
    html_url: String,
    body: Option<String>,
    pub pull_request: Option<Value>,
}

impl From<Issue> for crate::Issue {
    fn from(issue: Issue) -> Self {
        Self {
            link: Link {
                number: issue.number,
                url: issue.html_url,
            },
            body: issue.body.unwrap_or_default(),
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
