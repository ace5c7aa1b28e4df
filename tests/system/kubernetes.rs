//! The Kubernetes executor against a mock API server. `tests/kubernetes` runs it on a real node.

use std::sync::{Arc, Mutex};

use reqwest::Method;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::{
    harness::*,
    isolation::{as_run, finished, new_file},
};

/// What the mock API server holds for the one run of a test.
#[derive(Default)]
struct Cluster {
    job: Option<Value>,
    secrets: Vec<Value>,
    pods: Vec<Value>,
    events: Vec<Value>,
    /// Create the next Job, but answer as if that had failed.
    lose_an_answer: bool,
    creations: usize,
    deletion: Option<Value>,
}

impl Cluster {
    fn answer(&mut self, request: &Request) -> ResponseTemplate {
        let status = |code: u16| {
            ResponseTemplate::new(code).set_body_json(json!({ "kind": "Status", "status": "Failure", "code": code, "reason": if code == 404 { "NotFound" } else { "Other" }, "message": "mock" }))
        };
        let ok = |body: &Value| ResponseTemplate::new(200).set_body_json(body);
        let list = |items: &[Value]| ok(&json!({ "metadata": {}, "items": items }));
        let resource = request
            .url
            .path()
            .split("/namespaces/runs/")
            .nth(1)
            .unwrap()
            .split('/')
            .next()
            .unwrap();
        match (request.method.as_str(), resource) {
            ("POST", "jobs") if self.job.is_some() => status(409),
            ("POST", "jobs") => {
                let job = self.job.insert(request.body_json().unwrap());
                job["metadata"]["uid"] = "the-uid".into();
                self.creations += 1;
                if std::mem::take(&mut self.lose_an_answer) {
                    status(500)
                } else {
                    ok(job)
                }
            }
            ("GET", "jobs") => self.job.as_ref().map_or(status(404), ok),
            ("DELETE", "jobs")
                if self.job.as_ref().is_some_and(|job| {
                    !request.url.path().ends_with(job["metadata"]["name"].text())
                }) =>
            {
                status(404)
            }
            ("DELETE", "jobs") => {
                self.deletion = request.body_json().ok();
                self.pods.clear();
                self.job.take().as_ref().map_or(status(404), ok)
            }
            ("POST", "secrets") => {
                self.secrets.push(request.body_json().unwrap());
                ok(&self.secrets[0])
            }
            ("GET", "pods") => list(&self.pods),
            ("GET", "events") => list(&self.events),
            _ => status(403),
        }
    }
}

async fn with_cluster(cluster: Cluster) -> (World, MockServer, Arc<Mutex<Cluster>>) {
    let mut world = World::new().await;
    let server = MockServer::builder().start().await;
    let cluster = Arc::new(Mutex::new(cluster));
    let shared = cluster.clone();
    Mock::given(any())
        .respond_with(move |request: &Request| shared.lock().unwrap().answer(request))
        .mount(&server)
        .await;
    let kubeconfig = json!({
        "current-context": "mock",
        "clusters": [{ "name": "mock", "cluster": { "server": server.uri() } }],
        "contexts": [{ "name": "mock", "context": { "cluster": "mock" } }],
    });
    std::fs::write(world.path("kubeconfig"), kubeconfig.to_string()).unwrap();
    std::fs::write(
        world.path("environments.toml"),
        "[\"test/repo\"]\nimage = 'toolchain:1'\n",
    )
    .unwrap();
    let settings = [
        ("KUBECONFIG", "kubeconfig"),
        ("PLANLOOP_RUNNER", "kubernetes"),
        ("PLANLOOP_RUNNER_IMAGE", "planloop:1"),
        ("PLANLOOP_RUNNER_NAMESPACE", "runs"),
        ("PLANLOOP_ENVIRONMENTS", "environments.toml"),
    ];
    settings
        .iter()
        .for_each(|(name, value)| world.set(name, value));
    (world, server, cluster)
}

fn pod(status: Value) -> Value {
    json!({ "metadata": { "name": "pod", "creationTimestamp": "2020-01-01T00:00:00Z" }, "status": status })
}

fn ended(reason: &str) -> Value {
    json!({ "conditions": [{ "type": "FailureTarget", "status": "True", "reason": reason }] })
}

fn container(state: Value) -> Value {
    pod(
        json!({ "phase": "Pending", "containerStatuses": [{ "name": "run", "image": "toolchain:1", "imageID": "", "ready": false, "restartCount": 0, "state": state }] }),
    )
}

#[tokio::test]
async fn one_restricted_job_is_made_adopted_on_409_and_removed_after_its_result() {
    let (world, _server, cluster) = with_cluster(Cluster {
        lose_an_answer: true,
        ..Cluster::default()
    })
    .await;
    let app = world.start("up").await;
    let task = app.api.started().await;
    task.when("activity", "Waiting for its Pod").await;
    let (job, secret) = {
        let mut cluster = cluster.lock().unwrap();
        // It started twice, and one of the two has failed.
        cluster.pods = vec![
            container(json!({ "terminated": { "exitCode": 1 } })),
            pod(json!({ "phase": "Running" })),
        ];
        (cluster.job.clone().unwrap(), cluster.secrets.remove(0))
    };
    let spec = &job["spec"]["template"]["spec"];
    assert_eq!(
        (
            &spec["initContainers"][0]["image"],
            &spec["containers"][0]["image"]
        ),
        (&json!("planloop:1"), &json!("toolchain:1"))
    );
    assert_eq!(
        (
            &spec["automountServiceAccountToken"],
            &spec["securityContext"]["runAsNonRoot"]
        ),
        (&json!(false), &json!(true))
    );
    assert_eq!(
        spec["containers"][0]["resources"]["limits"],
        json!({ "cpu": "2", "memory": "4Gi", "ephemeral-storage": "20Gi" })
    );
    assert_eq!(
        spec["containers"][0]["resources"]["requests"]["ephemeral-storage"], "20Gi",
        "some clusters lower the limit to this"
    );
    assert!(
        job["spec"]["activeDeadlineSeconds"].is_u64()
            && job["spec"]["ttlSecondsAfterFinished"].is_u64()
    );
    assert_eq!(secret["metadata"]["ownerReferences"][0]["uid"], "the-uid");
    let token = secret["stringData"]["token"].text();
    assert!(
        [MODEL_KEY, FORGE_TOKEN, "postgres", "shout", token]
            .iter()
            .all(|secret| !job.to_string().contains(secret))
    );

    task.when("activity", "Implementing the plan").await;
    let upload = Api::new(&app.api.url, token)
        .request(Method::PUT, "/runner/v1/result")
        .json(&finished(&new_file("new.sh")));
    // The mock holds one Job, so the proof must not start its own.
    app.api.post("/admin/queues/repos/pause", json!({})).await;
    assert_eq!(upload.send().await.unwrap().status(), 204);
    task.becomes("under_review").await;
    until("the Job to go", async || {
        cluster.lock().unwrap().deletion.is_some()
    })
    .await;
    let cluster = cluster.lock().unwrap();
    assert_eq!(
        (
            cluster.creations,
            &cluster.deletion.as_ref().unwrap()["propagationPolicy"]
        ),
        (1, &json!("Background"))
    );
}

#[tokio::test]
async fn a_launched_run_is_still_watched_with_the_cache_lost_and_the_forge_down() {
    let (world, _server, cluster) = with_cluster(Cluster::default()).await;
    let app = world.start("up").await;
    let task = app.api.started().await;
    task.when("activity", "Waiting for its Pod").await;

    world.standins.refuse("GET", "/info/refs", 502).await;
    std::fs::rename(world.path("data/repos"), world.path("lost")).unwrap();
    cluster.lock().unwrap().pods = vec![pod(json!({ "phase": "Running" }))];

    task.when("activity", "Implementing the plan").await;
    let asked = "SELECT failed_attempts > 0 FROM jobs WHERE kind = 'execute_run'";
    until("the fetch to have failed", async || {
        world.sql(asked).await == [true]
    })
    .await;
    world.expect_trouble_with("execute_run");
}

#[tokio::test]
async fn whatever_happens_to_a_job_the_task_ends_with_the_real_reason() {
    let (world, _server, cluster) = with_cluster(Cluster::default()).await;
    let mut app = world.start("up").await;
    let mut task = app.api.planned().await.approve().await;
    let rejected = json!({ "metadata": {}, "involvedObject": {}, "reason": "FailedCreate", "message": "violates PodSecurity" });
    let cases = [
        (
            json!({}),
            vec![container(
                json!({ "waiting": { "reason": "ImagePullBackOff", "message": "not found" } }),
            )],
            vec![],
            "toolchain:1 cannot be pulled",
        ),
        (
            json!({}),
            vec![],
            vec![rejected],
            "rejected the run's Pod: violates PodSecurity",
        ),
        (
            json!({}),
            vec![pod(
                json!({ "phase": "Failed", "reason": "Evicted", "message": "Pod ephemeral local storage usage exceeds the total limit" }),
            )],
            vec![],
            "evicted: Pod ephemeral local storage",
        ),
        (
            ended("BackoffLimitExceeded"),
            vec![container(
                json!({ "terminated": { "exitCode": 137, "reason": "OOMKilled" } }),
            )],
            vec![],
            "out of memory",
        ),
        (
            ended("DeadlineExceeded"),
            vec![],
            vec![],
            "passed its deadline",
        ),
        (Value::Null, vec![], vec![], "Job was deleted"),
    ];
    for (index, (status, pods, events, reason)) in cases.into_iter().enumerate() {
        task.act(if index == 0 { "start" } else { "retry" }).await;
        task.when("activity", "Waiting for its Pod").await;
        // The last one happens while planloop is down.
        let is_last = status.is_null();
        if is_last {
            app.process.stop(rustix::process::Signal::TERM).await;
        }
        {
            let mut cluster = cluster.lock().unwrap();
            cluster.pods = pods;
            cluster.events = events;
            cluster.job = cluster
                .job
                .take()
                .filter(|_| !is_last)
                .map(|job| json!({ "metadata": job["metadata"], "status": status }));
        }
        if is_last {
            app = world.start("up").await;
            task.api = app.api.clone();
        }
        task.becomes("failed").await["error"].holds(reason);
        app.api.settled().await;
        let left = std::mem::take(&mut *cluster.lock().unwrap());
        assert_eq!((left.job, left.creations), (None, 1));
    }
}

#[tokio::test]
async fn a_lost_pod_gets_another_job_with_another_token_until_the_limit() {
    let (world, _server, cluster) = with_cluster(Cluster::default()).await;
    let app = world.start("up").await;
    let task = app.api.started().await;
    let evicted = pod(
        json!({ "phase": "Failed", "reason": "Evicted", "message": "The node was low on memory" }),
    );
    let losses = [
        (ended("PodFailurePolicy"), None),
        (ended("BackoffLimitExceeded"), None),
        (
            json!({}),
            Some(container(
                json!({ "terminated": { "exitCode": 137, "reason": "Error" } }),
            )),
        ),
        (json!({}), Some(evicted)),
    ];
    let mut earlier: Option<Api> = None;
    for (status, pod) in losses {
        let secret = eventually("a Secret", async || cluster.lock().unwrap().secrets.pop()).await;
        let runner = Api::new(&app.api.url, secret["stringData"]["token"].text());
        assert_eq!(as_run(&runner, Method::GET, "brief", json!({})).await, 200);
        if let Some(lost) = earlier.replace(runner) {
            assert_eq!(as_run(&lost, Method::GET, "brief", json!({})).await, 401);
        }
        let mut cluster = cluster.lock().unwrap();
        cluster.job.as_mut().unwrap()["status"] = status;
        cluster.pods.extend(pod);
    }

    task.becomes("failed").await["error"].holds("evicted: The node was low on memory");
    task.log()
        .await
        .holds("Pod was evicted")
        .holds("Pod was deleted")
        .holds("exit status 137");
    app.api.settled().await;
    let cluster = cluster.lock().unwrap();
    assert_eq!((&cluster.job, cluster.creations), (&None, 4));
}
