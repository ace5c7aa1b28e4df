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

use super::{Check, Comment, Forge, Repo, Review, git::Files};
use crate::lock;

#[derive(Clone, Deserialize)]
pub(super) struct Fault {
    method: String,
    /// The end of the path.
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
            let fault = faults.iter_mut().find(|fault| {
                fault.method == http.method().as_str() && http.path().ends_with(&fault.path)
            })?;
            fault.times -= 1;
            fault.clone()
        };
        tokio::time::sleep(Duration::from_millis(fault.delay_ms)).await;
        fault.status.is_some().then_some(fault)
    }

    fn change(
        &self,
        repo: &str,
        change: impl FnOnce(&mut Repo) -> Option<()>,
    ) -> Result<Json<Value>> {
        let done = lock(&self.repos)
            .get_mut(&repo.to_lowercase())
            .and_then(change);
        done.map(|()| Json(json!({})))
            .ok_or_else(|| ErrorNotFound("no such repository, branch or pull request"))
    }
}

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    let routes = web::scope("/_control/forge")
        .route("/repos", web::post().to(create))
        .route("/repos/{owner}/{name}", web::get().to(state))
        .route("/commit", web::post().to(commit))
        .route("/checks", web::post().to(check))
        .route("/reviews", web::post().to(review))
        .route("/comments", web::post().to(comment))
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
        .get(&format!("{}/{}", name.0, name.1).to_lowercase())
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

#[derive(Deserialize)]
struct NewCommit {
    files: Files,
    /// Replace the branch's history. Otherwise a new branch starts from the default one.
    #[serde(default)]
    force: bool,
}

async fn commit(forge: Data<Forge>, Json(at): Json<At<NewCommit>>) -> Result<Json<Value>> {
    let default = lock(&forge.repos)
        .get(&at.repo.to_lowercase())
        .map(|repo| repo.default_branch.clone())
        .unwrap_or_default();
    let git = forge.git(&at.repo);
    let parent = git
        .head(&at.branch)
        .or_else(|| git.head(&default))
        .filter(|_| !at.what.force);
    let commit = web::block(move || git.commit(&at.branch, parent, &at.what.files))
        .await?
        .map_err(ErrorBadRequest)?;
    Ok(Json(json!({ "commit": commit })))
}

async fn check(forge: Data<Forge>, Json(at): Json<At<Check>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let check = Check {
            id: repo.next_id(),
            commit: forge.git(&at.repo).head(&at.branch)?,
            ..at.what
        };
        repo.checks
            .retain(|old| (&old.commit, &old.name) != (&check.commit, &check.name));
        repo.checks.push(check);
        Some(())
    })
}

async fn review(forge: Data<Forge>, Json(mut at): Json<At<Review>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        at.what.comment.id = repo.next_id();
        for line in &mut at.what.comments {
            line.id = repo.next_id();
            line.author = at.what.comment.author.clone();
        }
        repo.issue(at.number)?.pull.as_mut()?.reviews.push(at.what);
        Some(())
    })
}

async fn comment(forge: Data<Forge>, Json(at): Json<At<Comment>>) -> Result<Json<Value>> {
    forge.change(&at.repo, |repo| {
        let comment = Comment {
            id: repo.next_id(),
            ..at.what
        };
        repo.issue(at.number)
            .map(|issue| issue.comments.push(comment))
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
        let issue = repo.issue(at.number)?;
        issue.state = "closed".into();
        issue
            .pull
            .iter_mut()
            .for_each(|pull| pull.merged = at.what.merge);
        Some(())
    })
}
