//! What the jobs that move a task's branch share: the trial merge with its base, the commit's author, and the push.

use planloop_domain::{repo_name::RepoName, task::Task, user::Author};
use planloop_repo::scratch::{Merged, PushError, Scratch};

use crate::{
    Workers,
    failure::{Failure, Result},
    jobs::Context,
};

/// A token that has just expired is renewed by the next attempt. A push that is refused this often will not work.
const ATTEMPTS_WHEN_REFUSED: i32 = 3;

/// A branch and its base as the forge has them now, and what merging them gives.
pub(crate) struct Trial {
    pub scratch: Scratch,
    pub head: String,
    pub base_head: String,
    /// `None` if the branch holds its base already.
    pub merged: Option<Merged>,
}

impl Workers {
    pub(crate) async fn try_merge(&self, task: &Task, base_branch: &str) -> Result<Trial> {
        let branches = self.branches(&task.repo).await?;
        let head_of = |name: &str| {
            let found = branches.iter().find(|branch| branch.name == name);
            let gone = || {
                Failure::Permanent(format!(
                    "The branch `{name}` no longer exists in {}.",
                    task.repo
                ))
            };
            found.map(|branch| branch.commit.clone()).ok_or_else(gone)
        };
        let head = head_of(&task.branch)?;
        let base_head = head_of(base_branch)?;

        let ancestor = self.merge_base(task, base_branch, &head).await?;
        let scratch = self
            .scratch(&task.repo, &[&ancestor, &head, &base_head])
            .await?;
        let merged = match ancestor == base_head {
            true => None,
            false => Some(scratch.merge_trees(&ancestor, &head, &base_head).await?),
        };
        Ok(Trial {
            scratch,
            head,
            base_head,
            merged,
        })
    }

    /// Some checks refuse a commit whose author has no account on the forge.
    pub(crate) async fn commit_author(&self, repo: &RepoName) -> Result<Author> {
        let author = match &self.settings.git_author {
            Some(author) => Some(author.clone()),
            None => self.own_account(repo).await?,
        };
        Ok(author.unwrap_or_else(|| Author {
            name: "planloop".into(),
            email: "planloop@localhost".into(),
        }))
    }
}

/// What the commit that merges the base into the task's branch is called.
pub(crate) fn subject(task: &Task) -> String {
    planloop_domain::forge_text::title(&format!("Merge {} into {}", task.base_branch, task.branch))
}

pub(crate) async fn push(
    context: &Context<'_>,
    task: &Task,
    scratch: &Scratch,
    commit: &str,
) -> Result<()> {
    let workers = context.workers;
    let Err(error) = scratch
        .push(&workers.remote(&task.repo).await?, commit, &task.branch)
        .await
    else {
        return Ok(());
    };
    let advice = match error {
        PushError::Failed(_) => return Err(Failure::of_git(error.to_string())),
        PushError::Rejected(_) => "",
        PushError::Denied(_) => {
            workers.forge.renew_token(&task.repo);
            " Check that the token can write to the repository."
        }
    };
    Err(match context.claim.attempt >= ATTEMPTS_WHEN_REFUSED {
        true => Failure::Permanent(format!("{error}.{advice}")),
        false => Failure::Passing(error.to_string()),
    })
}
