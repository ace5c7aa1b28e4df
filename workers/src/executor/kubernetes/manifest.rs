//! The Job and the Secret of a run. Of a user's, a model's or a repository's words they hold only an allowed image's name.

use k8s_openapi::api::{batch::v1::Job, core::v1::Secret};
use kube::ResourceExt;
use planloop_domain::{
    agents::{self, Launch},
    ids::RunId,
    run::{Run, variables},
    task::Task,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::KubernetesSettings;
use crate::{
    executor::UPLOAD_SECONDS,
    failure::{Failure, Result},
};

const RUN_LABEL: &str = "planloop/run";
const RUNNER: &str = "/planloop/runner";
/// Where the agent's own image puts its copy.
const AGENT_COPY: &str = "/planloop-agent";
const USER: u32 = 65532;
/// planloop deletes the Job as soon as it has seen it end. This is for when it has been down for long.
const KEEP_SECONDS: u32 = 24 * 3600;

/// A run that has lost its Pod gets another Job.
pub(super) fn name(run: RunId, restarts: i32) -> String {
    match restarts {
        0 => format!("planloop-run-{}", run.0.simple()),
        _ => format!("planloop-run-{}-{restarts}", run.0.simple()),
    }
}

pub(super) fn pods_of(job: &str) -> String {
    format!("job-name={job}")
}

pub(super) fn is_for(job: &Job, run: RunId) -> bool {
    job.labels().get(RUN_LABEL) == Some(&run.to_string())
}

fn labels(run: RunId) -> Value {
    json!({ "app.kubernetes.io/name": "planloop-run", "app.kubernetes.io/managed-by": "planloop", RUN_LABEL: run })
}

pub(super) fn job(settings: &KubernetesSettings, run: &Run, task: &Task) -> Result<Job> {
    let environment = settings.environments.for_task(task);
    let image = environment.image.unwrap_or_else(|| settings.image.clone());
    let name = name(run.id, run.restarts);
    let secret = json!({ "secretKeyRef": { "name": name, "key": "token" } });
    let token = json!({ "name": variables::TOKEN, "valueFrom": secret });
    build(
        settings,
        run.id,
        &name,
        &image,
        run.agent(),
        run.seconds_left(chrono::Utc::now()).max(0),
        token,
    )
}

/// A Job like any run's, whose runner has no token. It only asks for the gateway, or only starts `agent`.
pub(super) fn trial_job(
    settings: &KubernetesSettings,
    trial: RunId,
    agent: Option<&Launch>,
) -> Result<Job> {
    let errand = match agent {
        None => json!({ "name": variables::PROBE, "value": "1" }),
        // Kubernetes expands `$(NAME)`, and takes `$$` for `$`.
        Some(launch) => {
            json!({ "name": variables::TRY_AGENT, "value": json!(launch).to_string().replace('$', "$$") })
        }
    };
    let agent = agent.map_or(agents::BUILTIN, |launch| &launch.name);
    build(
        settings,
        trial,
        &name(trial, 0),
        &settings.image,
        agent,
        0,
        errand,
    )
}

/// Has an init container copy the agent from its image to a volume, which the run sees where the image has it.
fn bring_agent(pod: &mut Value, image: &str) {
    let mut copying = pod["initContainers"][0].clone();
    copying["name"] = "agent".into();
    copying["image"] = image.into();
    copying["command"] = json!([RUNNER, "copy-agent", AGENT_COPY]);
    copying["volumeMounts"] = json!([
        { "name": "runner", "mountPath": "/planloop", "readOnly": true },
        { "name": "agent", "mountPath": AGENT_COPY },
    ]);
    let additions = [
        ("/initContainers", copying),
        ("/volumes", json!({ "name": "agent", "emptyDir": {} })),
        (
            "/containers/0/volumeMounts",
            json!({ "name": "agent", "mountPath": agents::FOLDER, "readOnly": true }),
        ),
    ];
    for (list, item) in additions {
        if let Some(Value::Array(items)) = pod.pointer_mut(list) {
            items.push(item);
        }
    }
}

/// `errand` is the variable that tells the runner what it is there for.
fn build(
    settings: &KubernetesSettings,
    run: RunId,
    name: &str,
    image: &str,
    agent: &str,
    seconds: i64,
    errand: Value,
) -> Result<Job> {
    let security = json!({ "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": { "drop": ["ALL"] } });
    // Some clusters lower a limit on storage to its request.
    let resources = json!({ "limits": { "cpu": settings.cpu, "memory": settings.memory, "ephemeral-storage": settings.disk },
        "requests": { "cpu": "100m", "memory": settings.memory, "ephemeral-storage": settings.disk } });
    let mut pod = json!({
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        // The Pod's own first process then reaps what a repository's tests leave behind.
        "shareProcessNamespace": true,
        "terminationGracePeriodSeconds": 5,
        "runtimeClassName": settings.runtime_class,
        "imagePullSecrets": settings.pull_secrets.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>(),
        "securityContext": {
            "runAsNonRoot": true, "runAsUser": USER, "runAsGroup": USER, "fsGroup": USER,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "volumes": (["runner", "work", "tmp"].map(|name| json!({ "name": name, "emptyDir": {} }))),
        "initContainers": [{
            "name": "install",
            "image": settings.image,
            "imagePullPolicy": settings.pull_policy,
            "command": ["planloop-runner", "install", RUNNER],
            "volumeMounts": [{ "name": "runner", "mountPath": "/planloop" }],
            "securityContext": security,
            "resources": resources,
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }],
        "containers": [{
            "name": "run",
            "image": image,
            "imagePullPolicy": settings.pull_policy,
            "command": [RUNNER],
            "workingDir": "/work",
            "env": [
                { "name": variables::GATEWAY_URL, "value": settings.gateway_url },
                { "name": variables::FOLDER, "value": "/work" },
                errand,
            ],
            "volumeMounts": [
                { "name": "runner", "mountPath": "/planloop", "readOnly": true },
                { "name": "work", "mountPath": "/work" },
                { "name": "tmp", "mountPath": "/tmp" },
            ],
            "securityContext": security,
            "resources": resources,
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }],
    });
    if let Some(image) = settings
        .agents
        .get(agent)
        .ok()
        .and_then(|agent| agent.image.as_ref())
    {
        bring_agent(&mut pod, image);
    }
    let job = json!({
        "metadata": { "name": name, "labels": labels(run) },
        "spec": {
            // Whether a lost Pod is replaced is the workflow's decision, which also ends its token.
            "backoffLimit": 0,
            // An evicted Pod may be gone before it is looked at. This makes the Job keep the reason.
            "podFailurePolicy": {
                "rules": [{ "action": "FailJob", "onPodConditions": [{ "type": "DisruptionTarget", "status": "True" }] }],
            },
            "activeDeadlineSeconds": seconds + UPLOAD_SECONDS,
            "ttlSecondsAfterFinished": KEEP_SECONDS,
            "template": { "metadata": { "labels": labels(run) }, "spec": pod },
        },
    });
    serde_json::from_value(job).map_err(Failure::passing)
}

pub(super) fn secret(job: &Job, run: RunId, token: &SecretString) -> Result<Secret> {
    let owner = json!({ "apiVersion": "batch/v1", "kind": "Job", "name": job.name_any(), "uid": job.uid() });
    let secret = json!({
        "metadata": { "name": job.name_any(), "labels": labels(run), "ownerReferences": [owner] },
        "immutable": true,
        "stringData": { "token": token.expose_secret() },
    });
    serde_json::from_value(secret).map_err(Failure::passing)
}
