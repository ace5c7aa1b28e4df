//! The forge's records as GitHub's API shows them: every required field, and none that GitHub lacks.

pub(super) mod checks;
mod required;

use serde_json::{Value, json};

use self::required::{filled, merged};
use super::{
    Forge, LOGIN,
    accounts::{Account, Email, Membership, derived_id},
    records::{Comment, Issue, Pull, Repo, Review},
};
use crate::lock;

fn user(login: &str) -> Value {
    numbered_user(login, derived_id(login))
}

fn numbered_user(login: &str, id: u64) -> Value {
    let kind = if login.ends_with("[bot]") {
        "Bot"
    } else {
        "User"
    };
    filled(
        "simple-user",
        json!({ "login": login, "id": id, "type": kind }),
    )
}

pub(super) fn profile(login: &str, id: u64) -> Value {
    filled("public-user", numbered_user(login, id))
}

pub(super) fn email(email: &Email, is_primary: bool) -> Value {
    json!({
        "email": email.email, "verified": email.verified,
        "primary": is_primary, "visibility": is_primary.then_some("private"),
    })
}

pub(super) fn membership(
    forge: &Forge,
    account: &Account,
    org: &str,
    membership: &Membership,
) -> Value {
    let url = format!("{}/api/v3/orgs/{org}", forge.url);
    let organization = json!({ "login": org, "id": derived_id(org), "url": url });
    json!({
        "url": format!("{url}/memberships/{}", account.login), "organization_url": url,
        "state": membership.state, "role": membership.role,
        "organization": filled("organization-simple", organization),
        "user": numbered_user(&account.login, account.id),
    })
}

/// An account has what it was given, and reads what is public. Any other login writes, unless it is a stranger's.
pub(super) fn permission(forge: &Forge, repo: &Repo, login: &str) -> Value {
    let account = lock(&forge.accounts).named(login).map(|found| found.id);
    let given = account.and_then(|id| repo.permissions.get(&id.to_string()));
    let permission = match given.map_or("none", String::as_str) {
        _ if account.is_none() && login.starts_with("stranger") => "read",
        _ if account.is_none() => "write",
        "none" if !repo.private => "read",
        given => given,
    };
    json!({ "permission": permission, "role_name": permission, "user": null })
}

fn owner(repo: &Repo) -> Value {
    user(repo.name.split('/').next().unwrap_or_default())
}

fn minimal_repository(forge: &Forge, repo: &Repo) -> Value {
    let values = json!({
        "id": repo.id, "full_name": repo.name, "name": repo.name.rsplit('/').next(),
        "owner": owner(repo), "private": repo.private, "html_url": format!("{}/{}", forge.url, repo.name),
    });
    filled("minimal-repository", values)
}

fn with_settings(forge: &Forge, repo: &Repo) -> Value {
    let settings = json!({
        "default_branch": repo.default_branch, "archived": repo.archived,
        "has_issues": repo.has_issues, "size": repo.size_kb,
        "clone_url": format!("{}/{}.git", forge.url, repo.name),
    });
    merged(minimal_repository(forge, repo), settings)
}

pub(super) fn repository(forge: &Forge, repo: &Repo) -> Value {
    let merging = json!({
        "allow_merge_commit": repo.allow_merge_commit, "allow_squash_merge": repo.allow_squash_merge,
        "allow_rebase_merge": repo.allow_rebase_merge, "delete_branch_on_merge": repo.delete_branch_on_merge,
    });
    filled(
        "full-repository",
        merged(with_settings(forge, repo), merging),
    )
}

pub(super) fn branch(repo: &Repo, name: &str, head: &str) -> Value {
    let is_protected = name == repo.default_branch && !repo.merge_refusal.is_empty();
    let values = json!({ "name": name, "commit": { "sha": head }, "protected": is_protected });
    filled("branch-with-protection", values)
}

pub(super) fn page_of(forge: &Forge, repo: &Repo, issue: &Issue) -> String {
    let kind = if issue.pull.is_some() {
        "pull"
    } else {
        "issues"
    };
    format!("{}/{}/{kind}/{}", forge.url, repo.name, issue.number)
}

fn titled(forge: &Forge, repo: &Repo, issue: &Issue) -> Value {
    json!({
        "id": issue.number, "number": issue.number, "html_url": page_of(forge, repo, issue),
        "title": issue.title, "body": issue.body, "state": issue.state, "user": user(&issue.author),
    })
}

pub(super) fn issue(forge: &Forge, repo: &Repo, issue: &Issue) -> Value {
    let mut view = filled("issue", titled(forge, repo, issue));
    view["comments"] = issue.comments.len().into();
    if issue.pull.is_some() {
        view["pull_request"] = json!({
            "html_url": view["html_url"], "url": null, "diff_url": null, "patch_url": null,
        });
    }
    view
}

/// A list does not say whether its pull requests can be merged.
pub(super) fn listed_pull(forge: &Forge, repo: &Repo, issue: &Issue, pull: &Pull) -> Value {
    let tip = |branch: &str, when_merged: Option<String>| {
        let commit = when_merged.or_else(|| forge.git(repo).head(branch));
        json!({
            "ref": branch, "sha": commit.unwrap_or_default(),
            "user": owner(repo), "repo": filled("repository", with_settings(forge, repo)),
        })
    };
    let merge = pull.merge.as_ref();
    let values = json!({
        "head": tip(&pull.head, merge.map(|merge| merge.head.clone())),
        "base": tip(&pull.base, merge.map(|merge| merge.base.clone())),
        "draft": pull.draft, "merge_commit_sha": merge.map(|merge| &merge.commit),
        "node_id": format!("{}#{}", repo.name, issue.number),
        "merged_at": pull.merged.then_some("2026-01-01T00:00:00Z"),
    });
    filled(
        "pull-request-simple",
        merged(titled(forge, repo, issue), values),
    )
}

pub(super) fn pull(forge: &Forge, repo: &Repo, issue: &Issue, pull: &Pull) -> Value {
    let mergeable = forge.mergeable(repo, issue, pull);
    let state = match mergeable {
        Some(true) => "clean",
        Some(false) => "dirty",
        None => "unknown",
    };
    let mut values =
        json!({ "merged": pull.merged, "mergeable": mergeable, "mergeable_state": state });
    let reviews = pull.reviews.iter().map(|review| &review.comment);
    let line_comments = pull.line_comments().map(|(_, comment)| comment);
    let written = issue.comments.iter().chain(reviews).chain(line_comments);
    if let Some(latest) = written.map(|comment| comment.updated_at).max() {
        values["updated_at"] = json!(latest);
    }
    filled(
        "pull-request",
        merged(listed_pull(forge, repo, issue, pull), values),
    )
}

fn written(comment: &Comment) -> Value {
    json!({ "id": comment.id, "body": comment.body, "user": user(&comment.author) })
}

pub(super) fn comment(forge: &Forge, repo: &Repo, issue: &Issue, comment: &Comment) -> Value {
    let author = lock(&forge.accounts).id_of(&comment.author);
    let values = json!({
        "user": { "id": author },
        "html_url": format!("{}#issuecomment-{}", page_of(forge, repo, issue), comment.id),
        "issue_url": format!("{}/api/v3/repos/{}/issues/{}", forge.url, repo.name, issue.number),
        "created_at": comment.created_at, "updated_at": comment.updated_at,
    });
    filled("issue-comment", merged(written(comment), values))
}

pub(super) fn review(review: &Review) -> Value {
    let mut view = filled("pull-request-review", written(&review.comment));
    view["state"] = review.state.clone().into();
    view
}

pub(super) fn line_comment(review: &Review, comment: &Comment) -> Value {
    let is_current = !comment.outdated;
    let place = json!({
        "pull_request_review_id": review.comment.id,
        "path": comment.path,
        "diff_hunk": comment.diff_hunk.as_deref().unwrap_or("@@ -1 +1 @@"),
        "line": is_current.then_some(comment.line),
        "start_line": comment.start_line.filter(|_| is_current),
        "original_line": comment.line,
        "original_start_line": comment.start_line,
    });
    let mut view = filled(
        "pull-request-review-comment",
        merged(written(comment), place),
    );
    if let Some(first) = comment.in_reply_to {
        view["in_reply_to_id"] = first.into();
    }
    view
}

pub(super) fn reaction(comment: &Comment, content: &str) -> Value {
    filled(
        "reaction",
        json!({ "id": comment.id, "content": content, "user": user(LOGIN) }),
    )
}
