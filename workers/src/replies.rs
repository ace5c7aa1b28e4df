//! What planloop says on a pull request: once below it, and once in each thread that asked.

use planloop_domain::{
    feedback::{self, Thread},
    task::Task,
};

use crate::{
    failure::{Failure, Result},
    jobs::Context,
};

/// `body` starts with a line of its own, by which it is found again. A conversation that is locked, or a thread that
/// was deleted, is no reason to fail the work that the reply is about.
pub(crate) async fn post_once(
    context: &Context<'_>,
    task: &Task,
    number: i64,
    body: &str,
) -> Result<()> {
    match post(context, task, number, body).await {
        Err(Failure::Permanent(error)) => {
            let warning = format!("planloop could not reply on pull request #{number}. {error}");
            Ok(context
                .store
                .events()
                .warn(&context.claim, task.conversation_id, &warning)
                .await?)
        }
        posted => posted,
    }
}

async fn post(context: &Context<'_>, task: &Task, number: i64, body: &str) -> Result<()> {
    let forge = &context.workers.forge;
    let marker = body.lines().next().unwrap_or_default();
    if !forge
        .comments(&task.repo, number)
        .await?
        .iter()
        .any(|comment| comment.body.starts_with(marker))
    {
        forge.comment(&task.repo, number, body).await?;
    }

    let mut threads: Vec<&Thread> = task.backlog.taken_threads().collect();
    threads.sort_by_key(|thread| thread.id);
    threads.dedup_by_key(|thread| thread.id);
    if threads.is_empty() {
        return Ok(());
    }
    let reviews = forge.reviews(&task.repo, number).await?;
    for thread in threads {
        let so_far = feedback::comments_in(thread.id, &reviews);
        if !so_far.is_empty()
            && !so_far
                .iter()
                .any(|line| line.comment.body.starts_with(marker))
        {
            forge
                .reply_in_thread(&task.repo, number, thread, body)
                .await?;
        }
    }
    Ok(())
}
