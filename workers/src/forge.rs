//! The forge: GitHub, GitHub Enterprise, Gitea or Forgejo.
//!
//! The trait's own methods are the part of the REST API that they share. The types hold only the fields that are
//! used, because the forges do not all send the rest.

mod credentials;
mod gitea;
mod github;
mod rest;

use async_trait::async_trait;
use chrono::{DateTime, SecondsFormat, Utc};
use http::Method;
use planloop_domain::{
    checks::{Check, CheckResult},
    repo_name::{ForgeKind, RepoName, percent_encode},
};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

pub use self::{credentials::ForgeAuth, rest::Rest};
use crate::failure::{Result, unless_gone};

pub fn connect(kind: ForgeKind, api_url: &Url, auth: ForgeAuth) -> anyhow::Result<Box<dyn Forge>> {
    let rest = Rest::new(api_url, auth)?;
    Ok(match kind {
        ForgeKind::GitHub => Box::new(github::GitHub(rest)),
        ForgeKind::Gitea => Box::new(gitea::Gitea(rest)),
    })
}

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: RepoName,
    pub default_branch: String,
    #[serde(default)]
    pub archived: bool,
    pub has_issues: bool,
    /// With all its history.
    #[serde(default, rename = "size")]
    pub size_kb: u64,
}

#[derive(Deserialize)]
pub struct Issue {
    pub number: i64,
    pub html_url: String,
    pub body: Option<String>,
    pull_request: Option<Value>,
}

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub base: &'a str,
    pub head: &'a str,
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: i64,
    pub html_url: String,
    pub head: Tip,
    pub base: Tip,
    title: String,
    state: String,
    merged_at: Option<String>,
    draft: Option<bool>,
    node_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Tip {
    pub sha: String,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

/// A comment, a review or a review's line comment.
#[derive(Deserialize)]
pub struct Post {
    pub id: u64,
    body: Option<String>,
    user: Option<Account>,
}

#[derive(Deserialize)]
struct Account {
    login: String,
}

impl Post {
    pub fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    /// Empty for a deleted account.
    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }
}

/// Something that a person asks of a pull request.
pub struct Feedback {
    /// The same each time that it is listed.
    pub key: String,
    pub author: String,
    pub text: String,
}

#[derive(Deserialize)]
struct Review {
    #[serde(flatten)]
    post: Post,
    state: String,
    #[serde(default)]
    dismissed: bool,
    /// Gitea only.
    #[serde(default)]
    comments_count: u64,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    post: Post,
    pull_request_review_id: Option<u64>,
    path: String,
    /// GitHub's `position` counts lines of the diff; Gitea's, which sends no `line`, counts lines of the file.
    line: Option<u64>,
    position: Option<u64>,
    diff_hunk: Option<String>,
}

impl Review {
    /// `None` unless the review is submitted, and asks for changes or has line comments.
    fn into_feedback(self, comments: &[LineComment], line: fn(&LineComment) -> Option<u64>) -> Option<Feedback> {
        let own: Vec<_> =
            comments.iter().filter(|comment| comment.pull_request_review_id == Some(self.post.id)).collect();
        let asks = matches!(self.state.as_str(), "CHANGES_REQUESTED" | "REQUEST_CHANGES") || !own.is_empty();
        if !asks || self.dismissed || matches!(self.state.as_str(), "PENDING" | "DISMISSED") {
            return None;
        }
        let places = own.into_iter().map(|comment| {
            let line = line(comment).filter(|line| *line > 0).map(|line| format!(":{line}")).unwrap_or_default();
            let code = comment.diff_hunk.as_deref().and_then(|hunk| hunk.lines().last()).unwrap_or_default();
            format!(
                "\n\nAt {}{line} ({}):\n{}",
                comment.path,
                planloop_domain::text::one_line(code, 200),
                comment.post.text()
            )
        });
        let text = format!("{}{}", self.post.text(), places.collect::<String>());
        Some(Feedback {
            key: format!("review:{}", self.post.id),
            author: self.post.author().into(),
            text: text.trim().into(),
        })
    }
}

#[derive(Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

/// The newest commit status of each context.
async fn statuses(rest: &Rest, repo: &RepoName, commit: &str) -> Result<Vec<Check>> {
    let statuses: Vec<Status> =
        rest.list(repo, &format!("/commits/{}/status", percent_encode(commit)), Some("statuses")).await?;
    let check = |status: Status| Check {
        name: status.context,
        result: match status.state.as_str() {
            "success" | "skipped" => CheckResult::Passed,
            "failure" | "error" => CheckResult::Failed,
            "pending" => CheckResult::Running,
            _ => CheckResult::Undecided,
        },
        output: [status.description, status.target_url].into_iter().flatten().collect::<Vec<_>>().join("\n"),
        job: None,
    };
    Ok(statuses.into_iter().map(check).collect())
}

fn allows_writing(permission: &Value) -> bool {
    matches!(permission.as_str(), Some("write" | "admin" | "owner"))
}

fn path_part(name: &str) -> String {
    percent_encode(name).replace('/', "%2F")
}

async fn is_writer(rest: &Rest, repo: &RepoName, login: &str) -> Result<bool> {
    let access: Option<Value> =
        unless_gone(rest.get(repo, &format!("/collaborators/{}/permission", path_part(login))).await)?;
    Ok(access.is_some_and(|access| allows_writing(&access["permission"])))
}

#[async_trait]
pub trait Forge: Send + Sync {
    fn rest(&self) -> &Rest;

    /// As a draft, where the forge allows that.
    async fn create_pull(&self, repo: &RepoName, new: NewPull<'_>) -> Result<Pull>;

    /// The pull request from branch `head`, open or not.
    async fn find_pull(&self, repo: &RepoName, base: &str, head: &str) -> Result<Option<Pull>>;

    /// Does nothing if it is not a draft.
    async fn mark_ready(&self, repo: &RepoName, pull: &Pull) -> Result<()>;

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Vec<Check>>;

    /// The reviews that call for a run.
    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Feedback>>;

    async fn close_issue(&self, repo: &RepoName, number: i64, completed: bool) -> Result<()>;

    /// The token for git.
    async fn token(&self, repo: &RepoName) -> Result<Option<SecretString>> {
        self.rest().credentials.token(repo).await.map(Some)
    }

    /// Drops a token that git was refused with. Returns whether the next one will be another.
    fn renew_token(&self, repo: &RepoName) -> bool {
        self.rest().credentials.forget(repo)
    }

    /// Who planloop is on the forge, which shows that its credentials work.
    async fn identity(&self) -> Result<String> {
        self.rest().identity().await
    }

    async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.rest().get(repo, "").await
    }

    async fn create_issue(&self, repo: &RepoName, title: &str, body: &str) -> Result<Issue> {
        self.rest().send(Method::POST, repo, "/issues", json!({ "title": title, "body": body })).await
    }

    /// Those changed since `since`. A listing is used because search lags behind writes.
    async fn open_issues(&self, repo: &RepoName, since: DateTime<Utc>) -> Result<Vec<Issue>> {
        let path = format!("/issues?state=open&since={}", since.to_rfc3339_opts(SecondsFormat::Secs, true));
        let issues: Vec<Issue> = self.rest().list(repo, &path, None).await?;
        Ok(issues.into_iter().filter(|issue| issue.pull_request.is_none()).collect())
    }

    /// `collection` is `issues` or `pulls`. Writes are scarcer than reads, so an unchanged body is not written.
    async fn set_body(&self, repo: &RepoName, collection: &str, number: i64, body: &str) -> Result<()> {
        let path = format!("/{collection}/{number}");
        let current: Value = self.rest().get(repo, &path).await?;
        if current["body"].as_str().map(str::trim_end) != Some(body.trim_end()) {
            self.rest().change(Method::PATCH, repo, &path, json!({ "body": body })).await?;
        }
        Ok(())
    }

    async fn pull(&self, repo: &RepoName, number: i64) -> Result<Pull> {
        self.rest().get(repo, &format!("/pulls/{number}")).await
    }

    async fn close_pull(&self, repo: &RepoName, number: i64) -> Result<()> {
        self.rest().change(Method::PATCH, repo, &format!("/pulls/{number}"), json!({ "state": "closed" })).await
    }

    /// Whether [`Self::pull_files`] already describes the pull request's head.
    async fn has_caught_up(&self, _repo: &RepoName, _pull: &Pull) -> Result<bool> {
        Ok(true)
    }

    /// Every path that the pull request changes. A rename changes two.
    async fn pull_files(&self, repo: &RepoName, number: i64) -> Result<Vec<String>> {
        let files: Vec<Value> = self.rest().list(repo, &format!("/pulls/{number}/files"), None).await?;
        let names =
            files.iter().flat_map(|file| [&file["filename"], &file["previous_filename"]]).filter_map(Value::as_str);
        Ok(names.filter(|name| !name.is_empty()).map(Into::into).collect())
    }

    async fn comments(&self, repo: &RepoName, number: i64) -> Result<Vec<Post>> {
        self.rest().list(repo, &format!("/issues/{number}/comments"), None).await
    }

    async fn comment(&self, repo: &RepoName, number: i64, body: &str) -> Result<()> {
        self.rest().change(Method::POST, repo, &format!("/issues/{number}/comments"), json!({ "body": body })).await
    }

    async fn delete_comment(&self, repo: &RepoName, id: u64) -> Result<()> {
        self.rest().change(Method::DELETE, repo, &format!("/issues/comments/{id}"), Value::Null).await
    }

    async fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        is_writer(self.rest(), repo, login).await
    }

    /// The end of the log of a [`Check::job`].
    async fn job_log(&self, repo: &RepoName, job: u64) -> Result<String> {
        self.rest().text(repo, &format!("/actions/jobs/{job}/logs")).await
    }
}
