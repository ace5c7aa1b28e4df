//! A commit's checks, as statuses, as check runs, and as the runs and jobs of Actions.

use serde_json::{Value, json};

use super::{
    minimal_repository,
    required::{filled, merged},
    user,
};
use crate::forge::{
    Forge,
    records::{Check, Repo, Run},
};

/// A later suite starts later.
fn start_of(suite: u64) -> String {
    let hour = suite / 3600 % 24;
    format!(
        "2026-01-01T{hour:02}:{:02}:{:02}Z",
        suite / 60 % 60,
        suite % 60
    )
}

fn progress(conclusion: Option<&str>) -> Value {
    let status = conclusion.map_or("in_progress", |_| "completed");
    json!({ "status": status, "conclusion": conclusion })
}

fn state(check: &Check) -> &str {
    check.conclusion.as_deref().unwrap_or("pending")
}

pub(in crate::forge) fn status(check: &Check) -> Value {
    let values = json!({
        "id": check.id, "context": check.name, "state": state(check), "description": check.output,
        "target_url": check.url,
    });
    filled("simple-commit-status", values)
}

/// All but the page of statuses itself.
pub(in crate::forge) fn combined_status(
    forge: &Forge,
    repo: &Repo,
    commit: &str,
    statuses: &[&Check],
) -> Value {
    let any = |wanted| statuses.iter().any(|status| state(status) == wanted);
    let state = if any("failure") || any("error") {
        "failure"
    } else if statuses.is_empty() || any("pending") {
        "pending"
    } else {
        "success"
    };
    let values = json!({
        "state": state, "sha": commit, "total_count": statuses.len(),
        "repository": minimal_repository(forge, repo),
    });
    filled("combined-commit-status", values)
}

/// What a job shares with its check run, which includes its id.
fn shared(check: &Check) -> Value {
    let values = json!({
        "id": check.id, "name": check.name, "head_sha": check.commit,
        "started_at": start_of(check.suite), "html_url": check.url,
    });
    merged(values, progress(check.conclusion.as_deref()))
}

pub(in crate::forge) fn check_run(check: &Check) -> Value {
    let app =
        json!({ "slug": "github-actions", "name": "GitHub Actions", "owner": user("github") });
    let values = json!({
        "check_suite": { "id": check.suite },
        "output": { "title": check.name },
        "app": filled("integration", app),
    });
    filled("check-run", merged(shared(check), values))
}

pub(in crate::forge) fn job(check: &Check) -> Value {
    filled(
        "job",
        merged(shared(check), json!({ "run_id": check.run_id() })),
    )
}

pub(in crate::forge) fn run(forge: &Forge, repo: &Repo, run: &Run) -> Value {
    let first = run.first;
    let repository = minimal_repository(forge, repo);
    let values = json!({
        "id": first.run_id(), "run_number": first.suite, "check_suite_id": first.suite,
        "workflow_id": first.workflow, "name": format!("Workflow {}", first.workflow),
        "event": first.event, "head_sha": first.commit,
        "created_at": start_of(first.suite), "updated_at": start_of(first.suite),
        "repository": repository, "head_repository": repository,
    });
    filled("workflow-run", merged(values, progress(run.conclusion())))
}
