//! The people with whom a conversation is shared.

use planloop_domain::{
    access::Seat,
    audit::Act,
    conversation::Member,
    event::{EventBody, Level},
    ids::{ConversationId, UserId},
    inbox::InboxEntry,
    input::require_at_most,
    limits,
    refusal::Refusal,
    user::User,
    workflow::session::ask_reviewers,
};
use serde_json::json;

use crate::{
    Result, Store,
    error::decode,
    inbox, sessions,
    tx::{Tx, Writer},
};

#[derive(Clone, Copy)]
pub struct Members<'a>(pub(crate) &'a Store);

impl Members<'_> {
    /// By name, without the owner.
    pub async fn of(self, conversation: ConversationId) -> Result<Vec<Member>> {
        let rows = sqlx::query!(
            "SELECT id, name, m.role FROM members m JOIN users ON id = user_id WHERE conversation_id = $1 ORDER BY lower(name)",
            conversation.0
        );
        let members = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(Member {
                id: row.id.into(),
                name: row.name,
                seat: decode("members.role", &row.role)?,
            })
        });
        members.collect()
    }

    /// Harmless to repeat. A new reviewer is asked for any plan that waits.
    pub async fn set(self, conversation: ConversationId, user: &User, seat: Seat) -> Result<()> {
        let mut tx = self.0.begin(conversation, Writer::Request).await?;
        if tx.user == user.id {
            return Err(Refusal::invalid("That is the conversation's owner.").into());
        }
        let others = sqlx::query_scalar!(
            r#"INSERT INTO members VALUES ($1, $2, $3)
               ON CONFLICT (conversation_id, user_id) DO UPDATE SET role = $3 WHERE members.role <> $3
               RETURNING (SELECT count(*) FROM members WHERE conversation_id = $1 AND user_id <> $2) AS "others!""#,
            conversation.0,
            user.id.0,
            seat.to_string()
        );
        let Some(others) = others.fetch_optional(tx.db()).await? else {
            return Ok(());
        };
        require_at_most(
            "viewers and reviewers",
            others as usize + 1,
            limits::MEMBERS,
        )?;

        if let Some(session) = sessions::load_latest(tx.db(), conversation).await? {
            tx.carry_out(vec![ask_reviewers(&session)]).await?;
        }
        let details = json!({ "conversation_id": conversation, "user": user.name, "role": seat });
        tx.record(Act::new("conversation.share", details)).await?;
        tx.emit(&EventBody::Notice {
            level: Level::Info,
            text: format!("Shared with {} as a {seat}.", user.name),
        })?;
        tx.commit().await
    }

    /// Harmless to repeat. An approval that they have given stands.
    pub async fn remove(self, conversation: ConversationId, user: &User) -> Result<()> {
        let mut tx = self.0.begin(conversation, Writer::Request).await?;
        let item = sqlx::query_scalar!(
            "DELETE FROM members WHERE conversation_id = $1 AND user_id = $2 RETURNING inbox_id",
            conversation.0,
            user.id.0
        );
        let Some(item) = item.fetch_optional(tx.db()).await? else {
            return Ok(());
        };
        inbox::set(&mut tx, user.id, item, None).await?;
        tx.record(Act::new(
            "conversation.unshare",
            json!({ "conversation_id": conversation, "user": user.name }),
        ))
        .await?;
        tx.emit(&EventBody::Notice {
            level: Level::Info,
            text: format!("No longer shared with {}.", user.name),
        })?;
        tx.commit().await
    }
}

pub(crate) async fn ask_for_reviews(
    tx: &mut Tx<'_>,
    entry: Option<InboxEntry>,
    approved: &[UserId],
) -> Result<()> {
    let members = sqlx::query!(
        r#"SELECT user_id, inbox_id, role = 'reviewer' AS "reviews!" FROM members WHERE conversation_id = $1"#,
        tx.conversation.0
    );
    for member in members.fetch_all(tx.db()).await? {
        let user = member.user_id.into();
        let entry = entry
            .clone()
            .filter(|_| member.reviews && !approved.contains(&user));
        inbox::set(tx, user, member.inbox_id, entry).await?;
    }
    Ok(())
}
