//! The text of issues, pull requests and comments.
//!
//! Each body starts with a marker made from our ids, by which it is found again. Outside text passes through
//! [`inert`], so it can notify nobody, close nothing and forge no marker.

use std::fmt::Write;

use crate::{
    checklist::{Checklist, StepStatus},
    conformance::Conformance,
    ids::{RunId, SessionId, TaskId},
    plan::code_span,
    task::Task,
    text,
};

/// GitHub allows 65,536 characters. Bytes are counted here, which is never fewer.
const BODY_BYTES: usize = 60_000;
const MARKER: &str = "<!-- planloop:";

/// Starts the body of every issue filed for the session, whatever the revision.
pub fn session_marker(session: SessionId) -> String {
    format!("{MARKER}issue:{session}:")
}

pub fn issue_marker(session: SessionId, revision: i32) -> String {
    format!("{}{revision} -->", session_marker(session))
}

pub fn pull_marker(task: TaskId) -> String {
    format!("{MARKER}pull:{task} -->")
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
            '/' => next.is_ascii_digit() && ["/issues/", "/pull/", "/pulls/"].into_iter().any(follows),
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
    pub fn body(&self) -> String {
        let mut body = format!(
            "{}\nRevision {} of this plan was approved in [planloop]({}), checked against {}.\n\n**Progress, as the run reports it**\n\n",
            issue_marker(self.session, self.revision),
            self.revision,
            self.link,
            self.commit
        );
        for step in &self.checklist.steps {
            let tick = if step.completed { 'x' } else { ' ' };
            let line = inert(&text::one_line(&step.description, 120));
            let _ = writeln!(body, "- [{tick}] {}", text::head(&line, 160));
        }
        let plan = inert(self.plan_text);
        let room = BODY_BYTES.saturating_sub(body.len());
        if plan.len() > room {
            let _ = write!(
                body,
                "\nThe plan is too long for an issue, and is cut below. [Read all of it]({}).\n",
                self.link
            );
        }
        body + "\n---\n\n" + text::head(&plan, room)
    }
}

pub fn pull_body(task: &Task, report: &Conformance, summary: &str, link: &str) -> String {
    let path = |path: &str| code_span(&inert(&text::one_line(path, 300)));
    let mut body = format!(
        "{}\nCloses #{}\n\n## Plan and diff\n\nComputed by [planloop]({link}) from the diff at {}. Ticks and exit statuses are the run's own report.\n\n",
        pull_marker(task.id),
        task.issue_number,
        report.commit
    );
    for (heading, paths) in
        [("Planned, but untouched", &report.untouched), ("Changed outside the plan", &report.unplanned)]
    {
        let mut names: Vec<_> = paths.iter().take(50).map(|name| path(name)).collect();
        if paths.len() > names.len() {
            names.push(format!("and {} more", paths.len() - names.len()));
        }
        let _ = write!(body, "**{heading}:** {}\n\n", if names.is_empty() { "none".into() } else { names.join(", ") });
    }
    for check in &report.verify {
        let status = check.exit_code.map_or("no exit status reported".into(), |code| format!("exit status {code}"));
        let _ = write!(body, "**Verify** {}: {status}\n\n", path(&check.command));
    }
    for step in &report.steps {
        let (tick, state) = match step.status {
            StepStatus::Completed => ('x', ""),
            StepStatus::InProgress => (' ', " (in progress)"),
            StepStatus::Pending => (' ', " (not started)"),
        };
        let _ = writeln!(
            body,
            "- [{tick}] Step {}{state}: {}",
            step.number,
            inert(&text::one_line(&step.description, 200))
        );
        for file in &step.files {
            let state = if file.changed { "changed" } else { "**untouched**" };
            let _ = writeln!(body, "  - {} {}: {state}", file.action, path(&file.path));
        }
    }
    if !summary.trim().is_empty() {
        let _ = write!(body, "\n## The run's summary\n\n{}\n", inert(summary.trim()));
    }
    text::cut(&body, BODY_BYTES).into_owned()
}

/// The one answer to the review that a run addressed.
pub fn reply_body(run: RunId, commit: Option<&str>, summary: &str) -> String {
    let lead = commit.map_or("No change was made.".into(), |commit| format!("Addressed in {commit}."));
    format!("{}\n{lead}\n\n{}", reply_marker(run), text::cut(&inert(summary.trim()), BODY_BYTES))
}
