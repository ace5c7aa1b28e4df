"""The proof as a commit status."""

from gitea.repository import Repository, sample
from gitea.tasks import task_under_review
from rig import wait_for

CONTEXT = "planloop/proof"


def test_each_head_gets_its_own_verdict(api, users):
    repo = Repository(users.owner, sample(), planloop="write")
    task = task_under_review(api, repo)
    first = repo.head(task)
    status = verdict(repo, first)
    assert (status["status"], status["description"]) == ("success", "Passed in a fresh sandbox")
    assert status["creator"]["login"] == "planloop"
    assert task["id"] in status["target_url"]
    assert repo.statuses(repo.first_commit) == {}

    broken = repo.commit({"greet.sh": b"exit 1\n"}, branch=task["branch"])
    status = verdict(repo, broken)
    assert status["status"] == "failure"
    assert status["description"].startswith("Fails in a fresh sandbox: ")
    assert repo.statuses(first)[CONTEXT]["status"] == "success"


def verdict(repo, commit):
    def settled():
        status = repo.statuses(commit).get(CONTEXT)
        return status if status and status["status"] != "pending" else None

    return wait_for(f"the proof's status on {commit}", settled)
