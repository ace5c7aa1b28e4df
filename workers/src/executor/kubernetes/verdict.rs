//! What the state of a Job and its Pods says of the run.

use k8s_openapi::api::{
    batch::v1::{Job, JobCondition},
    core::v1::{ContainerStatus, Event, Pod},
};
use planloop_domain::text;

/// A runner that exits with success has either uploaded its result, or was only a trial.
pub(super) const ENDED_WELL: &str = "The runner ended without a result.";
/// Pulls and mounts can fail for a moment and then succeed, so a Pod gets this long.
const PATIENCE_SECONDS: i64 = 45;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Running,
    Waiting(String),
    Over(String),
    /// Its Pod was taken away, or its runner killed.
    Lost(String),
}

fn say(what: &str, detail: Option<&String>) -> String {
    detail.map_or_else(
        || format!("{what}."),
        |detail| format!("{what}: {}", text::tail(detail.trim(), 1_000)),
    )
}

pub(super) fn ending(job: &Job) -> Option<&JobCondition> {
    let conditions = job.status.as_ref()?.conditions.as_ref()?;
    conditions
        .iter()
        .find(|condition| condition.status == "True" && condition.type_ != "Suspended")
}

/// `events` are the Job's own. `now` is in Unix seconds.
pub(super) fn of(job: Option<&Job>, pods: &[Pod], events: &[Event], now: i64) -> Verdict {
    let Some(job) = job.filter(|job| job.metadata.deletion_timestamp.is_none()) else {
        return Verdict::Over("The run's Kubernetes Job was deleted.".into());
    };
    let ended = ending(job);
    if ended.is_some_and(|condition| condition.reason.as_deref() == Some("DeadlineExceeded")) {
        return Verdict::Over(
            "The run's Kubernetes Job passed its deadline (PLANLOOP_RUN_SECONDS).".into(),
        );
    }
    // A Job can start two Pods. The run goes on for as long as either does.
    let liveliness = |verdict: &Verdict| match verdict {
        Verdict::Running => 2,
        Verdict::Waiting(_) => 1,
        Verdict::Over(_) | Verdict::Lost(_) => 0,
    };
    if let Some(verdict) = pods
        .iter()
        .map(|pod| of_pod(pod, now))
        .max_by_key(liveliness)
    {
        return verdict;
    }
    let refusal = events
        .iter()
        .rev()
        .find(|event| event.reason.as_deref() == Some("FailedCreate"))
        .and_then(|event| event.message.as_ref());
    match (ended, refusal) {
        (Some(ended), _) if ended.reason.as_deref() == Some("PodFailurePolicy") => {
            Verdict::Lost(say("The run's Pod was evicted", ended.message.as_ref()))
        }
        (Some(_), _) => Verdict::Lost("The run's Pod was deleted.".into()),
        (None, Some(message)) if message.contains("exceeded quota") => {
            Verdict::Waiting(say("Waiting for quota", refusal))
        }
        (None, Some(_)) => Verdict::Over(say("Kubernetes rejected the run's Pod", refusal)),
        (None, None) => Verdict::Waiting("Waiting for its Pod".into()),
    }
}

fn of_pod(pod: &Pod, now: i64) -> Verdict {
    let status = pod.status.clone().unwrap_or_default();
    let condition = |kind: &str, value: &str| {
        status
            .conditions
            .iter()
            .flatten()
            .find(|found| found.type_ == kind && found.status == value)
    };
    if status.reason.as_deref() == Some("Evicted") {
        let reason = say("The run's Pod was evicted", status.message.as_ref());
        // The kubelet's words for a Pod that has passed its own limit on disk, as the next one would.
        let is_own_doing = ["ephemeral local storage", "local ephemeral storage"]
            .iter()
            .any(|words| reason.contains(words));
        return if is_own_doing {
            Verdict::Over(reason)
        } else {
            Verdict::Lost(reason)
        };
    }
    if let Some(disruption) = condition("DisruptionTarget", "True") {
        return Verdict::Lost(say(
            "The run's Pod was evicted",
            disruption.message.as_ref().or(disruption.reason.as_ref()),
        ));
    }
    if pod.metadata.deletion_timestamp.is_some() {
        return Verdict::Lost("The run's Pod was deleted.".into());
    }
    let since = status
        .start_time
        .as_ref()
        .or(pod.metadata.creation_timestamp.as_ref());
    let out_of_patience = since.is_some_and(|since| now - since.0.as_second() > PATIENCE_SECONDS);
    let mut containers = status
        .init_container_statuses
        .iter()
        .chain(&status.container_statuses)
        .flatten();
    if let Some(verdict) = containers.find_map(|container| of_container(container, out_of_patience))
    {
        return verdict;
    }
    match (status.phase.as_deref(), condition("PodScheduled", "False")) {
        (Some("Running"), _) => Verdict::Running,
        (Some("Succeeded"), _) => Verdict::Over(ENDED_WELL.into()),
        (Some("Failed"), _) => Verdict::Over(say(
            "The run's Pod failed",
            status.message.as_ref().or(status.reason.as_ref()),
        )),
        (_, Some(unscheduled)) => {
            Verdict::Waiting(say("Waiting for a node", unscheduled.message.as_ref()))
        }
        (_, None) => Verdict::Waiting("Starting its Pod".into()),
    }
}

/// `None` if nothing is wrong with the container.
fn of_container(container: &ContainerStatus, out_of_patience: bool) -> Option<Verdict> {
    let state = container.state.as_ref()?;
    if let Some(ended) = state
        .terminated
        .as_ref()
        .filter(|ended| ended.exit_code != 0)
    {
        let status = say(
            &format!("The runner ended with exit status {}", ended.exit_code),
            ended.message.as_ref(),
        );
        return Some(match (ended.reason.as_deref(), ended.exit_code) {
            (Some("OOMKilled"), _) => Verdict::Over(
                "The run ran out of memory (OOMKilled). PLANLOOP_RUNNER_MEMORY sets its limit."
                    .into(),
            ),
            (_, 129..) => Verdict::Lost(status),
            _ => Verdict::Over(status),
        });
    }
    let waiting = state.waiting.as_ref()?;
    let reason = waiting.reason.as_deref()?;
    let (what, is_final) = match reason {
        "InvalidImageName" | "ErrImageNeverPull" => (
            format!("The image {} cannot be used ({reason})", container.image),
            true,
        ),
        "ErrImagePull" | "ImagePullBackOff" => (
            format!("The image {} cannot be pulled ({reason})", container.image),
            out_of_patience,
        ),
        "CreateContainerConfigError" | "CreateContainerError" => (
            format!("The run's container cannot be created ({reason})"),
            out_of_patience,
        ),
        _ => return None,
    };
    let message = say(&what, waiting.message.as_ref());
    Some(if is_final {
        Verdict::Over(message)
    } else {
        Verdict::Waiting(message)
    })
}
