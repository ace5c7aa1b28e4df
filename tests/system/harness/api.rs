use futures::{SinkExt, StreamExt};
use reqwest::Method;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{Message, client::IntoClientRequest},
};

use super::{PATIENCE, REPO, Read, StandIns, Value, eventually, json, say};

pub(super) fn client() -> reqwest::Client {
    client_builder().build().unwrap()
}

pub(super) fn client_builder() -> reqwest::ClientBuilder {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(PATIENCE)
}

/// One user's client.
#[derive(Clone, Debug)]
pub struct Api {
    pub url: String,
    pub token: String,
    pub http: reqwest::Client,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            url: url.into(),
            token: token.into(),
            http: client(),
        }
    }

    /// `path` is from the server's root.
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
    }

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> (u16, Value) {
        let response = self
            .request(method, &format!("/api/v1{path}"))
            .json(body)
            .send()
            .await
            .unwrap();
        (
            response.status().as_u16(),
            response.json().await.unwrap_or_default(),
        )
    }

    async fn accepted(&self, method: Method, path: &str, body: Value) -> Value {
        let (status, answer) = self.send(method, path, &body).await;
        assert!(status < 300, "{path}: {answer}");
        answer
    }

    pub async fn get(&self, path: &str) -> Value {
        self.accepted(Method::GET, path, json!({})).await
    }

    pub async fn items(&self, path: &str) -> Vec<Value> {
        self.get(path).await["items"].list().to_vec()
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.accepted(Method::POST, path, body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.accepted(Method::PUT, path, body).await
    }

    /// The `detail` of a POST that must be refused with this status.
    pub async fn refused(&self, path: &str, body: Value, status: u16) -> Value {
        let (actual, problem) = self.send(Method::POST, path, &body).await;
        assert_eq!(actual, status, "{path}: {problem}");
        problem["detail"].clone()
    }

    pub async fn chat(&self) -> Chat {
        Chat {
            api: self.clone(),
            path: format!(
                "/conversations/{}",
                self.post("/conversations", json!({})).await["id"].text()
            ),
        }
    }

    /// A conversation in which the sample plan waits for approval.
    pub async fn planned(&self) -> Chat {
        self.planned_at("https://github.com").await
    }

    pub(super) async fn planned_at(&self, forge: &str) -> Chat {
        let chat = self.chat().await;
        chat.say(&format!("Add a --shout option to {forge}/{REPO}"))
            .await;
        assert_eq!(chat.session().await["revision"], 1);
        chat
    }

    /// A task for the sample plan, just started.
    pub async fn started(&self) -> Task {
        self.planned().await.start().await
    }

    /// A conversation in which this plan for the sample repository waits for approval.
    pub async fn proposed(&self, standins: &StandIns, plan: Value) -> Chat {
        let chat = self.chat().await;
        let start = json!({ "repo_url": REPO, "task_description": "A change" });
        let reply = super::calls([("start_planning", start), ("propose_plan", plan)]);
        let results = chat.results(standins, "Plan it.", reply).await;
        assert_eq!(results[1]["is_error"], false, "{}", results[1]);
        chat
    }

    /// Waits until no job is due or running.
    pub async fn idle(&self) {
        let is_idle = |queue: &Value| queue["depth"] == 0 && queue["running"] == 0;
        super::until("the queues to empty", async || {
            self.items("/admin/queues").await.iter().all(is_idle)
        })
        .await;
    }

    /// Waits until no job is left at all, not even one that is due later.
    pub async fn settled(&self) {
        let is_empty =
            |queue: &Value| queue["depth"] == 0 && queue["running"] == 0 && queue["scheduled"] == 0;
        super::until("every job to end", async || {
            self.items("/admin/queues").await.iter().all(is_empty)
        })
        .await;
    }
}

#[derive(Clone)]
pub struct Chat {
    pub api: Api,
    pub path: String,
}

impl Chat {
    /// The same conversation through another gateway.
    pub fn via(&self, api: &Api) -> Self {
        Self {
            api: api.clone(),
            path: self.path.clone(),
        }
    }

    pub async fn post(&self, action: &str, body: Value) -> Value {
        self.api
            .post(&format!("{}/{action}", self.path), body)
            .await
    }

    /// Returns the message's `seq`.
    pub async fn send(&self, text: &str) -> i64 {
        self.post(
            "messages",
            json!({ "text": text, "client_id": uuid::Uuid::new_v4() }),
        )
        .await["seq"]
            .as_i64()
            .unwrap()
    }

    pub async fn events(&self, mut after: i64) -> Vec<Value> {
        let mut events = Vec::new();
        loop {
            let page = self
                .api
                .get(&format!("{}/events?after={after}", self.path))
                .await;
            events.extend_from_slice(page["items"].list());
            let Some(next) = page["next"].as_i64() else {
                return events;
            };
            after = next;
        }
    }

    pub async fn events_of(&self, kind: &str) -> Vec<Value> {
        self.events(0)
            .await
            .into_iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// The events after `seq`, up to the next `turn_ended`.
    pub async fn turn_after(&self, seq: i64) -> Vec<Value> {
        let turn = async || {
            let events = self.events(seq).await;
            Some(
                events[..=events
                    .iter()
                    .position(|event| event["type"] == "turn_ended")?]
                    .to_vec(),
            )
        };
        eventually("the turn to end", turn).await
    }

    pub async fn say(&self, text: &str) -> Vec<Value> {
        self.turn_after(self.send(text).await).await
    }

    /// Has the model make the calls of `reply` in answer to `text`, and returns their results.
    pub async fn results(&self, standins: &StandIns, text: &str, reply: Value) -> Vec<Value> {
        standins.script("chat", [reply, say("Done.")]).await;
        let turn = self.say(text).await;
        assert_eq!(turn.last().unwrap()["reason"], "done", "{turn:?}");
        turn.into_iter()
            .filter(|event| event["type"] == "tool_result")
            .collect()
    }

    /// The output of one call, which must fail if and only if `is_error`.
    pub async fn tool(
        &self,
        standins: &StandIns,
        name: &str,
        input: Value,
        is_error: bool,
    ) -> Value {
        let result = self
            .results(standins, "Go on.", super::call(name, input))
            .await
            .remove(0);
        assert_eq!(result["is_error"], is_error, "{result}");
        result["output"].clone()
    }

    pub async fn sessions(&self) -> Vec<Value> {
        self.api.items(&format!("{}/sessions", self.path)).await
    }

    pub async fn session(&self) -> Value {
        self.sessions().await.pop().unwrap()
    }

    pub async fn session_path(&self) -> String {
        format!("/sessions/{}", self.session().await["id"].text())
    }

    /// Presses Approve on the newest revision.
    pub async fn press_approve(&self) {
        self.api
            .post(
                &format!("{}/approve", self.session_path().await),
                json!({ "revision": self.session().await["revision"] }),
            )
            .await;
    }

    /// Waits for the session's task.
    pub async fn task(&self) -> Task {
        let id = eventually("the task", async || {
            self.session().await["task_id"].as_str().map(str::to_owned)
        })
        .await;
        Task {
            api: self.api.clone(),
            path: format!("/tasks/{id}"),
            id,
        }
    }

    pub async fn approve(&self) -> Task {
        self.press_approve().await;
        self.task().await
    }

    pub async fn start(&self) -> Task {
        let task = self.approve().await;
        task.act("start").await;
        task
    }

    pub async fn socket(&self, after: i64) -> Socket {
        let url = format!(
            "{}/api/v1{}/ws?after={after}",
            self.api.url.replace("http", "ws"),
            self.path
        );
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert(
            "authorization",
            format!("Bearer {}", self.api.token).parse().unwrap(),
        );
        Socket(tokio_tungstenite::connect_async(request).await.unwrap().0)
    }
}

pub struct Socket(WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>);

impl Socket {
    pub async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// `None` once the socket has closed.
    pub async fn next(&mut self) -> Option<Value> {
        // One deadline, which pings do not put off.
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            match tokio::time::timeout_at(deadline, self.0.next())
                .await
                .expect("a frame")?
                .ok()?
            {
                Message::Text(text) => return Some(serde_json::from_str(&text).unwrap()),
                Message::Close(_) => return None,
                _ => {}
            }
        }
    }

    /// The frames up to the next one of this type.
    pub async fn through(&mut self, kind: &str) -> Vec<Value> {
        let mut frames = Vec::new();
        while frames
            .last()
            .is_none_or(|frame: &Value| frame["type"] != kind)
        {
            frames.push(self.next().await.expect("an open socket"));
        }
        frames
    }
}

pub struct Task {
    pub api: Api,
    pub id: String,
    pub path: String,
}

impl Task {
    pub async fn get(&self) -> Value {
        self.api.get(&self.path).await
    }

    pub async fn act(&self, action: &str) -> Value {
        self.tell(action, "").await
    }

    pub async fn tell(&self, action: &str, text: &str) -> Value {
        self.api
            .post(&format!("{}/{action}", self.path), json!({ "text": text }))
            .await
    }

    pub async fn when(&self, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        let check = async || {
            let task = self.get().await;
            assert!(
                task["status"] != "failed" || value == "failed",
                "the task failed: {}",
                task["error"]
            );
            (task[field] == value).then_some(task)
        };
        eventually((field, &value), check).await
    }

    pub async fn becomes(&self, status: &str) -> Value {
        self.when("status", status).await
    }

    pub async fn progress(&self) -> Value {
        self.api.get(&format!("{}/progress", self.path)).await
    }

    /// Waits until the task has had this many runs, and the last has ended.
    pub async fn runs(&self, count: usize) -> Vec<Value> {
        let ended = async || {
            Some(self.progress().await["runs"].list().to_vec())
                .filter(|runs| runs.len() >= count && runs[count - 1]["state"] == "ended")
        };
        eventually(("runs", count), ended).await
    }

    pub async fn log(&self) -> Value {
        self.api
            .items(&format!("{}/log", self.path))
            .await
            .iter()
            .map(|chunk| chunk["text"].text())
            .collect::<String>()
            .into()
    }

    pub async fn diff(&self) -> Value {
        self.api.get(&format!("{}/diff", self.path)).await
    }

    pub async fn branch(&self) -> String {
        self.get().await["branch"].text().into()
    }
}
