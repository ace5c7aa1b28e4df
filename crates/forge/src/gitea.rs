//! Where Gitea and Forgejo differ from the shared API.

mod access;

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
    Forge, NewPull, Profile, Pull, Repository, Result,
    error::none_on,
    rest::{Rest, SpeaksRest},
    shared_api::{path_part, statuses, try_writing},
    unless_gone, wire,
};

/// Gitea has no flag for drafts: a title that starts with this makes one.
const DRAFT: &str = "WIP: ";

pub(crate) struct Gitea(pub Rest);

/// `None` where Gitea will not say, or the question does not apply.
fn if_told<T>(answer: Result<T>) -> Result<Option<T>> {
    none_on(&[403, 404, 405], answer)
}

/// Gitea has no replies: all the comments at one place are one conversation.
fn line_comment(comment: &wire::LineComment, all: &[wire::LineComment]) -> LineComment {
    let place = |one: &wire::LineComment| (one.path.clone(), one.position, one.original_position);
    let first = all
        .iter()
        .filter(|other| place(other) == place(comment))
        .map(|other| other.post.id)
        .min();
    let new_line = comment.position.filter(|line| *line > 0);
    LineComment {
        comment: comment.post.clone().into(),
        thread: Thread {
            id: first.unwrap_or(comment.post.id),
            path: comment.path.clone(),
            line: new_line.or(comment.original_position),
            is_removed: new_line.is_none(),
        },
        start_line: None,
        is_outdated: false,
        hunk: comment.diff_hunk.clone().unwrap_or_default(),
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

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Checks> {
        Ok(Checks {
            list: statuses(&self.0, repo, commit).await?,
            ..Checks::default()
        })
    }

    /// A status of Gitea Actions links to its job by numbers that are not the API's ids.
    async fn failure_log(
        &self,
        repo: &RepoName,
        commit: &str,
        check: &Check,
    ) -> Result<Option<String>> {
        let page = check
            .url
            .as_deref()
            .and_then(|url| Some(url.split_once("/actions/runs/")?.1));
        let Some(page) = page.filter(|page| {
            page.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'/')
        }) else {
            return Ok(None);
        };
        let path = format!("/actions/runs?head_sha={}", percent_encode(commit));
        let Some(runs) = if_told(
            self.0
                .list::<Value>(repo, &path, Some("workflow_runs"))
                .await,
        )?
        else {
            // Only the repository's owner may list runs. Anyone can read the page of a public one.
            return self
                .0
                .download(&format!("../{repo}/actions/runs/{page}/logs"))
                .await
                .map(Some);
        };
        let is_linked = |job: &&Value| {
            job["html_url"]
                .as_str()
                .is_some_and(|url| url.ends_with(&format!("/runs/{page}")))
        };
        for run in runs
            .iter()
            .filter(|run| page.starts_with(&format!("{}/", run["run_number"])))
        {
            let jobs: Vec<Value> = self
                .0
                .list(
                    repo,
                    &format!("/actions/runs/{}/jobs", run["id"]),
                    Some("jobs"),
                )
                .await?;
            if let Some(job) = jobs.iter().find(is_linked) {
                return self
                    .0
                    .text(repo, &format!("/actions/jobs/{}/logs", job["id"]))
                    .await
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// Gitea calls every draft unmergeable, and runs its workflows whatever conflicts.
    fn conflicts(&self, _pull: &Pull) -> Option<bool> {
        Some(false)
    }

    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Review>> {
        let reviews: Vec<wire::Review> = self
            .0
            .list(repo, &format!("/pulls/{number}/reviews"), None)
            .await?;
        let mut comments: Vec<wire::LineComment> = Vec::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0) {
            let path = format!("/pulls/{number}/reviews/{}/comments", review.post.id);
            comments.extend(self.0.get::<Vec<_>>(repo, &path).await?);
        }
        let read = |comment: &wire::LineComment| line_comment(comment, &comments);
        Ok(reviews
            .into_iter()
            .filter_map(|review| review.with_comments(&comments, read))
            .collect())
    }

    /// A comment at the same place joins the conversation there.
    async fn reply_in_thread(
        &self,
        repo: &RepoName,
        number: i64,
        thread: &Thread,
        body: &str,
    ) -> Result<()> {
        let side = if thread.is_removed {
            "old_position"
        } else {
            "new_position"
        };
        let comment = json!({ "path": thread.path, side: thread.line, "body": body });
        let review = json!({ "event": "COMMENT", "body": "", "comments": [comment] });
        self.0
            .change(
                Method::POST,
                repo,
                &format!("/pulls/{number}/reviews"),
                review,
            )
            .await
    }

    async fn mark_seen(&self, repo: &RepoName, comment: CommentId) -> Result<()> {
        let (CommentId::Plain(id) | CommentId::OnLine(id)) = comment;
        let path = format!("/issues/comments/{id}/reactions");
        self.0
            .change(Method::POST, repo, &path, json!({ "content": "eyes" }))
            .await
    }

    /// An address that its owner hides stays out of commits: others are shown one that stands for it.
    async fn author(&self, repo: &RepoName) -> Result<Option<Author>> {
        let mut account = self.0.account().await?;
        let Some(login) = account["login"].as_str().map(String::from) else {
            return Ok(None);
        };
        if self
            .0
            .get_elsewhere::<Value>(repo, "/user/settings")
            .await?["hide_email"]
            == true
        {
            let public = self
                .0
                .download(&format!("v1/users/{}", path_part(&login)))
                .await?;
            account = serde_json::from_str(&public).unwrap_or_default();
        }
        Ok(account["email"].as_str().map(|email| Author {
            name: login,
            email: email.into(),
        }))
    }

    /// Gitea lets a reader get as far as a push that sends nothing.
    async fn try_branching(&self, repo: &RepoName) -> Result<()> {
        try_writing(&self.0, repo, "/branches").await
    }

    async fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        access::writes(&self.0, repo, login).await
    }

    async fn profile(&self, repo: &RepoName, account: &str) -> Result<Option<Profile>> {
        access::profile(&self.0, repo, account).await
    }

    async fn level_of(&self, repo: &Repository, who: &Profile) -> Result<Level> {
        access::level_of(&self.0, repo, who).await
    }

    async fn try_levels(&self, repo: &RepoName) -> Result<()> {
        access::try_levels(&self.0, repo).await
    }

    /// Gitea's own page asks for the branch to be deleted. Its API does so only when told.
    async fn merge(
        &self,
        repo: &RepoName,
        number: i64,
        commit: &str,
        method: MergeMethod,
    ) -> Result<()> {
        let settings: wire::MergeSettings = self.0.get(repo, "").await?;
        let body = json!({
            "Do": wire::method_name(method),
            "head_commit_id": commit,
            "delete_branch_after_merge": settings.default_delete_branch_after_merge,
        });
        let merged = self
            .0
            .change(Method::POST, repo, &format!("/pulls/{number}/merge"), body)
            .await;
        // That is its answer while it is still comparing the branches.
        merged.map_err(|error| error.passing_if(&["try again later"]))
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
