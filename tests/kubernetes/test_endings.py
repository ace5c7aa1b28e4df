"""Whatever ends a run early, its task gives the real reason, and nothing stays in the cluster."""

import json

import pytest

from .cluster import manifest
from .release import EXHAUST_MEMORY, LINGER, RUNS, bash


@pytest.fixture(scope="module")
def missing_image(release):
    """planloop gives a pull 45 s, which pass while the tests between this task's two run."""
    return release.start("test/missing-image")


@pytest.fixture(scope="module", autouse=True)
def misnamed_image(release):
    """The kubelet takes some 15 s to report a bad image, so this waits together with the missing one."""
    return release.start("test/misnamed-image")


def test_a_failing_pull_is_shown_while_it_is_retried(release, missing_image):
    assert "/missing:test" in release.wait_for_activity(missing_image, "cannot be pulled")


def test_an_invalid_image_name(release, misnamed_image):
    reason = release.failure(misnamed_image)
    assert "The image localhost/Not-An-Image cannot be used (InvalidImageName)" in reason


def test_a_rejected_pod(release):
    limits = {"limits": [{"type": "Container", "max": {"memory": "16Mi"}}]}
    with release.cluster.having(RUNS, manifest("LimitRange", "small", spec=limits)):
        reason = release.failure(release.start("test/rejected"))
    assert "Kubernetes rejected the run's Pod" in reason
    assert "maximum memory usage per Container is 16Mi" in reason


def test_a_pod_that_is_lost_a_fourth_time(release):
    task = release.start("test/lost-pods", *[bash(LINGER)] * 4)
    for pods in (1, 2, 3):
        release.wait_for_log(task, "lingering since 42", times=pods)
        release.cluster.kubectl(RUNS, "delete", "pod", release.pod_name(task), "--wait=false")
    release.wait_for_log(task, "lingering since 42", times=4)
    release.evict(task)

    assert "The run's Pod was evicted" in release.failure(task)
    log = release.api.task_log(task)
    assert (log.count("Run 1 began again."), log.count("The run's Pod was deleted")) == (3, 3)


def test_a_deleted_job(release):
    task = release.start_and_linger("test/deleted-job")
    (job,) = release.objects(task, "jobs")
    release.cluster.kubectl(RUNS, "delete", "job", job["metadata"]["name"], "--wait=false")
    assert "The run's Kubernetes Job was deleted" in release.failure(task)


def test_a_passed_deadline(release):
    task = release.start_and_linger("test/deadline")
    (job,) = release.objects(task, "jobs")
    assert job["spec"]["activeDeadlineSeconds"] >= 3600
    sooner = json.dumps({"spec": {"activeDeadlineSeconds": 1}})
    release.cluster.kubectl(RUNS, "patch", "job", job["metadata"]["name"], "--patch", sooner)
    assert "passed its deadline" in release.failure(task)


def test_running_out_of_memory(release):
    assert "ran out of memory" in release.failure(release.start("test/memory", bash(EXHAUST_MEMORY)))


def test_a_cancel_removes_job_pod_and_secret(release):
    task = release.start_and_linger("test/cancelled")
    assert sorted(each["kind"] for each in release.objects(task)) == ["Job", "Pod", "Secret"]
    release.api.post(f"/tasks/{task}/cancel")
    release.wait_until_cleared(task)
    progress = release.api.get(f"/tasks/{task}/progress")
    assert (release.api.task(task)["status"], progress["runs"][0]["outcome"]) == ("cancelled", "cancelled")


def test_an_image_that_cannot_be_pulled(release, missing_image):
    assert "/missing:test cannot be pulled" in release.failure(missing_image)
