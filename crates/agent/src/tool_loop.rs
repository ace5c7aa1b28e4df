//! Ask the model, run the tools that it calls, and repeat until it has no more calls.
//!
//! The loop keeps nothing of its own: what to do next follows from the last entry of the history. A turn that
//! was cut short by a crash is resumed by running the loop again.

mod results;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use planloop_domain::{
    history::{Block, Entry, ToolCall, ToolOutput, ToolResult},
    limits,
    usage::Usage,
};
use tokio_util::sync::CancellationToken;

pub use self::results::repeats;
use crate::model::{Model, ModelError, Progress, Reply, Request, Stop};
use crate::summary::is_crowded;

/// How long a reply may stay unsaved, and so unseen, in the hope of being saved with its results.
const QUICK: Duration = Duration::from_millis(50);

/// The owner of a history and of the tools: a chat turn, or a run.
#[async_trait]
pub trait Host: Send + Sync {
    /// A failure that ends the loop without an answer for the model.
    type Error: Send;

    fn request(&self) -> Request<'_>;

    fn context_tokens(&self) -> usize;

    /// Why the model may not be asked again, if it may not.
    fn limit_reached(&self) -> Option<String>;

    /// Whether calls of this tool may run at the same time as their neighbours.
    fn is_parallel(&self, tool: &str) -> bool;

    /// Whether this tool changes nothing, and as a rule answers at once.
    fn is_quick(&self, _tool: &str) -> bool {
        false
    }

    /// Whether a tool has asked for the loop to end.
    fn is_paused(&self) -> bool {
        false
    }

    fn on_progress(&self, _progress: Progress) {}

    /// The last chance to add to the history before the model is called.
    async fn before_call(&mut self) {}

    async fn call(&self, call: &ToolCall) -> Result<ToolOutput, Self::Error>;

    /// Appends to the history. A call that gave nothing has usage, but no entry.
    async fn record(
        &mut self,
        entry: Option<Entry>,
        usage: Option<Usage>,
    ) -> Result<(), Self::Error>;

    /// Makes what was recorded outlast a crash, if `record` has put that off.
    async fn save(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Replaces the history with a shorter one. Returns whether it could.
    async fn make_room(&mut self) -> Result<bool, Self::Error>;
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Done,
    Stopped,
    Paused,
    Limit(String),
    Failed(ModelError),
}

/// However it ends, short of an error from the host, every call in the history has its result.
pub async fn run<H: Host>(
    model: &dyn Model,
    host: &mut H,
    stop: &CancellationToken,
) -> Result<Ending, H::Error> {
    let mut made_room = false;
    let mut too_long = false;
    loop {
        let request = host.request();
        let after_user = matches!(request.entries.last(), Some(Entry::User { .. }));
        if let Some(last @ Entry::Assistant { .. }) = request.entries.last() {
            let calls: Vec<_> = last.calls().cloned().collect();
            if calls.is_empty() {
                return Ok(Ending::Done);
            }
            let mut results = answer(host, &calls, stop).await?;
            results::fit(&mut results, host.context_tokens());
            host.record(Some(Entry::Results { results }), None).await?;
        }
        if stop.is_cancelled() {
            return Ok(Ending::Stopped);
        }
        if host.is_paused() {
            return Ok(Ending::Paused);
        }
        if let Some(why) = host.limit_reached() {
            return Ok(Ending::Limit(why));
        }
        if too_long || !made_room && is_crowded(&host.request(), host.context_tokens()) {
            made_room = true;
            match stop
                .run_until_cancelled(host.make_room())
                .await
                .transpose()?
            {
                None => return Ok(Ending::Stopped),
                Some(false) if too_long && !stop.is_cancelled() => {
                    return Ok(Ending::Failed(ModelError::ContextTooLong));
                }
                Some(_) => {}
            }
        }

        host.before_call().await;
        let mut shown = String::new();
        let mut used = None;
        let mut on_progress = |progress: Progress| {
            match progress {
                Progress::Begin => shown.clear(),
                Progress::Text(piece) => shown.push_str(piece),
                Progress::Used(so_far) => used = Some(so_far).filter(|usage| usage.total() > 0),
                Progress::Blind(_) | Progress::Waiting { .. } => {}
            }
            host.on_progress(progress);
        };
        let reply = match stop
            .run_until_cancelled(model.reply(&host.request(), &mut on_progress))
            .await
        {
            Some(Ok(reply)) => reply,
            Some(Err(error)) => {
                if used.is_some() {
                    host.record(None, used).await?;
                }
                if error != ModelError::ContextTooLong || too_long {
                    return Ok(Ending::Failed(error));
                }
                too_long = true;
                continue;
            }
            None => {
                // The user has read this much, so the model must know that it said it.
                let said = Some(shown).filter(|text| !text.trim().is_empty());
                host.record(
                    said.map(|text| Entry::Assistant {
                        blocks: vec![Block::Text { text }],
                    }),
                    used,
                )
                .await?;
                return Ok(Ending::Stopped);
            }
        };
        made_room = false;
        too_long = false;
        let usage = reply.usage;
        let (entry, ending) = settle(reply, after_user);
        host.record(entry, Some(usage)).await?;
        if let Some(ending) = ending {
            return Ok(ending);
        }
    }
}

/// The entry to keep of a reply, and the ending if the loop cannot simply go on from that entry.
fn settle(
    Reply {
        mut blocks, stop, ..
    }: Reply,
    after_user: bool,
) -> (Option<Entry>, Option<Ending>) {
    if matches!(stop, Stop::Other(_)) {
        blocks.retain(|block| !matches!(block, Block::Call(_)));
    }
    let mut calls = 0;
    for block in &mut blocks {
        if let Block::Call(call) = block {
            calls += 1;
            if stop == Stop::Cut {
                call.fault = Some(
                    "Not run: the reply reached the output limit. Do less in one reply.".into(),
                );
            } else if calls > limits::CALLS_PER_REPLY {
                call.fault = Some(format!(
                    "Not run: one reply may make {} calls.",
                    limits::CALLS_PER_REPLY
                ));
            }
        }
    }
    let is_empty = calls == 0
        && !blocks
            .iter()
            .any(|block| matches!(block, Block::Text { .. }));
    let ending = match stop {
        Stop::Other(reason) => Some(Ending::Failed(ModelError::Permanent(format!(
            "The model stopped early ({reason})."
        )))),
        Stop::Cut if calls == 0 => Some(Ending::Limit(
            "The reply reached the model's output limit.".into(),
        )),
        Stop::Finished if is_empty && after_user => Some(Ending::Failed(ModelError::transient(
            "The model sent an empty reply.",
        ))),
        Stop::Finished if is_empty => Some(Ending::Done),
        Stop::Finished | Stop::Cut => None,
    };
    ((!is_empty).then_some(Entry::Assistant { blocks }), ending)
}

/// The reply that made the calls is saved first, unless they change nothing and are over at once.
async fn answer<H: Host>(
    host: &mut H,
    calls: &[ToolCall],
    stop: &CancellationToken,
) -> Result<Vec<ToolResult>, H::Error> {
    if calls.iter().all(|call| host.is_quick(&call.name))
        && let Ok(Ok(results)) = tokio::time::timeout(QUICK, run_calls(host, calls, stop)).await
    {
        return Ok(results);
    }
    host.save().await?;
    run_calls(host, calls, stop).await
}

/// Runs the calls in order, except that neighbours which only read run together.
async fn run_calls<H: Host>(
    host: &H,
    calls: &[ToolCall],
    stop: &CancellationToken,
) -> Result<Vec<ToolResult>, H::Error> {
    let mut results = Vec::new();
    for group in calls.chunk_by(|a, b| host.is_parallel(&a.name) && host.is_parallel(&b.name)) {
        results.extend(try_join_all(group.iter().map(|call| run_call(host, call, stop))).await?);
    }
    Ok(results)
}

async fn run_call<H: Host>(
    host: &H,
    call: &ToolCall,
    stop: &CancellationToken,
) -> Result<ToolResult, H::Error> {
    let output = if let Some(fault) = &call.fault {
        ToolOutput::error(fault)
    } else if !host
        .request()
        .tools
        .iter()
        .any(|tool| tool.name == call.name)
    {
        let names: Vec<_> = host
            .request()
            .tools
            .iter()
            .map(|tool| tool.name.clone())
            .collect();
        ToolOutput::error(format!(
            "There is no tool named {}. The tools are {}.",
            call.name,
            names.join(", ")
        ))
    } else if host.is_paused() {
        ToolOutput::error("Not run: a question was put to the user first.")
    } else {
        let finished = tokio::select! {
            biased;
            () = stop.cancelled() => None,
            output = host.call(call) => Some(output?),
        };
        finished.unwrap_or_else(|| {
            ToolOutput::error(
                "Stopped before this call finished. It may have taken effect in part.",
            )
        })
    };
    Ok(ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        output,
    })
}
