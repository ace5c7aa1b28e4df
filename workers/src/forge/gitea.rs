//! Where Gitea and Forgejo differ from the shared API.

use async_trait::async_trait;
use http::Method;
use planloop_domain::{
    checks::Check,
    repo_name::{RepoName, percent_encode},
};
use serde_json::json;

use super::{Feedback, Forge, LineComment, NewPull, Pull, Rest, Review, statuses};
use crate::failure::{Result, unless_gone};

/// Gitea has no flag for drafts: a title that starts with this makes one.
const DRAFT: &str = "WIP: ";

pub(super) struct Gitea(pub Rest);

#[async_trait]
impl Forge for Gitea {
    fn rest(&self) -> &Rest {
        &self.0
    }

    async fn create_pull(&self, repo: &RepoName, new: NewPull<'_>) -> Result<Pull> {
        let body =
            json!({ "title": format!("{DRAFT}{}", new.title), "body": new.body, "base": new.base, "head": new.head });
        self.0.send(Method::POST, repo, "/pulls", body).await
    }

    async fn find_pull(&self, repo: &RepoName, base: &str, head: &str) -> Result<Option<Pull>> {
        let path = format!("/pulls/{}/{}", percent_encode(base).replace('/', "%2F"), percent_encode(head));
        unless_gone(self.0.get(repo, &path).await)
    }

    async fn mark_ready(&self, repo: &RepoName, pull: &Pull) -> Result<()> {
        let Some(title) = pull.title.strip_prefix(DRAFT) else { return Ok(()) };
        self.0.change(Method::PATCH, repo, &format!("/pulls/{}", pull.number), json!({ "title": title })).await
    }

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Vec<Check>> {
        statuses(&self.0, repo, commit).await
    }

    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Feedback>> {
        let mut feedback = Vec::new();
        for review in self.0.list::<Review>(repo, &format!("/pulls/{number}/reviews"), None).await? {
            let comments: Vec<LineComment> = match review.comments_count {
                0 => Vec::new(),
                _ => self.0.get(repo, &format!("/pulls/{number}/reviews/{}/comments", review.post.id)).await?,
            };
            feedback.extend(review.into_feedback(&comments, |comment| comment.position));
        }
        Ok(feedback)
    }

    async fn close_issue(&self, repo: &RepoName, number: i64, _completed: bool) -> Result<()> {
        self.0.change(Method::PATCH, repo, &format!("/issues/{number}"), json!({ "state": "closed" })).await
    }
}
