//! What Gitea lets someone do. It tells only a repository's admins of another's permission, and leaves out what a team
//! grants, so the answer is pieced together.

use planloop_domain::{access::Level, repo_name::RepoName};
use serde_json::Value;

use super::if_told;
use crate::{
    Repository, Result,
    rest::Rest,
    shared_api::{allows_writing, is_writer, path_part},
};

pub(super) async fn login_of(
    rest: &Rest,
    repo: &RepoName,
    account: &str,
) -> Result<Option<String>> {
    let found = rest
        .get_elsewhere(repo, &format!("/users/search?uid={}", path_part(account)))
        .await?;
    let mut users = found["data"].as_array().into_iter().flatten();
    let user = users.find(|user| {
        user["id"]
            .as_u64()
            .is_some_and(|id| account.parse() == Ok(id))
    });
    Ok(user.and_then(|user| user["login"].as_str().map(Into::into)))
}

pub(super) async fn level_of(rest: &Rest, found: &Repository, login: &str) -> Result<Level> {
    let repo = &found.full_name;
    if writes(rest, repo, login).await? {
        return Ok(Level::Write);
    }
    let as_collaborator = format!("/collaborators/{}", path_part(login));
    let reads = !found.private && !found.internal
        || if_told(rest.confirm(repo, &as_collaborator).await)?.is_some()
        || is_in_team(rest, repo, login, |code| code == "read").await? == Some(true);
    Ok(if reads { Level::Read } else { Level::None })
}

pub(super) async fn writes(rest: &Rest, repo: &RepoName, login: &str) -> Result<bool> {
    if if_told(is_writer(rest, repo, login).await)? == Some(true) {
        return Ok(true);
    }
    match is_in_team(rest, repo, login, allows_writing).await? {
        Some(is_in) => Ok(is_in),
        // The assignees of a user's repository are its writers. An organisation's include readers.
        None => {
            let assignees: Vec<Value> = rest.get(repo, "/assignees").await?;
            Ok(assignees.iter().any(|user| user["login"] == login))
        }
    }
}

/// Whether they are in a team whose right to the code `suffices`. `None` for a user's repository, which has no teams.
async fn is_in_team(
    rest: &Rest,
    repo: &RepoName,
    login: &str,
    suffices: fn(&Value) -> bool,
) -> Result<Option<bool>> {
    let teams = match rest.get::<Vec<Value>>(repo, "/teams").await {
        Err(refused) if refused.status() == Some(405) => return Ok(None),
        teams => if_told(teams)?.unwrap_or_default(),
    };
    for team in teams
        .iter()
        .filter(|team| suffices(&team["units_map"]["repo.code"]))
    {
        let path = format!("/teams/{}/members/{}", team["id"], path_part(login));
        if if_told(rest.get_elsewhere(repo, &path).await)?.is_some() {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}
