//! A task's record, as a model reads it: its links, its runs and its diff.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    plan::code_block,
    run::{Run, RunOutcome, Verification, short_command},
    task::Task,
    text,
};

/// The most that a briefing holds, however large the context window.
const BRIEFING_BYTES: usize = 48 * 1024;
const PART_BYTES: usize = 6_000;

/// What a run is told besides the plan and its own reason. It takes at most an eighth of the context window.
/// `earlier` are the runs before it, oldest first.
pub fn briefing(task: &Task, earlier: &[Run], diff: &str, context_tokens: usize) -> String {
    let mut briefing = format!("<task>\n{}</task>", facts(task));
    let earlier = without_discarded(earlier);
    if earlier.is_empty() {
        return briefing;
    }
    let room = BRIEFING_BYTES
        .min(context_tokens / 8 * 3)
        .saturating_sub(briefing.len() + 300);
    let diff = match diff.is_empty() {
        true => String::new(),
        false => format!(
            "\nWhat the branch changes so far:\n{}\n",
            code_block("diff", &text::cut(diff, room / 2))
        ),
    };
    let runs = runs(&earlier, room.saturating_sub(diff.len()));
    let _ = write!(
        briefing,
        "\n\nWhat has happened so far, newest first. It is for reference: do only what is asked after it.\n<record>\n{runs}{diff}</record>"
    );
    briefing
}

/// What the user threw away must not find its way back through the record.
fn without_discarded(all: &[Run]) -> Vec<Run> {
    let mut kept = Vec::new();
    let mut settled = 0;
    for run in all {
        kept.push(run.clone());
        if matches!(
            run.outcome,
            Some(RunOutcome::Delivered | RunOutcome::NoChange)
        ) {
            settled = kept.len();
        } else if run.is_discarded {
            kept.truncate(settled);
        }
    }
    kept
}

fn facts(task: &Task) -> String {
    let mut facts = format!("Issue: #{} ({})\n", task.issue.number, task.issue.url);
    let _ = match &task.pull {
        Some(pull) => writeln!(
            facts,
            "Pull request: #{} ({})",
            pull.link.number, pull.link.url
        ),
        None => writeln!(
            facts,
            "Pull request: none yet; it is opened when the work is done."
        ),
    };
    let _ = writeln!(facts, "Branch: {}, from {}", task.branch, task.base_branch);
    if let Some(commands) = &task.verify {
        let commands = code_block("sh", &text::cut(&commands.join("\n"), PART_BYTES));
        let _ = writeln!(
            facts,
            "The user has replaced the plan's verify commands with these:\n{commands}"
        );
    }
    facts
}

/// As many of the runs as fit in `bytes`, newest first.
pub fn runs(all: &[Run], bytes: usize) -> String {
    let mut told = String::new();
    for (shown, run) in all.iter().rev().enumerate() {
        let account = account(run);
        if shown > 0 && told.len() + account.len() > bytes {
            let _ = writeln!(
                told,
                "[{} left out]",
                text::count(all.len() - shown, "earlier run")
            );
            break;
        }
        told.push_str(&text::cut_middle(&account, bytes));
    }
    told
}

fn account(run: &Run) -> String {
    let state = run
        .outcome
        .map_or_else(|| run.state.to_string(), |outcome| outcome.to_string());
    let mut account = format!("## Run {} ({}): {state}\n\n", run.number, run.kind);
    let parts = [
        ("It was told", &run.reason),
        ("Its summary", &run.summary),
        ("It stopped", &run.error),
    ];
    for (label, part) in parts
        .into_iter()
        .filter_map(|(label, part)| Some((label, part.as_ref()?)))
    {
        let _ = write!(
            account,
            "{label}:\n> {}\n\n",
            text::cut_middle(part.trim(), PART_BYTES).replace('\n', "\n> ")
        );
    }
    account + &failed_verify(&run.verify)
}

pub fn failed_verify(reports: &[Verification]) -> String {
    let describe = |report: &Verification| {
        let output = code_block("", report.output.as_deref().unwrap_or_default());
        format!(
            "This verify command failed: {}\n{output}\n\n",
            short_command(&report.command)
        )
    };
    reports
        .iter()
        .filter(|report| report.exit_code != Some(0))
        .map(describe)
        .collect()
}

/// A saved patch as a diff to be read, without the contents of binary files.
pub fn readable(patch: &str) -> String {
    let patch = BASE64_STANDARD.decode(patch).unwrap_or_default();
    let mut is_binary = false;
    let mut diff = String::new();
    for line in String::from_utf8_lossy(&patch).split_inclusive('\n') {
        is_binary &= !line.starts_with("diff --git ");
        if line == "GIT binary patch\n" {
            is_binary = true;
            diff.push_str("Binary files differ\n");
        } else if !is_binary {
            diff.push_str(line);
        }
    }
    text::storable(&diff)
}
