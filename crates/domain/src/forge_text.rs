//! The text of issues, pull requests and comments.
//!
//! Each body starts with a marker made from our ids, by which it is found again. Outside text passes through
//! [`inert`], so it can notify nobody, close nothing and forge no marker.

mod description;

use std::sync::LazyLock;

use minijinja::{
    Environment, UndefinedBehavior, Value, context, syntax::SyntaxConfig, value::Serde,
};

pub use self::description::Description;
use crate::{
    checklist::Checklist,
    conformance::Conformance,
    ids::{RunId, SessionId},
    plan::code_span,
    task::Task,
    text,
};

/// Less than a forge allows, which leaves people room to add to a description.
const BODY_BYTES: usize = 60_000;
const MARKER: &str = "<!-- planloop:";

/// Starts the body of every issue filed for the session, whatever the revision.
pub fn session_marker(session: SessionId) -> String {
    format!("{MARKER}issue:{session}:")
}

pub fn issue_marker(session: SessionId, revision: i32) -> String {
    format!("{}{revision} -->", session_marker(session))
}

pub fn reply_marker(run: RunId) -> String {
    format!("{MARKER}reply:{run} -->")
}

/// With a personal token we post under the user's own login, so only the marker tells our comments from theirs.
pub fn is_ours(body: &str) -> bool {
    body.starts_with(MARKER)
}

/// Breaks mentions, issue references, HTML, entities and images with a zero-width space.
pub fn inert(outside: &str) -> String {
    let mut safe = String::with_capacity(outside.len());
    let mut chars = outside.chars().peekable();
    while let Some(c) = chars.next() {
        safe.push(c);
        let next = chars.peek().copied().unwrap_or(' ');
        let follows = |word: &str| text::tail(&safe, word.len()).eq_ignore_ascii_case(word);
        let live = match c {
            '@' => !next.is_whitespace(),
            '#' => next.is_ascii_digit() || follows("&#"),
            '!' => next.is_ascii_digit() || next == '[',
            '<' => next.is_ascii_alphabetic() || "!/?".contains(next),
            '&' => next.is_ascii_alphabetic(),
            '-' => next.is_ascii_digit() && follows("gh-"),
            '/' => {
                next.is_ascii_digit() && ["/issues/", "/pull/", "/pulls/"].into_iter().any(follows)
            }
            _ => false,
        };
        if live {
            safe.push('\u{200B}');
        }
    }
    safe
}

pub fn title(plan_title: &str) -> String {
    text::one_line(&inert(plan_title), 240)
}

/// A template is wrong, which no input can cause.
pub type TemplateError = minijinja::Error;

fn render(template: &str, values: Value) -> Result<String, TemplateError> {
    static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
        let code = |outside: &str| code_span(&inert(&text::one_line(outside, 300)));
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .build()
                .unwrap_or_default(),
        );
        environment.add_filter("inert", inert);
        environment.add_filter("line", |outside: &str, chars| {
            inert(&text::one_line(outside, chars))
        });
        environment.add_filter("head", |whole: &str, bytes| {
            text::head(whole, bytes).to_owned()
        });
        environment.add_filter("code", code);
        environment.add_filter("paths", move |paths: Vec<String>| match paths.is_empty() {
            true => "none".into(),
            false => text::list(paths.iter().map(|path| code(path)), 50),
        });
        environment
    });
    ENVIRONMENT.render_str(template, values)
}

pub struct Issue<'a> {
    pub session: SessionId,
    pub revision: i32,
    pub commit: &'a str,
    pub plan_text: &'a str,
    pub checklist: &'a Checklist,
    /// Where the whole plan can be read.
    pub link: &'a str,
}

impl Issue<'_> {
    /// Our own lines come before the plan, so that an unclosed code fence in it cannot swallow them.
    pub fn description(&self) -> Result<Description, TemplateError> {
        let with = |plan: &str, is_cut: bool| {
            let Self {
                revision,
                commit,
                link,
                checklist,
                ..
            } = *self;
            let values =
                context! { revision, commit, link, plan, is_cut, checklist => Serde(checklist) };
            render(include_str!("../templates/issue.md"), values)
        };
        let plan = inert(self.plan_text);
        let room = BODY_BYTES.saturating_sub(with("", true)?.len());
        let text = with(text::head(&plan, room), plan.len() > room)?;
        Ok(Description {
            marker: issue_marker(self.session, self.revision),
            text,
        })
    }
}

pub fn pull(
    task: &Task,
    report: &Conformance,
    summary: &str,
    link: &str,
) -> Result<Description, TemplateError> {
    let values = context! { link, issue => task.issue.number, report => Serde(report), summary => summary.trim() };
    let text = render(include_str!("../templates/pull.md"), values)?;
    Ok(Description {
        marker: format!("{MARKER}pull:{} -->", task.id),
        text: text::cut(&text, BODY_BYTES).into(),
    })
}

/// The one answer to the requests that the task's latest run took.
pub fn reply(
    task: &Task,
    run: RunId,
    commit: Option<&str>,
    summary: &str,
) -> Result<String, TemplateError> {
    let requests: Vec<_> = task
        .backlog
        .taken_requests()
        .map(|(from, words)| from.quote(words))
        .collect();
    let text = render(
        include_str!("../templates/reply.md"),
        context! { commit, requests, summary => summary.trim() },
    )?;
    Ok(format!(
        "{}\n{}",
        reply_marker(run),
        text::cut(&text, BODY_BYTES)
    ))
}
