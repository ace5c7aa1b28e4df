//! The history that a turn gives the model. It only grows, until a summary or a new prompt starts another.

use std::time::Duration;

use planloop_domain::{
    access::RepoAccess,
    history::{Entry, ToolSpec},
    job::Job,
    text,
};
use planloop_store::{Result, histories::Head};
use sha2::{Digest, Sha256};

use crate::{Chat, notes, turn::Turn};

const PROMPT: &str = include_str!("../prompts/chat.md");
const RECENT_REPOS: i64 = 8;
const SUMMARY_WAIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct History {
    pub head: Head,
    /// The head's opening, if it has one, and then the stored entries.
    pub entries: Vec<Entry>,
    number: i32,
    /// The position after the last entry.
    len: i64,
}

impl History {
    pub fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
        self.len += 1;
    }

    /// Removes the last entries, which were never stored.
    pub fn take_back(&mut self, count: usize) {
        self.entries.truncate(self.entries.len() - count);
        self.len -= count as i64;
    }
}

/// Changes whenever thinking blocks and cached prefixes from earlier requests would stop being valid.
pub(crate) fn fingerprint(chat: &Chat, tools: &[ToolSpec]) -> String {
    hex::encode(
        &Sha256::digest(serde_json::json!([PROMPT, tools, chat.roster.chat.name()]).to_string())
            [..12],
    )
}

impl Turn {
    /// Reads the history, unless the one in hand is still the stored one.
    pub async fn load_history(&mut self) -> Result<()> {
        if (self.history.number, self.history.len)
            != (self.state.history_number, self.state.history_len)
        {
            let head = self
                .store
                .histories()
                .head(self.conversation())
                .await?
                .unwrap_or_default();
            self.read_entries(head).await?;
        }
        Ok(())
    }

    async fn read_entries(&mut self, head: Head) -> Result<()> {
        let mut stored = self
            .store
            .histories()
            .entries(self.conversation(), head.starts_at)
            .await?;
        stored
            .iter_mut()
            .take((head.fresh_from - head.starts_at) as usize)
            .for_each(Entry::forget_thinking);
        let entries = head.opening.iter().map(Entry::user).chain(stored).collect();
        self.history = History {
            head,
            entries,
            number: self.state.history_number,
            len: self.state.history_len,
        };
        Ok(())
    }

    /// Starts a new history if there is none, if a summary waits, or if the prompt, tools or model have changed.
    pub async fn renew_history(&mut self) -> Result<()> {
        let head = &self.history.head;
        let is_first = self.state.history_number == 0;
        let outdated = head.fingerprint != self.assistant.fingerprint;
        let summary_waits = self.state.summarised_len > head.starts_at && self.state.rounds == 0;
        if outdated && !is_first && self.compact().await? {
            return Ok(());
        }
        if outdated || summary_waits {
            self.begin_history().await?;
        }
        Ok(())
    }

    /// Has the history summarised, and waits for that. Returns whether it is now shorter.
    pub async fn compact(&mut self) -> Result<bool> {
        self.save_step().await?;
        let conversation = self.conversation();
        let starts_at = self.history.head.starts_at;
        let summarised = self.store.jobs().enqueue_and_wait(
            conversation,
            Job::Compact(conversation),
            SUMMARY_WAIT,
        );
        self.stop()
            .run_until_cancelled(summarised)
            .await
            .transpose()?;

        let summary = self.store.histories().summary(conversation).await?;
        self.state.summarised_len = summary.map_or(0, |(covers, _)| covers);
        let shorter = self.state.summarised_len > starts_at;
        if shorter {
            self.begin_history().await?;
        }
        Ok(shorter)
    }

    async fn begin_history(&mut self) -> Result<()> {
        self.save_step().await?;
        let chat = &self.assistant.chat;
        let recent = self
            .store
            .repos()
            .recent(self.state.user, RECENT_REPOS)
            .await?;
        let recent: Vec<_> = recent
            .iter()
            .map(|recent| format!("- {}", chat.site.repo_url(&recent.repo)))
            .collect();
        // A prompt is fixed for good, but the forge's permissions are not, and reviewers can question the model.
        let recent = if self.store.access().mode() == RepoAccess::Forge {
            "(not listed here: ask the user)".into()
        } else if recent.is_empty() {
            "(none yet)".into()
        } else {
            recent.join("\n")
        };
        let mut head = Head {
            fingerprint: self.assistant.fingerprint.clone(),
            system: text::fill(
                PROMPT,
                &[("forge", chat.site.url.as_str()), ("recent", &recent)],
            ),
            fresh_from: self.state.history_len,
            ..Head::default()
        };
        if self.state.summarised_len > 0
            && let Some((covers, summary)) =
                self.store.histories().summary(self.conversation()).await?
        {
            let kept = self
                .history
                .entries
                .iter()
                .rev()
                .take((self.state.history_len - covers) as usize);
            let message_is_kept = kept
                .into_iter()
                .any(|entry| matches!(entry, Entry::User { .. }));
            head.starts_at = covers;
            head.opening = Some(notes::opening_of_history(self, &summary, message_is_kept).await?);
        }
        self.state.history_number = self.store.histories().begin(self.lease(), &head).await?;
        self.read_entries(head).await
    }
}
