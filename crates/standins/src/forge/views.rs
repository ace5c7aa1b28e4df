//! The forge's records as GitHub's API shows them. Each has a subset of GitHub's fields, and no others.

use serde_json::{Value, json};

use super::{Check, Comment, Forge, Issue, LOGIN, Pull, Repo, Review};

pub(super) fn repository(repo: &Repo) -> Value {
    json!({
        "full_name": repo.name, "default_branch": repo.default_branch, "archived": repo.archived,
        "has_issues": repo.has_issues, "size": repo.size_kb, "private": true,
    })
}

fn titled(forge: &Forge, repo: &str, issue: &Issue) -> Value {
    let url = format!(
        "{}/{repo}/{}/{}",
        forge.url,
        if issue.pull.is_some() {
            "pull"
        } else {
            "issues"
        },
        issue.number
    );
    json!({ "number": issue.number, "html_url": url, "title": issue.title, "body": issue.body, "state": issue.state, "user": { "login": LOGIN } })
}

pub(super) fn issue(forge: &Forge, repo: &str, issue: &Issue) -> Value {
    let mut view = titled(forge, repo, issue);
    if issue.pull.is_some() {
        view["pull_request"] = json!({ "html_url": view["html_url"] });
    }
    view
}

pub(super) fn pull(forge: &Forge, repo: &str, issue: &Issue, pull: &Pull) -> Value {
    let tip = |branch: &str| json!({ "ref": branch, "sha": forge.git(repo).head(branch).unwrap_or_default() });
    let mut view = titled(forge, repo, issue);
    view["head"] = tip(&pull.head);
    view["base"] = tip(&pull.base);
    view["draft"] = pull.draft.into();
    view["node_id"] = format!("{repo}#{}", issue.number).into();
    view["merged_at"] = json!(pull.merged.then_some("2026-01-01T00:00:00Z"));
    view
}

pub(super) fn comment(comment: &Comment) -> Value {
    json!({ "id": comment.id, "body": comment.body, "user": { "login": comment.author } })
}

pub(super) fn review(review: &Review) -> Value {
    let mut view = comment(&review.comment);
    view["state"] = review.state.clone().into();
    view
}

pub(super) fn line_comments(review: &Review) -> impl Iterator<Item = Value> {
    review.comments.iter().map(|line| {
        let mut view = comment(line);
        view["pull_request_review_id"] = review.comment.id.into();
        view["path"] = line.path.clone().into();
        view["line"] = line.line.into();
        view["diff_hunk"] = "@@ -1 +1 @@".into();
        view
    })
}

pub(super) fn check(check: &Check) -> Value {
    if check.status {
        let state = check.conclusion.as_deref().unwrap_or("pending");
        return json!({ "id": check.id, "context": check.name, "state": state, "description": check.output, "target_url": null });
    }
    json!({
        "id": check.id, "name": check.name, "head_sha": check.commit, "conclusion": check.conclusion,
        "status": if check.conclusion.is_some() { "completed" } else { "in_progress" },
        "output": { "title": check.name, "summary": null, "text": null }, "app": { "slug": "github-actions" },
    })
}
