//! What people and machines do on the pull request of a world's first task, which is number 2.

use super::{Api, App, FORGE_TOKEN, REPO, Read, Task, Value, World, json};

impl World {
    /// A world whose first task has its pull request.
    pub async fn under_review(settings: &[(&str, &str)]) -> (Self, App, Task) {
        let (world, app) = Self::up_with(settings).await;
        let task = app.api.started().await;
        task.becomes("under_review").await;
        (world, app, task)
    }

    pub async fn pull(&self) -> Value {
        self.standins.pulls().await.remove(0)
    }

    pub async fn is_draft(&self) -> bool {
        self.pull().await["pull"]["draft"] == true
    }

    /// Reports the check `build` on the branch's head.
    pub async fn build(&self, branch: &str, conclusion: &str, output: &str) {
        let check = json!({ "branch": branch, "name": "build", "conclusion": conclusion, "output": output });
        self.standins.forge("checks", check).await;
    }

    pub async fn comment(&self, author: &str, body: &str) {
        self.standins
            .forge(
                "comments",
                json!({ "number": 2, "author": author, "body": body }),
            )
            .await;
    }

    pub async fn request_changes(&self, author: &str, body: &str) {
        let review =
            json!({ "number": 2, "author": author, "state": "CHANGES_REQUESTED", "body": body });
        self.standins.forge("reviews", review).await;
    }

    /// A person's commit. Returns its id.
    pub async fn push(&self, branch: &str, files: Value) -> String {
        self.standins
            .forge("commit", json!({ "branch": branch, "files": files }))
            .await["commit"]
            .text()
            .into()
    }

    /// What "Update branch" does. Returns the merge commit.
    pub fn merge_base_into(&self, branch: &str) -> String {
        let git = |arguments: &[&str]| self.git(REPO, arguments).trim().to_owned();
        let tree = git(&["merge-tree", "--write-tree", branch, "main"]);
        let person = [
            "-c",
            "user.name=Sample",
            "-c",
            "user.email=sample@example.com",
        ];
        let merge = git(&[
            &person[..],
            &[
                "commit-tree",
                &tree,
                "-p",
                branch,
                "-p",
                "main",
                "-m",
                "Merge",
            ],
        ]
        .concat());
        git(&["update-ref", &format!("refs/heads/{branch}"), &merge]);
        merge
    }

    /// `path` is `issues/1` or `pulls/2`.
    pub async fn set_description(&self, path: &str, body: &str) {
        let forge = Api::new(&self.standins.url, FORGE_TOKEN);
        let request = forge.request(
            reqwest::Method::PATCH,
            &format!("/api/v3/repos/{REPO}/{path}"),
        );
        request
            .json(&json!({ "body": body }))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    /// The file as the task's branch has it.
    pub async fn file(&self, task: &Task, path: &str) -> String {
        self.git(REPO, &["show", &format!("{}:{path}", task.branch().await)])
    }
}
