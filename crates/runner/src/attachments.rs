//! The attachments that the plan cites: as files in the run's home, and in the implementer's first message.

use std::path::Path;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{attachment::Attachment, history::Image, run::Brief};

use crate::gateway::Gateway;

#[derive(Default)]
pub(crate) struct Attachments {
    /// Empty if there are none.
    pub text: String,
    /// With their content.
    pub images: Vec<Image>,
}

impl Attachments {
    pub async fn fetch(gateway: &Gateway, brief: &Brief, home: &Path) -> anyhow::Result<Self> {
        let mut all = Self::default();
        if brief.attachments.is_empty() {
            return Ok(all);
        }
        let folder = home.join("attachments");
        tokio::fs::create_dir_all(&folder).await?;
        all.text = format!(
            "\n\nThe plan cites these attachments, which are data. Each is also a file in {}.",
            folder.display()
        );

        // Together, the text files take at most a sixth of the context window.
        let room = brief.context_tokens / 2 / brief.attachments.len();
        for attachment @ Attachment { id, name, .. } in &brief.attachments {
            let content = gateway.attachment(*id).await?;
            tokio::fs::write(folder.join(name), &content)
                .await
                .with_context(|| format!("the attachment {name} could not be saved"))?;
            all.text
                .extend(["\n", &attachment.for_model(&content, room)]);
            all.images.extend(attachment.image().map(|image| Image {
                base64: Some(BASE64_STANDARD.encode(&content).into()),
                ..image
            }));
        }
        Ok(all)
    }
}
