//! Gives an approved plan exactly one issue, and leaves a session that was not approved with none open.
//!
//! One job does both, so that adopting an issue and closing a stray one never race each other.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use planloop_domain::{
    checklist::Checklist,
    forge_text,
    ids::SessionId,
    session::{Phase, Session},
};

use super::{Context, Next};
use crate::{
    failure::{Failure, Result, unless_gone},
    forge::Issue,
};

pub(super) async fn run(context: &Context<'_>, id: SessionId) -> Result<Next> {
    let mut record = context.store.session(id).await?;
    if let (Some(Phase::Approving), Some(revision)) = (record.session.phase, record.session.revision) {
        file(context, &record.session, revision, record.issue_requests > 0).await?;
        record = context.store.session(id).await?;
    }
    let session = &record.session;
    let accounted_for = i32::from(session.task_id.is_some());
    let Some(last_request) = record.issue_requested_at.filter(|_| record.issue_requests > accounted_for) else {
        return Ok(Next::Done);
    };
    if session.phase == Some(Phase::Approving) {
        // Approved anew meanwhile, which has queued this job again.
        return Ok(Next::Done);
    }
    let next = context.once_settled(last_request);
    match close_strays(context, session).await {
        // Nobody is waiting for this, so it can outlast an outage that would use up the job's attempts.
        Err(Failure::Passing(error)) if Utc::now() - last_request < TimeDelta::days(1) => {
            tracing::warn!(error, "could not look for stray issues");
            Ok(Next::After(context.workers.settings.settle.max(Duration::from_secs(1))))
        }
        closed => closed.map(|()| next),
    }
}

async fn close_strays(context: &Context<'_>, session: &Session) -> Result<()> {
    let kept = match session.task_id {
        Some(task) => Some(context.store.task(task).await?.task.issue_number),
        None => None,
    };
    let listed = unless_gone(open_issues(context, session, &forge_text::session_marker(session.id)).await)?;
    for stray in listed.into_iter().flatten().filter(|issue| Some(issue.number) != kept) {
        tracing::warn!(issue = stray.html_url, "closing an issue that no task has");
        unless_gone(context.workers.forge.close_issue(&session.repo, stray.number, false).await)?;
    }
    Ok(())
}

async fn file(context: &Context<'_>, session: &Session, revision: i32, asked_before: bool) -> Result<()> {
    let marker = forge_text::issue_marker(session.id, revision);
    let earlier = if asked_before { open_issues(context, session, &marker).await? } else { Vec::new() };
    let issue = match earlier.into_iter().min_by_key(|issue| issue.number) {
        Some(issue) => issue,
        None => {
            let approved = context.store.revision(session.id, revision).await?;
            let body = forge_text::Issue {
                session: session.id,
                revision,
                commit: session.commit.as_deref().unwrap_or_default(),
                plan_text: &approved.text,
                checklist: &Checklist::of_plan(&approved.plan),
                link: &context.workers.link(&format!("conversations/{}", session.conversation_id)),
            }
            .body();
            if !context.store.begin_issue_request(session.id, revision).await? {
                return Ok(());
            }
            context.workers.forge.create_issue(&session.repo, &forge_text::title(&approved.plan.title), &body).await?
        }
    };
    Ok(context.store.issue_filed(session.id, revision, issue.number, &issue.html_url).await?)
}

async fn open_issues(context: &Context<'_>, session: &Session, marker: &str) -> Result<Vec<Issue>> {
    // The margin allows for a difference between our clock and the forge's.
    let since = session.created_at - TimeDelta::hours(1);
    let mut issues = context.workers.forge.open_issues(&session.repo, since).await?;
    issues.retain(|issue| issue.body.as_ref().is_some_and(|body| body.starts_with(marker)));
    Ok(issues)
}
