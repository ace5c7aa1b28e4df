//! Giving the model what a message has attached, and telling the user when it cannot see that.

use std::sync::OnceLock;

use planloop_domain::{
    attachment::Attachment,
    event::{EventBody, Level},
    history::Entry,
    text,
};
use planloop_store::Result;

use super::Turn;

impl Turn {
    /// The entry for `text`, with whatever `message` has attached.
    pub(super) async fn with_attachments(
        &self,
        mut text: String,
        message: &EventBody,
    ) -> Result<Entry> {
        let EventBody::UserMessage { attachments, .. } = message else {
            return Ok(Entry::user(text));
        };
        let room =
            Attachment::room_in_context(self.assistant.chat.roster.chat.settings.context_tokens);
        for attachment in attachments {
            let (_, content) = self
                .store
                .attachments()
                .get(self.conversation(), attachment.id)
                .await?;
            text.extend(["\n\n", &attachment.for_model(&content, room)]);
        }
        Ok(Entry::User {
            text,
            images: attachments.iter().filter_map(Attachment::image).collect(),
        })
    }

    pub(super) async fn load_images(&mut self) -> Result<()> {
        let conversation = self.conversation();
        self.store
            .attachments()
            .load_images(conversation, &mut self.history.entries)
            .await
    }
}

/// Why this turn's calls go without their images, if they do.
#[derive(Default)]
pub(super) struct Blindness {
    cause: OnceLock<String>,
    is_told: bool,
}

impl Blindness {
    pub fn note(&self, cause: &str) {
        self.cause.get_or_init(|| text::one_line(cause, 400));
    }

    /// Once, and only in the turn of a message that has images.
    pub fn take_notice(&mut self, history: &[Entry]) -> Option<EventBody> {
        let cause = self.cause.get().filter(|_| !self.is_told)?;
        self.is_told = true;
        let message = history
            .iter()
            .rfind(|entry| matches!(entry, Entry::User { .. }))?;
        (!message.images().is_empty()).then(|| EventBody::Notice {
            level: Level::Warning,
            text: format!("The model cannot see images, so it has only your words. {cause}"),
        })
    }
}
