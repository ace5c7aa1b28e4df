//! The forge: GitHub, GitHub Enterprise, Gitea or Forgejo.
//!
//! The trait's default methods are the part of the REST API that they share.

mod credentials;
mod error;
mod gitea;
mod github;
mod github_checks;
mod rest;
mod shared_api;
mod wire;

use async_trait::async_trait;
use chrono::{DateTime, SecondsFormat, Utc};
use http::Method;
use planloop_domain::{
    access::Level,
    checks::{Check, Checks},
    feedback::{Comment, CommentId, Review, Thread},
    issue::Issue,
    job::Diagnosis,
    proof::Proof,
    repo_name::{ForgeKind, RepoName, percent_encode},
    task::{Link, landing::MergeMethod},
    user::Author,
};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::rest::{Rest, SpeaksRest};
pub use crate::{
    credentials::ForgeAuth,
    error::{ForgeError, Result, unless_gone},
};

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
    #[serde(default = "Repository::is_taken_for_private")]
    private: bool,
    #[serde(default)]
    owner: Owner,
    /// With all its history.
    #[serde(default, rename = "size")]
    pub size_kb: u64,
}

impl Repository {
    fn is_taken_for_private() -> bool {
        true
    }
}

#[derive(Default, Deserialize)]
struct Owner {
    /// On Gitea: `public`, `limited` or `private`.
    visibility: Option<String>,
}

/// An account as the forge shows it now.
#[derive(Deserialize)]
pub struct Profile {
    id: u64,
    pub login: String,
    /// On Gitea: it does not see what every other signed-in user does.
    #[serde(default)]
    restricted: bool,
}

pub struct RecentComment {
    /// `None` for a comment on a pull request.
    pub issue: Option<Link>,
    pub comment: Comment,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub base: &'a str,
    pub head: &'a str,
}

pub struct Pull {
    pub link: Link,
    pub state: PullState,
    /// The commits at either end, as far as the forge has noticed.
    pub head: String,
    pub base: String,
    pub base_branch: String,
    mergeable: Option<bool>,
    title: String,
    is_draft: bool,
    node_id: Option<String>,
    updated_at: Option<String>,
}

impl Pull {
    /// Changes with a push, a comment, a review or a conflict, but not with a check.
    pub fn stamp(&self) -> String {
        let updated_at = self.updated_at.as_deref().unwrap_or_default();
        let (head, base) = (&self.head, self.base_state());
        format!(
            "{updated_at} {head} {base} {}",
            self.is_called_unmergeable()
        )
    }

    /// Gitea also says this of every draft, and for a moment after a push.
    pub fn is_called_unmergeable(&self) -> bool {
        self.mergeable == Some(false)
    }

    /// Changes whenever the merge base can have, other than by a push to the branch.
    pub fn base_state(&self) -> String {
        format!("{} {}", self.base_branch, self.base)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

/// Something with a text of its own, by its number.
#[derive(Clone, Copy)]
pub enum Described {
    Issue(i64),
    Pull(i64),
    Comment(u64),
}

impl Described {
    fn path(self) -> String {
        match self {
            Self::Issue(number) => format!("/issues/{number}"),
            Self::Pull(number) => format!("/pulls/{number}"),
            Self::Comment(id) => format!("/issues/comments/{id}"),
        }
    }
}

#[async_trait]
pub trait Forge: SpeaksRest + Send + Sync {
    /// As a draft, where the forge allows that.
    async fn create_pull(&self, repo: &RepoName, new: NewPull<'_>) -> Result<Pull>;

    /// The pull request from branch `head`, open or not.
    async fn find_pull(&self, repo: &RepoName, base: &str, head: &str) -> Result<Option<Pull>>;

    /// Does nothing if it is not a draft.
    async fn mark_ready(&self, repo: &RepoName, pull: &Pull) -> Result<()>;

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Checks>;

    /// The end of a failed check's log, if it has one.
    async fn failure_log(
        &self,
        repo: &RepoName,
        commit: &str,
        check: &Check,
    ) -> Result<Option<String>>;

    /// Whether a conflict with its base keeps its checks from running. `None` while the forge is finding out.
    fn conflicts(&self, pull: &Pull) -> Option<bool>;

    async fn reply_in_thread(
        &self,
        repo: &RepoName,
        number: i64,
        thread: &Thread,
        body: &str,
    ) -> Result<()>;

    /// Harmless to repeat.
    async fn mark_seen(&self, repo: &RepoName, comment: CommentId) -> Result<()>;

    /// A name and an address that the forge knows for the credential's own account.
    async fn author(&self, repo: &RepoName) -> Result<Option<Author>>;

    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Review>>;

    async fn close_issue(&self, repo: &RepoName, number: i64, completed: bool) -> Result<()>;

    /// Only if `commit` is still its head. The branch is deleted where the repository is set to do that.
    async fn merge(
        &self,
        repo: &RepoName,
        number: i64,
        commit: &str,
        method: MergeMethod,
    ) -> Result<()>;

    /// The account with this id. `None` if the forge shows none.
    async fn profile(&self, repo: &RepoName, account: &str) -> Result<Option<Profile>>;

    /// What they may do with the repository's code.
    async fn level_of(&self, repo: &Repository, who: &Profile) -> Result<Level>;

    /// Fails where [`Self::level_of`] would give people less than they have.
    async fn try_levels(&self, _repo: &RepoName) -> Result<()> {
        Ok(())
    }

    /// Those that the repository allows, its default first.
    async fn merge_methods(&self, repo: &RepoName) -> Result<Vec<MergeMethod>> {
        Ok(self
            .rest()
            .get::<wire::MergeSettings>(repo, "")
            .await?
            .methods())
    }

    /// `None` if there is no such branch. On GitHub, a pull request goes on naming an older commit of its base.
    async fn branch_head(&self, repo: &RepoName, branch: &str) -> Result<Option<String>> {
        let path = format!("/branches/{}", percent_encode(branch));
        let found = unless_gone(self.rest().get::<wire::Branch>(repo, &path).await)?;
        Ok(found.map(|branch| branch.commit.sha))
    }

    /// A pull request is one too.
    async fn issue(&self, repo: &RepoName, number: i64) -> Result<Issue> {
        self.rest()
            .get::<wire::Issue>(repo, &format!("/issues/{number}"))
            .await
            .map(Into::into)
    }

    /// All of the repository's comments that were written or changed since `since`.
    async fn recent_comments(
        &self,
        repo: &RepoName,
        since: DateTime<Utc>,
    ) -> Result<Vec<RecentComment>> {
        let since = since.to_rfc3339_opts(SecondsFormat::Secs, true);
        let path = format!("/issues/comments?since={since}&sort=updated&direction=asc");
        let posts: Vec<wire::ListedPost> = self.rest().list(repo, &path, None).await?;
        Ok(posts.into_iter().map(Into::into).collect())
    }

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
        let account = self.rest().account().await?;
        Ok(
            match (account["slug"].as_str(), account["login"].as_str()) {
                (Some(app), _) => format!("Signed in as the app {app}."),
                (None, login) => {
                    format!("Signed in as the user {}.", login.unwrap_or("with no name"))
                }
            },
        )
    }

    /// Also under a name that it used to have.
    async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.rest().get_wherever(repo, "").await
    }

    async fn create_issue(&self, repo: &RepoName, title: &str, body: &str) -> Result<Issue> {
        let new = json!({ "title": title, "body": body });
        self.rest()
            .send::<wire::Issue>(Method::POST, repo, "/issues", new)
            .await
            .map(Into::into)
    }

    /// Those changed since `since`. A listing is used because search lags behind writes.
    async fn open_issues(&self, repo: &RepoName, since: DateTime<Utc>) -> Result<Vec<Issue>> {
        let path = format!(
            "/issues?state=open&since={}",
            since.to_rfc3339_opts(SecondsFormat::Secs, true)
        );
        let issues: Vec<wire::Issue> = self.rest().list(repo, &path, None).await?;
        Ok(issues
            .into_iter()
            .map(Issue::from)
            .filter(|issue| !issue.is_pull)
            .collect())
    }

    async fn description(&self, repo: &RepoName, subject: Described) -> Result<String> {
        let found: Value = self.rest().get(repo, &subject.path()).await?;
        Ok(found["body"].as_str().unwrap_or_default().into())
    }

    async fn set_description(&self, repo: &RepoName, subject: Described, body: &str) -> Result<()> {
        self.rest()
            .change(
                Method::PATCH,
                repo,
                &subject.path(),
                json!({ "body": body }),
            )
            .await
    }

    async fn pull(&self, repo: &RepoName, number: i64) -> Result<Pull> {
        self.rest()
            .get::<wire::Pull>(repo, &format!("/pulls/{number}"))
            .await
            .map(Into::into)
    }

    async fn close_pull(&self, repo: &RepoName, number: i64) -> Result<Pull> {
        let path = format!("/pulls/{number}");
        self.rest()
            .send::<wire::Pull>(Method::PATCH, repo, &path, json!({ "state": "closed" }))
            .await
            .map(Into::into)
    }

    async fn comments(&self, repo: &RepoName, number: i64) -> Result<Vec<Comment>> {
        let posts: Vec<wire::Post> = self
            .rest()
            .list(repo, &format!("/issues/{number}/comments"), None)
            .await?;
        Ok(posts.into_iter().map(Into::into).collect())
    }

    async fn comment(&self, repo: &RepoName, number: i64, body: &str) -> Result<()> {
        self.rest()
            .change(
                Method::POST,
                repo,
                &format!("/issues/{number}/comments"),
                json!({ "body": body }),
            )
            .await
    }

    /// The same, where its id is needed.
    async fn create_comment(&self, repo: &RepoName, number: i64, body: &str) -> Result<Comment> {
        let path = format!("/issues/{number}/comments");
        self.rest()
            .send::<wire::Post>(Method::POST, repo, &path, json!({ "body": body }))
            .await
            .map(Into::into)
    }

    async fn delete_comment(&self, repo: &RepoName, id: u64) -> Result<()> {
        self.rest()
            .change(
                Method::DELETE,
                repo,
                &format!("/issues/comments/{id}"),
                Value::Null,
            )
            .await
    }

    /// Shows `proof` as a status of `commit`, which leads to `link`. With `None`, an earlier one is taken back.
    async fn show_proof(
        &self,
        repo: &RepoName,
        commit: &str,
        proof: Option<&Proof>,
        link: &str,
    ) -> Result<()> {
        shared_api::show_proof(self.rest(), repo, commit, proof, link).await
    }

    /// Whether commit statuses may be set, where that takes a permission of its own.
    async fn try_statuses(&self, _repo: &RepoName, _commit: &str) -> Result<()> {
        Ok(())
    }

    async fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        shared_api::is_writer(self.rest(), repo, login).await
    }

    /// Whether branches may be made, where a push that sends nothing does not show that.
    async fn try_branching(&self, _repo: &RepoName) -> Result<()> {
        Ok(())
    }

    /// Tries each permission that a task needs of the API, and changes nothing.
    async fn try_permissions(&self, repo: &RepoName, commit: &str) -> Vec<Diagnosis> {
        let found = |part, tried: Result<String>, permission: &str| {
            Diagnosis::new(
                part,
                tried.map_err(|error| error.to_string()),
                &format!("Give the token the right to {permission}."),
            )
        };
        let writing = async |path, what: &str| {
            shared_api::try_writing(self.rest(), repo, path)
                .await
                .map(|()| format!("{what} may be opened."))
        };
        let checks =
            self.checks(repo, commit)
                .await
                .and_then(|checks| match checks.unread.join(", ") {
                    unread if checks.is_partial => Err(ForgeError::Permanent(format!(
                        "The token cannot read {unread}."
                    ))),
                    unread if unread.is_empty() => Ok("Checks can be read.".into()),
                    unread => Ok(format!("Checks can be read, except {unread}.")),
                });
        let access = self
            .can_write(repo, repo.owner())
            .await
            .map(|_| "Reviewers' access can be looked up.".into());
        vec![
            found("issues", writing("/issues", "Issues").await, "write issues"),
            found(
                "pulls",
                writing("/pulls", "Pull requests").await,
                "write pull requests",
            ),
            found(
                "checks",
                checks,
                "read commit statuses, and checks or Actions",
            ),
            found("reviewers", access, "read the repository's metadata"),
            found(
                "statuses",
                self.try_statuses(repo, commit)
                    .await
                    .map(|()| "Proofs may be shown as commit statuses.".into()),
                "write commit statuses",
            ),
        ]
    }
}
