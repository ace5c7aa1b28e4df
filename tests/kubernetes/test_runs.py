"""Runs that succeed."""

from rig import run, wait_for

from .cluster import manifest
from .release import RUNS, bash


def test_a_pod_turns_a_plan_into_a_pull_request_and_its_log_outlives_it(release, tmp_path):
    task = release.start("test/whole-path")
    wait_for("the run's Pod", lambda: release.objects(task, "pods"))
    done = release.proved(task)

    (pull,) = [issue for issue in release.standins.issues("test/whole-path") if issue["pull"]]
    assert (pull["number"], pull["pull"]["head"]) == (done["pr_number"], done["branch"])
    (origin,) = release.standins.folder.rglob("whole-path.git")
    run(["git", "clone", "--branch", done["branch"], origin, "."], tmp_path)
    changes = run(["git", "diff", "--numstat", f"origin/{done['base_branch']}"], tmp_path)
    assert changes.splitlines() == ["1\t0\tREADME.md", "12\t2\tgreet.sh", "1\t0\ttest.sh"]
    assert run(["sh", "greet.sh", "--shout", "Ada"], tmp_path) == "HELLO, ADA!\n"

    (report,) = release.api.get(f"/tasks/{task}/progress")["runs"]
    assert report["verify"] == [{"command": "sh test.sh", "exit_code": 0}]
    assert "$ sh test.sh" in release.api.task_log(task)


def test_a_repository_has_its_own_image_set_up_variables_and_checks(release):
    command = 'cat "$HOME/factors" > found; echo "$NUMBER $HOME $(command -v planloop || echo alone)" >> found'
    task = release.start("test/own-image", bash(command), {"text": "Done."})
    release.proved(task)
    assert release.api.get(f"/tasks/{task}/diff")["diff"].endswith("+91: 7 13\n+91 /work/home alone\n")
    proof = release.api.get(f"/tasks/{task}/progress")["conformance"]["proof"]
    assert {each["command"] for each in proof["commands"]} == {"sh test.sh", 'test -s "$HOME/factors"'}


def test_a_run_waits_visibly_for_quota_and_then_goes_on(release):
    with release.cluster.having(RUNS, manifest("ResourceQuota", "no-pods", spec={"hard": {"pods": "0"}})):
        wait_for("the quota to count", lambda: release.cluster.items(RUNS, "resourcequotas")[0]["status"].get("used"))
        task = release.start("test/quota")
        assert "no-pods" in release.wait_for_activity(task, "Waiting for quota")
    release.proved(task)
