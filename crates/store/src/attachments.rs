//! The files that are attached to a conversation's messages.

use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{
    attachment::{Attachment, Upload},
    history::Entry,
    ids::{AttachmentId, ConversationId},
    refusal::Refusal,
};
use sqlx::PgExecutor;

use crate::{Entity, Error, Result, Store, tx::Writer};

#[derive(Clone, Copy)]
pub struct Attachments<'a>(pub(crate) &'a Store);

impl Attachments<'_> {
    pub async fn add(self, conversation: ConversationId, mut upload: Upload) -> Result<Attachment> {
        let mut tx = self.0.begin(conversation, Writer::Request).await?;
        upload.fit_among(&list(tx.db(), conversation, false).await?)?;

        let id = AttachmentId::generate();
        sqlx::query!(
            "INSERT INTO attachments VALUES ($1, $2, $3, $4, $5)",
            id.0,
            conversation.0,
            upload.name,
            upload.media_type,
            upload.content
        )
        .execute(tx.db())
        .await?;
        tx.commit().await?;

        Ok(Attachment {
            id,
            name: upload.name,
            media_type: upload.media_type.into(),
            bytes: upload.content.len() as i32,
        })
    }

    pub async fn get(
        self,
        conversation: ConversationId,
        id: AttachmentId,
    ) -> Result<(Attachment, Vec<u8>)> {
        let row = sqlx::query!(
            "SELECT name, media_type, content FROM attachments WHERE id = $1 AND conversation_id = $2",
            id.0,
            conversation.0
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::Attachment))?;
        let attachment = Attachment {
            id,
            name: row.name,
            media_type: row.media_type,
            bytes: row.content.len() as i32,
        };
        Ok((attachment, row.content))
    }

    pub async fn remove_unsent(self, conversation: ConversationId, id: AttachmentId) -> Result<()> {
        let removed = sqlx::query!(
            "DELETE FROM attachments WHERE id = $1 AND conversation_id = $2 AND NOT sent",
            id.0,
            conversation.0
        );
        if removed.execute(&self.0.pool).await?.rows_affected() > 0 {
            return Ok(());
        }
        self.get(conversation, id).await?;
        Err(Refusal::conflict(
            "attachment_sent",
            "It is part of a message, and goes with its conversation.",
        )
        .into())
    }

    /// Those that were sent, and that the plan names.
    pub async fn cited(
        self,
        conversation: ConversationId,
        plan_text: &str,
    ) -> Result<Vec<Attachment>> {
        let mut sent = list(&self.0.pool, conversation, true).await?;
        sent.retain(|attachment| attachment.is_cited_in(plan_text));
        Ok(sent)
    }

    /// Gives each image its content, unless it has that already.
    pub async fn load_images(
        self,
        conversation: ConversationId,
        entries: &mut [Entry],
    ) -> Result<()> {
        for entry in entries {
            let Entry::User { images, .. } = entry else {
                continue;
            };
            for image in images.iter_mut().filter(|image| image.base64.is_none()) {
                let (attachment, content) = self.get(conversation, image.id).await?;
                image.media_type = attachment.media_type;
                image.base64 = Some(BASE64_STANDARD.encode(content).into());
            }
        }
        Ok(())
    }

    /// Keeps these for good, because a message is about to name them.
    pub(crate) async fn send(
        self,
        conversation: ConversationId,
        ids: &[AttachmentId],
    ) -> Result<Vec<Attachment>> {
        let mut sent: Vec<Attachment> = Vec::new();
        for id in ids {
            let marked = sqlx::query_as!(
                Attachment,
                r#"UPDATE attachments SET sent = true WHERE id = $1 AND conversation_id = $2
                RETURNING id, name, media_type, octet_length(content) AS "bytes!""#,
                id.0,
                conversation.0
            );
            let unknown = || {
                Refusal::invalid(format!(
                    "This conversation has no attachment {id}. Upload it again."
                ))
            };
            let attachment = marked
                .fetch_optional(&self.0.pool)
                .await?
                .ok_or_else(unknown)?;
            if !sent.contains(&attachment) {
                sent.push(attachment);
            }
        }
        Ok(sent)
    }
}

async fn list(
    db: impl PgExecutor<'_>,
    conversation: ConversationId,
    only_sent: bool,
) -> Result<Vec<Attachment>> {
    let all = sqlx::query_as!(
        Attachment,
        r#"SELECT id, name, media_type, octet_length(content) AS "bytes!" FROM attachments
        WHERE conversation_id = $1 AND (sent OR NOT $2) ORDER BY id"#,
        conversation.0,
        only_sent
    );
    Ok(all.fetch_all(db).await?)
}
