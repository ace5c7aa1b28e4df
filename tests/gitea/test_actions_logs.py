"""What a repair is told of a failed job of Gitea Actions."""

import re

import pytest

from gitea.actions import Runner, add_workflow
from gitea.repository import Repository, sample
from gitea.tasks import last_assignment, task_under_review, wait_for_run
from rig import wait_for

PASSING_LOG = ["sh -n greet.sh", "No faults of style."]
FAILING_LOG = [
    "sh test.sh",
    "expected 'HELLO, ZOË!', got 'HELLO, ZOë!'",
    "make: *** [Makefile:2: test] Error 1",
    "  ❌  Failure - Main make test",
    "exitcode '2': failure",
]


@pytest.fixture(scope="module", autouse=True)
def a_run_elsewhere(users):
    """A status links to a run by its number in the repository, but the API takes an id. This makes the two differ."""
    repo = Repository(users.owner, sample())
    add_workflow(repo, "other")
    repo.commit({"other.txt": b"Starts a run.\n"}, branch="main", new_branch="other")
    wait_for("the run", lambda: repo.get("/actions/runs")["workflow_runs"])


def test_a_repair_gets_the_log_through_an_owners_token(api, users, standins):
    users.owner.post("/orgs", username="builders")
    (owners,) = users.owner.get("/orgs/builders/teams")
    users.owner.put(f"/teams/{owners['id']}/members/planloop")
    repo = Repository(users.owner, sample(), "/orgs/builders/repos")
    assert_has_the_log(repair_assignment(api, standins, repo))


def test_a_repair_gets_the_log_of_a_public_repository_through_a_writers_token(api, users, standins):
    repo = Repository(users.owner, sample(), planloop="write")
    users.owner.patch(repo.path, private=False)
    assert_has_the_log(repair_assignment(api, standins, repo))


def test_a_repair_starts_even_if_gitea_withholds_the_log(api, users, standins):
    repo = Repository(users.owner, sample(), planloop="write")
    assert "CI / test (push)" in repair_assignment(api, standins, repo)
    # Only this list leads from a status to its job, and Gitea keeps it for a repository's owners.
    assert users.planloop.request("GET", f"{repo.path}/actions/runs").status_code == 403


def repair_assignment(api, standins, repo):
    """Fails the second of a task's two jobs, and returns what the repair was told."""
    add_workflow(repo, "lint", "test")
    runner = Runner(repo)
    task = task_under_review(api, repo)
    runner.finish("lint", PASSING_LOG, passed=True)
    runner.finish("test", FAILING_LOG, passed=False)

    assert wait_for_run(api, task, 2)["kind"] == "repair"
    return last_assignment(standins)


def assert_has_the_log(assignment):
    assert "\n".join(FAILING_LOG) in assignment
    assert PASSING_LOG[-1] not in assignment
    assert not re.search(r"\d\d:\d\d:\d\d\.\d+Z", assignment)
