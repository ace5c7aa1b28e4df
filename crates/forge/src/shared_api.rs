//! Routes that both forges have, and build their own answers from.

use http::Method;
use planloop_domain::{
    checks::Check,
    repo_name::{RepoName, percent_encode},
};
use serde_json::{Value, json};

use crate::{Result, rest::Rest, unless_gone, wire};

pub(crate) async fn statuses(rest: &Rest, repo: &RepoName, commit: &str) -> Result<Vec<Check>> {
    let path = format!("/commits/{}/status", percent_encode(commit));
    let statuses: Vec<wire::Status> = rest.list(repo, &path, Some("statuses")).await?;
    Ok(statuses.into_iter().map(Check::from).collect())
}

pub(crate) async fn is_writer(rest: &Rest, repo: &RepoName, login: &str) -> Result<bool> {
    let path = format!("/collaborators/{}/permission", path_part(login));
    let access: Option<Value> = unless_gone(rest.get(repo, &path).await)?;
    Ok(access.is_some_and(|access| allows_writing(&access["permission"])))
}

pub(crate) fn allows_writing(permission: &Value) -> bool {
    matches!(permission.as_str(), Some("write" | "admin" | "owner"))
}

pub(crate) fn path_part(name: &str) -> String {
    percent_encode(name).replace('/', "%2F")
}

/// Sends a write that is sure to be invalid. The forge says so only to those who may make it.
pub(crate) async fn try_writing(rest: &Rest, repo: &RepoName, path: &str) -> Result<()> {
    match rest.change(Method::POST, repo, path, json!({})).await {
        Err(invalid) if invalid.status() == Some(422) => Ok(()),
        other => other,
    }
}
