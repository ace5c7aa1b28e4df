//! Starting a session, reading its code, proposing its plan and cancelling it.

use std::time::Duration;

use planloop_domain::{
    history::{NoArguments, ToolCall, ToolSpec},
    ids::SessionId,
    input::require_text,
    limits,
    plan::Plan,
    refusal::Refusal,
    repo_name::BranchChoice,
    session::{Phase, SessionStatus},
};
use planloop_store::{
    Result,
    sessions::{NewSession, Proposer, SessionRecord},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::Turn;

/// How long a tool waits for its job before it says that the job goes on.
const JOB_WAIT: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
struct StartPlanning {
    /// The repository as the user gave it: a URL or owner/name.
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
            "Start a planning session: fetch the repository, so that Read, Glob and Grep work on it. Returns its outline.",
        ),
        ToolSpec::new::<Plan>(
            "propose_plan",
            "Check a whole plan against the code and show it to the user, as the next revision. A file to modify or \
             delete must exist, one to create must not, and each quote must stand in its file.",
        ),
        ToolSpec::new::<NoArguments>("cancel_planning", "Cancel the active planning session. No issue is filed."),
    ]
}

/// The session once it has left `phase`, or as it stands when the wait is over.
pub(super) async fn after_phase(turn: &Turn, id: SessionId, phase: Phase) -> Result<SessionRecord> {
    let check =
        || async { Ok(Some(turn.store.session(id).await?).filter(|record| record.session.phase != Some(phase))) };
    match turn.wait_for(JOB_WAIT, check).await? {
        Some(record) => Ok(record),
        None => turn.store.session(id).await,
    }
}

pub(crate) async fn fetched(turn: &Turn, id: SessionId) -> Result<SessionRecord> {
    after_phase(turn, id, Phase::Cloning).await
}

/// The active session or, failing that, the last one if it was approved.
pub(super) async fn current(turn: &Turn) -> Result<SessionRecord> {
    let latest = turn.store.latest_session(turn.conversation()).await?;
    let none = || Refusal::conflict("no_session", "No planning session is active. Call start_planning first.").into();
    latest.filter(|record| record.session.status != SessionStatus::Cancelled).ok_or_else(none)
}

pub(crate) fn introduction(record: &SessionRecord) -> String {
    let session = &record.session;
    match (&session.base_branch, &session.commit, &record.briefing) {
        (Some(branch), Some(commit), Some(briefing)) => format!(
            "Planning session started for {}, on branch {branch} at commit {commit}. Its task: {}\n\n{briefing}",
            session.repo,
            planloop_domain::text::cut(&session.description, 4_000)
        ),
        _ => format!(
            "{} is still being fetched. The user will see when it is ready, and can then ask you to go on.",
            session.repo
        ),
    }
}

pub(super) async fn start(turn: &Turn, call: &ToolCall) -> Result<String> {
    let arguments: StartPlanning = call.arguments()?;
    let mut target = turn.shared.chat.site.parse(&arguments.repo_url)?;
    require_text("task_description", &arguments.task_description, limits::MESSAGE)?;
    if let Some(branch) = arguments.base_branch.filter(|branch| !branch.trim().is_empty()) {
        target.branch = BranchChoice::Named(branch.trim().into());
    }
    let call_key = turn.call_key(call);
    let replace = arguments.replace.unwrap_or(false);
    let new = NewSession { target, description: arguments.task_description, replace, call_key: Some(&call_key) };
    let record = fetched(turn, turn.store.start_session(turn.conversation(), new).await?).await?;
    if record.session.status == SessionStatus::Cancelled {
        let cause = record.session.error.as_deref().unwrap_or("The user cancelled it.");
        return Err(Refusal::conflict(
            "session_state",
            format!("Planning could not start, and the session is cancelled. {cause}"),
        )
        .into());
    }
    if record.briefing.is_some() {
        turn.store.mark_briefed(record.session.id).await?;
    }
    Ok(introduction(&record))
}

pub(super) async fn read(turn: &Turn, call: &ToolCall) -> Result<String> {
    let (session, call) = (current(turn).await?.session, call.clone());
    Ok(turn.shared.chat.read_code(&session, move |commit| planloop_repo::tools::run(commit, &call)).await?)
}

pub(super) async fn propose(turn: &Turn, call: &ToolCall) -> Result<String> {
    let session = current(turn).await?.session;
    let plan = turn.shared.chat.check_plan(&session, call.arguments()?).await?;
    let revision =
        turn.store.add_revision(session.id, plan, Proposer::Model { call_key: &turn.call_key(call) }).await?;
    Ok(format!("Revision {} passed its checks and is shown to the user. Wait for their answer.", revision.revision))
}

pub(super) async fn cancel(turn: &Turn) -> Result<String> {
    let none = || Refusal::conflict("no_session", "There is no planning session to cancel.");
    let latest = turn.store.latest_session(turn.conversation()).await?.ok_or_else(none)?;
    let session = turn.store.cancel_session(latest.session.id).await?;
    Ok(format!("The planning session for {} is cancelled. It leaves no open issue and no task.", session.repo))
}
