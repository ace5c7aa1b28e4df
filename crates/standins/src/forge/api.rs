//! The routes of GitHub's API, with its paging, ETags and refusals.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use actix_web::{HttpRequest, HttpResponse, http::StatusCode, web};
use serde_json::{Value, json};

use super::{Comment, Forge, Issue, LOGIN, Pull, Repo, views};
use crate::lock;

type Answer = (u16, Value);

fn refuse(status: u16, message: &str) -> Answer {
    (status, json!({ "message": message }))
}

fn invalid(message: &str) -> Answer {
    (
        422,
        json!({ "message": "Validation Failed", "errors": [{ "code": "custom", "message": message }] }),
    )
}

struct Call<'a> {
    forge: &'a Forge,
    method: &'a str,
    query: HashMap<String, String>,
    body: &'a Value,
    has_next_page: bool,
}

pub(super) async fn handle(
    forge: web::Data<Forge>,
    http: HttpRequest,
    body: web::Bytes,
) -> HttpResponse {
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let header = |name| {
        http.headers()
            .get(name)
            .and_then(|value| value.to_str().ok())
    };
    let query = web::Query::from_query(http.query_string())
        .map(web::Query::into_inner)
        .unwrap_or_default();
    let fault = forge.take_fault(&http).await;
    let method = http.method().as_str();
    let mut call = Call {
        forge: &forge,
        method,
        query,
        body: &body,
        has_next_page: false,
    };
    let (status, answer) = match header("authorization").and_then(|value| value.split_once(' ')) {
        _ if fault.as_ref().is_some_and(|fault| !fault.after) => (0, Value::Null),
        Some((_, token)) if token == forge.token => call
            .route(http.path())
            .unwrap_or_else(|| refuse(404, "Not Found")),
        _ => refuse(401, "Bad credentials"),
    };

    let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap_or_default());
    let mut hasher = DefaultHasher::new();
    answer.hash(&mut hasher);
    let etag = format!("\"{:x}\"", hasher.finish());
    if call.has_next_page {
        response.insert_header((
            "link",
            format!(
                "<{}{}?page={}>; rel=\"next\"",
                forge.url,
                http.path(),
                call.number("page", 1) + 1
            ),
        ));
    }
    let response = match (&fault, &answer) {
        (Some(fault), _) => fault.response(),
        _ if method == "GET" && status == 200 && header("if-none-match") == Some(&etag) => {
            HttpResponse::NotModified().finish()
        }
        (_, Value::String(location)) => response
            .insert_header(("location", location.as_str()))
            .finish(),
        (_, Value::Null) => response.finish(),
        _ => response.insert_header(("etag", etag)).json(&answer),
    };
    forge.journal.record(|| {
        let status = response.status().as_u16();
        let answer = Some(&answer).filter(|answer| fault.is_none() && !answer.is_string());
        json!({ "method": method, "path": http.path(), "query": http.query_string(), "body": body, "status": status, "response": answer })
    });
    response
}

impl Call<'_> {
    fn text(&self, field: &str) -> String {
        self.body[field].as_str().unwrap_or_default().into()
    }

    fn number(&self, parameter: &str, default: usize) -> usize {
        self.query
            .get(parameter)
            .and_then(|number| number.parse().ok())
            .unwrap_or(default)
            .max(1)
    }

    fn page(&mut self, items: impl Iterator<Item = Value>) -> Value {
        let size = self.number("per_page", 30).min(100);
        let mut items = items.skip((self.number("page", 1) - 1) * size);
        let page = items.by_ref().take(size).collect();
        self.has_next_page = items.next().is_some();
        page
    }

    fn wants(&self, issue: &Issue) -> bool {
        ["all", issue.state.as_str()]
            .contains(&self.query.get("state").map_or("open", String::as_str))
    }

    /// `None` is a 404.
    fn route(&mut self, path: &str) -> Option<Answer> {
        let mut repos = lock(&self.forge.repos);
        let answer = match (
            self.method,
            path.split('/').skip(2).collect::<Vec<_>>().as_slice(),
        ) {
            ("GET", ["v3", "user"]) => (200, json!({ "login": LOGIN })),
            ("POST", ["graphql"])
                if self.text("query").contains("markPullRequestReadyForReview") =>
            {
                let (repo, number) = self.body["variables"]["id"].as_str()?.split_once('#')?;
                repos
                    .get_mut(&repo.to_lowercase())?
                    .issue(number.parse().ok()?)?
                    .pull
                    .as_mut()?
                    .draft = false;
                (
                    200,
                    json!({ "data": { "markPullRequestReadyForReview": { "clientMutationId": null } } }),
                )
            }
            (method, ["v3", "repos", owner, name, rest @ ..]) => {
                let repo = repos.get_mut(&format!("{owner}/{name}").to_lowercase())?;
                if method == "GET" {
                    self.read(repo, rest)?
                } else {
                    self.write(repo, rest)?
                }
            }
            _ => return None,
        };
        Some(if self.method == "GET" || self.forge.save(&repos).is_ok() {
            answer
        } else {
            refuse(500, "Could not save")
        })
    }

    fn read(&mut self, repo: &mut Repo, path: &[&str]) -> Option<Answer> {
        let forge = self.forge;
        let name = &repo.name.clone();
        let body = match *path {
            [] => views::repository(repo),
            ["issues"] => {
                let wanted: Vec<_> = repo
                    .issues
                    .iter()
                    .rev()
                    .filter(|issue| self.wants(issue))
                    .collect();
                self.page(
                    wanted
                        .into_iter()
                        .map(|issue| views::issue(forge, name, issue)),
                )
            }
            ["pulls"] => {
                let head = self
                    .query
                    .get("head")
                    .and_then(|head| head.split_once(':'))
                    .map(|(_, branch)| branch);
                let pulls = repo
                    .issues
                    .iter()
                    .rev()
                    .filter(|issue| self.wants(issue))
                    .filter_map(|issue| Some((issue, issue.pull.as_ref()?)));
                let wanted: Vec<_> = pulls
                    .filter(|(_, pull)| head.is_none_or(|head| head == pull.head))
                    .collect();
                self.page(
                    wanted
                        .into_iter()
                        .map(|(issue, pull)| views::pull(forge, name, issue, pull)),
                )
            }
            ["issues", number] => views::issue(forge, name, repo.issue(number.parse().ok()?)?),
            ["issues", number, "comments"] => self.page(
                repo.issue(number.parse().ok()?)?
                    .comments
                    .iter()
                    .map(views::comment),
            ),
            ["pulls", number, ref part @ ..] => {
                let issue = repo.issue(number.parse().ok()?)?;
                let pull = issue.pull.as_ref()?;
                match part {
                    [] => views::pull(forge, name, issue, pull),
                    ["reviews"] => self.page(pull.reviews.iter().map(views::review)),
                    ["comments"] => self.page(pull.reviews.iter().flat_map(views::line_comments)),
                    _ => return None,
                }
            }
            ["commits", commit, kind @ ("check-runs" | "status")] => {
                let checks: Vec<_> = repo
                    .checks
                    .iter()
                    .filter(|check| check.commit == commit && check.status == (kind == "status"))
                    .collect();
                let field = if kind == "status" {
                    "statuses"
                } else {
                    "check_runs"
                };
                json!({ "total_count": checks.len(), field: self.page(checks.into_iter().map(views::check)) })
            }
            ["actions", "jobs", id, "logs"] => {
                return Some((302, format!("{}/{name}/logs/{id}", forge.url).into()));
            }
            ["collaborators", login, "permission"] => {
                let permission = if login.starts_with("stranger") {
                    "read"
                } else {
                    "write"
                };
                json!({ "permission": permission, "role_name": permission })
            }
            _ => return None,
        };
        Some((200, body))
    }

    fn write(&self, repo: &mut Repo, path: &[&str]) -> Option<Answer> {
        let forge = self.forge;
        let name = &repo.name.clone();
        if repo.archived {
            return Some(refuse(403, "Repository was archived so is read-only."));
        }
        if self.text("title").chars().count() > 256 || self.text("body").chars().count() > 65_536 {
            return Some(invalid("title or body is too long"));
        }
        let view =
            |issue: &Issue, collection| match issue.pull.as_ref().filter(|_| collection == "pulls")
            {
                Some(pull) => views::pull(forge, name, issue, pull),
                None => views::issue(forge, name, issue),
            };
        Some(match (self.method, path) {
            ("POST", ["issues"]) if !repo.has_issues => {
                refuse(410, "Issues has been disabled in this repository.")
            }
            ("POST", ["issues" | "pulls"]) if self.text("title").is_empty() => {
                invalid("title is missing")
            }
            ("POST", &[collection @ ("issues" | "pulls")]) => {
                let pull = match (collection == "pulls")
                    .then(|| self.new_pull(repo))
                    .transpose()
                {
                    Ok(pull) => pull,
                    Err(message) => return Some(invalid(&message)),
                };
                let title = self.text("title");
                let body = self.text("body");
                repo.issues.push(Issue {
                    number: repo.issues.len() + 1,
                    title,
                    body,
                    state: "open".into(),
                    pull,
                    comments: Vec::new(),
                });
                (201, view(repo.issues.last()?, collection))
            }
            ("PATCH", &[collection @ ("issues" | "pulls"), number]) => {
                let issue = repo.issue(number.parse().ok()?)?;
                for (field, value) in [
                    ("title", &mut issue.title),
                    ("body", &mut issue.body),
                    ("state", &mut issue.state),
                ] {
                    self.body[field]
                        .as_str()
                        .into_iter()
                        .for_each(|new| *value = new.into());
                }
                (200, view(issue, collection))
            }
            ("POST", ["issues", number, "comments"]) => {
                let comment = Comment {
                    id: repo.next_id(),
                    author: LOGIN.into(),
                    body: self.text("body"),
                    ..Comment::default()
                };
                repo.issue(number.parse().ok()?)?
                    .comments
                    .push(comment.clone());
                (201, views::comment(&comment))
            }
            ("DELETE", ["issues", "comments", id]) => {
                repo.issues.iter_mut().for_each(|issue| {
                    issue
                        .comments
                        .retain(|comment| comment.id.to_string() != *id)
                });
                (204, Value::Null)
            }
            _ => return None,
        })
    }

    fn new_pull(&self, repo: &Repo) -> Result<Pull, String> {
        let git = self.forge.git(&repo.name);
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
                reviews: Vec::new(),
            }),
            _ => Err(format!("No commits between {base} and {head}")),
        }
    }
}
