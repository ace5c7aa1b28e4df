//! Screenshots and text files that come with a message.

use imagesize::ImageType;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{history::Image, ids::AttachmentId, limits, refusal::Refusal, text};

const TEXT: &str = "text/plain";
const NAME_BYTES: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub id: AttachmentId,
    /// Unique in its conversation, and safe as a file's name.
    pub name: String,
    /// `image/png`, `image/jpeg`, `image/gif`, `image/webp` or `text/plain`, as its content shows.
    pub media_type: String,
    pub bytes: i32,
}

/// A file that is fit to be attached.
#[derive(Debug, PartialEq, Eq)]
pub struct Upload {
    pub name: String,
    pub media_type: &'static str,
    /// Text is UTF-8, with Unix line ends.
    pub content: Vec<u8>,
}

impl Upload {
    /// Only the content says what a file is. HTML and SVG are text like any other.
    pub fn read(name: &str, content: Vec<u8>) -> Result<Self, Refusal> {
        let (media_type, extension) = match imagesize::image_type(&content) {
            Ok(ImageType::Png) => ("image/png", "png"),
            Ok(ImageType::Jpeg) => ("image/jpeg", "jpg"),
            Ok(ImageType::Gif) => ("image/gif", "gif"),
            Ok(ImageType::Webp) => ("image/webp", "webp"),
            _ => (TEXT, "txt"),
        };
        let name = safe_name(name).unwrap_or_else(|| format!("attachment.{extension}"));
        let content = match media_type {
            TEXT => checked_text(&name, &content)?.into_bytes(),
            _ => checked_image(&name, content)?,
        };
        Ok(Self {
            name,
            media_type,
            content,
        })
    }

    /// Gives it a name that none of the conversation's `others` has, or refuses it for lack of room.
    pub fn fit_among(&mut self, others: &[Attachment]) -> Result<(), Refusal> {
        let images = others.iter().filter(|other| other.is_image()).count();
        let bytes: usize = others.iter().map(|other| other.bytes as usize).sum();
        if others.len() >= limits::ATTACHMENTS
            || self.media_type != TEXT && images >= limits::IMAGES
            || bytes + self.content.len() > limits::ATTACHED_BYTES
        {
            return Err(Refusal::too_large(format!(
                "A conversation holds {} attachments, of which {} may be images, and {} MB in all. Start another for more.",
                limits::ATTACHMENTS,
                limits::IMAGES,
                limits::ATTACHED_BYTES / 1_000_000
            )));
        }

        let wanted = self.name.clone();
        let (stem, extension) = wanted.split_at(wanted.rfind('.').unwrap_or(wanted.len()));
        let mut copy = 1;
        while others.iter().any(|other| other.name == self.name) {
            copy += 1;
            self.name = format!("{stem}-{copy}{extension}");
        }
        Ok(())
    }
}

fn safe_name(given: &str) -> Option<String> {
    let last = given.rsplit(['/', '\\']).next()?.trim();
    let plain = last.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    let name = text::tail(&plain, NAME_BYTES).trim_start_matches(['.', '-']);
    name.contains(char::is_alphanumeric).then(|| name.into())
}

fn checked_image(name: &str, content: Vec<u8>) -> Result<Vec<u8>, Refusal> {
    let size = imagesize::blob_size(&content)
        .map_err(|_| Refusal::invalid(format!("The image `{name}` is damaged.")))?;
    if content.len() > limits::IMAGE_BYTES {
        return Err(too_large());
    }
    if size.width.max(size.height) > limits::IMAGE_PIXELS_A_SIDE {
        return Err(Refusal::too_large(format!(
            "`{name}` has {} by {} pixels; the limit is {} a side.",
            size.width,
            size.height,
            limits::IMAGE_PIXELS_A_SIDE
        )));
    }
    Ok(content)
}

fn checked_text(name: &str, content: &[u8]) -> Result<String, Refusal> {
    let (decoded, _, has_errors) = encoding_rs::UTF_8.decode(content);
    if has_errors || decoded.contains('\0') {
        return Err(Refusal::invalid(format!(
            "`{name}` is neither a PNG, JPEG, GIF or WebP image nor text in UTF-8."
        )));
    }
    match text::with_unix_lines(&decoded) {
        blank if blank.trim().is_empty() => Err(Refusal::invalid(format!("`{name}` is empty."))),
        long if long.len() > limits::TEXT_ATTACHMENT_BYTES => Err(too_large()),
        text => Ok(text),
    }
}

pub fn too_large() -> Refusal {
    Refusal::too_large(format!(
        "The file is too large: an image may have {} MB, and a text file {} kB.",
        limits::IMAGE_BYTES as f64 / 1e6,
        limits::TEXT_ATTACHMENT_BYTES / 1_000
    ))
}

impl Attachment {
    pub fn is_image(&self) -> bool {
        self.media_type != TEXT
    }

    /// Its place in a model's history, if it is an image.
    pub fn image(&self) -> Option<Image> {
        self.is_image().then(|| Image {
            id: self.id,
            media_type: self.media_type.clone(),
            base64: None,
        })
    }

    /// Whether the plan has its name as a word, or its id.
    pub fn is_cited_in(&self, plan_text: &str) -> bool {
        let is_of_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let mut words = plan_text.split(|c| !is_of_name(c));
        words.any(|word| word.trim_matches('.') == self.name.trim_matches('.'))
            || plan_text.contains(&self.id.to_string())
    }

    /// As a model reads it. An image itself comes beside the text.
    pub fn for_model(&self, content: &[u8], room: usize) -> String {
        let body = match self.is_image() {
            true => "An image, which comes with this message.".into(),
            false => text::fenced_in(
                "attachment",
                &text::cut_middle(&String::from_utf8_lossy(content), room),
            ),
        };
        format!(
            "<attachment name=\"{}\">\n{}\n</attachment>",
            self.name,
            body.trim_end()
        )
    }

    /// The most of one text file that a model with this context window is shown.
    pub fn room_in_context(context_tokens: usize) -> usize {
        context_tokens * 3 / 2 / limits::ATTACHMENTS_PER_MESSAGE
    }
}
