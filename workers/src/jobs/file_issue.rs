//! Gives an approved plan exactly one issue, and leaves a session that was not approved with none open.
//!
//! A session that starts from an issue gets one comment on that instead.
//! One job does both, so that adopting an issue and closing a stray one never race each other.

mod comment;

use std::time::Duration;

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
use planloop_domain::{
    checklist::Checklist,
    forge_text,
    ids::SessionId,
    issue::Issue,
    job::Queue,
    plan::Revision,
    session::{Phase, Session},
    task::Link,
    workflow::session::News,
};
use planloop_forge::{ForgeError, unless_gone};
use planloop_store::Store;

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::failure::{Failure, Result, unless_moved_on};

pub(super) struct FileIssue(pub SessionId);

#[async_trait]
impl Handler for FileIssue {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 6,
            time_limit: TimeLimit::Minutes(10),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let mut session = context.store.sessions().get(self.0).await?;
        if let (Some(Phase::Approving), Some(revision)) = (session.phase, session.revision) {
            unless_moved_on(file(context, &session, revision).await)?;
            session = context.store.sessions().get(self.0).await?;
        }
        let accounted_for = i32::from(session.task_id.is_some());
        let Some(last_request) = session
            .issue_requested_at
            .filter(|_| session.issue_requests > accounted_for)
        else {
            return Ok(Next::Done);
        };
        if session.phase == Some(Phase::Approving) {
            // Approved anew meanwhile, which has queued this job again.
            return Ok(Next::Done);
        }

        let next = context.once_settled(last_request);
        match close_strays(context, &session).await {
            // Nobody is waiting for this, so it can outlast an outage that would use up the job's attempts.
            Err(Failure::Passing(error)) if Utc::now() - last_request < TimeDelta::days(1) => {
                tracing::warn!(error, "could not look for stray issues");
                Ok(Next::After(
                    context.workers.settings.settle.max(Duration::from_secs(1)),
                ))
            }
            closed => closed.map(|()| next),
        }
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        context
            .store
            .sessions()
            .report(&context.claim, self.0, News::IssueFailed(error.into()))
            .await
            .map(drop)
    }

    async fn after_losing(&self, store: &Store) -> planloop_store::Result<()> {
        store.sessions().look_for_late_issue(self.0).await
    }
}

async fn file(context: &Context<'_>, session: &Session, revision: i32) -> Result<()> {
    let sessions = context.store.sessions();
    let approved = sessions.revision(session.id, revision).await?;
    let (issue, comment) = match session.given_issue() {
        Some(issue) => {
            let comment = comment::post_once(context, session, &approved, issue.number).await?;
            (issue, Some(comment))
        }
        None => (create_once(context, session, &approved).await?, None),
    };
    sessions
        .report(
            &context.claim,
            session.id,
            News::IssueFiled {
                approved,
                issue,
                comment,
            },
        )
        .await?;
    Ok(())
}

async fn create_once(
    context: &Context<'_>,
    session: &Session,
    approved: &Revision,
) -> Result<Link> {
    if session.issue_requests > 0 {
        let marker = forge_text::issue_marker(session.id, approved.revision);
        let earlier = open_issues(context, session, &marker).await?;
        if let Some(issue) = earlier.into_iter().min_by_key(|issue| issue.link.number) {
            return Ok(issue.link);
        }
    }
    let body = begin_request(context, session, approved).await?;
    let title = forge_text::title(&approved.plan.title);
    Ok(context
        .workers
        .forge
        .create_issue(&session.repo, &title, &body)
        .await?
        .link)
}

/// Counts a request that is about to be sent, and returns its text.
async fn begin_request(
    context: &Context<'_>,
    session: &Session,
    approved: &Revision,
) -> Result<String> {
    let revision = approved.revision;
    let text = forge_text::Issue {
        session: session.id,
        revision,
        commit: session.commit.as_deref().unwrap_or_default(),
        plan_text: &approved.text,
        checklist: &Checklist::of_plan(&approved.plan),
        link: &context
            .workers
            .link(&format!("conversations/{}", session.conversation_id)),
        is_cancelled: false,
        credits: Some(&session.credits()),
    };
    let body = text.description()?.body();
    context
        .store
        .sessions()
        .report(
            &context.claim,
            session.id,
            News::RequestingIssue { revision },
        )
        .await?;
    Ok(body)
}

async fn close_strays(context: &Context<'_>, session: &Session) -> Result<()> {
    if let Some(issue) = session.given_issue() {
        return comment::delete_strays(context, session, issue.number).await;
    }
    let kept = match session.task_id {
        Some(task) => Some(context.store.tasks().get(task).await?.issue.number),
        None => None,
    };
    let listed =
        unless_gone(open_issues(context, session, &forge_text::session_marker(session.id)).await)?;
    for stray in listed
        .into_iter()
        .flatten()
        .filter(|issue| Some(issue.link.number) != kept)
    {
        tracing::warn!(issue = stray.link.url, "closing an issue that no task has");
        unless_gone(
            context
                .workers
                .forge
                .close_issue(&session.repo, stray.link.number, false)
                .await,
        )?;
        context
            .store
            .sessions()
            .report(&context.claim, session.id, News::StrayClosed(stray.link))
            .await?;
    }
    Ok(())
}

async fn open_issues(
    context: &Context<'_>,
    session: &Session,
    marker: &str,
) -> Result<Vec<Issue>, ForgeError> {
    // The margin allows for a difference between our clock and the forge's.
    let since = session.created_at - TimeDelta::hours(1);
    let mut issues = context
        .workers
        .forge
        .open_issues(&session.repo, since)
        .await?;
    issues.retain(|issue| issue.body.starts_with(marker));
    Ok(issues)
}
