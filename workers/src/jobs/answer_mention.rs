//! Answers a `/planloop` comment on an issue: opens its author's conversation, and replies with the link.

use async_trait::async_trait;
use planloop_domain::{
    forge_text,
    ids::{ConversationId, MentionId, UserId},
    issue::Mention,
    job::Queue,
};

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{Workers, failure::Result};

pub(super) struct AnswerMention(pub MentionId);

#[async_trait]
impl Handler for AnswerMention {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 12,
            time_limit: TimeLimit::Minutes(5),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let workers = context.workers;
        let (mention, conversation) = context.store.mentions().get(self.0).await?;
        let Mention {
            repo,
            issue,
            author,
            comment,
            ..
        } = &mention;
        let conversation = match conversation {
            Some(opened) => Some(opened),
            None if !author.is_empty() && workers.forge.can_write(repo, author).await? => {
                self.open_conversation(context, &mention).await?
            }
            None => return Ok(Next::Done),
        };

        let link = conversation.map(|id| workers.link(&format!("conversations/{id}")));
        let reply = forge_text::mention_reply(*comment, link.as_deref(), &workers.link("account"));
        let marker = reply.lines().next().unwrap_or_default();
        if workers
            .own_comments(repo, issue.number, marker)
            .await?
            .is_empty()
        {
            workers.forge.comment(repo, issue.number, &reply).await?;
        }
        Ok(Next::Done)
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        let (mention, Some(conversation)) = context.store.mentions().get(self.0).await? else {
            return Ok(());
        };
        let warning = format!("planloop could not reply on {}. {error}", mention.issue.url);
        context
            .store
            .events()
            .warn(&context.claim, conversation, &warning)
            .await
    }
}

impl AnswerMention {
    /// `None` if its author is no user of planloop.
    async fn open_conversation(
        &self,
        context: &Context<'_>,
        mention: &Mention,
    ) -> Result<Option<ConversationId>> {
        let Context {
            workers,
            store,
            claim,
        } = context;
        let Some(user) = user_behind(workers, mention).await? else {
            return Ok(None);
        };
        let issue = workers
            .forge
            .issue(&mention.repo, mention.issue.number)
            .await?;
        let opened = store
            .mentions()
            .open_conversation(claim, self.0, mention, user, &issue.title)
            .await?;
        Ok(Some(opened))
    }
}

/// A linked account's login may have passed to someone else since it was last seen.
async fn user_behind(
    workers: &Workers,
    Mention { repo, author, .. }: &Mention,
) -> Result<Option<UserId>> {
    for person in workers.store.accounts().with_forge_login(author).await? {
        let Some(account) = person.on_forge else {
            return Ok(Some(person.id));
        };
        let profile = workers.forge.profile(repo, &account.id).await?;
        if profile.is_some_and(|profile| profile.login.eq_ignore_ascii_case(author)) {
            return Ok(Some(person.id));
        }
    }
    Ok(None)
}
