//! What a real project needs of a run: its checkout, its settings and its limits, and the proof of what is pushed.

mod checkout;
mod delivery;
mod lfs;
mod limits;
mod long_work;
mod network;
mod proof;
mod repo_file;
mod scope;
pub mod submodules;
mod warm;

use crate::{harness::*, planning::plan, runs::bash};

impl World {
    /// Commits `.planloop.toml` to `main`.
    pub async fn describe(&self, settings: &str) {
        self.push("main", json!({ ".planloop.toml": settings }))
            .await;
    }

    /// Starts a task whose plan names `files`, and whose model gives these replies.
    async fn work(
        &self,
        app: &App,
        files: &[&str],
        verify: &[&str],
        replies: impl IntoIterator<Item = Value>,
    ) -> Task {
        let existing = self.git(REPO, &["ls-tree", "-r", "--name-only", "main"]);
        let planned = |path: &&str| {
            let action = if existing.lines().any(|line| line == *path) {
                "modify"
            } else {
                "create"
            };
            json!({ "path": path, "action": action })
        };
        let mut plan = plan(files.iter().map(planned).collect(), json!([]));
        plan["verify"] = json!(verify);
        let chat = app.api.proposed(&self.standins, plan).await;
        self.standins.script("runner", replies).await;
        chat.start().await
    }

    /// A task whose model runs `script` and makes `new.txt`, once that has its pull request.
    async fn deliver(&self, app: &App, script: &str) -> Task {
        let replies = [bash(&format!("echo new > new.txt; {script}")), say("Done.")];
        let task = self.work(app, &["new.txt"], &[], replies).await;
        task.becomes("under_review").await;
        task
    }

    /// What the runner's latest command printed.
    async fn printed(&self) -> Value {
        self.standins.runner_results().await.pop().unwrap()["text"].clone()
    }

    /// The start of what the latest run was told.
    async fn assignment(&self) -> Value {
        self.standins.last_request("runner").await["messages"][0]["text"].clone()
    }

    /// What the task's branch changes, as git's letter and the path of each file.
    pub async fn changes(&self, task: &Task) -> Vec<String> {
        let range = format!("main...{}", task.branch().await);
        let changes = self.git(REPO, &["diff", "--name-status", "--no-renames", &range]);
        changes
            .lines()
            .map(|line| line.replace('\t', " "))
            .collect()
    }
}

impl Task {
    /// Waits until the proof is in this state, and returns it.
    pub async fn proof(&self, state: &str) -> Value {
        let proof = async || {
            Some(self.progress().await["conformance"]["proof"].clone())
                .filter(|proof| proof["state"] == state)
        };
        eventually(("the proof", state), proof).await
    }
}
