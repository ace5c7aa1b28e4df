//! Summarises the part of a conversation's model history that no summary covers yet.

use planloop_agent::summary::summarise;
use planloop_domain::{history::Entry, ids::ConversationId};
use planloop_store::usage::Purpose;

use super::{Context, Next};
use crate::failure::Result;

pub(super) async fn run(context: &Context<'_>, conversation: ConversationId) -> Result<Next> {
    let (store, model) = (&context.store, &context.workers.model);
    let mut history = store.unsummarised(conversation).await?;
    // A call must stay with its result, and a message that is still to be answered stays in the user's own words.
    history.entries.pop_if(|last| last.calls().next().is_some());
    history.entries.pop_if(|last| matches!(last, Entry::User { .. }));
    if history.entries.is_empty() {
        return Ok(Next::Done);
    }
    let mut spent = Vec::new();
    let summary =
        summarise(model, history.summary.as_deref(), &history.entries, model.settings.context_tokens, &mut spent).await;
    for usage in spent {
        store.record_usage(history.user, Purpose::Summary(conversation), usage).await?;
    }
    store.save_summary(conversation, history.from + history.entries.len() as i64, &summary?).await?;
    Ok(Next::Done)
}
