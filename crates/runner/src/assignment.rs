//! What the model is told to do.

use std::path::Path;

use planloop_domain::{
    checklist::Checklist,
    environment,
    run::{Brief, RunKind},
    text,
};

/// How many of the open steps a reminder names.
const REMINDED_STEPS: usize = 5;

pub(crate) struct Assignment {
    /// The plan, the repository and the sandbox.
    pub setting: String,
    /// The task's record, and what this run is for.
    pub purpose: String,
}

impl Assignment {
    /// `outline` is what the model is told of the repository and of the attachments. `of_setup` is what the model must know of how the set-up went.
    pub fn new(
        brief: &Brief,
        outline: &str,
        home: &Path,
        of_setup: &[String],
    ) -> std::io::Result<Self> {
        let mut sandbox = environment::describe(brief.sandbox.as_ref(), &brief.environment);
        if !brief.checkout.gaps.is_empty() {
            sandbox = format!(
                "Missing from the checkout:\n- {}\n\n{sandbox}",
                brief.checkout.gaps.join("\n- ")
            );
        }
        let plan = plan(brief, home)?;
        let aim = match brief.kind {
            RunKind::Implement | RunKind::Prove => "Implement the plan.",
            RunKind::Repair => {
                "The plan is implemented on this branch, and its checks fail. Repair that."
            }
            RunKind::Resolve => {
                "The base branch has moved on, and is being merged into this task's branch. Resolve the conflicts: keep what \
                each side means to do, remove every marker, and change nothing else. HEAD is the base, and the task's own \
                changes stand on top of it, uncommitted."
            }
            RunKind::FollowUp => {
                "The plan is implemented on this branch. Address the feedback below."
            }
        };
        let reason = brief.reason.as_deref().unwrap_or_default();
        let setup: String = of_setup.iter().flat_map(|news| [news, "\n\n"]).collect();
        Ok(Self {
            setting: format!(
                "The approved plan for {}:\n\n<plan>\n{plan}</plan>\n\n{outline}\n\n{sandbox}",
                brief.repo
            ),
            purpose: format!("{}\n\n{setup}{aim}\n\n{reason}", brief.record)
                .trim()
                .into(),
        })
    }
}

/// The plan, or if that would crowd out the work, its start and where to read the rest.
fn plan(brief: &Brief, home: &Path) -> std::io::Result<String> {
    let room = planloop_domain::plan::room_in_context(brief.context_tokens);
    if brief.plan_text.len() <= room {
        return Ok(brief.plan_text.clone());
    }
    std::fs::write(home.join("plan.md"), &brief.plan_text)?;
    Ok(format!(
        "{}\n\nThe plan is too long to show whole. All of it is in ~/plan.md: read each step there with Bash before you begin it.\n",
        text::cut(&brief.plan_text, room / 4)
    ))
}

/// A few lines on what is left, or `None` if nothing is.
pub(crate) fn reminder(checklist: &Checklist) -> Option<String> {
    let open = checklist.steps.iter().filter(|step| !step.completed);
    let line = |step: &planloop_domain::checklist::ChecklistStep| {
        format!(
            "{}. [{}] {}\n",
            step.number,
            step.status,
            text::one_line(&step.description, 120)
        )
    };
    let lines: String = open.take(REMINDED_STEPS).map(line).collect();
    let left = text::count(checklist.total - checklist.completed, "step");
    (!lines.is_empty()).then(|| format!("<planloop_note>\nA reminder: the plan has {left} still open. Next:\n{lines}</planloop_note>"))
}
