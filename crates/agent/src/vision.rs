//! Going on without images, where a model cannot see them. One that stayed in a history would fail every later call.

use planloop_domain::history::Entry;

use crate::model::{ModelError, Request};

const UNSEEN: &str = "\n\n[The images of this message are left out, because you cannot see them. Say so, and do not guess what they show.]";

impl<'a> Request<'a> {
    pub(crate) fn has_images(&self) -> bool {
        self.entries.iter().any(|entry| !entry.images().is_empty())
    }

    pub(crate) fn without_images(&self) -> Self {
        let mut blind = self.clone();
        for entry in blind.entries.to_mut() {
            if let Entry::User { text, images } = entry
                && !images.is_empty()
            {
                images.clear();
                text.push_str(UNSEEN);
            }
        }
        blind
    }
}

impl ModelError {
    /// Providers have no common code for this, and some answer it with a 404 or a 500.
    pub(crate) fn is_about_images(&self) -> bool {
        let message = self.to_string().to_lowercase();
        let mut words = message.split(|c: char| !c.is_alphabetic());
        words.any(|word| ["image", "images", "vision", "multimodal"].contains(&word))
    }
}
