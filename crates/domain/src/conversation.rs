use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{
    access::Seat,
    ids::{AttachmentId, ConversationId, SessionId, UserId},
    input::{require_at_most, require_text},
    limits,
    refusal::Refusal,
    text,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Conversation {
    pub id: ConversationId,
    pub owner_id: UserId,
    pub owner: String,
    /// That of the user who asked for it.
    pub seat: Seat,
    /// The keys of the repositories that it has shown anything of.
    pub repos: Vec<String>,
    /// The start of the first message, until it is renamed.
    pub title: Option<String>,
    /// The `seq` of the newest event.
    pub last_seq: i64,
    /// A turn is running, or a message waits for one.
    pub busy: bool,
    pub created_at: DateTime<Utc>,
    /// When the user last wrote.
    pub updated_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NewMessage {
    pub text: String,
    /// Chosen by the client. Sending the same one again stores nothing.
    pub client_id: String,
    /// The newest event that the author had been shown. Without it, all earlier events count as shown.
    pub seen_seq: Option<i64>,
    /// Uploaded to this conversation. With any, the text may be empty.
    #[serde(default)]
    pub attachments: Vec<AttachmentId>,
}

impl NewMessage {
    pub fn validate(&self) -> Result<(), Refusal> {
        require_at_most(
            "attachments in the message",
            self.attachments.len(),
            limits::ATTACHMENTS_PER_MESSAGE,
        )?;
        if self.attachments.is_empty() || !self.text.is_empty() {
            require_text("text", &self.text, limits::MESSAGE)?;
        }
        require_text("client_id", &self.client_id, limits::CLIENT_ID)?;
        if self.seen_seq.is_some_and(|seq| seq < 0) {
            return Err(Refusal::invalid("`seen_seq` must not be negative."));
        }
        Ok(())
    }
}

/// Someone with whom a conversation is shared.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub id: UserId,
    pub name: String,
    pub seat: Seat,
}

/// The step of a plan that a message comments on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StepRef {
    pub session_id: SessionId,
    pub revision: i32,
    /// From 1.
    pub step: usize,
}

/// A conversation's first title. A link is given by its path, which is the part that tells two titles apart.
pub fn title_from(first_message: &str) -> String {
    const CHARACTERS: usize = 80;
    let whole = text::one_line(first_message, limits::TITLE * 5);
    if whole.chars().count() <= CHARACTERS {
        return whole;
    }
    let shorten = |word: &str| match Url::parse(word) {
        Ok(url) if url.scheme().starts_with("http") && url.path().len() > 1 => {
            url.path()[1..].to_owned()
        }
        _ => word.to_owned(),
    };
    let words: Vec<_> = whole.split(' ').map(shorten).collect();
    text::one_line(&words.join(" "), CHARACTERS)
}
