//! The demo's repository: its one check, and a fresh start once its one change is merged.

use super::{
    Forge, SAMPLE,
    git::{Change, Files},
    records::{Check, Repo},
};
use crate::lock;

const CHECK: &str = "changelog";
const CHANGELOG: &str = "CHANGELOG.md";

pub(super) fn sample_files() -> Files {
    SAMPLE
        .iter()
        .map(|(path, text)| (path.to_string(), Some(text.to_string())))
        .collect()
}

impl Forge {
    /// The scripted model can plan only for the sample as it first was, so a merge is undone here.
    pub(super) fn prepare_demo(&self, name: &str) -> anyhow::Result<()> {
        let existing = lock(&self.repos).named(name).cloned();
        let repo = Repo {
            name: name.into(),
            wants_changelog: true,
            delete_branch_on_merge: true,
            ..existing.clone().unwrap_or_default()
        };
        if existing.is_none() {
            return self.create(repo, None);
        }

        let git = self.git(&repo);
        if git.text(&["show", "HEAD:greet.sh"])?.contains("--shout") {
            let mut files = sample_files();
            files.extend([CHANGELOG, "NOTES.md"].map(|path| (path.to_owned(), None)));
            let change = Change {
                message: "Start the demo again".into(),
                ..Change::of(files)
            };
            git.commit(
                &repo.default_branch,
                git.head(&repo.default_branch),
                &change,
            )?;
        }
        if let Some(stored) = lock(&self.repos).named_mut(name) {
            *stored = repo;
        }
        Ok(())
    }

    /// Reports on the head of each open pull request that has no report yet. It runs none of the repository's code.
    pub(super) fn check_changelogs(&self, repo: &mut Repo) {
        let git = self.git(repo);
        let unchecked: Vec<_> = repo
            .issues
            .iter()
            .filter(|issue| issue.state == "open")
            .filter_map(|issue| issue.pull.as_ref())
            .filter_map(|pull| git.head(&pull.base).zip(git.head(&pull.head)))
            .filter(|(_, head)| {
                !repo
                    .checks
                    .iter()
                    .any(|check| check.name == CHECK && check.commit == *head)
            })
            .collect();

        for (base, head) in unchecked {
            let changed = git.text(&[
                "diff",
                "--name-only",
                &format!("{base}...{head}"),
                "--",
                CHANGELOG,
            ]);
            let (conclusion, finding) = if changed.is_ok_and(|names| !names.is_empty()) {
                ("success", "has an entry")
            } else {
                ("failure", "has no entry")
            };
            let check = Check {
                id: repo.next_id(),
                commit: head,
                name: CHECK.into(),
                conclusion: Some(conclusion.into()),
                output: format!("{CHANGELOG} {finding} for this change."),
                ..Check::default()
            };
            repo.checks.push(check);
        }
    }
}
