//! Telling the model what happened outside its own calls: buttons, edits, jobs and summaries.

use std::collections::BTreeMap;

use planloop_domain::{
    event::{Event, EventBody, SessionSnapshot, TaskSnapshot},
    ids::SessionId,
    plan::{Author, room_in_context},
    session::{Phase, SessionStatus},
    task::landing::BranchState,
    text,
};
use planloop_store::Result;

use crate::{tools::planning, turn::Turn};

/// What it quotes, such as a repository's own instructions, cannot end the note and go on as the user.
fn note(text: &str) -> String {
    let text = text::without_notes(text);
    format!("<planloop_note>\n{text}\n</planloop_note>")
}

/// The entry that begins a turn: notes on `events`, then the message that is the last of them.
/// Also names the session whose briefing it holds, if any.
pub(crate) async fn opening_of_turn(
    turn: &Turn,
    events: &[Event],
) -> Result<(String, Option<SessionId>)> {
    // Only the last word on each session, plan and task is news.
    let mut sessions = BTreeMap::new();
    let mut edits = BTreeMap::new();
    let mut tasks = BTreeMap::new();
    let mut message = None;
    for event in events {
        match &event.body {
            EventBody::SessionUpdated { session } => drop(sessions.insert(session.id, session)),
            EventBody::TaskUpdated { task } => drop(tasks.insert(task.id, task)),
            EventBody::PlanProposed {
                session_id,
                revision,
                plan,
                author,
            } => {
                edits.insert(
                    session_id,
                    (*author != Author::Model).then_some((revision, plan, *author)),
                );
            }
            EventBody::UserMessage {
                text,
                about: Some(step),
                author,
                ..
            } => {
                let place = format!(
                    "step {} of revision {} of the plan",
                    step.step, step.revision
                );
                message = Some(match author {
                    Some(reviewer) => format!(
                        "The reviewer {reviewer}, who is not the user, writes on {place}:\n\n{}",
                        text::without_notes(text)
                    ),
                    None => format!("On {place}:\n\n{text}"),
                });
            }
            EventBody::UserMessage { text, .. } => message = Some(text.clone()),
            _ => {}
        }
    }
    let mut parts = Vec::new();
    let mut briefed = None;
    for session in sessions.into_values() {
        if matches!(session.phase, Some(Phase::Cloning | Phase::Planning)) {
            let session = planning::fetched(turn, session.id).await?;
            let briefing = turn.store.sessions().briefing(session.id).await?;
            if session.phase == Some(Phase::Planning)
                && briefing
                    .as_ref()
                    .is_some_and(|briefing| !briefing.was_given)
            {
                parts.push(note(&planning::introduction(turn, &session).await?.0));
                briefed = Some(session.id);
            }
            parts.extend(session_news(&(&session).into()).as_deref().map(note));
        } else {
            parts.extend(session_news(session).as_deref().map(note));
        }
    }
    for (revision, plan, author) in edits.into_values().flatten() {
        let what = match author {
            Author::Agent => "The user's own agent submitted a plan",
            Author::User | Author::Model => "The user edited the plan",
        };
        parts.push(note(&format!(
            "{what}. Revision {revision} is now:\n\n{}",
            turn.fit_plan(&plan.to_text())
        )));
    }
    parts.extend(tasks.into_values().map(|task| note(&describe_task(task))));
    parts.push(message.unwrap_or_else(|| {
        note("The last turn did not finish, and the user pressed Retry. Go on with their request.")
    }));
    Ok((parts.join("\n\n"), briefed))
}

impl Turn {
    /// The event that began this turn.
    pub async fn trigger(&self) -> Result<Option<Event>> {
        self.store
            .events()
            .get(self.conversation(), self.state.turn_seq)
            .await
    }

    /// Whether a reviewer's comment began this turn. It gets none of the owner's rights beyond this plan.
    pub async fn is_for_reviewer(&self) -> Result<bool> {
        let trigger = self.trigger().await?.map(|event| event.body);
        Ok(matches!(
            trigger,
            Some(EventBody::UserMessage {
                author: Some(_),
                ..
            })
        ))
    }

    /// As much of a plan as leaves the model room to answer.
    fn fit_plan(&self, plan: &str) -> String {
        text::cut(
            plan,
            room_in_context(self.assistant.chat.roster.chat.settings.context_tokens),
        )
        .into()
    }
}

fn session_news(session: &SessionSnapshot) -> Option<String> {
    let repo = &session.repo;
    let error = session.error.as_deref().unwrap_or_default();
    match (session.status, session.phase) {
        (SessionStatus::Approved, _) => Some(format!(
            "The user approved the plan for {repo}, and its session is over."
        )),
        (SessionStatus::Cancelled, _) => Some(format!(
            "The planning session for {repo} was cancelled. {error}"
        )),
        (_, Some(Phase::Approving)) => {
            Some("The user approved the plan, and its issue is being filed.".into())
        }
        _ if !error.is_empty() => Some(format!(
            "The approval failed, and the session is planning again. {error}"
        )),
        _ if !session.approvals.is_empty() => Some(format!(
            "The plan has {} of the {} approvals that it needs. A new revision starts the count again.",
            session.approvals.len(),
            session.approvals_needed
        )),
        _ => None,
    }
}

pub(crate) fn describe_task(task: &TaskSnapshot) -> String {
    let mut line = format!(
        "Task {} (\"{}\", {}) is {}. Issue: {}",
        task.id, task.title, task.repo, task.status, task.issue_url
    );
    let details = [
        ("Pull request", task.pr_url.as_deref()),
        ("Checks", task.checks.map(|checks| checks.into())),
        (
            "Question",
            task.question
                .as_ref()
                .map(|question| question.text.as_str()),
        ),
        (
            "Branch",
            task.branch_state.and_then(|state| match state {
                BranchState::Current => None,
                BranchState::Behind => Some("behind its base"),
                BranchState::Conflict => Some("in conflict with its base"),
            }),
        ),
        ("Refusal", task.forge_refusal.as_deref()),
        ("Activity", task.activity.as_deref()),
        ("Note", task.note.as_deref()),
        ("Error", task.error.as_deref()),
    ];
    for (label, detail) in details {
        line.extend(detail.map(|detail| format!(" {label}: {}", text::one_line(detail, 400))));
    }
    line
}

/// The first entry of a history that starts from a summary. What must not be retold is added word for word.
pub(crate) async fn opening_of_history(
    turn: &Turn,
    summary: &str,
    message_is_kept: bool,
) -> Result<String> {
    let mut parts = vec![format!("The conversation so far, summarised:\n\n{summary}")];
    let latest = turn.store.sessions().latest(turn.conversation()).await?;
    match latest.filter(|session| session.status == SessionStatus::Active) {
        None => parts.push("No planning session is active.".into()),
        Some(session) => {
            parts.push(planning::introduction(turn, &session).await?.0);
            if let Some(number) = session.revision {
                let state = if session.phase == Some(Phase::Approving) {
                    "is being filed"
                } else {
                    "is not approved"
                };
                let revision = turn.store.sessions().revision(session.id, number).await?;
                parts.push(format!(
                    "Revision {number} of the plan {state}. Word for word:\n\n{}",
                    turn.fit_plan(&revision.text)
                ));
            }
        }
    }
    if !message_is_kept
        && let Some(Event {
            body: EventBody::UserMessage { text, author, .. },
            ..
        }) = turn.trigger().await?
    {
        let from = author.map_or("the user".into(), |name| format!("the reviewer {name}"));
        parts.push(format!(
            "You are in the middle of answering this message from {from}:\n\n{text}"
        ));
    }
    Ok(note(&parts.join("\n\n")))
}
