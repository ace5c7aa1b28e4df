//! The routes that read a repository.

use chrono::{DateTime, Utc};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Answer, Call, invalid, refuse};
use crate::forge::{
    records::{Check, Issue, Repo},
    views::{self, checks},
};

impl Call<'_> {
    pub(super) fn read(&mut self, repo: &Repo, path: &[&str]) -> Option<Answer> {
        let forge = self.forge;
        let body = match *path {
            [] => views::repository(forge, repo),
            ["issues"] => {
                let issues = self.wanted(repo).into_iter();
                self.page(issues, |issue| views::issue(forge, repo, issue))
            }
            ["issues", "comments"] => return Some(self.all_comments(repo)),
            ["issues", "comments", id] => {
                let (issue, comment) = repo.comment(id.parse().ok()?)?;
                views::comment(forge, repo, issue, comment)
            }
            ["issues", number] => views::issue(forge, repo, repo.issue(number.parse().ok()?)?),
            ["issues", number, "comments"] => {
                let issue = repo.issue(number.parse().ok()?)?;
                self.page(issue.comments.iter(), |comment| {
                    views::comment(forge, repo, issue, comment)
                })
            }
            ["branches", ref name @ ..] if !name.is_empty() => {
                let name = percent_decode_str(&name.join("/"))
                    .decode_utf8_lossy()
                    .into_owned();
                let Some(head) = forge.git(repo).head(&name) else {
                    return Some(refuse(404, "Branch not found"));
                };
                views::branch(repo, &name, &head)
            }
            ["pulls"] => self.pulls(repo),
            ["pulls", number, ref part @ ..] => {
                let issue = repo.issue(number.parse().ok()?)?;
                let pull = issue.pull.as_ref()?;
                match part {
                    [] => views::pull(forge, repo, issue, pull),
                    ["reviews"] => self.page(pull.reviews.iter(), views::review),
                    ["comments"] => self.page(pull.line_comments(), |(review, comment)| {
                        views::line_comment(review, comment)
                    }),
                    _ => return None,
                }
            }
            ["commits", commit, "status"] => {
                let statuses = checks_of(repo, commit, |check| check.status);
                let mut view = checks::combined_status(forge, repo, commit, &statuses);
                view["statuses"] = self.page(statuses.into_iter(), checks::status);
                view
            }
            ["commits", commit, "check-runs"] => {
                let runs = checks_of(repo, commit, |check| !check.status);
                self.counted("check_runs", runs, checks::check_run)
            }
            ["actions", "runs"] => {
                let commit = self.query.get("head_sha");
                let mut runs = repo.runs();
                runs.retain(|run| commit.is_none_or(|commit| *commit == run.first.commit));
                self.counted("workflow_runs", runs, |run| checks::run(forge, repo, &run))
            }
            ["actions", "runs", id, "jobs"] => {
                let id: u64 = id.parse().ok()?;
                let run = repo
                    .runs()
                    .into_iter()
                    .find(|run| run.first.run_id() == id)?;
                self.counted("jobs", run.jobs, checks::job)
            }
            ["actions", "jobs", id, "logs"] => {
                return Some((302, format!("{}/{}/logs/{id}", forge.url, repo.name).into()));
            }
            ["collaborators", login, "permission"] => views::permission(forge, repo, login),
            _ => return None,
        };
        Some((200, body))
    }

    /// The issues and pull requests in the state that was asked for, newest first.
    fn wanted<'r>(&self, repo: &'r Repo) -> Vec<&'r Issue> {
        let state = self.query.get("state").map_or("open", String::as_str);
        let issues = repo.issues.iter().rev();
        issues
            .filter(|issue| state == "all" || state == issue.state)
            .collect()
    }

    fn all_comments(&mut self, repo: &Repo) -> Answer {
        let since = self
            .query
            .get("since")
            .map(|time| time.parse::<DateTime<Utc>>());
        let Ok(since) = since.transpose() else {
            return invalid("since is not a time in ISO 8601");
        };
        let mut comments: Vec<_> = repo
            .comments()
            .filter(|(_, comment)| since.is_none_or(|since| comment.updated_at >= since))
            .collect();

        let sort = self.query.get("sort").map(String::as_str);
        comments.sort_by_key(|(_, comment)| match sort {
            Some("updated") => (Some(comment.updated_at), comment.id),
            Some(_) => (Some(comment.created_at), comment.id),
            None => (None, comment.id),
        });
        if sort.is_some()
            && self
                .query
                .get("direction")
                .is_none_or(|direction| direction == "desc")
        {
            comments.reverse();
        }

        let forge = self.forge;
        let page = self.page(comments.into_iter(), |(issue, comment)| {
            views::comment(forge, repo, issue, comment)
        });
        (200, page)
    }

    fn pulls(&mut self, repo: &Repo) -> Value {
        let forge = self.forge;
        let head = self.query.get("head").and_then(|head| head.split_once(':'));
        let pulls: Vec<_> = self
            .wanted(repo)
            .into_iter()
            .filter_map(|issue| Some((issue, issue.pull.as_ref()?)))
            .filter(|(_, pull)| head.is_none_or(|(_, branch)| branch == pull.head))
            .collect();
        self.page(pulls.into_iter(), |(issue, pull)| {
            views::listed_pull(forge, repo, issue, pull)
        })
    }

    pub(super) fn page<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        view: impl Fn(T) -> Value,
    ) -> Value {
        let size = self.number("per_page", 30).min(100);
        let mut items = items.skip((self.number("page", 1) - 1) * size);
        let page = items.by_ref().take(size).map(view).collect();
        self.has_next_page = items.next().is_some();
        page
    }

    fn counted<T>(&mut self, field: &str, items: Vec<T>, view: impl Fn(T) -> Value) -> Value {
        json!({ "total_count": items.len(), field: self.page(items.into_iter(), view) })
    }
}

fn checks_of<'r>(repo: &'r Repo, commit: &str, is_wanted: fn(&Check) -> bool) -> Vec<&'r Check> {
    let checks = repo.checks.iter();
    checks
        .filter(|check| check.commit == commit && is_wanted(check))
        .collect()
}
