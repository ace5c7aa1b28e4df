//! How a pull request's real diff compares with the plan that was approved.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    checklist::{Checklist, StepStatus},
    plan::{FileAction, Plan},
    proof::Proof,
    run::{Run, RunOutcome, Verification},
    task::{PullRequest, Task},
};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Conformance {
    /// The commit whose diff was compared.
    pub commit: String,
    pub steps: Vec<StepConformance>,
    /// Files that the plan names and the diff leaves alone.
    pub untouched: Vec<String>,
    /// Files that the diff changes and the plan does not name.
    pub unplanned: Vec<String>,
    pub verify: Vec<VerifyConformance>,
    /// What a second sandbox found on that commit. Null if there is nothing to run.
    pub proof: Option<Proof>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct StepConformance {
    pub number: usize,
    pub description: String,
    /// As the run reported it.
    pub status: StepStatus,
    pub files: Vec<FileConformance>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct FileConformance {
    pub path: String,
    pub action: FileAction,
    /// Whether the diff changes it.
    pub changed: bool,
}

/// One of the plan's `verify` commands, as the run reported it.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct VerifyConformance {
    pub command: String,
    /// Null if the run reported none.
    pub exit_code: Option<i32>,
    /// Only of a command that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Conformance {
    /// The comparison for a pull request's head. `runs` are its task's runs.
    pub fn of_pull(
        task: &Task,
        plan: &Plan,
        checklist: &Checklist,
        pull: &PullRequest,
        runs: &[Run],
    ) -> Self {
        // After someone else's push, no run has verified the head.
        let reported = runs.iter().rev().find(|run| match run.outcome {
            Some(RunOutcome::Delivered) => run.commit.as_ref() == Some(&pull.head),
            Some(RunOutcome::NoChange) => run.base_commit.as_ref() == Some(&pull.head),
            _ => false,
        });
        Self::new(
            task,
            plan,
            checklist,
            &pull.head,
            &pull.changed_files,
            reported.map_or(&[], |run| &run.verify),
        )
    }

    pub fn new(
        task: &Task,
        plan: &Plan,
        checklist: &Checklist,
        commit: &str,
        changed: &[String],
        verify: &[Verification],
    ) -> Self {
        let changed: BTreeSet<_> = changed.iter().map(String::as_str).collect();
        let planned: BTreeSet<_> = plan.files().map(|file| file.path.as_str()).collect();
        let steps = plan
            .steps
            .iter()
            .zip(&checklist.steps)
            .map(|(step, ticked)| StepConformance {
                number: ticked.number,
                description: step.description.clone(),
                status: ticked.status,
                files: (step.files.iter())
                    .map(|file| FileConformance {
                        path: file.path.clone(),
                        action: file.action,
                        changed: changed.contains(file.path.as_str()),
                    })
                    .collect(),
            });
        let verify = task.verify_commands(plan).into_iter().map(|command| {
            let report = verify.iter().find(|report| report.command == command);
            VerifyConformance {
                command,
                exit_code: report.and_then(|report| report.exit_code),
                output: report.and_then(|report| report.output.clone()),
            }
        });
        Self {
            commit: commit.into(),
            steps: steps.collect(),
            untouched: planned
                .difference(&changed)
                .map(|path| path.to_string())
                .collect(),
            unplanned: changed
                .difference(&planned)
                .map(|path| path.to_string())
                .collect(),
            verify: verify.collect(),
            proof: task.proof().filter(|proof| proof.commit == commit).cloned(),
        }
    }
}
