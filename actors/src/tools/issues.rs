//! Reading an issue of the repository that the conversation is about.

use planloop_domain::{history::ToolSpec, refusal::Refusal};
use planloop_store::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::planning;
use crate::turn::Turn;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadIssue {
    number: i64,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::new::<ReadIssue>(
        "read_issue",
        "Read an issue or a pull request of the session's repository, with its comments.",
    )
}

pub(super) async fn read(turn: &Turn, ReadIssue { number }: ReadIssue) -> Result<String> {
    if number < 1 {
        return Err(Refusal::invalid("An issue's number is at least 1.").into());
    }
    let session = planning::current(turn).await?;
    let reads = turn.store.issue_reads();
    let request = reads
        .ask(turn.conversation(), &session.repo, number)
        .await?;

    let answer = turn
        .wait_for(planning::job_wait(turn), || reads.answered(request))
        .await?;
    let late = || {
        Refusal::conflict(
            "issue_unavailable",
            "The forge has not answered yet. Try again later.",
        )
    };
    Ok(answer.ok_or_else(late)?)
}
