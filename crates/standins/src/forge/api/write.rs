//! The routes that change a repository.

use serde_json::Value;

use super::{Answer, Call, invalid, refuse};
use crate::forge::{
    LOGIN,
    records::{Check, Comment, Issue, Pull, Repo, Review, now},
    views,
};

const REACTIONS: [&str; 8] = [
    "+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes",
];

impl Call<'_> {
    pub(super) fn write(&self, repo: &mut Repo, path: &[&str]) -> Option<Answer> {
        if repo.archived {
            return Some(refuse(403, "Repository was archived so is read-only."));
        }
        if self.text("title").chars().count() > 256 || self.text("body").chars().count() > 65_536 {
            return Some(invalid("title or body is too long"));
        }
        Some(match (self.method, path) {
            ("POST", ["issues"]) if !repo.has_issues => {
                refuse(410, "Issues has been disabled in this repository.")
            }
            ("POST", ["issues" | "pulls"]) if self.text("title").is_empty() => {
                invalid("title is missing")
            }
            ("POST", ["issues"]) => self.open(repo, "issues", None)?,
            ("POST", ["pulls"]) => match self.new_pull(repo) {
                Ok(pull) => self.open(repo, "pulls", Some(pull))?,
                Err(message) => invalid(&message),
            },
            ("PATCH", [collection @ ("issues" | "pulls"), number]) => {
                let number = number.parse().ok()?;
                self.edit(repo.issue_mut(number)?);
                (200, self.view(repo, collection, number)?)
            }
            ("PUT", ["pulls", number, "merge"]) => self.merge(repo, number.parse().ok()?)?,
            ("POST", ["issues", _, "comments"]) | ("PATCH", ["issues", "comments", _])
                if self.text("body").trim().is_empty() =>
            {
                invalid("body cannot be blank")
            }
            ("POST", ["issues", number, "comments"]) => {
                let comment = self.new_comment(repo);
                let issue = repo.issue(number.parse().ok()?)?;
                let view = views::comment(self.forge, repo, issue, &comment);
                repo.issue_mut(number.parse().ok()?)?.comments.push(comment);
                (201, view)
            }
            ("PATCH", ["issues", "comments", id]) => {
                let id: u64 = id.parse().ok()?;
                let comment = repo.comment_mut(id)?;
                comment.body = self.text("body");
                comment.updated_at = now();
                let (issue, comment) = repo.comment(id)?;
                (200, views::comment(self.forge, repo, issue, comment))
            }
            ("POST", ["pulls", number, "comments", id, "replies"]) => {
                self.reply(repo, number.parse().ok()?, id.parse().ok()?)?
            }
            ("POST", ["issues", "comments", id, "reactions"]) => {
                self.react(repo.comment_mut(id.parse().ok()?)?)
            }
            ("POST", ["pulls", "comments", id, "reactions"]) => {
                self.react(repo.line_comment_mut(id.parse().ok()?)?)
            }
            ("POST", ["statuses", commit]) => self.set_status(repo, commit),
            ("DELETE", ["issues", "comments", id]) => {
                for issue in &mut repo.issues {
                    issue
                        .comments
                        .retain(|comment| comment.id.to_string() != *id);
                }
                (204, Value::Null)
            }
            _ => return None,
        })
    }

    fn set_status(&self, repo: &mut Repo, commit: &str) -> Answer {
        let state = self.text("state");
        if !["pending", "success", "failure", "error"].contains(&state.as_str()) {
            return invalid("state is not included in the list");
        }
        if self.text("description").chars().count() > 140 {
            return invalid("description is too long (maximum is 140 characters)");
        }
        let status = Check {
            id: repo.next_id(),
            commit: commit.into(),
            name: self.text("context"),
            conclusion: Some(state).filter(|state| state != "pending"),
            output: self.text("description"),
            status: true,
            ..Check::default()
        };
        let mut view = views::checks::status(&status);
        view["creator"] = Value::Null;
        repo.checks
            .retain(|old| (&old.commit, &old.name) != (&status.commit, &status.name));
        repo.checks.push(status);
        (201, view)
    }

    fn view(&self, repo: &Repo, collection: &str, number: usize) -> Option<Value> {
        let issue = repo.issue(number)?;
        Some(
            match issue.pull.as_ref().filter(|_| collection == "pulls") {
                Some(pull) => views::pull(self.forge, repo, issue, pull),
                None => views::issue(self.forge, repo, issue),
            },
        )
    }

    fn open(&self, repo: &mut Repo, collection: &str, pull: Option<Pull>) -> Option<Answer> {
        let number = repo.open(LOGIN.into(), self.text("title"), self.text("body"), pull);
        Some((201, self.view(repo, collection, number)?))
    }

    fn edit(&self, issue: &mut Issue) {
        for (field, value) in [
            ("title", &mut issue.title),
            ("body", &mut issue.body),
            ("state", &mut issue.state),
        ] {
            if let Some(new) = self.body[field].as_str() {
                *value = new.into();
            }
        }
    }

    fn new_comment(&self, repo: &mut Repo) -> Comment {
        Comment {
            id: repo.next_id(),
            author: LOGIN.into(),
            body: self.text("body"),
            ..Comment::default()
        }
        .dated()
    }

    /// GitHub puts a reply into a review of its own, which has no text.
    fn reply(&self, repo: &mut Repo, number: usize, to: u64) -> Option<Answer> {
        let heading = Comment {
            body: String::new(),
            ..self.new_comment(repo)
        };
        let reply = self.new_comment(repo);
        let pull = repo.issue_mut(number)?.pull.as_mut()?;
        let first = pull.line_comment(to)?;
        if first.in_reply_to.is_some() {
            return Some(invalid("Replies to replies are not supported."));
        }
        if reply.body.is_empty() {
            return Some(invalid("body is missing"));
        }

        let review = Review {
            comment: heading,
            state: "COMMENTED".into(),
            comments: vec![first.answered_by(reply)],
        };
        let view = views::line_comment(&review, review.comments.first()?);
        pull.reviews.push(review);
        Some((201, view))
    }

    fn react(&self, comment: &mut Comment) -> Answer {
        let content = self.text("content");
        if !REACTIONS.contains(&content.as_str()) {
            return invalid("content is not a reaction");
        }
        let view = views::reaction(comment, &content);
        let is_new = comment.reactions.insert(content);
        (if is_new { 201 } else { 200 }, view)
    }

    fn new_pull(&self, repo: &Repo) -> Result<Pull, String> {
        let git = self.forge.git(repo);
        let head = self.text("head");
        let base = self.text("base");
        if repo.issues.iter().any(|issue| {
            issue.state == "open" && issue.pull.as_ref().is_some_and(|pull| pull.head == head)
        }) {
            return Err(format!("A pull request already exists for {head}."));
        }
        match (git.head(&head), git.head(&base)) {
            (Some(tip), Some(target)) if tip != target => Ok(Pull {
                head,
                base,
                draft: self.body["draft"] == true,
                merged: false,
                merge: None,
                mergeable: Some(true),
                reviews: Vec::new(),
            }),
            _ => Err(format!("No commits between {base} and {head}")),
        }
    }
}
