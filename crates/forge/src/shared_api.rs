//! Routes that both forges have, and build their own answers from.

use http::Method;
use planloop_domain::{
    checks::{Check, CheckResult},
    proof::{CHECK_NAME, Proof, ProofState},
    repo_name::{RepoName, percent_encode},
    text,
};
use serde_json::{Value, json};

use crate::{Result, rest::Rest, unless_gone, wire};

pub(crate) async fn statuses(rest: &Rest, repo: &RepoName, commit: &str) -> Result<Vec<Check>> {
    let path = format!("/commits/{}/status", percent_encode(commit));
    let statuses: Vec<wire::Status> = rest.list(repo, &path, Some("statuses")).await?;
    Ok(statuses.into_iter().map(Check::from).collect())
}

/// Each write adds a status to the commit, so one that is shown already is not written.
pub(crate) async fn show_proof(
    rest: &Rest,
    repo: &RepoName,
    proof: &Proof,
    link: &str,
) -> Result<()> {
    let (state, result) = match proof.state {
        ProofState::Pending => ("pending", CheckResult::Running),
        ProofState::Passed => ("success", CheckResult::Passed),
        ProofState::Failed if proof.error.is_some() => ("error", CheckResult::Failed),
        ProofState::Failed | ProofState::FailsOnBase => ("failure", CheckResult::Failed),
    };
    // GitHub takes 140 characters, and none that needs four bytes.
    let description =
        text::one_line(&proof.verdict(), 140).replace(|c: char| c.len_utf8() == 4, "?");
    let is_shown = |shown: &Check| {
        shown.name == CHECK_NAME && shown.result == result && shown.output.contains(&description)
    };
    if statuses(rest, repo, &proof.commit)
        .await?
        .iter()
        .any(is_shown)
    {
        return Ok(());
    }
    let status = json!({ "state": state, "context": CHECK_NAME, "description": description, "target_url": link });
    let path = format!("/statuses/{}", path_part(&proof.commit));
    rest.change(Method::POST, repo, &path, status).await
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
