"""Runs outlive the processes that started them, and their own Pods."""

from rig import wait_for
from rig.replies import call, worked_step

from .release import EXHAUST_MEMORY, LINGER, NAMESPACE, RUNS, bash

WORKERS = "app.kubernetes.io/component in (worker-general, worker-runs)"
WAIT_FOR_SIGN = "echo waiting since $((6 * 7)); for _ in {1..600}; do [ -e /tmp/go ] && break; sleep 0.2; done"


def start_and_hold(release, repo, command):
    return release.start(repo, bash(f"{WAIT_FOR_SIGN}; {command}"), {"text": "Done."})


def let_go(release, task):
    release.cluster.kubectl(RUNS, "exec", release.pod_name(task), "--container", "run", "--", "touch", "/tmp/go")


def test_runs_that_end_while_the_workers_are_down(release):
    def scale_workers(replicas):
        release.cluster.kubectl(NAMESPACE, "scale", "deployments", "--selector", WORKERS, f"--replicas={replicas}")

    def phases():
        return [pod["status"]["phase"] for task in (good, bad) for pod in release.objects(task, "pods")]

    good = start_and_hold(release, "test/finishes-alone", "echo alone > note")
    bad = start_and_hold(release, "test/dies-alone", EXHAUST_MEMORY)
    for task in (good, bad):
        release.wait_for_log(task, "waiting since 42")
    scale_workers(0)
    try:
        wait_for("the workers to stop", lambda: not release.pods(WORKERS), interval=0.5)
        for task in (good, bad):
            let_go(release, task)
        wait_for("both Pods to end", lambda: phases() == ["Succeeded", "Failed"], interval=0.5)
        assert [release.api.task(task)["status"] for task in (good, bad)] == ["implementing"] * 2
    finally:
        scale_workers(1)

    release.proved(good)
    assert release.api.get(f"/tasks/{good}/diff")["diff"].endswith("+alone\n")
    assert "ran out of memory" in release.failure(bad)


def test_a_run_goes_on_through_a_rolling_restart(release):
    task = start_and_hold(release, "test/restarted", "echo restarted > note")
    release.wait_for_log(task, "waiting since 42")
    before = release.pods()
    release.cluster.kubectl(NAMESPACE, "rollout", "restart", "deployments")
    wait_for("every Pod to be replaced", lambda: not before & release.pods(), timeout=120, interval=0.5)
    let_go(release, task)

    release.proved(task)
    assert release.api.get(f"/tasks/{task}/diff")["diff"].endswith("+restarted\n")
    assert [bool(issue["pull"]) for issue in release.standins.issues("test/restarted")] == [False, True]


def test_an_evicted_run_goes_on_from_its_checkpoint_in_a_new_job(release):
    def ticks():
        return [step["completed"] for step in release.api.get(f"/tasks/{task}/progress")["checklist"]["steps"]]

    second_step = worked_step(2, call("Bash", command="echo second > unsaved"))
    with release.watching_tokens() as tokens:
        task = release.start(
            "test/evicted",
            worked_step(1, call("Bash", command="echo first > saved")),
            # A checkpoint follows a whole round, which this one never becomes.
            {"calls": [*second_step["calls"], call("Bash", command=LINGER)]},
            bash(f"{WAIT_FOR_SIGN}; echo again >> saved"),
            {"text": "Done."},
        )
        release.wait_for_log(task, "lingering since 42")
        assert ticks() == [True, True]
        release.evict(task)

        release.wait_for_log(task, "waiting since 42")
        assert ticks() == [True, False]
        let_go(release, task)
        release.proved(task)

        run, proof = release.job_names(task)
        assert len({tokens()[job] for job in (run, f"{run}-1", proof)}) == 3

    assert "Run 1 goes on from its last checkpoint. The run's Pod was evicted" in release.api.task_log(task)
    diff = release.api.get(f"/tasks/{task}/diff")["diff"]
    assert diff.endswith("+first\n+again\n")
    assert "unsaved" not in diff
