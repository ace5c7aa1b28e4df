//! What planloop says on the forge: once below an issue or a pull request, and once in each thread that asked.

use planloop_domain::{
    feedback::{self, Comment, Thread},
    repo_name::RepoName,
    task::Task,
    user::Author,
};

use planloop_forge::ForgeError;

use crate::{
    Workers,
    failure::{Failure, Result},
    jobs::Context,
};

/// `body` starts with a line of its own, by which it is found again. A conversation that is locked, or a thread that
/// was deleted, is no reason to fail the work that the reply is about, or to leave the other threads unanswered.
pub(crate) async fn post_once(
    context: &Context<'_>,
    task: &Task,
    number: i64,
    body: &str,
) -> Result<()> {
    let forge = &context.workers.forge;
    let marker = body.lines().next().unwrap_or_default();
    let mut refusal = None;
    let mut tolerate = |posted: Result<()>| match posted {
        Err(Failure::Permanent(error)) => {
            refusal = Some(error);
            Ok(())
        }
        posted => posted,
    };

    let below = async {
        let so_far = forge.comments(&task.repo, number).await?;
        if !so_far
            .iter()
            .any(|comment| comment.body.starts_with(marker))
        {
            forge.comment(&task.repo, number, body).await?;
        }
        Ok(())
    };
    tolerate(below.await)?;

    match unanswered_threads(context, task, number, marker).await {
        Ok(threads) => {
            for thread in threads {
                let posted = forge
                    .reply_in_thread(&task.repo, number, thread, body)
                    .await;
                tolerate(posted.map_err(Failure::from))?;
            }
        }
        Err(failure) => tolerate(Err(failure))?,
    }

    if let Some(error) = refusal {
        let warning = format!("planloop could not reply on pull request #{number}. {error}");
        context
            .store
            .events()
            .warn(&context.claim, task.conversation_id, &warning)
            .await?;
    }
    Ok(())
}

/// The threads that asked, that still exist, and that have no comment starting with `marker`.
async fn unanswered_threads<'a>(
    context: &Context<'_>,
    task: &'a Task,
    number: i64,
    marker: &str,
) -> Result<Vec<&'a Thread>> {
    let mut threads: Vec<&Thread> = task.backlog.taken_threads().collect();
    threads.sort_by_key(|thread| thread.id);
    threads.dedup_by_key(|thread| thread.id);
    if threads.is_empty() {
        return Ok(threads);
    }
    let reviews = context.workers.forge.reviews(&task.repo, number).await?;
    threads.retain(|thread| {
        let so_far = feedback::comments_in(thread.id, &reviews);
        !so_far.is_empty()
            && !so_far
                .iter()
                .any(|line| line.comment.body.starts_with(marker))
    });
    Ok(threads)
}

impl Workers {
    /// The credential's own account. Not every token may ask whose it is.
    pub(crate) async fn own_account(&self, repo: &RepoName) -> Result<Option<Author>> {
        match self.forge.author(repo).await {
            Err(ForgeError::Rejected { .. }) => Ok(None),
            own => Ok(own?),
        }
    }

    /// Those that start with `marker`, oldest first. Anyone can copy a marker to an issue, so the author counts too.
    pub(crate) async fn own_comments(
        &self,
        repo: &RepoName,
        number: i64,
        marker: &str,
    ) -> Result<Vec<Comment>> {
        let mut comments = self.forge.comments(repo, number).await?;
        comments.retain(|comment| comment.body.starts_with(marker));
        if !comments.is_empty()
            && let Some(own) = self.own_account(repo).await?
        {
            comments.retain(|comment| comment.author.eq_ignore_ascii_case(&own.name));
        }
        Ok(comments)
    }
}
