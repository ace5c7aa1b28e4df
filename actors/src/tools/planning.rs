//! Starting a session,  proposing its plan and cancelling it.

use std::time::Duration;

use planloop_domain::{
    access::Level,
    environment::{self, repo_file::RepoFile},
    event::EventBody,
    history::{Entry, NoArguments, ToolCall, ToolSpec},
    ids::SessionId,
    input::require_text,
    limits,
    plan::{Author, Plan, Revision},
    refusal::Refusal,
    repo_name::{BranchChoice, RepoName},
    session::{Phase, Session, SessionStatus},
    text,
    workflow::session::{Command, NewSession},
};
use planloop_repo::briefing::Nearby;
use planloop_store::{Error, Result, access::Freshness};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{reading, tasks};
use crate::{Snapshot, notes::describe_task, turn::Turn};

/// How long a tool waits for its job, beyond any retries, before it says that the job goes on.
const JOB_WAIT: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
struct StartPlanning {
    /// The repository as the user gave it: a URL, the link of an issue, or owner/name.
    repo_url: String,
    /// What the user wants, in a sentence or two.
    task_description: String,
    /// Only if the user named one; otherwise the repository's default branch is used.
    base_branch: Option<String>,
    /// Cancel the active session first. Only if the user wants that.
    replace: Option<bool>,
}

pub(super) fn specs() -> [ToolSpec; 3] {
    [
        ToolSpec::new::<StartPlanning>(
            "start_planning",
            "Start a planning session: fetch the repository, so that Read, Glob and Grep work on it. Returns its outline and, for the link of an issue, that issue and its comments.",
        ),
        ToolSpec::new::<Plan>(
            "propose_plan",
            "Check a whole plan against the code and show it to the user, as the next revision. A file to modify or \
             delete must exist, one to create must not, and each quote must stand in its file.",
        ),
        ToolSpec::new::<NoArguments>(
            "cancel_planning",
            "Cancel the active planning session. No issue is filed.",
        ),
    ]
}

pub(super) fn job_wait(turn: &Turn) -> Duration {
    JOB_WAIT + turn.assistant.chat.retry_for
}

/// The session once it has left `phase`, or as it stands when the wait is over.
pub(super) async fn after_phase(turn: &Turn, id: SessionId, phase: Phase) -> Result<Session> {
    let check = || async {
        Ok(Some(turn.store.sessions().get(id).await?)
            .filter(|session| session.phase != Some(phase)))
    };
    match turn.wait_for(job_wait(turn), check).await? {
        Some(session) => Ok(session),
        None => turn.store.sessions().get(id).await,
    }
}

pub(crate) async fn fetched(turn: &Turn, id: SessionId) -> Result<Session> {
    after_phase(turn, id, Phase::Cloning).await
}

/// The active session or, failing that, the last one if it was approved.
pub(super) async fn current(turn: &Turn) -> Result<Session> {
    let latest = turn.store.sessions().latest(turn.conversation()).await?;
    let none = || {
        Refusal::conflict(
            "no_session",
            "No planning session is active. Call start_planning first.",
        )
        .into()
    };
    latest
        .filter(|session| session.status != SessionStatus::Cancelled)
        .ok_or_else(none)
}

/// What the model is told of a session, and whether that holds the repository's outline.
pub(crate) async fn introduction(turn: &Turn, session: &Session) -> Result<(String, bool)> {
    let repo = &session.repo;
    let briefing = turn.store.sessions().briefing(session.id).await?;
    let (Some(branch), Some(commit), Some(briefing)) =
        (&session.base_branch, &session.commit, briefing)
    else {
        let text = format!(
            "{repo} is still being fetched. The user will see when it is ready, and can then ask you to go on."
        );
        return Ok((text, false));
    };
    // The model takes a while over the outline, and then it searches.
    turn.assistant.chat.read_ahead(repo, commit);

    let sandbox = turn.store.workers().sandbox().await?;
    let own = briefing
        .repo_file
        .as_ref()
        .map(RepoFile::environment)
        .unwrap_or_default();
    let environment = turn.assistant.chat.environments.of(repo).over(own);
    let mut text = format!(
        "Planning session started for {repo}, on branch {branch} at commit {commit}. Its task: {}\n\n{}\n\n{}",
        text::cut(&session.description, 4_000),
        briefing.text,
        environment::describe(sandbox.as_ref(), &environment)
    );
    if let Some(number) = session.issue_number {
        text += &format!(
            "\n\nThe approved plan will be a comment on issue #{number}, and no other issue is filed."
        );
    }
    text.extend(
        briefing
            .repo_file
            .map(|file| format!("\n\n{}", file.advice())),
    );
    Ok((text, true))
}

pub(super) async fn start(turn: &Turn, call: &ToolCall) -> Result<String> {
    let arguments: StartPlanning = call.arguments()?;
    if let Some(task) = tasks::with_pull_at(turn, &arguments.repo_url).await? {
        return Ok(format!(
            "No session was started: that is the pull request of one of the user's tasks. Look at it with read_task, and at \
             its code with task_id. To plan something new there, give the repository alone.\n{}",
            describe_task(&(&task).into())
        ));
    }
    let asked = turn
        .assistant
        .chat
        .site
        .parse(&arguments.repo_url)
        .ok()
        .map(|target| target.repo);
    match begin(turn, call, arguments).await {
        Err(Error::Refused(mut refusal)) => {
            refusal
                .message
                .extend(typed_instead(turn, asked.as_ref()).await?);
            Err(refusal.into())
        }
        started => started,
    }
}

/// A small model may make a repository up. This points it back to those in the user's own message.
async fn typed_instead(turn: &Turn, asked: Option<&RepoName>) -> Result<Option<String>> {
    let message = turn.trigger().await?;
    let Some(EventBody::UserMessage { text, .. }) = message.map(|event| event.body) else {
        return Ok(None);
    };
    let words = text.split_whitespace().filter(|word| word.contains('/'));
    let typed = words.filter_map(|word| {
        turn.assistant
            .chat
            .site
            .parse(word.trim_end_matches(['.', ',', ':', '?', '!']))
            .ok()
    });
    let typed: Vec<_> = typed.map(|target| target.repo).take(5).collect();
    if typed.is_empty()
        || typed
            .iter()
            .any(|repo| Some(repo.key()) == asked.map(RepoName::key))
    {
        return Ok(None);
    }
    let names = text::list(typed.iter().map(RepoName::to_string), 5);
    Ok(Some(format!(
        " That is not what the user typed: their message names {names}. Pass their repository exactly."
    )))
}

async fn begin(turn: &Turn, call: &ToolCall, arguments: StartPlanning) -> Result<String> {
    let mut target = turn.assistant.chat.site.parse(&arguments.repo_url)?;
    require_text(
        "task_description",
        &arguments.task_description,
        limits::MESSAGE,
    )?;
    if let Some(branch) = arguments
        .base_branch
        .filter(|branch| !branch.trim().is_empty())
    {
        target.branch = BranchChoice::Named(branch.trim().into());
    }
    // The fetch checks this too, but by then the active session would have been replaced.
    turn.store
        .access()
        .require(turn.state.user, Level::Read, &target.repo, Freshness::Now)
        .await?;
    let replace = arguments.replace.unwrap_or(false);
    // A `/planloop` comment has started its session before the model is asked.
    let is_for_it = |active: &Session| {
        active.status == SessionStatus::Active
            && active.repo.key() == target.repo.key()
            && active.issue_number.is_some()
            && active.issue_number == target.issue
    };
    let latest = turn.store.sessions().latest(turn.conversation()).await?;
    let started = latest.filter(|latest| !replace && is_for_it(latest));

    let new = NewSession {
        target,
        description: arguments.task_description,
        replace,
        call_key: Some(turn.call_key(call)),
    };
    let id = match started {
        Some(session) => session.id,
        None => turn.store.sessions().start(turn.lease(), new).await?,
    };
    let session = fetched(turn, id).await?;
    if session.status == SessionStatus::Cancelled {
        let cause = session.error.as_deref().unwrap_or("The user cancelled it.");
        return Err(Refusal::conflict(
            "session_state",
            format!("Planning could not start, and the session is cancelled. {cause}"),
        )
        .into());
    }
    let (text, has_outline) = introduction(turn, &session).await?;
    if has_outline {
        turn.store
            .sessions()
            .mark_briefed(turn.lease(), session.id)
            .await?;
    }
    Ok(text)
}

pub(super) async fn propose(turn: &Turn, call: &ToolCall) -> Result<String> {
    let session = current(turn).await?;
    refuse_unseen_edit(turn, &session).await?;
    let plan = turn
        .assistant
        .chat
        .check_plan(&session, call.arguments()?)
        .await?;

    let files: Vec<_> = plan.files().map(|file| file.path.clone()).collect();
    let nearby = turn
        .assistant
        .chat
        .read_code(Snapshot::of_session(&session)?, move |commit, _| {
            Ok(Nearby::of(commit, &files))
        });
    let nearby = nearby.await?;
    let proposed = turn.store.sessions().propose(
        turn.lease(),
        session.id,
        plan,
        session.revision,
        turn.call_key(call),
    );
    let revision = proposed.await;
    if let Err(Error::Refused(_)) = revision {
        // The user may have saved an edit while the plan was being checked.
        refuse_unseen_edit(turn, &turn.store.sessions().get(session.id).await?).await?;
    }
    let mut answer = format!(
        "Revision {} passed its checks and is shown to the user. Wait for their answer.",
        revision?.revision
    );
    if let Some(unread) = reading::conventions(turn, nearby) {
        answer.extend([
            " If it goes against what follows, propose it again first.",
            &unread,
        ]);
    }
    Ok(answer)
}

/// A plan that the model wrote before it saw the user's edit would undo that edit. The refusal shows it the edit.
async fn refuse_unseen_edit(turn: &Turn, session: &Session) -> Result<()> {
    let Some(number) = session
        .revision
        .filter(|_| session.phase == Some(Phase::Planning))
    else {
        return Ok(());
    };
    let Revision {
        author, seq, text, ..
    } = turn.store.sessions().revision(session.id, number).await?;
    let news = format!(
        "Not stored: the user has meanwhile edited the plan, as revision {number} (event {seq})."
    );
    let tells_of_it = |entry: &Entry| match entry {
        Entry::Results { results } => results
            .iter()
            .any(|result| result.output.is_error && result.output.text.starts_with(&news)),
        Entry::User { .. } | Entry::Assistant { .. } => false,
    };
    if author == Author::Model
        || seq <= turn.state.read_seq
        || turn.history.entries.iter().any(tells_of_it)
    {
        return Ok(());
    }
    let message = format!(
        "{news} Keep their changes, and propose again only if yours are still needed. It is now:\n\n{text}"
    );
    Err(Refusal::conflict("stale_revision", message).into())
}

pub(super) async fn cancel(turn: &Turn) -> Result<String> {
    let none = || Refusal::conflict("no_session", "There is no planning session to cancel.");
    let latest = turn
        .store
        .sessions()
        .latest(turn.conversation())
        .await?
        .ok_or_else(none)?;
    if latest.status == SessionStatus::Cancelled {
        let message = format!(
            "Nothing was done: no planning session is active. The one for {} had ended already.",
            latest.repo
        );
        return Err(Refusal::conflict("no_session", message).into());
    }
    let session = turn
        .store
        .sessions()
        .command_in_turn(turn.lease(), latest.id, Command::Cancel)
        .await?;
    Ok(format!(
        "The planning session for {} is cancelled. It leaves no open issue and no task.",
        session.repo
    ))
}
