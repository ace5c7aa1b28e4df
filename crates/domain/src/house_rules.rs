//! What a repository asks of commit messages and pull requests.

use crate::{forge_text, limits, task::Task, text, user::Author};

const SLOTS: [&str; 6] = ["title", "subject", "issue", "issue_url", "branch", "author"];
const USUAL_COMMIT_MESSAGE: &str = "{subject}\n\nPlan: {issue_url}";
/// Where GitHub, Gitea and Forgejo look for a pull request template, in order.
const TEMPLATE_FOLDERS: [&str; 5] = [".forgejo/", ".gitea/", ".github/", "", "docs/"];
const PULL_TEMPLATE_BYTES: usize = 12 * 1024;
const OPENING: &str = "<pull_request>";
const CLOSING: &str = "</pull_request>";

/// Replaces each `{slot}` or `{{slot}}` in one pass, so that a value cannot add one. The error is an unknown name.
fn fill(template: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let template = text::with_unix_lines(template)
        .replace("{{", "{")
        .replace("}}", "}");
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}').ok_or(part)?;
        filled += &value_of(&name.trim().to_lowercase()).ok_or(name)?;
        filled += rest;
    }
    Ok(filled.trim().into())
}

/// What is wrong with a `commit_message` or a `pull_title`, if anything.
pub(crate) fn check(template: &str) -> Result<(), String> {
    if template.trim().is_empty()
        || template.len() > limits::TEMPLATE_BYTES
        || template.contains('\0')
    {
        return Err(format!(
            "it is text of 1 to {} bytes",
            limits::TEMPLATE_BYTES
        ));
    }
    let filled = fill(template, |name| SLOTS.contains(&name).then(String::new));
    filled.map(drop).map_err(|name| {
        format!(
            "`{{{}}}` is no slot; use {{{}}}",
            text::one_line(&name, 40),
            SLOTS.join("}, {")
        )
    })
}

/// A template was checked when it was read.
fn fill_for(task: &Task, template: &str, subject: &str, author: &Author) -> String {
    let value_of = |name: &str| {
        Some(match name {
            "title" => forge_text::title(&task.title),
            "subject" => subject.into(),
            "issue" => task.issue.number.to_string(),
            "issue_url" => task.issue.url.clone(),
            "branch" => task.branch.clone(),
            "author" => format!("{} <{}>", author.name, author.email),
            _ => return None,
        })
    };
    fill(template, value_of).unwrap_or_else(|_| subject.into())
}

/// `subject` is what planloop would call the commit.
pub fn commit_message(task: &Task, subject: &str, author: &Author) -> String {
    let template = task.environment.commit_message.as_deref();
    let message = fill_for(
        task,
        template.unwrap_or(USUAL_COMMIT_MESSAGE),
        subject,
        author,
    );
    match &task.credits {
        Some(credits) => credits.sign(&message) + "\n",
        None => message + "\n",
    }
}

pub fn pull_title(task: &Task, author: &Author) -> String {
    let usual = forge_text::title(&task.title);
    match &task.environment.pull_title {
        Some(template) => text::one_line(&fill_for(task, template, &usual, author), 240),
        None => usual,
    }
}

/// The pull request template among a repository's files.
pub fn pull_template_path(paths: &[String]) -> Option<&String> {
    TEMPLATE_FOLDERS.iter().find_map(|folder| {
        let wanted = format!("{folder}pull_request_template.md");
        paths.iter().find(|path| path.eq_ignore_ascii_case(&wanted))
    })
}

/// What the implementer is told of the template.
pub fn pull_template_request(template: &str) -> String {
    format!(
        "The repository has a template for pull requests. End your last reply with it, filled in truthfully, between \
         {OPENING} and {CLOSING}. Tick only what you have done.\n<template>\n{}\n</template>",
        text::fenced_in("template", &text::cut(template.trim(), PULL_TEMPLATE_BYTES))
    )
}

/// A run's summary without the templates that it has filled in, and the last of those.
pub fn take_filled_template(summary: &str) -> (String, Option<String>) {
    let mut parts = summary.split(OPENING);
    let mut rest = parts.next().unwrap_or_default().to_owned();
    let mut filled = None;
    for part in parts {
        match part.split_once(CLOSING) {
            Some((inside, after)) => {
                filled = Some(inside.trim().to_owned());
                rest += after;
            }
            None => rest.extend([OPENING, part]),
        }
    }
    match filled {
        Some(_) => (rest.trim().into(), filled),
        None => (rest, None),
    }
}

/// A template, filled or not, as it goes into a description. Its comments were for whoever fills it.
pub fn template_for_forge(template: &str) -> String {
    let template = text::with_unix_lines(template);
    let mut parts = template.split("<!--");
    let first = parts.next().unwrap_or_default();
    let after_comments = parts.map(|part| part.split_once("-->").map_or(part, |(_, rest)| rest));
    let shown: String = [first].into_iter().chain(after_comments).collect();
    forge_text::inert_within(shown.trim(), PULL_TEMPLATE_BYTES)
}
