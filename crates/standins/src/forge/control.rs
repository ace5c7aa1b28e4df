//! What a test does to the forge as its other users would, and the failures that it can ask for.

use std::{collections::BTreeMap, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse, Result,
    error::{ErrorBadRequest, ErrorNotFound},
    http::StatusCode,
    web::{self, Data, Json},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Forge,
    accounts::Account,
    git::{Change, Files},
    records::{Check, Comment, Repo, Review},
    views,
};
use crate::lock;

#[derive(Clone, Deserialize)]
pub(super) struct Fault {
    method: String,
    /// The end of the path, with or without its query.
    path: String,
    /// Without one, the request is only delayed.
    status: Option<u16>,
    times: u32,
    /// Act on the request, and then fail.
    #[serde(default)]
    pub after: bool,
    message: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Before acting.
    #[serde(default)]
    delay_ms: u64,
}

impl Fault {
    pub fn response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(
            self.status
                .and_then(|status| StatusCode::from_u16(status).ok())
                .unwrap_or_default(),
        );
        self.headers
            .iter()
            .for_each(|(name, value)| _ = response.insert_header((name.as_str(), value.as_str())));
        response.json(json!({ "message": self.message.as_deref().unwrap_or("Scripted failure") }))
    }
}

impl Forge {
    /// Waits out the delay of the first fault that fits the request, and returns the fault if it is a failure.
    pub(super) async fn take_fault(&self, http: &HttpRequest) -> Option<Fault> {
        let fault = {
            let mut faults = lock(&self.faults);
            faults.retain(|fault| fault.times > 0);
            let targets = [http.path().to_owned(), http.uri().to_string()];
            let fault = faults.iter_mut().find(|fault| {
                fault.method == http.method().as_str()
                    && targets.iter().any(|target| target.ends_with(&fault.path))
            })?;
            fault.times -= 1;
            fault.clone()
        };
        tokio::time::sleep(Duration::from_millis(fault.delay_ms)).await;
        fault.status.is_some().then_some(fault)
    }

    /// Answers with what `change` returns.
    fn change(
        &self,
        repo: &str,
        change: impl FnOnce(&mut Repo) -> Option<Value>,
    ) -> Result<Json<Value>> {
        let answer = lock(&self.repos).named_mut(repo).and_then(change);
        answer
            .map(Json)
            .ok_or_else(|| ErrorNotFound("no such repository, branch, pull request or comment"))
    }
}

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    let routes = web::scope("/_control/forge")
        .route("/repos", web::post().to(create))
        .route("/repos/{owner}/{name}", web::get().to(state))
        .route("/settings", web::post().to(settings))
        .route("/accounts", web::post().to(account))
        .route("/accounts/rename", web::post().to(rename_account))
        .route("/permissions", web::post().to(permission))
        .route("/issues", web::post().to(issue))
        .route("/commit", web::post().to(commit))
        .route("/checks", web::post().to(check))
        .route("/reviews", web::post().to(review))
        .route("/comments", web::post().to(comment))
        .route("/pull", web::post().to(pull))
        .route("/rename", web::post().to(rename))
        .route("/close", web::post().to(close))
        .route("/faults", web::post().to(add_fault))
        .route("/faults", web::delete().to(clear_faults))
        .route(
            "/requests",
            web::get().to(async |forge: Data<Forge>| forge.journal.list()),
        )
        .route(
            "/downloads",
            web::get().to(async |forge: Data<Forge>| forge.downloads.list()),
        );
    app.service(routes);
}

async fn add_fault(forge: Data<Forge>, Json(fault): Json<Fault>) -> Json<Value> {
    lock(&forge.faults).push(fault);
    Json(json!({}))
}

async fn clear_faults(forge: Data<Forge>) -> Json<Value> {
    lock(&forge.faults).clear();
    Json(json!({}))
}

#[derive(Deserialize)]
struct NewRepo {
    #[serde(flatten)]
    repo: Repo,
    files: Option<Files>,
}

async fn create(forge: Data<Forge>, Json(new): Json<NewRepo>) -> Result<Json<Value>> {
    web::block(move || forge.create(new.repo, new.files))
        .await?
        .map(|()| Json(json!({})))
        .map_err(ErrorBadRequest)
}

async fn state(forge: Data<Forge>, name: web::Path<(String, String)>) -> Option<Json<Repo>> {
    lock(&forge.repos)
        .named(&format!("{}/{}", name.0, name.1))
        .cloned()
        .map(Json)
}

/// Something done on one branch, or to one issue or pull request.
#[derive(Deserialize)]
struct At<T> {
    repo: String,
    #[serde(default)]
    branch: String,
    #[serde(default)]
    number: usize,
    #[serde(flatten)]
    what: T,
}

/// What is left out stays as it is.
#[derive(Deserialize)]
struct Settings {
    private: Option<bool>,
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    allow_rebase_merge: Option<bool>,
    delete_branch_on_merge: Option<bool>,
    merge_refusal: Option<String>,
}

async fn settings(forge: Data<Forge>, Json(at): Json<At<Settings>>) -> Result<Json<Value>> {
    let new = at.what;
    forge.change(&at.repo, |repo| {
        for (setting, value) in [
            (&mut repo.private, new.private),
            (&mut repo.allow_merge_commit, new.allow_merge_commit),
            (&mut repo.allow_squash_merge, new.allow_squash_merge),
            (&mut repo.allow_rebase_merge, new.allow_rebase_merge),
            (&mut repo.delete_branch_on_merge, new.delete_branch_on_merge),
        ] {
            *setting = value.unwrap_or(*setting);
        }
        if let Some(words) = new.merge_refusal {
            repo.merge_refusal = words;
        }
        Some(json!({}))
    })
}

async fn account(forge: Data<Forge>, Json(account): Json<Account>) -> Result<Json<Value>> {
    let id = lock(&forge.accounts).add(account);
    id.map(|id| Json(json!({ "id": id })))
        .ok_or_else(|| ErrorBadRequest("that login is taken"))
}

#[derive(Deserialize)]
struct NewLogin {
    login: String,
    to: String,
}

async fn rename_account(forge: Data<Forge>, Json(new): Json<NewLogin>) -> Result<Json<Value>> {
    let id = lock(&forge.accounts).rename(&new.login, &new.to);
    id.map(|id| Json(json!({ "id": id })))
        .ok_or_else(|| ErrorBadRequest("no such account, or the new login is taken"))
}

#[derive(Deserialize)]
struct Permission {
    login: String,
    permission: String,
}

async fn permission(forge: Data<Forge>, Json(at): Json<At<Permission>>) -> Result<Json<Value>> {
    let Permission { login, permission } = at.what;
    let id = lock(&forge.accounts).named(&login).map(|found| found.id);
    let id = id.ok_or_else(|| ErrorNotFound("no such account"))?;
    forge.change(&at.repo, |repo| {
        repo.permissions.insert(id.to_string(), permission);
        Some(json!({}))
    })
}

#[derive(Deserialize)]
struct NewIssue {
    author: String,
    title: String,
    #[serde(default)]
    body: String,
}

async fn issue(forge: Data<Forge>, Json(at): Json<At<NewIssue>>) -> Result<Json<Value>> {
    let new = at.what;
    forge.change(&at.repo, |repo| {
        let number = repo.open(new.author, new.title, new.body, None);
        let url = views::page_of(&forge, repo, repo.issue(number)?);
        Some(json!({ "number": number, "url": url }))
    })
}

#[derive(Deserialize)]
struct NewCommit {
    #[serde(flatten)]
    change: Change,
    /// Replace the branch's history. Otherwise a new branch starts from the default one.
    #[serde(default)]
    force: bool,
}

async fn commit(forge: Data<Forge>, Json(at): Json<At<NewCommit>>) -> Result<Json<Value>> {
    let (git, default) = lock(&forge.repos)
        .named(&at.repo)
        .map(|repo| (forge.git(repo), repo.default_branch.clone()))
        .ok_or_else(|| ErrorNotFound("no such repository"))?;
    let parent = git
        .head(&at.branch)
        .or_else(|| git.head(&default))
        .filter(|_| !at.what.force);
    let commit = web::block(move || git.commit(&at.branch, parent, &at.what.change))
        .await?
        .map_err(ErrorBadRequest)?;
    Ok(Json(json!({ "commit": commit })))
}

async fn check(forge: Data<Forge>, Json(at): Json<At<Check>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let check = Check {
            id: repo.next_id(),
            commit: forge.git(repo).head(&at.branch)?,
            ..at.what
        };
        repo.checks.retain(|old| {
            (&old.commit, &old.name, old.suite) != (&check.commit, &check.name, check.suite)
        });
        repo.checks.push(check);
        Some(json!({}))
    })
}

async fn review(forge: Data<Forge>, Json(mut at): Json<At<Review>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let id = repo.next_id();
        at.what.comment = Comment {
            id,
            ..at.what.comment
        }
        .dated();
        for line in &mut at.what.comments {
            line.id = repo.next_id();
            line.author = at.what.comment.author.clone();
        }

        let pull = repo.issue_mut(at.number)?.pull.as_mut()?;
        for line in &mut at.what.comments {
            if let Some(id) = line.in_reply_to {
                *line = pull.line_comment(id)?.answered_by(line.clone());
            }
        }
        let ids: Vec<_> = at.what.comments.iter().map(|line| line.id).collect();
        pull.reviews.push(at.what);
        Some(json!({ "comments": ids }))
    })
}

async fn comment(forge: Data<Forge>, Json(at): Json<At<Comment>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let id = repo.next_id();
        repo.issue_mut(at.number)?
            .comments
            .push(Comment { id, ..at.what }.dated());
        Some(json!({ "id": id }))
    })
}

#[derive(Deserialize)]
struct PullChange {
    mergeable: Option<bool>,
    /// Another base branch. With one, `mergeable` stays as it is.
    base: Option<String>,
}

async fn pull(forge: Data<Forge>, Json(at): Json<At<PullChange>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let pull = repo.issue_mut(at.number)?.pull.as_mut()?;
        match at.what.base {
            Some(base) => pull.base = base,
            None => pull.mergeable = at.what.mergeable,
        }
        Some(json!({}))
    })
}

#[derive(Deserialize)]
struct Rename {
    /// With the owner, so a transfer is a rename too.
    to: String,
}

async fn rename(forge: Data<Forge>, Json(at): Json<At<Rename>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let former = std::mem::replace(&mut repo.name, at.what.to);
        repo.former_names.push(former);
        Some(json!({ "id": repo.id }))
    })
}

#[derive(Deserialize)]
struct Close {
    #[serde(default)]
    merge: bool,
}

/// Marks a pull request as merged without moving its base branch.
async fn close(forge: Data<Forge>, Json(at): Json<At<Close>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let issue = repo.issue_mut(at.number)?;
        issue.state = "closed".into();
        issue
            .pull
            .iter_mut()
            .for_each(|pull| pull.merged = at.what.merge);
        Some(json!({}))
    })
}
