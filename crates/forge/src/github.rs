//! Where GitHub and GitHub Enterprise differ from the shared API.

use async_trait::async_trait;
use http::Method;
use planloop_domain::{
    access::Level,
    checks::{Check, Checks},
    feedback::{CommentId, LineComment, Review, Thread},
    repo_name::{RepoName, percent_encode},
    task::landing::MergeMethod,
    user::Author,
};

use serde_json::{Value, json};

use crate::{
    Forge, NewPull, Profile, Pull, PullState, Repository, Result,
    error::none_on,
    github_checks,
    rest::{Rest, SpeaksRest},
    shared_api::{allows_writing, path_part},
    unless_gone, wire,
};

const MARK_READY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";

pub(crate) struct GitHub(pub Rest);

fn line_comment(comment: &wire::LineComment) -> LineComment {
    let is_outdated = comment.line.is_none() && comment.original_line.is_some();
    LineComment {
        comment: comment.post.clone().into(),
        thread: Thread {
            id: comment.in_reply_to_id.unwrap_or(comment.post.id),
            path: comment.path.clone(),
            line: comment.line.or(comment.original_line),
            is_removed: comment.side.as_deref() == Some("LEFT"),
        },
        start_line: if is_outdated {
            comment.original_start_line
        } else {
            comment.start_line
        },
        is_outdated,
        hunk: comment.diff_hunk.clone().unwrap_or_default(),
    }
}

impl SpeaksRest for GitHub {
    fn rest(&self) -> &Rest {
        &self.0
    }
}

#[async_trait]
impl Forge for GitHub {
    async fn create_pull(&self, repo: &RepoName, new: NewPull<'_>) -> Result<Pull> {
        let create = |draft: bool| {
            let body = json!({ "title": new.title, "body": new.body, "base": new.base, "head": new.head, "draft": draft });
            self.0
                .send::<wire::Pull>(Method::POST, repo, "/pulls", body)
        };
        let created = match create(true).await {
            Err(refused)
                if refused.status() == Some(422)
                    && refused.to_string().contains("Draft pull requests") =>
            {
                create(false).await
            }
            created => created,
        };
        created.map(Into::into)
    }

    async fn find_pull(&self, repo: &RepoName, _base: &str, head: &str) -> Result<Option<Pull>> {
        let path = format!(
            "/pulls?state=all&head={}:{}",
            repo.owner(),
            percent_encode(head)
        );
        let pulls: Vec<wire::Pull> = self.0.list(repo, &path, None).await?;
        Ok(pulls
            .into_iter()
            .map(Pull::from)
            .max_by_key(|pull| pull.state == PullState::Open))
    }

    async fn try_statuses(&self, repo: &RepoName, commit: &str) -> Result<()> {
        crate::shared_api::try_writing(&self.0, repo, &format!("/statuses/{commit}")).await
    }

    async fn mark_ready(&self, repo: &RepoName, pull: &Pull) -> Result<()> {
        if pull.is_draft {
            self.0
                .graphql(
                    repo,
                    json!({ "query": MARK_READY, "variables": { "id": pull.node_id } }),
                )
                .await?;
        }
        Ok(())
    }

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Checks> {
        github_checks::checks(&self.0, repo, commit).await
    }

    async fn failure_log(
        &self,
        repo: &RepoName,
        _commit: &str,
        check: &Check,
    ) -> Result<Option<String>> {
        let Some(job) = check.job else {
            return Ok(None);
        };
        self.0
            .text(repo, &format!("/actions/jobs/{job}/logs"))
            .await
            .map(Some)
    }

    async fn profile(&self, repo: &RepoName, account: &str) -> Result<Option<Profile>> {
        unless_gone(
            self.0
                .get_elsewhere(repo, &format!("/user/{}", path_part(account)))
                .await,
        )
    }

    /// GitHub's answer takes in teams and the organisation's default. It gives it only to those who can push.
    async fn level_of(&self, repo: &Repository, who: &Profile) -> Result<Level> {
        let path = format!("/collaborators/{}/permission", path_part(&who.login));
        let access: Value =
            none_on(&[403, 404], self.0.get(&repo.full_name, &path).await)?.unwrap_or_default();
        Ok(match &access["permission"] {
            permission if allows_writing(permission) => Level::Write,
            permission if permission == "read" || permission.is_null() && !repo.private => {
                Level::Read
            }
            _ => Level::None,
        })
    }

    fn conflicts(&self, pull: &Pull) -> Option<bool> {
        pull.mergeable.map(|mergeable| !mergeable)
    }

    async fn reply_in_thread(
        &self,
        repo: &RepoName,
        number: i64,
        thread: &Thread,
        body: &str,
    ) -> Result<()> {
        let path = format!("/pulls/{number}/comments/{}/replies", thread.id);
        self.0
            .change(Method::POST, repo, &path, json!({ "body": body }))
            .await
    }

    async fn mark_seen(&self, repo: &RepoName, comment: CommentId) -> Result<()> {
        let path = match comment {
            CommentId::Plain(id) => format!("/issues/comments/{id}/reactions"),
            CommentId::OnLine(id) => format!("/pulls/comments/{id}/reactions"),
        };
        self.0
            .change(Method::POST, repo, &path, json!({ "content": "eyes" }))
            .await
    }

    /// GitHub's no-reply address belongs to the account, and shows no real one.
    async fn author(&self, repo: &RepoName) -> Result<Option<Author>> {
        let mut account = self.0.account().await?;
        if let Some(app) = account["slug"].as_str() {
            account = self
                .0
                .get_elsewhere(
                    repo,
                    &format!("/users/{}", path_part(&format!("{app}[bot]"))),
                )
                .await?;
        }
        let host = self
            .0
            .api_url
            .host_str()
            .unwrap_or_default()
            .trim_start_matches("api.");
        let author = |(id, login): (u64, &str)| Author {
            name: login.into(),
            email: format!("{id}+{login}@users.noreply.{host}"),
        };
        Ok(account["id"]
            .as_u64()
            .zip(account["login"].as_str())
            .map(author))
    }

    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Review>> {
        // Reviews first: the comments of any review that is listed are then sure to be listed too.
        let reviews: Vec<wire::Review> = self
            .0
            .list(repo, &format!("/pulls/{number}/reviews"), None)
            .await?;
        if reviews.is_empty() {
            return Ok(Vec::new());
        }
        let comments: Vec<wire::LineComment> = self
            .0
            .list(repo, &format!("/pulls/{number}/comments"), None)
            .await?;
        Ok(reviews
            .into_iter()
            .filter_map(|review| review.with_comments(&comments, line_comment))
            .collect())
    }

    async fn merge(
        &self,
        repo: &RepoName,
        number: i64,
        commit: &str,
        method: MergeMethod,
    ) -> Result<()> {
        let body = json!({ "sha": commit, "merge_method": wire::method_name(method) });
        let merged = self
            .0
            .change(Method::PUT, repo, &format!("/pulls/{number}/merge"), body)
            .await;
        merged.map_err(|error| {
            error.passing_if(&["Base branch was modified", "Merge already in progress"])
        })
    }

    async fn close_issue(&self, repo: &RepoName, number: i64, completed: bool) -> Result<()> {
        let body = json!({ "state": "closed", "state_reason": if completed { "completed" } else { "not_planned" } });
        self.0
            .change(Method::PATCH, repo, &format!("/issues/{number}"), body)
            .await
    }
}
