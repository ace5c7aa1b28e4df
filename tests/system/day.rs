//! A developer's day: from an issue or an editor, through steering and conflicts, to a merge and a call back.

mod branch;
pub mod editor;
mod house_rules;
mod issues;
mod material;
mod merging;
mod notifications;
mod steering;

use crate::harness::*;

/// A reply that waits for `release`, and then runs `command`.
fn held(command: &str) -> Value {
    let mut reply = crate::runs::bash(command);
    reply["text"] = "Looking around.".into();
    reply["hold"] = true.into();
    reply
}

/// All the text of a request's messages and tool results.
fn told(request: &Value) -> Value {
    let texts = request["messages"].list().iter().flat_map(|message| {
        let results = message["results"].list().iter();
        results.chain([message]).map(|part| part["text"].text())
    });
    texts.collect::<Vec<_>>().join("\n").into()
}

fn times(text: &Value, part: &str) -> usize {
    text.text().matches(part).count()
}

fn offers(task: &Value, action: &str) -> bool {
    task["actions"].list().contains(&json!(action))
}

impl World {
    fn commit_of(&self, name: &str) -> String {
        self.git(REPO, &["rev-parse", name]).trim().into()
    }

    fn parents_of(&self, name: &str) -> Vec<String> {
        let parents = self.git(REPO, &["log", "-1", "--format=%P", name]);
        parents.split_whitespace().map(Into::into).collect()
    }

    /// Lets the checks of the task's head pass, and waits until its pull request is no draft.
    async fn make_ready(&self, task: &Task) {
        self.build(&task.branch().await, "success", "").await;
        until("the draft to be ready", async || !self.is_draft().await).await;
    }
}

impl Task {
    /// Asks for a merge of the head that the task shows.
    async fn merge_by(&self, method: Option<&str>) {
        let order = json!({ "commit": self.get().await["head_commit"], "method": method });
        self.api.post(&format!("{}/merge", self.path), order).await;
    }

    /// Waits for the reason why an update or a merge did not happen.
    async fn forge_refusal(&self) -> Value {
        let refusal =
            async || Some(self.get().await["forge_refusal"].clone()).filter(Value::is_string);
        eventually("the refusal", refusal).await
    }
}

/// Waits until an item of the inbox has these words, and returns its detail.
async fn inbox_says(api: &Api, words: &str) -> Value {
    let found = async || {
        let details = each(&api.items("/inbox").await, "detail");
        details
            .list()
            .iter()
            .find(|detail| detail.text().contains(words))
            .cloned()
    };
    eventually(words, found).await
}
