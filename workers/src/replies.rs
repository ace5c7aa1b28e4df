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
