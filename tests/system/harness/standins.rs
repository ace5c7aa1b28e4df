use std::{path::PathBuf, time::Duration};

use super::{FORGE_TOKEN, MODEL_KEY, REPO, Read, Value, eventually, json};

pub struct StandIns {
    pub url: String,
    http: reqwest::Client,
}

/// A scripted reply of plain text.
pub fn say(text: &str) -> Value {
    json!({ "text": text })
}

pub fn call(name: &str, input: Value) -> Value {
    calls([(name, input)])
}

pub fn calls<const N: usize>(calls: [(&str, Value); N]) -> Value {
    json!({ "calls": calls.map(|(name, input)| json!({ "name": name, "input": input })).to_vec() })
}

impl StandIns {
    pub fn start(folder: PathBuf) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model_key = MODEL_KEY.into();
        let forge_token = FORGE_TOKEN.into();
        let options = planloop_standins::Options {
            folder,
            model_key,
            forge_token,
            pace: Duration::ZERO,
            control: true,
            sample_repo: None,
        };
        tokio::spawn(planloop_standins::start(listener, options).unwrap());
        Self {
            url,
            http: super::api::client(),
        }
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let response = self
            .http
            .post(format!("{}/_control/{path}", self.url))
            .json(&body)
            .send()
            .await
            .unwrap();
        assert!(
            response.status().is_success(),
            "{path}: {}",
            response.text().await.unwrap()
        );
        response.json().await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.http
            .get(format!("{}/_control/{path}", self.url))
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    /// `role` is `chat`, `runner`, `judge` or `summary`.
    pub async fn script(&self, role: &str, replies: impl IntoIterator<Item = Value>) {
        self.post(
            "model/script",
            json!({ "role": role, "replies": replies.into_iter().collect::<Vec<_>>() }),
        )
        .await;
    }

    /// A reply for the next request in that role which has this text.
    pub async fn script_when(&self, role: &str, text: &str, reply: Value) {
        self.post(
            "model/script",
            json!({ "role": role, "when": text, "replies": [reply] }),
        )
        .await;
    }

    /// Lets held replies go on.
    pub async fn release(&self) {
        self.post("model/release", json!({})).await;
    }

    /// From now on, the model refuses a request that has an image.
    pub async fn take_vision_away(&self) {
        self.post("model/vision", json!({ "sees": false })).await;
    }

    /// What the model has been sent in one role. Fails if it has had to refuse any request.
    pub async fn requests(&self, role: &str) -> Vec<Value> {
        let all = self.get("model/requests").await;
        all.list()
            .iter()
            .for_each(|request| assert_eq!(request["refused"], Value::Null));
        all.list()
            .iter()
            .filter(|request| request["role"] == role)
            .cloned()
            .collect()
    }

    pub async fn last_request(&self, role: &str) -> Value {
        self.requests(role).await.pop().unwrap()
    }

    /// Waits for a role's request with this number, from 1.
    pub async fn request(&self, role: &str, number: usize) -> Value {
        eventually((role, number), async || {
            self.requests(role).await.get(number - 1).cloned()
        })
        .await
    }

    /// What the runner's model was last told to do.
    pub async fn last_assignment(&self) -> Value {
        let request = self.last_request("runner").await;
        let is_told = |message: &&Value| message["role"] == "user" && message["text"] != "";
        request["messages"].list().iter().rfind(is_told).unwrap()["text"].clone()
    }

    /// The tool results in the runner's latest request.
    pub async fn runner_results(&self) -> Vec<Value> {
        self.last_request("runner").await["messages"]
            .list()
            .iter()
            .flat_map(|message| message["results"].list().to_vec())
            .collect()
    }

    /// A control route of the forge. `repo` defaults to the sample.
    pub async fn forge(&self, action: &str, mut body: Value) -> Value {
        body.as_object_mut()
            .unwrap()
            .entry("repo")
            .or_insert(REPO.into());
        self.post(&format!("forge/{action}"), body).await
    }

    /// Has the forge answer every such request with `status`.
    pub async fn refuse(&self, method: &str, path_end: &str, status: u16) {
        let message = "Resource not accessible by personal access token";
        let fault = json!({ "method": method, "path": path_end, "status": status, "times": 1000, "message": message });
        self.forge("faults", fault).await;
    }

    pub async fn clear_faults(&self) {
        self.http
            .delete(format!("{}/_control/forge/faults", self.url))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    async fn listed(&self, pulls: bool) -> Vec<Value> {
        let repo = self.get(&format!("forge/repos/{REPO}")).await;
        repo["issues"]
            .list()
            .iter()
            .filter(|issue| issue["pull"].is_object() == pulls)
            .cloned()
            .collect()
    }

    pub async fn issues(&self) -> Vec<Value> {
        self.listed(false).await
    }

    pub async fn pulls(&self) -> Vec<Value> {
        self.listed(true).await
    }

    pub async fn forge_requests(&self, method: &str, path_end: &str) -> Vec<Value> {
        let fits = |request: &&Value| {
            request["method"] == method && request["path"].text().ends_with(path_end)
        };
        self.get("forge/requests")
            .await
            .list()
            .iter()
            .filter(fits)
            .cloned()
            .collect()
    }

    /// Waits until a poll that began after this call has ended.
    pub async fn polled(&self) {
        let polls = async || self.forge_requests("GET", "/pulls/2/reviews").await.len();
        let before = polls().await;
        super::until("three more polls", async || polls().await >= before + 3).await;
    }
}
