//! Fetches an issue and its comments, for the chat to read.

use async_trait::async_trait;
use planloop_domain::{
    ids::IssueReadId,
    issue::{self, Issue},
    job::Queue,
    repo_name::RepoName,
};
use planloop_forge::unless_gone;

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{
    Workers,
    failure::{Failure, Result},
};

pub(super) struct ReadIssue(pub IssueReadId);

#[async_trait]
impl Handler for ReadIssue {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 4,
            time_limit: TimeLimit::Minutes(5),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let reads = context.store.issue_reads();
        let Some((repo, number)) = reads.asked(self.0).await? else {
            return Ok(Next::Done);
        };
        match with_comments(context.workers, &repo, number, issue::TOOL_BYTES).await {
            Ok((_, text)) => reads.answer(self.0, Ok(&text)).await?,
            // The model has asked for something that is not there, which no admin needs to hear of.
            Err(Failure::Permanent(why)) => {
                reads.answer(self.0, Err(&why)).await?;
                return Ok(Next::Failed(why));
            }
            Err(failure) => return Err(failure),
        }
        Ok(Next::Done)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        context.store.issue_reads().answer(self.0, Err(error)).await
    }
}

/// The issue, and all of it as a model reads it, in about `bytes`.
pub(super) async fn with_comments(
    workers: &Workers,
    repo: &RepoName,
    number: i64,
    bytes: usize,
) -> Result<(Issue, String)> {
    let missing = || Failure::Permanent(format!("{repo} has no issue #{number}."));
    let issue = unless_gone(workers.forge.issue(repo, number).await)?.ok_or_else(missing)?;
    let comments = workers.forge.comments(repo, number).await?;
    let text = issue.for_model(&comments, bytes);
    Ok((issue, text))
}
