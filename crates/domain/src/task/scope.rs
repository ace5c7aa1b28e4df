//! Files that a run changed and the plan does not name, where the repository wants its user asked.

use serde::{Deserialize, Serialize};

use crate::plan::Plan;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeAnswers {
    /// The files that the open question is about.
    pub asked: Vec<String>,
    /// For the rest of the task.
    pub allowed: Vec<String>,
    /// Of the latest run's result.
    pub left_out: Vec<String>,
}

impl ScopeAnswers {
    /// Those of `changed` that nobody has agreed to.
    pub fn outside(&self, plan: &Plan, changed: &[String]) -> Vec<String> {
        let planned = plan.files().map(|file| &file.path);
        let agreed: std::collections::HashSet<_> = planned.chain(&self.allowed).collect();
        let outside = changed.iter().filter(|path| !agreed.contains(path));
        outside.cloned().collect()
    }
}
