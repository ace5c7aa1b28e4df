//! The route that merges a pull request, with GitHub's words for each refusal.

use serde_json::json;

use super::{Answer, Call, invalid, refuse};
use crate::forge::{
    merging::{Merge, Method},
    records::{Issue, Pull, Repo},
};

const NOT_MERGEABLE: &str = "Pull Request is not mergeable";
const CLOSING_WORDS: [&str; 9] = [
    "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved",
];

impl Call<'_> {
    pub(super) fn merge(&self, repo: &mut Repo, number: usize) -> Option<Answer> {
        let issue = repo.issue(number)?.clone();
        let pull = issue.pull.as_ref()?;
        let merge = match self.move_base(repo, &issue, pull) {
            Ok(merge) => merge,
            Err(refusal) => return Some(refusal),
        };
        let answer = json!({ "sha": merge.commit, "merged": true, "message": "Pull Request successfully merged" });

        let merged = repo.issue_mut(number)?;
        merged.state = "closed".into();
        merged.pull = Some(Pull {
            merged: true,
            merge: Some(merge),
            ..pull.clone()
        });
        if pull.base == repo.default_branch {
            for closed in closed_by(&issue.body) {
                if let Some(closed) = repo.issue_mut(closed) {
                    closed.state = "closed".into();
                }
            }
        }
        if repo.delete_branch_on_merge {
            let branch = format!("refs/heads/{}", pull.head);
            let _ = self.forge.git(repo).text(&["update-ref", "-d", &branch]);
        }
        Some((200, answer))
    }

    fn move_base(&self, repo: &Repo, issue: &Issue, pull: &Pull) -> Result<Merge, Answer> {
        let method = self.allowed_method(repo)?;
        let git = self.forge.git(repo);
        let tips = git.head(&pull.base).zip(git.head(&pull.head));
        let Some((base, head)) = tips.filter(|_| issue.state == "open") else {
            return Err(refuse(405, NOT_MERGEABLE));
        };
        if self.body["sha"].as_str().is_some_and(|sha| sha != head) {
            return Err(refuse(
                409,
                "Head branch was modified. Review and try the merge again.",
            ));
        }
        if pull.draft {
            return Err(refuse(405, "Pull Request is still a draft"));
        }
        if self.forge.mergeable(repo, issue, pull) == Some(false) {
            return Err(refuse(405, NOT_MERGEABLE));
        }
        if !repo.merge_refusal.is_empty() {
            return Err(refuse(405, &repo.merge_refusal));
        }

        let message = match method {
            Method::Merge => format!(
                "Merge pull request #{} from {}\n\n{}\n",
                issue.number, pull.head, issue.title
            ),
            Method::Squash | Method::Rebase => format!("{} (#{})\n", issue.title, issue.number),
        };
        let Ok(Some(commit)) = git.merge(method, &base, &head, &message) else {
            return Err(match method {
                Method::Rebase => refuse(405, "This branch can't be rebased"),
                Method::Merge | Method::Squash => refuse(405, NOT_MERGEABLE),
            });
        };
        git.text(&[
            "update-ref",
            &format!("refs/heads/{}", pull.base),
            &commit,
            &base,
        ])
        .map_err(|_| {
            refuse(
                405,
                "Base branch was modified. Review and try the merge again.",
            )
        })?;
        Ok(Merge {
            method,
            base,
            head,
            commit,
        })
    }

    fn allowed_method(&self, repo: &Repo) -> Result<Method, Answer> {
        let asked = self.body["merge_method"].as_str().unwrap_or("merge");
        let (method, is_allowed, name) = match asked {
            "merge" => (Method::Merge, repo.allow_merge_commit, "Merge commits"),
            "squash" => (Method::Squash, repo.allow_squash_merge, "Squash merges"),
            "rebase" => (Method::Rebase, repo.allow_rebase_merge, "Rebase merges"),
            _ => return Err(invalid("merge_method is not included in the list")),
        };
        if is_allowed {
            Ok(method)
        } else {
            Err(refuse(
                405,
                &format!("{name} are not allowed on this repository."),
            ))
        }
    }
}

/// The numbers of the issues that a description closes.
fn closed_by(description: &str) -> Vec<usize> {
    let lower = description.to_lowercase();
    let words: Vec<_> = lower.split_whitespace().collect();
    words
        .windows(2)
        .filter(|pair| CLOSING_WORDS.contains(&pair[0].trim_end_matches(':')))
        .filter_map(|pair| {
            pair[1]
                .strip_prefix('#')?
                .trim_end_matches(['.', ','])
                .parse()
                .ok()
        })
        .collect()
}
