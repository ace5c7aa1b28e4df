//! Summarises the part of a conversation's model history that no summary covers yet.

use async_trait::async_trait;
use planloop_agent::summary::summarise;
use planloop_domain::{history::unseen_tail, ids::ConversationId, job::Queue};
use planloop_store::usage::Purpose;

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::failure::Result;

pub(super) struct Compact(pub ConversationId);

#[async_trait]
impl Handler for Compact {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Summaries,
            attempts: 5,
            time_limit: TimeLimit::Minutes(30),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let store = &context.store;
        let mut history = store.histories().unsummarised(self.0).await?;
        history
            .entries
            .truncate(history.entries.len() - unseen_tail(&history.entries));
        if history.entries.is_empty() {
            return Ok(Next::Done);
        }

        let roster = &context.workers.roster;
        // One model must read each part, and the other the summary.
        let context_tokens = roster
            .summary
            .settings
            .context_tokens
            .min(roster.chat.settings.context_tokens);
        let mut spent = Vec::new();
        let earlier = history.summary.as_deref();
        let summary = summarise(
            &roster.summary,
            earlier,
            &history.entries,
            context_tokens,
            &mut spent,
        )
        .await;
        for usage in spent {
            store
                .usage()
                .record(history.user, Purpose::Summary(self.0), usage)
                .await?;
        }

        let covers = history.from + history.entries.len() as i64;
        store
            .histories()
            .save_summary(&context.claim, self.0, covers, &summary?)
            .await?;
        Ok(Next::Done)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let warning = format!("Earlier messages could not be summarised. {error}");
        context
            .store
            .events()
            .warn(&context.claim, self.0, &warning)
            .await
    }
}
