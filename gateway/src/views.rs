//! What the API sends of conversations, sessions, tasks and runs. Fields are added here, and never taken away.

mod events;
mod run;
mod session;
mod task;

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use planloop_domain::{access::Seat, conversation, ids::ConversationId, waiting};
use planloop_store::Store;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

pub(crate) use self::{
    events::events,
    run::Run,
    session::{Session, session, sessions},
    task::{PlanText, Task, task, tasks},
};
use crate::problem::Result;

/// What holds work up at this moment.
#[derive(Serialize, ToSchema)]
pub(crate) struct Waiting {
    reason: String,
    /// When it is tried again. Null where nobody knows.
    #[schema(required)]
    until: Option<DateTime<Utc>>,
}

/// What each of some conversations, sessions or tasks waits for.
#[derive(Default)]
struct Waits(HashMap<Uuid, waiting::Waiting>);

impl Waits {
    async fn of(store: &Store, ids: impl Iterator<Item = Uuid>) -> Result<Self> {
        let ids: Vec<_> = ids.collect();
        Ok(if ids.is_empty() {
            Self::default()
        } else {
            Self(store.waits().of(&ids).await?)
        })
    }

    fn take(&mut self, id: Uuid) -> Option<Waiting> {
        self.0.remove(&id).map(|waiting| Waiting {
            reason: waiting.reason,
            until: waiting.until,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Conversation {
    id: ConversationId,
    /// The name of the user whose it is.
    owner: String,
    /// The caller's.
    role: Seat,
    /// The start of the first message, until it is renamed. Null while there is no message.
    title: Option<String>,
    /// The `seq` of the newest event.
    last_seq: i64,
    /// A turn is running, or a message waits for one.
    busy: bool,
    /// What its turn waits for.
    waiting: Option<Waiting>,
    created_at: DateTime<Utc>,
    /// When the user last wrote.
    updated_at: DateTime<Utc>,
}

pub(crate) async fn conversations(
    store: &Store,
    all: Vec<conversation::Conversation>,
) -> Result<Vec<Conversation>> {
    let mut waits = Waits::of(store, all.iter().filter(|one| one.busy).map(|one| one.id.0)).await?;
    let view = |one: conversation::Conversation| Conversation {
        id: one.id,
        owner: one.owner,
        role: one.seat,
        title: one.title,
        last_seq: one.last_seq,
        busy: one.busy,
        waiting: waits.take(one.id.0),
        created_at: one.created_at,
        updated_at: one.updated_at,
    };
    Ok(all.into_iter().map(view).collect())
}

pub(crate) async fn conversation(
    store: &Store,
    one: conversation::Conversation,
) -> Result<Conversation> {
    Ok(conversations(store, vec![one]).await?.remove(0))
}
