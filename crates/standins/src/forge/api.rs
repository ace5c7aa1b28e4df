//! The routes of GitHub's API, with its paging, ETags and refusals.

mod merge;
mod own;
mod read;
mod write;

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use actix_web::{HttpRequest, HttpResponse, http::StatusCode, web};
use serde_json::{Value, json};

use super::{Forge, LOGIN, accounts::derived_id, records::Repo, views};
use crate::lock;

const DOCUMENTATION: &str = "https://docs.github.com/rest";

type Answer = (u16, Value);

fn refuse(status: u16, message: &str) -> Answer {
    (
        status,
        json!({ "message": message, "documentation_url": DOCUMENTATION }),
    )
}

fn invalid(message: &str) -> Answer {
    let (status, mut body) = refuse(422, "Validation Failed");
    body["errors"] = json!([{ "code": "custom", "message": message }]);
    (status, body)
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
            .route(&http)
            .unwrap_or_else(|| refuse(404, "Not Found")),
        Some((_, token)) => {
            let grant = lock(&forge.grants).of(token);
            match grant {
                Some(grant) => call
                    .own(&grant, &http)
                    .unwrap_or_else(|| refuse(404, "Not Found")),
                None => refuse(401, "Bad credentials"),
            }
        }
        None => refuse(401, "Bad credentials"),
    };

    let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap_or_default());
    let mut hasher = DefaultHasher::new();
    answer.hash(&mut hasher);
    let etag = format!("\"{:x}\"", hasher.finish());
    if call.has_next_page {
        let next = next_page(&http, call.number("page", 1));
        response.insert_header(("link", format!("<{}{next}>; rel=\"next\"", forge.url)));
    }
    if let (301 | 307, Some(location)) = (status, answer["url"].as_str()) {
        response.insert_header(("location", location));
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

fn next_page(http: &HttpRequest, page: usize) -> String {
    let others: String = http
        .query_string()
        .split('&')
        .filter(|pair| !pair.is_empty() && !pair.starts_with("page="))
        .flat_map(|pair| [pair, "&"])
        .collect();
    format!("{}?{others}page={}", http.path(), page + 1)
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

    /// `None` is a 404.
    fn route(&mut self, http: &HttpRequest) -> Option<Answer> {
        let mut repos = lock(&self.forge.repos);
        let path: Vec<_> = http.path().split('/').skip(2).collect();
        let answer = match (self.method, path.as_slice()) {
            ("GET", ["v3", "user"]) => (200, views::profile(LOGIN, derived_id(LOGIN))),
            ("GET", ["v3", "user", id]) => {
                let accounts = lock(&self.forge.accounts);
                let account = accounts.numbered(id.parse().ok()?)?;
                (200, views::profile(&account.login, account.id))
            }
            ("GET", ["v3", "users", login]) => {
                let login = login.replace("%5Bbot%5D", "[bot]");
                let id = lock(&self.forge.accounts).id_of(&login);
                (200, views::profile(&login, id))
            }
            ("POST", ["graphql"])
                if self.text("query").contains("markPullRequestReadyForReview") =>
            {
                let (repo, number) = self.body["variables"]["id"].as_str()?.split_once('#')?;
                let issue = repos.named_mut(repo)?.issue_mut(number.parse().ok()?)?;
                issue.pull.as_mut()?.draft = false;
                let data = json!({ "markPullRequestReadyForReview": { "clientMutationId": null } });
                (200, json!({ "data": data }))
            }
            (_, ["v3", "repos", owner, name, rest @ ..]) => {
                let name = format!("{owner}/{name}");
                let repo = repos.named_mut(&name)?;
                if !repo.name.eq_ignore_ascii_case(&name) {
                    return Some(self.moved(repo, rest, http.query_string()));
                }
                self.within(repo, rest)?
            }
            (_, ["v3", "repositories", id, rest @ ..]) => {
                self.within(repos.numbered_mut(id.parse().ok()?)?, rest)?
            }
            _ => return None,
        };
        Some(if self.method == "GET" || self.forge.save(&repos).is_ok() {
            answer
        } else {
            refuse(500, "Could not save")
        })
    }

    fn within(&mut self, repo: &mut Repo, path: &[&str]) -> Option<Answer> {
        if repo.wants_changelog {
            self.forge.check_changelogs(repo);
        }
        match self.method {
            "GET" => self.read(repo, path),
            _ => self.write(repo, path),
        }
    }

    /// GitHub points from a former name to the repository's id, and not to its new name.
    fn moved(&self, repo: &Repo, path: &[&str], query: &str) -> Answer {
        let mut url = format!("{}/api/v3/repositories/{}", self.forge.url, repo.id);
        url.extend(path.iter().flat_map(|part| ["/", part]));
        if !query.is_empty() {
            url.extend(["?", query]);
        }
        let status = if self.method == "GET" { 301 } else { 307 };
        let (status, mut body) = refuse(status, "Moved Permanently");
        body["url"] = url.into();
        (status, body)
    }
}
