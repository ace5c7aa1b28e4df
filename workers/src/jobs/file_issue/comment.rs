//! The one comment that holds an approved plan, on an issue that is someone else's.

use planloop_domain::{forge_text, plan::Revision, session::Session};
use planloop_forge::unless_gone;

use super::{Context, begin_request};
use crate::failure::{Failure, Result};

/// Returns its id.
pub(super) async fn post_once(
    context: &Context<'_>,
    session: &Session,
    approved: &Revision,
    issue: i64,
) -> Result<u64> {
    let workers = context.workers;
    if session.issue_requests > 0 {
        let marker = forge_text::issue_marker(session.id, approved.revision);
        if let Some(earlier) = workers
            .own_comments(&session.repo, issue, &marker)
            .await?
            .first()
        {
            return Ok(earlier.id);
        }
    }
    let body = begin_request(context, session, approved).await?;
    Ok(workers
        .forge
        .create_comment(&session.repo, issue, &body)
        .await?
        .id)
}

/// Removes those of the session's comments that no task has.
pub(super) async fn delete_strays(
    context: &Context<'_>,
    session: &Session,
    issue: i64,
) -> Result<()> {
    let workers = context.workers;
    let kept = match session.task_id {
        Some(task) => context.store.tasks().get(task).await?.plan_comment,
        None => None,
    };
    let marker = forge_text::session_marker(session.id);
    let posted = match workers.own_comments(&session.repo, issue, &marker).await {
        // The issue is gone, and its comments with it.
        Err(Failure::Permanent(_)) => return Ok(()),
        posted => posted?,
    };
    for stray in posted.iter().filter(|comment| Some(comment.id) != kept) {
        unless_gone(workers.forge.delete_comment(&session.repo, stray.id).await)?;
    }
    Ok(())
}
