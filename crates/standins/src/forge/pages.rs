//! Plain pages, so that the demo's links open: an issue, a pull request with its diff, a file, a repository.

use actix_web::{HttpResponse, web};

use super::Forge;
use crate::lock;

const STYLE: &str = ":root{color-scheme:light dark}body{font:15px/1.5 system-ui,sans-serif;max-width:52rem;margin:2rem auto;padding:0 1rem}\
    pre{white-space:pre-wrap;border:1px solid #8884;border-radius:6px;padding:1rem}small{opacity:.7}\
    :target{background:#fd05}.add{background:#2a44}.remove{background:#e444}pre span{display:block}";

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}

fn listing(text: &str, is_diff: bool) -> String {
    let line = |(line, number): (&str, usize)| {
        let class = match line.as_bytes().first().filter(|_| is_diff) {
            Some(b'+') => "add",
            Some(b'-') => "remove",
            _ => "",
        };
        format!(
            "<span id=\"L{number}\" class=\"{class}\">{} </span>",
            escape(line)
        )
    };
    format!(
        "<pre>{}</pre>",
        text.lines().zip(1..).map(line).collect::<String>()
    )
}

fn prose(body: &str) -> String {
    let shown: Vec<_> = body
        .lines()
        .filter(|line| !line.starts_with("<!--"))
        .collect();
    format!("<pre>{}</pre>", escape(&shown.join("\n")))
}

fn render(forge: &Forge, name: &str, path: &str) -> Option<(String, String)> {
    let repo = lock(&forge.repos).named(name)?.clone();
    let git = forge.git(&repo);
    Some(
        match path.splitn(4, '/').skip(1).collect::<Vec<_>>().as_slice() {
            ["issues" | "pull", number] => {
                let issue = repo.issue(number.parse().ok()?)?;
                let is_merged = issue.pull.as_ref().is_some_and(|pull| pull.merged);
                let state = if is_merged {
                    "merged"
                } else {
                    issue.state.as_str()
                };
                let mut content = format!("<p>{}</p>{}", escape(state), prose(&issue.body));
                if let Some(pull) = &issue.pull {
                    let range = match &pull.merge {
                        Some(merge) => format!("{}...{}", merge.base, merge.head),
                        None => format!("{}...{}", pull.base, pull.head),
                    };
                    let diff = git.text(&["diff", "--end-of-options", &range]).ok()?;
                    content += &format!("<h2>Changes</h2>{}", listing(&diff, true));
                }
                content.extend(issue.comments.iter().map(|comment| {
                    format!(
                        "<h3>{}</h3>{}",
                        escape(&comment.author),
                        prose(&comment.body)
                    )
                }));
                (format!("{} #{}", issue.title, issue.number), content)
            }
            ["blob", commit, file] => (
                file.to_string(),
                listing(
                    &git.text(&[
                        "cat-file",
                        "blob",
                        "--end-of-options",
                        &format!("{commit}:{file}"),
                    ])
                    .ok()?,
                    false,
                ),
            ),
            [] | [""] => (
                repo.name,
                listing(
                    &git.text(&["ls-tree", "-r", "--name-only", "HEAD"]).ok()?,
                    false,
                ),
            ),
            _ => return None,
        },
    )
}

/// Where the API redirects a request for a job's log.
pub(super) async fn log(
    forge: web::Data<Forge>,
    path: web::Path<(String, String, u64)>,
) -> Option<String> {
    let repos = lock(&forge.repos);
    let checks = &repos.named(&format!("{}/{}", path.0, path.1))?.checks;
    checks
        .iter()
        .find(|check| check.id == path.2)
        .map(|check| check.log.as_ref().unwrap_or(&check.output).clone())
}

pub(super) async fn show(
    forge: web::Data<Forge>,
    path: web::Path<(String, String, String)>,
) -> HttpResponse {
    let name = format!("{}/{}", path.0, path.1);
    let Some((title, content)) = render(&forge, &name, &path.2) else {
        return HttpResponse::NotFound().body("Not found\n");
    };
    let title = escape(&title);
    let name = escape(&name);
    HttpResponse::Ok().content_type("text/html; charset=utf-8").body(format!(
        "<!doctype html><html lang=en><meta name=viewport content='width=device-width'><title>{title}</title><style>{STYLE}</style>\
         <small>{name}, on planloop's stand-in forge</small><h1>{title}</h1>{content}"
    ))
}
