"""The Set-up page's checks. With a repository, they start a trial Job."""

import pytest

from rig import checked, wait_for

from .release import NAME, NAMESPACE, RUNS

REPO = "test/set-up"


@pytest.fixture(scope="module", autouse=True)
def repository(release):
    release.standins.create_repo(REPO)


def run_checks(release, **query):
    """Returns the checks by part, and the Jobs that they started, once those are gone."""

    def jobs_with_a_pod():
        events = release.cluster.items(RUNS, "events", "--field-selector", "reason=SuccessfulCreate")
        return {event["involvedObject"]["name"] for event in events}

    before = jobs_with_a_pod()
    checks = checked(release.api.http.get("/admin/checks", params=query, timeout=150))["items"]
    started = jobs_with_a_pod() - before

    def are_gone():
        names = [each["metadata"]["name"] for each in release.cluster.items(RUNS, "jobs,pods,secrets")]
        return not any(name.startswith(tuple(started)) for name in names)

    wait_for("the trial's Job and Pod to go", are_gone, interval=0.5)
    return {check["part"]: check for check in checks}, started


def failures(checks):
    return {part: check["detail"] for part, check in checks.items() if not check["ok"]}


def test_without_a_repository_no_job_starts(release):
    checks, started = run_checks(release)
    assert (failures(checks), started) == ({}, set())
    assert "trial" not in checks["executor"]["detail"]


def test_a_trial_job_that_cannot_find_the_gateway_fails_the_check(release):
    with release.cluster.without_name(NAMESPACE, NAME):
        checks, started = run_checks(release, repo=REPO)
    assert (list(failures(checks)), len(started)) == (["executor"], 1)
    assert f"A trial Job did not reach http://{NAME}.{NAMESPACE}.svc" in checks["executor"]["detail"]
    assert "PLANLOOP_RUNNER_GATEWAY_URL" in checks["executor"]["fix"]


def test_a_trial_job_reaches_the_gateway(release):
    checks, started = run_checks(release, repo=REPO)
    assert (failures(checks), len(started)) == ({}, 1)
    assert "A trial Job reached the gateway." in checks["executor"]["detail"]
    assert checks.keys() >= {"fetch", "push", "issues", "pulls", "checks", "statuses"}
