//! A commit's checks on GitHub: commit statuses, check runs, and the Actions runs behind those.

use std::collections::{BTreeMap, BTreeSet};

use planloop_domain::{
    checks::{Check, CheckResult, Checks},
    repo_name::{RepoName, percent_encode},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Result, error::none_on, rest::Rest, shared_api::statuses, unless_gone};

/// A commit with more workflows than this is not read job by job.
const RUNS_READ_BY_JOB: usize = 50;

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Value,
    #[serde(default)]
    app: Value,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    workflow_id: u64,
    event: String,
    check_suite_id: Option<u64>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
}

fn check(name: String, conclusion: Option<String>, job: Option<u64>, url: Option<String>) -> Check {
    let result = match conclusion.as_deref() {
        None => CheckResult::Running,
        Some("success" | "neutral" | "skipped") => CheckResult::Passed,
        Some("failure" | "timed_out" | "startup_failure") => CheckResult::Failed,
        Some(_) => CheckResult::Undecided,
    };
    Check {
        name,
        result,
        output: conclusion.unwrap_or_default(),
        job,
        url,
    }
}

impl CheckRun {
    fn is_of_actions(&self) -> bool {
        self.app["slug"] == "github-actions"
    }

    fn suite(&self) -> Option<u64> {
        self.check_suite["id"].as_u64()
    }

    fn into_check(self) -> Check {
        // A job of GitHub Actions has the id of its check run.
        let job = self.is_of_actions().then_some(self.id);
        let mut check = check(self.name, self.conclusion, job, self.html_url);
        for said in ["title", "summary", "text"]
            .iter()
            .filter_map(|field| self.output[field].as_str())
        {
            check.output.extend(["\n", said]);
        }
        check
    }
}

impl WorkflowRun {
    /// For a run that has no jobs yet, or ended without any.
    fn as_check(&self) -> Check {
        check(
            self.name.clone().unwrap_or_else(|| "workflow".into()),
            self.conclusion.clone(),
            None,
            self.html_url.clone(),
        )
    }
}

/// `None` if the token may not read it.
fn if_allowed<T>(answer: Result<T>) -> Result<Option<T>> {
    none_on(&[403], answer)
}

pub(crate) async fn checks(rest: &Rest, repo: &RepoName, commit: &str) -> Result<Checks> {
    let mut checks = Checks::default();
    match if_allowed(statuses(rest, repo, commit).await)? {
        Some(statuses) => checks.list = statuses,
        None => checks.cannot_read("commit statuses"),
    }

    let path = format!("/commits/{}/check-runs", percent_encode(commit));
    if let Some(runs) = if_allowed(rest.list(repo, &path, Some("check_runs")).await)? {
        checks.list.extend(newest(rest, repo, commit, runs).await?);
        return Ok(checks);
    }
    // A fine-grained token cannot be given the right to read check runs.
    match workflow_runs(rest, repo, commit).await? {
        Some(runs) => {
            checks.list.extend(jobs(rest, repo, &runs).await?);
            checks
                .unread
                .push("the check runs of apps other than Actions".into());
        }
        None => checks.cannot_read("check runs and Actions runs"),
    }
    Ok(checks)
}

/// The newest run of each workflow and event. `None` if they cannot be read.
async fn workflow_runs(
    rest: &Rest,
    repo: &RepoName,
    commit: &str,
) -> Result<Option<Vec<WorkflowRun>>> {
    let path = format!("/actions/runs?head_sha={}", percent_encode(commit));
    let listed = unless_gone(if_allowed(
        rest.list::<WorkflowRun>(repo, &path, Some("workflow_runs"))
            .await,
    ))?;
    Ok(listed.flatten().map(|mut runs| {
        runs.sort_by_key(|run| run.id);
        let newest: BTreeMap<_, _> = runs
            .into_iter()
            .map(|run| ((run.workflow_id, run.event.clone()), run))
            .collect();
        newest.into_values().collect()
    }))
}

async fn jobs(rest: &Rest, repo: &RepoName, runs: &[WorkflowRun]) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let jobs: Vec<Job> = match index < RUNS_READ_BY_JOB {
            true => {
                rest.list(
                    repo,
                    &format!("/actions/runs/{}/jobs", run.id),
                    Some("jobs"),
                )
                .await?
            }
            false => Vec::new(),
        };
        // A run that is under way may still start jobs.
        if jobs.is_empty() || run.conclusion.is_none() {
            checks.push(run.as_check());
        }
        checks.extend(
            jobs.into_iter()
                .map(|job| check(job.name, job.conclusion, Some(job.id), job.html_url)),
        );
    }
    Ok(checks)
}

/// Without those that a later run of the same workflow, for the same event, has superseded.
async fn newest(
    rest: &Rest,
    repo: &RepoName,
    commit: &str,
    mut check_runs: Vec<CheckRun>,
) -> Result<Vec<Check>> {
    let of_actions = || check_runs.iter().filter(|run| run.is_of_actions());
    let suites: BTreeSet<_> = of_actions().filter_map(CheckRun::suite).collect();
    let is_unwell =
        of_actions().any(|run| matches!(run.conclusion.as_deref(), Some("cancelled" | "failure")));
    let current = if suites.len() > 1 || is_unwell {
        workflow_runs(rest, repo, commit).await?
    } else {
        None
    };
    let current = current.filter(|runs| !runs.is_empty());
    if let Some(current) = &current {
        check_runs.retain(|run| {
            !run.is_of_actions()
                || current
                    .iter()
                    .any(|newest| newest.check_suite_id == run.suite())
        });
    }

    // Where the workflows are not known, a check's name has to stand for its workflow.
    check_runs.sort_by_key(|run| run.id);
    let identity = |run: &CheckRun| {
        let suite = run
            .suite()
            .filter(|_| current.is_some() && run.is_of_actions());
        (run.app["slug"].to_string(), run.name.clone(), suite)
    };
    let newest: BTreeMap<_, _> = check_runs
        .into_iter()
        .map(|run| (identity(&run), run))
        .collect();
    let has_no_jobs = |run: &&WorkflowRun| {
        !run.check_suite_id
            .is_some_and(|suite| suites.contains(&suite))
    };
    let without_jobs = current
        .iter()
        .flatten()
        .filter(has_no_jobs)
        .map(WorkflowRun::as_check);
    Ok(newest
        .into_values()
        .map(CheckRun::into_check)
        .chain(without_jobs)
        .collect())
}
