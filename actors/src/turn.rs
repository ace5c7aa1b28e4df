//! One turn: from a user's message to `turn_ended`, under the conversation's lease.

mod attachments;
mod controls;
mod steps;

use std::{
    collections::BTreeSet,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use chrono::Utc;
use futures::FutureExt;
use planloop_agent::{
    model::{Progress, Request},
    tool_loop::{self, Ending, Host},
};
use planloop_domain::{
    event::{EventBody, TurnEnd},
    history::{Entry, ToolCall, ToolOutput, ToolResult},
    ids::ConversationId,
    limits,
    refusal::{Refusal, RefusalKind},
    usage::{self, Usage},
};
use planloop_store::{
    Error, Result, Store,
    turns::{LEASE, Lease, TurnState, Unread},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub(crate) use self::controls::Controls;
use self::{attachments::Blindness, steps::Unsaved};
use crate::{Assistant, history::History, notes, tools};

const RENEW: Duration = Duration::from_secs(2);

pub(crate) struct Turn {
    pub assistant: Arc<Assistant>,
    /// Carries the trace id of the turn's message.
    pub store: Store,
    pub state: TurnState,
    pub history: History,
    /// The instruction files that this round's results bring, so that parallel reads bring each once.
    pub given_instructions: Mutex<BTreeSet<String>>,
    unsaved: Unsaved,
    blindness: Blindness,
    controls: Arc<Controls>,
}

/// Runs the turn that is due, if any. Returns the history for next time, and whether another turn is due.
pub(crate) async fn run(
    assistant: Arc<Assistant>,
    controls: Arc<Controls>,
    known: Option<History>,
    hand_over: CancellationToken,
) -> (Option<History>, bool) {
    let store = assistant.chat.store.clone();
    let (state, unread) = match store.turns().acquire(controls.conversation).await {
        Ok(Some(taken)) => taken,
        Ok(None) => return (known, false),
        Err(error) => {
            tracing::warn!(%error, "could not begin a turn");
            return (known, false);
        }
    };
    if state.stop_requested {
        controls.stop.cancel();
    }
    let lease = state.lease;
    let span = tracing::info_span!("turn", conversation = %lease.conversation, trace = tracing::field::Empty);
    let history = known.unwrap_or_default();
    let mut turn = Turn {
        assistant,
        store: store.clone(),
        state,
        history,
        given_instructions: Mutex::default(),
        unsaved: Unsaved::beginning_with(unread.as_ref()),
        blindness: Blindness::default(),
        controls: controls.clone(),
    };
    let finished = tokio::select! {
        biased;
        finished = turn.play_to_end(unread).instrument(span) => finished,
        () = keep_lease(&store, lease, &controls) => Err(Error::Fenced),
        () = hand_over.cancelled() => Err(Error::Fenced),
    };
    match finished {
        Ok(more) => (Some(turn.history), more),
        Err(error) => {
            tracing::warn!(conversation = %lease.conversation, %error, "leaving a turn to be resumed");
            let _ = store.turns().release(lease).await;
            (None, false)
        }
    }
}

/// Renews the lease, and passes on a stop. Returns once the lease cannot be relied on.
async fn keep_lease(store: &Store, lease: Lease, controls: &Controls) {
    let renew = || async {
        if store.turns().renew(lease).await? {
            controls.stop.cancel();
        }
        Ok(())
    };
    planloop_store::lease::keep(LEASE, RENEW, &controls.look_now, renew).await;
}

impl Turn {
    pub fn conversation(&self) -> ConversationId {
        self.state.lease.conversation
    }

    pub fn lease(&self) -> &Lease {
        &self.state.lease
    }

    fn daily_limit(&self) -> Option<i64> {
        usage::daily_limit(self.state.daily_tokens, self.assistant.chat.daily_tokens)
    }

    /// Cancelled when the user stops the turn.
    pub fn stop(&self) -> &CancellationToken {
        &self.controls.stop
    }

    /// Waits for `check` to give a value, but no longer than `limit` and not past a stop.
    pub async fn wait_for<T, Check: Future<Output = Result<Option<T>>>>(
        &self,
        limit: Duration,
        check: impl Fn() -> Check,
    ) -> Result<Option<T>> {
        let wait = self
            .store
            .events()
            .wait_for(self.conversation(), limit, check);
        self.controls
            .stop
            .run_until_cancelled(wait)
            .await
            .unwrap_or(Ok(None))
    }

    async fn play_to_end(&mut self, unread: Option<Unread>) -> Result<bool> {
        let played = AssertUnwindSafe(self.play(unread.as_ref())).catch_unwind();
        let (mut reason, mut error) = match played.await {
            Ok(Ok(Ending::Done | Ending::Paused)) => (TurnEnd::Done, None),
            Ok(Ok(Ending::Stopped)) => (TurnEnd::Stopped, None),
            Ok(Ok(Ending::Limit(why))) => (TurnEnd::Limit, Some(why)),
            Ok(Ok(Ending::Failed(error))) => (TurnEnd::Error, Some(error.to_string())),
            Ok(Err(error)) => ending_for(error)?,
            Err(_panic) => (
                TurnEnd::Error,
                Some("planloop hit a bug in this turn; its log has the details.".into()),
            ),
        };
        // The cause of a failure may be in what is unsaved, of which each attempt drops more.
        for _ in 0..2 {
            match self.end(reason, error).await {
                Ok(more) => return Ok(more),
                Err(failure) => (reason, error) = ending_for(failure)?,
            }
        }
        self.end(reason, error).await
    }

    async fn play(&mut self, unread: Option<&Unread>) -> Result<Ending> {
        self.load_history().await?;
        if let Some(unread) = unread {
            self.begin(unread).await?;
        }
        self.renew_history().await?;
        self.load_images().await?;
        self.store
            .usage()
            .require_daily_budget(self.state.user, self.daily_limit())
            .await?;
        let assistant = self.assistant.clone();
        let stop = self.controls.stop.clone();
        tool_loop::run(&assistant.chat.roster.chat, self, &stop).await
    }

    /// Moves the next message, and what happened before it, into the history.
    async fn begin(&mut self, unread: &Unread) -> Result<()> {
        let trigger = unread.events.last().ok_or(Error::Fenced)?;
        if let Some(trace) = unread.trace {
            tracing::Span::current().record("trace", tracing::field::display(trace));
            self.store = self.store.traced(trace);
        }
        if !matches!(
            trigger.body,
            EventBody::UserMessage { .. } | EventBody::RetryRequested
        ) {
            return Err(Refusal::invalid(
                "its stored message cannot be read. Please send it again.",
            )
            .into());
        }
        let has_late_results = self.answer_open_calls();
        self.state.rounds = 0;
        if matches!(trigger.body, EventBody::UserMessage { .. }) {
            self.state.turn_seq = trigger.seq;
        }
        let (text, briefed) = notes::opening_of_turn(self, &unread.events).await?;
        let entry = self.with_attachments(text, &trigger.body).await?;
        self.append(Some(entry), None);
        if has_late_results || briefed.is_some() {
            self.save_step().await?;
        }
        if let Some(session) = briefed {
            self.store
                .sessions()
                .mark_briefed(self.lease(), session)
                .await?;
        }
        Ok(())
    }

    /// A turn that ended in an internal error can leave calls without results, which no provider accepts.
    /// Returns whether there were any.
    fn answer_open_calls(&mut self) -> bool {
        let calls = self
            .history
            .entries
            .last()
            .into_iter()
            .flat_map(Entry::calls);
        let output = ToolOutput::error("This call did not finish.");
        let results: Vec<_> = calls
            .map(|call| ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                output: output.clone(),
            })
            .collect();
        let has_results = !results.is_empty();
        self.append(has_results.then_some(Entry::Results { results }), None);
        has_results
    }

    /// Names a call for good, so that a resumed turn that runs it again finds what it did.
    pub fn call_key(&self, call: &ToolCall) -> String {
        format!("{}:{}", self.state.history_len, call.id)
    }
}

/// A failure that would only repeat ends the turn. Any other leaves it to be resumed.
fn ending_for(error: Error) -> Result<(TurnEnd, Option<String>)> {
    match error {
        Error::Refused(refusal) if refusal.kind == RefusalKind::OverBudget => {
            Ok((TurnEnd::Limit, Some(refusal.message)))
        }
        error if error.is_transient() || matches!(error, Error::Fenced) => Err(error),
        error => {
            let why = format!("planloop could not finish this turn: {error}");
            Ok((TurnEnd::Error, Some(why)))
        }
    }
}

#[async_trait]
impl Host for Turn {
    type Error = Error;

    fn request(&self) -> Request<'_> {
        Request::new(
            &self.history.head.system,
            &self.assistant.tools,
            &self.history.entries,
        )
    }

    fn context_tokens(&self) -> usize {
        self.assistant.chat.roster.chat.settings.context_tokens
    }

    fn limit_reached(&self) -> Option<String> {
        if self.state.rounds.unsigned_abs() >= limits::CHAT_ROUNDS {
            return Some(format!(
                "The turn reached its limit of {} rounds of tool calls.",
                limits::CHAT_ROUNDS
            ));
        }
        (tool_loop::repeats(&self.history.entries) >= limits::SAME_CALLS).then(|| {
            format!(
                "The model made the same call {} times, with the same result.",
                limits::SAME_CALLS
            )
        })
    }

    fn is_parallel(&self, tool: &str) -> bool {
        planloop_repo::tools::is_read_tool(tool) || planloop_repo::history::is_history_tool(tool)
    }

    fn is_quick(&self, tool: &str) -> bool {
        matches!(tool, "Read" | "Glob" | "get_plan_status")
    }

    fn on_progress(&self, progress: Progress) {
        match progress {
            Progress::Begin => self.controls.begin_stream(self.state.last_seq),
            Progress::Text(piece) => self.controls.stream(piece),
            Progress::Waiting { error, pause } => {
                self.controls.void_stream();
                let store = self.store.clone();
                let lease = self.state.lease;
                let error = error.to_owned();
                tokio::spawn(async move {
                    store
                        .waits()
                        .turn_waits(&lease, &error, Utc::now() + pause)
                        .await
                });
            }
            Progress::Blind(why) => self.blindness.note(why),
            Progress::Used(_) => {}
        }
    }

    async fn call(&self, call: &ToolCall) -> Result<ToolOutput> {
        match tools::call(self, call).await {
            Ok(output) => Ok(output),
            Err(error) => Ok(ToolOutput::error(error.into_refusal()?.message)),
        }
    }

    async fn record(&mut self, entry: Option<Entry>, usage: Option<Usage>) -> Result<()> {
        let model_is_next = matches!(entry, Some(Entry::Results { .. }));
        let is_reply = matches!(entry, Some(Entry::Assistant { .. }));
        self.append(entry, usage);
        // A reply is saved with its results, or with the turn's end, unless the loop asks sooner.
        if !is_reply {
            self.save_step().await?;
        }
        let limit = self.daily_limit().filter(|_| model_is_next);
        self.store
            .usage()
            .require_daily_budget(self.state.user, limit)
            .await
    }

    async fn save(&mut self) -> Result<()> {
        self.save_step().await
    }

    async fn make_room(&mut self) -> Result<bool> {
        let is_shorter = self.compact().await?;
        self.load_images().await?;
        Ok(is_shorter)
    }
}
