//! The reviews and comments of a pull request.

use std::collections::{HashMap, HashSet};

use planloop_domain::{feedback::Comment, forge_text, workflow::task::ForgeNews};

use super::Poll;
use crate::failure::Result;

/// The most comments that get a reaction in one poll.
const MARKED_SEEN: usize = 20;

impl Poll<'_> {
    /// Reports all that is new, sorted by whether its author has write access.
    pub(super) async fn follow_feedback(&mut self) -> Result<()> {
        let forge = &self.context.workers.forge;
        let repo = &self.task.repo;
        let reviews = forge.reviews(repo, self.pull.link.number).await?;
        let comments = forge.comments(repo, self.pull.link.number).await?;
        self.delete_repeated_replies(&comments).await;

        let mut marked: HashSet<_> = self
            .context
            .store
            .tasks()
            .marked_feedback(self.task.id)
            .await?
            .into_iter()
            .collect();
        let mut feedback: Vec<_> = reviews
            .iter()
            .filter_map(|review| review.feedback(&reviews))
            .collect();
        feedback.extend(comments.iter().filter_map(Comment::feedback));
        feedback.retain(|item| marked.insert(item.key.clone()));
        if feedback.is_empty() {
            return Ok(());
        }

        let mut can_write = HashMap::from([(String::new(), false)]);
        for item in &feedback {
            if !can_write.contains_key(&item.author) {
                can_write.insert(
                    item.author.clone(),
                    forge.can_write(repo, &item.author).await?,
                );
            }
        }
        let (accepted, ignored): (Vec<_>, Vec<_>) = feedback
            .into_iter()
            .partition(|item| can_write[&item.author]);
        for comment in accepted
            .iter()
            .flat_map(|item| &item.comments)
            .take(MARKED_SEEN)
        {
            // It is a courtesy, and not worth holding up the run for.
            let _ = forge.mark_seen(repo, *comment).await;
        }
        self.report(ForgeNews::Feedback {
            accepted,
            ignored: ignored.into_iter().map(|item| item.key).collect(),
        })
        .await
    }

    /// A request that we had given up on can land after its repetition.
    async fn delete_repeated_replies(&self, comments: &[Comment]) {
        let mut markers = HashSet::new();
        for comment in comments
            .iter()
            .filter(|comment| forge_text::is_ours(&comment.body))
        {
            if !markers.insert(comment.body.lines().next()) {
                // The next poll tries again.
                let _ = self
                    .context
                    .workers
                    .forge
                    .delete_comment(&self.task.repo, comment.id)
                    .await;
            }
        }
    }
}
