//! Where Gitea and Forgejo differ from the shared API.

use async_trait::async_trait;
use http::Method;
use planloop_domain::{
    checks::Check,
    feedback::Review,
    repo_name::{RepoName, percent_encode},
};
use serde_json::{Value, json};

use crate::{
    Forge, NewPull, Pull, Result,
    rest::{Rest, SpeaksRest},
    shared_api::{allows_writing, is_writer, path_part, statuses},
    unless_gone, wire,
};

/// Gitea has no flag for drafts: a title that starts with this makes one.
const DRAFT: &str = "WIP: ";

pub(crate) struct Gitea(pub Rest);

/// `None` where Gitea will not say, or the question does not apply.
fn if_told<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(refused) if matches!(refused.status(), Some(403..=405)) => Ok(None),
        other => other.map(Some),
    }
}

impl SpeaksRest for Gitea {
    fn rest(&self) -> &Rest {
        &self.0
    }
}

#[async_trait]
impl Forge for Gitea {
    async fn create_pull(&self, repo: &RepoName, new: NewPull<'_>) -> Result<Pull> {
        let body = json!({ "title": format!("{DRAFT}{}", new.title), "body": new.body, "base": new.base, "head": new.head });
        self.0
            .send::<wire::Pull>(Method::POST, repo, "/pulls", body)
            .await
            .map(Into::into)
    }

    async fn find_pull(&self, repo: &RepoName, base: &str, head: &str) -> Result<Option<Pull>> {
        let path = format!("/pulls/{}/{}", path_part(base), percent_encode(head));
        unless_gone(self.0.get::<wire::Pull>(repo, &path).await.map(Into::into))
    }

    async fn mark_ready(&self, repo: &RepoName, pull: &Pull) -> Result<()> {
        let Some(title) = pull.title.strip_prefix(DRAFT) else {
            return Ok(());
        };
        self.0
            .change(
                Method::PATCH,
                repo,
                &format!("/pulls/{}", pull.link.number),
                json!({ "title": title }),
            )
            .await
    }

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Vec<Check>> {
        statuses(&self.0, repo, commit).await
    }

    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Review>> {
        let mut reviews = Vec::new();
        for review in self
            .0
            .list::<wire::Review>(repo, &format!("/pulls/{number}/reviews"), None)
            .await?
        {
            let comments: Vec<wire::LineComment> = match review.comments_count {
                0 => Vec::new(),
                _ => {
                    self.0
                        .get(
                            repo,
                            &format!("/pulls/{number}/reviews/{}/comments", review.post.id),
                        )
                        .await?
                }
            };
            reviews.extend(review.with_comments(&comments, |comment| comment.position));
        }
        Ok(reviews)
    }

    /// Gitea tells only a repository's admins of another's permission, and leaves out what a team grants.
    async fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        if if_told(is_writer(&self.0, repo, login).await)? == Some(true) {
            return Ok(true);
        }
        match self.0.get::<Vec<Value>>(repo, "/teams").await {
            // A user's repository has no teams. Its assignees are its writers; an organisation's include readers.
            Err(refused) if refused.status() == Some(405) => Ok(self
                .0
                .get::<Vec<Value>>(repo, "/assignees")
                .await?
                .iter()
                .any(|user| user["login"] == login)),
            teams => {
                for team in if_told(teams)?
                    .iter()
                    .flatten()
                    .filter(|team| allows_writing(&team["units_map"]["repo.code"]))
                {
                    let member = self
                        .0
                        .get_elsewhere(
                            repo,
                            &format!("/teams/{}/members/{}", team["id"], path_part(login)),
                        )
                        .await;
                    if if_told(member)?.is_some() {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }

    async fn close_issue(&self, repo: &RepoName, number: i64, _completed: bool) -> Result<()> {
        self.0
            .change(
                Method::PATCH,
                repo,
                &format!("/issues/{number}"),
                json!({ "state": "closed" }),
            )
            .await
    }
}
