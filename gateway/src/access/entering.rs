//! How a route gets at a conversation, a session or a task: only together with what the caller may do there.

use planloop_domain::{
    access::{Grant, Seat, SessionAction},
    conversation::Conversation,
    ids::{ConversationId, SessionId, TaskId},
    session::Session,
    task::{Task, TaskAction},
};
use planloop_store::{Entity, Error, access::Freshness};
use uuid::Uuid;

use super::Caller;
use crate::problem::Result;

impl Caller {
    pub(crate) async fn conversation(&self, id: Uuid) -> Result<(Conversation, Grant)> {
        self.enter(id.into(), Freshness::Recent, Entity::Conversation)
            .await
    }

    /// Refused for a viewer or a reviewer.
    pub(crate) async fn own_conversation(&self, id: Uuid) -> Result<ConversationId> {
        let (conversation, grant) = self.conversation(id).await?;
        grant.seat.require_owner()?;
        Ok(conversation.id)
    }

    pub(crate) async fn session(&self, id: Uuid) -> Result<(Session, Grant)> {
        let session = self.store.sessions().get(SessionId(id)).await?;
        let (_, grant) = self
            .enter(session.conversation_id, Freshness::Recent, Entity::Session)
            .await?;
        Ok((session, grant))
    }

    /// For an act, the forge is asked afresh.
    pub(crate) async fn session_for(
        &self,
        action: SessionAction,
        id: Uuid,
    ) -> Result<(Session, Grant)> {
        let session = self.store.sessions().get(SessionId(id)).await?;
        let (_, grant) = self
            .enter(session.conversation_id, Freshness::Now, Entity::Session)
            .await?;
        grant.allow_on_session(action, &session.repo)?;
        Ok((session, grant))
    }

    pub(crate) async fn task(&self, id: Uuid) -> Result<(Task, Grant)> {
        let task = self.store.tasks().get(TaskId(id)).await?;
        let (_, grant) = self
            .enter(task.conversation_id, Freshness::Recent, Entity::Task)
            .await?;
        Ok((task, grant))
    }

    pub(crate) async fn task_for(&self, action: TaskAction, id: Uuid) -> Result<(Task, Grant)> {
        let task = self.store.tasks().get(TaskId(id)).await?;
        let (_, grant) = self
            .enter(task.conversation_id, Freshness::Now, Entity::Task)
            .await?;
        grant.allow_on_task(action, &task.repo)?;
        Ok((task, grant))
    }

    /// `entered`, or `None` for an owner whom the forge keeps out. They can still stop what runs at their cost, unseen.
    pub(crate) async fn even_unseen<T>(
        &self,
        conversation: ConversationId,
        entered: Result<T>,
    ) -> Result<Option<T>> {
        let Err(problem) = entered else {
            return entered.map(Some);
        };
        match self
            .store
            .conversations()
            .get_for(self.user.id, conversation)
            .await
        {
            Ok(own) if own.seat == Seat::Owner => Ok(None),
            _ => Err(problem),
        }
    }

    /// What the caller may not see is not found, in the same words as `sought` that does not exist.
    async fn enter(
        &self,
        id: ConversationId,
        freshness: Freshness,
        sought: Entity,
    ) -> Result<(Conversation, Grant)> {
        let entered = self.store.access().enter(self.user.id, id, freshness).await;
        Ok(entered.map_err(|error| match error {
            Error::NotFound(_) => Error::NotFound(sought),
            error => error,
        })?)
    }
}
