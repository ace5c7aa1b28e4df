//! What Gitea lets someone do. It tells only a repository's admins of another's permission, and leaves out what a team
//! grants, so the answer is pieced together.

use planloop_domain::{access::Level, repo_name::RepoName};
use serde::Deserialize;
use serde_json::Value;

use super::if_told;
use crate::{
    ForgeError, Profile, Repository, Result,
    rest::Rest,
    shared_api::{allows_writing, is_writer, path_part},
};

#[derive(Deserialize)]
struct Found {
    data: Vec<Profile>,
}

/// No search finds a private profile, but the lists of a repository's people have it.
pub(super) async fn profile(
    rest: &Rest,
    repo: &RepoName,
    account: &str,
) -> Result<Option<Profile>> {
    let among = |people: Vec<Profile>| people.into_iter().find(|one| account.parse() == Ok(one.id));
    let found: Found = rest
        .get_elsewhere(repo, &format!("/users/search?uid={}", path_part(account)))
        .await?;
    let mut profile = among(found.data);
    for list in ["/assignees", "/reviewers"] {
        if profile.is_none() {
            profile = if_told(rest.get_wherever(repo, list).await)?.and_then(among);
        }
    }
    Ok(profile)
}

pub(super) async fn level_of(rest: &Rest, found: &Repository, who: &Profile) -> Result<Level> {
    let repo = &found.full_name;
    if writes(rest, repo, &who.login).await? {
        return Ok(Level::Write);
    }

    let as_collaborator = format!("/collaborators/{}", path_part(&who.login));
    let reads = is_open_to(rest, found, who).await?
        || if_told(rest.confirm(repo, &as_collaborator).await)?.is_some()
        || is_in_team(rest, repo, &who.login, |code| code == "read").await? == Some(true);
    Ok(if reads { Level::Read } else { Level::None })
}

/// A repository that is not private is as visible as its owner.
async fn is_open_to(rest: &Rest, found: &Repository, who: &Profile) -> Result<bool> {
    if found.private {
        return Ok(false);
    }
    let path = format!("/collaborators/{}/permission", path_part(&who.login));
    let told: Option<Value> = if_told(rest.get(&found.full_name, &path).await)?;
    Ok(match (told, found.owner.visibility.as_deref()) {
        (Some(told), _) => told["permission"] == "read",
        (None, Some("public")) => true,
        (None, Some("limited")) => !who.restricted,
        (None, _) => false,
    })
}

/// Only an organisation's owners are told who is in its teams.
pub(super) async fn try_levels(rest: &Rest, repo: &RepoName) -> Result<()> {
    let organisation = repo.owner();
    if if_told(
        rest.get_elsewhere::<Value>(repo, &format!("/orgs/{organisation}"))
            .await,
    )?
    .is_none()
    {
        return Ok(());
    }
    let own = rest.account().await?;
    let path = format!(
        "/users/{}/orgs/{organisation}/permissions",
        path_part(own["login"].as_str().unwrap_or_default())
    );
    match if_told(rest.get_elsewhere::<Value>(repo, &path).await)? {
        Some(rights) if rights["is_owner"] == true => Ok(()),
        _ => Err(ForgeError::Permanent(format!(
            "planloop's account does not own {organisation}, so Gitea will not tell it all that others may do."
        ))),
    }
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
        if if_told(rest.get_elsewhere::<Value>(repo, &path).await)?.is_some() {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}
