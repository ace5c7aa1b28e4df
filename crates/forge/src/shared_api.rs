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
    commit: &str,
    proof: Option<&Proof>,
    link: &str,
) -> Result<()> {
    let (state, result) = match proof.map(|proof| (proof.state, &proof.error)) {
        Some((ProofState::Pending, _)) => ("pending", CheckResult::Running),
        Some((ProofState::Passed, _)) | None => ("success", CheckResult::Passed),
        Some((_, Some(_))) => ("error", CheckResult::Failed),
        Some((ProofState::Failed | ProofState::FailsOnBase, None)) => {
            ("failure", CheckResult::Failed)
        }
    };
    let verdict = proof.map_or_else(|| "Nothing to run".into(), Proof::verdict);
    // GitHub takes 140 characters, and none that needs four bytes.
    let description = text::one_line(&verdict, 140).replace(|c: char| c.len_utf8() == 4, "?");
    let shown = statuses(rest, repo, commit)
        .await?
        .into_iter()
        .find(|shown| shown.name == CHECK_NAME);
    let is_right = |shown: Check| shown.result == result && shown.output.contains(&description);
    if shown.map_or(proof.is_none(), is_right) {
        return Ok(());
    }
    let status = json!({ "state": state, "context": CHECK_NAME, "description": description, "target_url": link });
    let path = format!("/statuses/{}", path_part(commit));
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
