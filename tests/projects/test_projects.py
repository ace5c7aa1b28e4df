"""Projects that we did not write, each with its example from the manual, go from a plan to a proved pull request.

Only the model and the forge are stand-ins. Dependencies come from the real registries, through the sandbox's proxy.
"""

import re
from dataclasses import dataclass

import pytest

from projects import cargo, npm, python
from projects.settings import run_settings
from rig import Planloop, Standins, wait_for
from rig.clone import Clone


@dataclass
class Delivery:
    # The log's three parts. The follow-up changes nothing, and only runs the commands on a warm start.
    run: str
    proof: str
    follow_up: str
    # At the pull request's head.
    clone: Clone


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    with Standins(tmp_path_factory.mktemp("standins")) as standins:
        yield standins


@pytest.fixture(scope="module")
def api(tmp_path_factory, standins):
    folder = tmp_path_factory.mktemp("planloop")
    with Planloop.up(folder, standins.settings() | run_settings(folder)) as server, server.api() as api:
        yield api


def test_python(api, standins, tmp_path):
    done = deliver(api, standins, python.PROJECT, tmp_path)
    for log in done.run, done.proof, done.follow_up:
        assert counts(r"=+ (\d+) passed in ", log) == [python.TEST_COUNT + 1]

    # setuptools-scm gives the next version, the distance from the tag, and the commit. It would add a date if dirty.
    for log, distance, commit in (done.run, 2, "origin/main"), (done.proof, 3, "HEAD"), (done.follow_up, 3, "HEAD"):
        ((version, short_commit),) = re.findall(r"^Built as (\S+)\+g(\S+)$", log, re.MULTILINE)
        assert version == f"1.6.1.dev{distance}"
        assert done.clone.git("rev-parse", commit).startswith(short_commit)

    assert "Downloading pytest-" in done.run
    assert "Successfully installed pluggy-" in done.run
    assert "Successfully installed" not in done.follow_up


def test_npm(api, standins, tmp_path):
    done = deliver(api, standins, npm.PROJECT, tmp_path)
    for log in done.run, done.proof, done.follow_up:
        assert counts(r"^# tests +(\d+)$", log) == counts(r"^# pass +(\d+)$", log) == [npm.TEST_COUNT + 2]

    assert counts(r"^added (\d+) packages", done.run)
    assert not counts(r"^added (\d+) packages", done.follow_up)


def test_cargo(api, standins, tmp_path):
    done = deliver(api, standins, cargo.PROJECT, tmp_path)
    for log in done.run, done.proof, done.follow_up:
        # The plan's own command comes first, and runs only the new test.
        assert counts(r"^test result: ok\. (\d+) passed", log) == [1, cargo.TEST_COUNT + 1, cargo.DOC_TEST_COUNT]

    assert "Downloaded regex-automata" in done.run
    assert set(re.findall(r"(?:Compiling|Downloaded) (\S+) v", done.follow_up)) == {"globset"}


def deliver(api, standins, project, folder):
    """Carries the project's change to a pull request, and checks all that is the same for every project."""
    clone = project.publish(standins, folder)
    task = project.approved_task(api, standins, clone)
    standins.script("runner", *project.implementation(), when=project.title)
    api.post(f"/tasks/{task['id']}/start")
    try:
        task = api.wait_for_proof(task["id"], timeout=500)
    finally:
        log = api.task_log(task["id"])
        print(log)

    assert task["proof"] == "passed"
    wait_for("the draft to be ready", lambda: not pull(standins, project)["draft"])
    assert_only_the_edit_is_pushed(project, clone, task)

    progress = api.get(f"/tasks/{task['id']}/progress")
    assert [(run["kind"], run["outcome"]) for run in progress["runs"]] == [("implement", "delivered")]
    proof = progress["conformance"]["proof"]
    assert proof["commit"] == clone.git("rev-parse", "HEAD")
    (suite,) = progress["repository_verify"]
    assert {each["command"]: each["exit_code"] for each in proof["commands"]} == {project.check: 0, suite: 0}

    standins.script("runner", {"text": "All is well."}, when=project.title)
    api.post(f"/tasks/{task['id']}/follow-up", {"text": "Look it over."})
    api.wait_for_task(task["id"], "under_review", timeout=500)
    _, in_run, in_proof, in_follow_up = api.task_log(task["id"]).split(f"Checking out {project.repo} at ")
    assert re.search(r"Saved \d+ MB to the warm cache", in_run)
    assert "warm cache" not in in_proof
    assert "Restored the warm cache" in in_follow_up
    return Delivery(in_run, in_proof, in_follow_up, clone)


def assert_only_the_edit_is_pushed(project, clone, task):
    """Leaves the clone on the task's branch."""
    for insertion in project.insertions:
        file = clone.root / insertion.path
        file.write_text(file.read_text().replace(insertion.before, insertion.text + insertion.before))
    by_hand = clone.commit("The same edit", {})

    clone.check_out(task["branch"])
    assert clone.git("diff", by_hand, "HEAD") == ""


def pull(standins, project):
    (pull,) = [issue["pull"] for issue in standins.issues(project.repo) if issue["pull"]]
    return pull


def counts(pattern, log):
    return [int(count) for count in re.findall(pattern, log, re.MULTILINE)]
