"""A repository that gets another name during a task. Gitea then answers every request for the old one with 301."""

import pytest

from gitea.repository import Repository, sample
from gitea.tasks import task_under_review, wait_for_run
from rig import wait_for


def rename(repo):
    repo.rename("renamed")


def transfer(repo):
    repo.owner.post("/orgs", username="heirs")
    repo.transfer("heirs")


@pytest.mark.parametrize("move", [rename, transfer])
def test_a_task_follows_its_repository(api, users, move):
    # On an organisation's repository, Gitea tells only an admin who may write.
    repo = Repository(users.owner, sample(), planloop="admin")
    task = task_under_review(api, repo)
    assert task["repo"] == repo.name

    # Between two polls, since what Gitea answers in the middle of a move depends on the moment.
    api.post("/admin/queues/forge/pause")
    wait_for("the poll to end", lambda: not any(queue["running"] for queue in api.get("/admin/queues")["items"]))
    move(repo)
    api.post("/admin/queues/forge/resume")
    assert task["repo"] != repo.name
    api.wait_for_task(task["id"], "under_review", lambda now: now["repo"] == repo.name)

    users.owner.post(f"{repo.path}/issues/{task['pr_number']}/comments", body="/planloop Mention the move.")
    commit = wait_for_run(api, task, 2)["commit"]
    assert commit == repo.head(task)
    assert "Mention the move." in repo.text("NOTES.md", task["branch"])
    (reply,) = repo.replies(task)
    assert commit[:7] in reply

    repo.set_status(commit, "success")
    repo.merge(task)
    api.wait_for_task(task["id"], "completed")
    wait_for("the issue to be closed", lambda: repo.issue(task)["state"] == "closed")
