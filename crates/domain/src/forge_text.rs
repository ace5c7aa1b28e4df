//! The text of issues, pull requests and comments.
//!
//! Each body starts with a marker made from our ids, by which it is found again. Outside text passes through
//! [`inert()`] or [`inert_markdown`], so it can notify nobody, close nothing and forge no marker.

mod description;
mod inert;

use std::sync::LazyLock;

use minijinja::{
    Environment, UndefinedBehavior, Value, context, syntax::SyntaxConfig, value::Serde,
};

pub(crate) use self::inert::inert_within;
pub use self::{
    description::Description,
    inert::{inert, inert_markdown},
};
use crate::{
    agents::Implementer,
    approval::Credits,
    checklist::Checklist,
    conformance::Conformance,
    ids::SessionId,
    plan::{Plan, code_block, code_span},
    run::{Run, RunKind, RunOutcome, RunState},
    task::{Task, question::Question},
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

/// The answer to a `/planloop` comment on an issue: where its conversation is, or else how to become known.
pub fn mention_reply(comment: u64, conversation: Option<&str>, account: &str) -> String {
    let words = match conversation {
        Some(link) => format!("Planning has begun. [Go on in planloop]({link})."),
        None => format!(
            "planloop does not know who you are there. Link your account or give your login on [your account's page]({account}), and comment again."
        ),
    };
    format!("{MARKER}mention:{comment} -->\n{words}")
}

/// With a personal token we post under the user's own login, so only the marker tells our comments from theirs.
pub fn is_ours(body: &str) -> bool {
    body.starts_with(MARKER)
}

/// One of our comments as people see it.
pub fn without_marker(body: &str) -> &str {
    body.split_once("-->")
        .filter(|_| is_ours(body))
        .map_or(body, |(_, rest)| rest)
}

/// The first sentence of a run's summary, if it has one.
pub fn commit_subject(summary: &str) -> Option<String> {
    let line = summary
        .lines()
        .map(str::trim)
        .find(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'))?;
    let sentence = line
        .split(". ")
        .next()
        .unwrap_or(line)
        .trim_start_matches(['-', '*', ' '])
        .trim_end_matches(['.', ':']);
    // `[skip ci]` and its like would turn the checks off.
    Some(
        inert(&text::one_line(sentence, 72))
            .replace('[', "(")
            .replace(']', ")"),
    )
}

pub fn title(plan_title: &str) -> String {
    text::one_line(&inert(plan_title), 240)
}

/// A template is wrong, which no input can cause.
pub type TemplateError = minijinja::Error;

fn render(template: &str, values: Value) -> Result<String, TemplateError> {
    static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
        let code = |outside: &str| code_span(&text::one_line(outside, 300));
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .build()
                .unwrap_or_default(),
        );
        environment.add_filter("block", |output: &str| code_block("", output));
        environment.add_filter("cut", |whole: &str, bytes| {
            text::cut(whole, bytes).into_owned()
        });
        environment.add_filter("line", |outside: &str, chars| {
            text::one_line(outside, chars)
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
    pub is_cancelled: bool,
    pub credits: Option<&'a Credits>,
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
                is_cancelled,
                credits,
                ..
            } = *self;
            let values = context! {
                revision, commit, link, plan, is_cut, is_cancelled,
                checklist => Serde(checklist),
                credits => Serde(credits),
            };
            render(include_str!("../templates/issue.md"), values)
        };
        let room = BODY_BYTES.saturating_sub(with("", true)?.len());
        let is_cut = inert_markdown(self.plan_text).len() > room;
        let text = inert_within(&with(self.plan_text, is_cut)?, BODY_BYTES);
        Ok(Description {
            marker: issue_marker(self.session, self.revision),
            lead: String::new(),
            earlier_form: inert(&text),
            text,
        })
    }
}

pub struct Pull<'a> {
    pub task: &'a Task,
    pub plan: &'a Plan,
    pub report: &'a Conformance,
    /// That of the run which implemented the plan.
    pub summary: &'a str,
    /// The task's, oldest first.
    pub runs: &'a [Run],
    pub link: &'a str,
}

impl Pull<'_> {
    /// The report comes first, so that nothing in the plan or the summary can hide it or crowd it out.
    pub fn description(&self) -> Result<Description, TemplateError> {
        let Self {
            task,
            plan,
            report,
            summary,
            runs,
            link,
        } = *self;
        let values = context! {
            link,
            plan => Serde(plan),
            credits => Serde(&task.credits),
            report => Serde(report),
            summary => summary.trim(),
            is_verify_replaced => task.verify.is_some(),
            implementers => implementers(runs),
            step_bytes => step_bytes(plan),
        };
        let report = render(include_str!("../templates/pull.md"), values.clone())?;
        let about_plan = render(include_str!("../templates/pull_plan.md"), values)?;
        Ok(Description {
            marker: format!("{MARKER}pull:{} -->", task.id),
            lead: format!("Closes #{}\n\n", task.issue.number),
            text: inert_within(
                &format!("{}\n\n{about_plan}", report.trim_end()),
                BODY_BYTES,
            ),
            earlier_form: inert(&report),
        })
    }
}

/// Each agent and model whose work a run has handed in or gone on from, in the order that they came.
fn implementers(runs: &[Run]) -> Vec<String> {
    let has_contributed = |run: &&Run| {
        run.state == RunState::Delivering
            || run.outcome == Some(RunOutcome::Delivered)
            || runs.iter().any(|later| later.resumes == Some(run.id))
    };
    let describe = |Implementer {
                        agent,
                        kind,
                        model_id,
                    }: &Implementer| {
        format!(
            "{} ({}) with {}",
            code_span(agent),
            kind.label(),
            code_span(model_id)
        )
    };
    let contributors = runs.iter().filter(has_contributed);
    let mut all = Vec::new();
    for one in contributors.flat_map(|run| &run.implementer).map(describe) {
        if !all.contains(&one) {
            all.push(one);
        }
    }
    all
}

/// Steps are whole unless together they would take more than half of a description.
fn step_bytes(plan: &Plan) -> usize {
    let total: usize = plan.steps.iter().map(|step| step.description.len()).sum();
    if total <= BODY_BYTES / 2 {
        total
    } else {
        BODY_BYTES / 2 / plan.steps.len()
    }
}

fn taken_requests(task: &Task) -> Vec<String> {
    task.backlog
        .taken_requests()
        .map(|(from, words)| from.quote(words))
        .collect()
}

/// What a finished run says to the requests that it took, or of the checks or the conflict that it mended.
pub fn reply(task: &Task, run: &Run, commit: Option<&str>) -> Result<String, TemplateError> {
    let values = context! {
        commit,
        requests => taken_requests(task),
        is_repair => run.kind == RunKind::Repair,is_resolve => run.kind == RunKind::Resolve,
        summary => run.summary.as_deref().unwrap_or_default().trim(),
    };
    let text = render(include_str!("../templates/reply.md"), values)?;
    Ok(format!(
        "{MARKER}reply:{} -->\n{}",
        run.id,
        inert_within(&text, BODY_BYTES)
    ))
}

/// Tells those who asked for a run that it waits for an answer.
pub fn question(task: &Task, question: &Question, link: &str) -> Result<String, TemplateError> {
    let values =
        context! { link, requests => taken_requests(task), question => question.text.as_str() };
    let text = render(include_str!("../templates/question.md"), values)?;
    Ok(format!(
        "{MARKER}question:{} -->\n{}",
        question.id,
        inert_within(&text, BODY_BYTES)
    ))
}
