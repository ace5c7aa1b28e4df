//! Several people on one installation: who they are, what each may do, and what is on record.

mod audit;
mod forge_mode;
mod retention;
mod reviews;
mod routes;
mod sign_in;
mod users;

use reqwest::Method;

use crate::harness::*;

/// A status and a problem's code, which is empty for a success.
fn verdict(status: u16, code: &str) -> (u16, String) {
    (status, code.into())
}

fn submission(repo: &str) -> Value {
    json!({ "repo_url": repo, "plan": crate::planning::plan_verified_by(&["true"]) })
}

impl Api {
    async fn tries(&self, method: Method, path: &str, body: Value) -> (u16, String) {
        let (status, answer) = self.send(method, path, &body).await;
        verdict(status, answer["code"].as_str().unwrap_or_default())
    }

    async fn looks_at(&self, path: &str) -> (u16, String) {
        self.tries(Method::GET, path, json!({})).await
    }

    async fn delete(&self, path: &str) {
        let outcome = self.tries(Method::DELETE, path, json!({})).await;
        assert_eq!(outcome, verdict(204, ""), "{path}");
    }

    async fn change_user(&self, user: &str, change: Value) -> (u16, String) {
        self.tries(Method::PATCH, &format!("/admin/users/{user}"), change)
            .await
    }

    /// A conversation in which a plan to create `new.txt` waits. It takes no model.
    async fn submitted(&self, repo: &str) -> Chat {
        self.submit(submission(repo)).await
    }

    async fn submit(&self, submission: Value) -> Chat {
        let submitted = self.post("/tools/submit_plan", submission).await;
        Chat {
            api: self.clone(),
            path: format!("/conversations/{}", submitted["conversation_id"].text()),
        }
    }
}

impl Chat {
    pub fn id(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    /// Returns all its members.
    async fn share(&self, user: &str, role: &str) -> Vec<Value> {
        let path = format!("{}/members/{user}", self.path);
        let members = self.api.put(&path, json!({ "role": role })).await;
        members["items"].list().to_vec()
    }

    /// Returns the session.
    async fn approve_with(&self, approval: Value) -> Value {
        let path = format!("{}/approve", self.session_path().await);
        self.api.post(&path, approval).await
    }
}
