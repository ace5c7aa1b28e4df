//! Where GitHub and GitHub Enterprise differ from the shared API.

use async_trait::async_trait;
use http::Method;
use planloop_domain::{
    checks::{Check, CheckResult},
    feedback::Review,
    repo_name::{RepoName, percent_encode},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Forge, NewPull, Pull, PullState, Result,
    rest::{Rest, SpeaksRest},
    shared_api::statuses,
    wire,
};

const MARK_READY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";

pub(crate) struct GitHub(pub Rest);

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    #[serde(default)]
    output: Value,
    #[serde(default)]
    app: Value,
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Self {
        Self {
            name: run.name,
            result: match run.conclusion.as_deref() {
                None => CheckResult::Running,
                Some("success" | "neutral" | "skipped") => CheckResult::Passed,
                Some("failure" | "timed_out" | "startup_failure") => CheckResult::Failed,
                Some(_) => CheckResult::Undecided,
            },
            output: (run.conclusion.as_deref().into_iter())
                .chain(
                    ["title", "summary", "text"]
                        .iter()
                        .filter_map(|field| run.output[field].as_str()),
                )
                .collect::<Vec<_>>()
                .join("\n"),
            // A job of GitHub Actions has the id of its check run.
            job: (run.app["slug"] == "github-actions").then_some(run.id),
        }
    }
}

/// Checks that the token may not read must not pass for "no checks".
fn or_undecided(checks: Result<Vec<Check>>) -> Result<Vec<Check>> {
    match checks {
        Err(refused) if refused.status() == Some(403) => Ok(vec![Check {
            name: "unreadable".into(),
            result: CheckResult::Undecided,
            output: refused.to_string(),
            job: None,
        }]),
        checks => checks,
    }
}

impl SpeaksRest for GitHub {
    fn rest(&self) -> &Rest {
        &self.0
    }
}

#[async_trait]
impl Forge for GitHub {
    async fn create_pull(&self, repo: &RepoName, new: NewPull<'_>) -> Result<Pull> {
        let create = |draft: bool| {
            let body = json!({ "title": new.title, "body": new.body, "base": new.base, "head": new.head, "draft": draft });
            self.0
                .send::<wire::Pull>(Method::POST, repo, "/pulls", body)
        };
        let created = match create(true).await {
            Err(refused)
                if refused.status() == Some(422)
                    && refused.to_string().contains("Draft pull requests") =>
            {
                create(false).await
            }
            created => created,
        };
        created.map(Into::into)
    }

    async fn find_pull(&self, repo: &RepoName, _base: &str, head: &str) -> Result<Option<Pull>> {
        let path = format!(
            "/pulls?state=all&head={}:{}",
            repo.owner(),
            percent_encode(head)
        );
        let pulls: Vec<wire::Pull> = self.0.list(repo, &path, None).await?;
        Ok(pulls
            .into_iter()
            .map(Pull::from)
            .max_by_key(|pull| pull.state == PullState::Open))
    }

    async fn mark_ready(&self, repo: &RepoName, pull: &Pull) -> Result<()> {
        if pull.is_draft {
            self.0
                .graphql(
                    repo,
                    json!({ "query": MARK_READY, "variables": { "id": pull.node_id } }),
                )
                .await?;
        }
        Ok(())
    }

    async fn checks(&self, repo: &RepoName, commit: &str) -> Result<Vec<Check>> {
        let path = format!("/commits/{}/check-runs", percent_encode(commit));
        let runs = self
            .0
            .list::<CheckRun>(repo, &path, Some("check_runs"))
            .await;
        let runs = runs.map(|runs| runs.into_iter().map(Check::from).collect());
        Ok([
            or_undecided(statuses(&self.0, repo, commit).await)?,
            or_undecided(runs)?,
        ]
        .concat())
    }

    async fn reviews(&self, repo: &RepoName, number: i64) -> Result<Vec<Review>> {
        // Reviews first: the comments of any review that is listed are then sure to be listed too.
        let reviews: Vec<wire::Review> = self
            .0
            .list(repo, &format!("/pulls/{number}/reviews"), None)
            .await?;
        if reviews.is_empty() {
            return Ok(Vec::new());
        }
        let comments: Vec<wire::LineComment> = self
            .0
            .list(repo, &format!("/pulls/{number}/comments"), None)
            .await?;
        Ok(reviews
            .into_iter()
            .filter_map(|review| review.with_comments(&comments, |comment| comment.line))
            .collect())
    }

    async fn close_issue(&self, repo: &RepoName, number: i64, completed: bool) -> Result<()> {
        let body = json!({ "state": "closed", "state_reason": if completed { "completed" } else { "not_planned" } });
        self.0
            .change(Method::PATCH, repo, &format!("/issues/{number}"), body)
            .await
    }
}
