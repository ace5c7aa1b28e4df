//! Approval in words. The chat model has read the repository, so its say-so is never enough.

use planloop_agent::model::{Model, Reply, Request, Stop, meter};
use planloop_domain::{
    access::Level,
    event::{Event, EventBody},
    history::{Entry, ToolSpec},
    plan::Revision,
    refusal::Refusal,
    session::{Phase, Session},
    usage::Usage,
    workflow::session::{Approve, Command},
};
use planloop_store::{Result, access::Freshness, usage::Purpose};
use schemars::JsonSchema;
use serde::Deserialize;

use super::planning;
use crate::{notes::describe_task, turn::Turn};

const PROMPT: &str = include_str!("../../prompts/consent.md");
const JUDGE_TOOL: &str = "judge_consent";
/// These answer any question, so no judge is asked about them.
const BARE_ANSWERS: [&str; 12] = [
    "", "y", "yes", "yep", "yeah", "yup", "k", "ok", "okay", "sure", "fine", "right",
];

#[derive(Deserialize, JsonSchema)]
pub(super) struct ApprovePlan {
    /// The revision that the user approved; the newest by default.
    revision: Option<i32>,
    /// Start the implementation at once. Only if the user asked for that.
    start: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Verdict {
    approved: bool,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::new::<ApprovePlan>(
        "approve_plan",
        "Record that the user's latest message approves the plan, and file its issue. Returns the issue's URL.",
    )
}

pub(super) async fn approve(turn: &Turn, arguments: ApprovePlan) -> Result<String> {
    let session = planning::current(turn).await?;
    let number = arguments.revision.or(session.revision).unwrap_or(0);
    session.require_newest(number)?;
    let start = arguments.start.unwrap_or(false) || turn.assistant.chat.auto_start;
    // Starting what is already approved needs the user's word as much as approving does.
    if session.phase == Some(Phase::Planning)
        || arguments.start == Some(true) && !session.start_when_approved
    {
        turn.store
            .access()
            .require(turn.state.user, Level::Write, &session.repo, Freshness::Now)
            .await?;
        if let Err(why) = consent(
            turn,
            &turn.store.sessions().revision(session.id, number).await?,
        )
        .await?
        {
            turn.store
                .events()
                .emit(
                    turn.lease(),
                    &EventBody::ApprovalOffered {
                        session_id: session.id,
                        revision: number,
                    },
                )
                .await?;
            let message = format!(
                "Not approved: {why}. The user can press Approve on the plan. Do not call this again in this turn."
            );
            return Err(Refusal::conflict("no_consent", message).into());
        }
        let approve = Approve {
            by: session.asker.clone(),
            revision: number,
            start,
            agent: None,
            needed: turn.assistant.chat.environments.of(&session.repo).approvals,
        };
        turn.store
            .sessions()
            .command_in_turn(turn.lease(), session.id, Command::Approve(approve.into()))
            .await?;
    }
    match planning::after_phase(turn, session.id, Phase::Approving).await? {
        Session { task_id: Some(task), .. } => Ok(format!(
            "The plan is approved and its issue is filed. {}",
            describe_task(&(&turn.store.tasks().get(task).await?).into())
        )),
        Session { phase: Some(Phase::Approving), .. } => {
            Ok("The plan is approved. Filing its issue is taking long and goes on; the user will see the result."
                .into())
        }
        session if session.phase == Some(Phase::Planning) && session.lacks_approvals() => Ok(
            "The user's approval is recorded. Nothing is filed until a second person approves this revision: the user can \
             ask a reviewer with Share."
                .into(),
        ),
        Session { error: Some(error), .. } => Err(Refusal::conflict(
            "issue_failed",
            format!("{error} The plan is kept, and the user can approve it again."),
        )
        .into()),
        session => Err(session.wrong_state().into()),
    }
}

/// Whether the message that began this turn approves `revision`, or why not.
async fn consent(turn: &Turn, revision: &Revision) -> Result<Result<(), &'static str>> {
    let message = turn.trigger().await?;
    let Some(Event {
        seq,
        body:
            EventBody::UserMessage {
                text,
                seen_seq,
                about: None,
                ..
            },
        ..
    }) = message
    else {
        return Ok(Err("a comment on one step does not approve the plan"));
    };
    if revision.seq > seen_seq.unwrap_or(seq).min(seq) {
        return Ok(Err("the user had not seen this revision when they wrote"));
    }
    let unclear = Err("the user's message does not clearly approve the plan");
    if BARE_ANSWERS.contains(
        &text
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase()
            .as_str(),
    ) {
        return Ok(unclear);
    }
    let Some(reply) = ask_judge(turn, seq, text).await? else {
        return Ok(Err("the check of the user's message could not be made"));
    };
    let answer = Entry::Assistant {
        blocks: reply.blocks,
    };
    let mut verdicts = answer.calls().map(|call| {
        call.name == JUDGE_TOOL
            && call
                .arguments()
                .is_ok_and(|verdict: Verdict| verdict.approved)
    });
    Ok(
        if reply.stop == Stop::Finished && verdicts.next() == Some(true) && verdicts.all(|yes| yes)
        {
            Ok(())
        } else {
            unclear
        },
    )
}

/// The call has a task of its own, so that it is counted even when a stop drops the tool that made it.
async fn ask_judge(turn: &Turn, seq: i64, text: String) -> Result<Option<Reply>> {
    let chat = turn.assistant.chat.clone();
    let stop = turn.stop().clone();
    let user = turn.state.user;
    let purpose = Purpose::Turn(turn.conversation(), seq);
    let judged = tokio::spawn(async move {
        let tools = [ToolSpec::new::<Verdict>(
            JUDGE_TOOL,
            "Say whether the message approves the plan.",
        )];
        let entries = [Entry::user(text)];
        // The call is not forced, because the newest models refuse `tool_choice`. No call counts as no.
        let request = Request::new(PROMPT, &tools, &entries);
        let mut used = Usage::default();
        let reply = stop
            .run_until_cancelled(chat.roster.consent.reply(&request, &mut meter(&mut used)))
            .await;
        if used.total() > 0 {
            chat.store.usage().record(user, purpose, used).await?;
        }
        Ok(reply.and_then(Result::ok))
    });
    judged.await.unwrap_or(Ok(None))
}
