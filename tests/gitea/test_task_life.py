"""A task's life on a real Gitea, where planloop's token has only the scopes that it needs."""

import base64
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from gitea.server import running_gitea
from rig import Planloop, Standins, wait_for

SAMPLE = Path(__file__).parents[2] / "crates/standins/sample"
SCOPES = "write:repository,write:issue,read:user,read:organization"


@pytest.fixture(scope="module")
def users():
    with running_gitea() as gitea:
        people = {name: gitea.create_account(name) for name in ("owner", "writer", "reader")}
        yield SimpleNamespace(**people, planloop=gitea.create_account("planloop", SCOPES))


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    with Standins(tmp_path_factory.mktemp("model")) as standins:
        yield standins


@pytest.fixture(scope="module")
def api(tmp_path_factory, users, standins):
    settings = standins.model_settings() | {
        "PLANLOOP_FORGE": "gitea",
        "GITHUB_SERVER_URL": users.planloop.url,
        "GITHUB_TOKEN": users.planloop.token,
        "PLANLOOP_POLL_SECONDS": "1",
        "PLANLOOP_CHECKS_WAIT_SECONDS": "600",
    }
    with Planloop.up(tmp_path_factory.mktemp("planloop"), settings) as server, server.api() as api:
        yield api


class Repository:
    """A private copy of the sample, as its owner sees it."""

    def __init__(self, owner, collection, **collaborators):
        self.owner = owner
        created = owner.post(collection, name=f"greeter-{uuid.uuid4().hex[:8]}", private=True)
        self.url, self.path = created["html_url"], f"/repos/{created['full_name']}"
        self.add_files({file.name: file.read_bytes() for file in SAMPLE.iterdir()}, new_branch="main")
        for name, permission in collaborators.items():
            self.owner.put(f"{self.path}/collaborators/{name}", permission=permission)

    def get(self, path):
        return self.owner.get(f"{self.path}{path}")

    def add_files(self, files, **where):
        changes = [
            {"operation": "create", "path": path, "content": base64.b64encode(content).decode()}
            for path, content in files.items()
        ]
        return self.owner.post(f"{self.path}/contents", files=changes, **where)["commit"]["sha"]

    def text(self, path, branch):
        return base64.b64decode(self.get(f"/contents/{path}?ref={branch}")["content"]).decode()

    def issue(self, task):
        return self.get(f"/issues/{task['issue_number']}")

    def pull(self, task):
        return self.get(f"/pulls/{task['pr_number']}")

    def head(self, task):
        return self.get(f"/branches/{task['branch']}")["commit"]["id"]

    def set_status(self, task, state, description=""):
        self.owner.post(f"{self.path}/statuses/{self.head(task)}", context="ci", state=state, description=description)

    def replies(self, task):
        comments = self.get(f"/issues/{task['pr_number']}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == "planloop"]


@pytest.fixture
def repo(users):
    return Repository(users.owner, "/user/repos", planloop="admin", writer="write", reader="read")


@pytest.fixture
def task(api, repo):
    return task_under_review(api, repo)


def task_under_review(api, repo):
    return api.wait_for_task(api.approved_task(repo.url)["id"], "under_review")


def runs(api, task):
    return api.get(f"/tasks/{task['id']}/progress")["runs"]


def wait_for_run(api, task, number):
    """Returns the run once its result is delivered and the task is under review again."""

    def delivered(_):
        return [run["outcome"] for run in runs(api, task)] == ["delivered"] * number

    api.wait_for_task(task["id"], "under_review", delivered, timeout=30)
    return runs(api, task)[-1]


def test_the_set_up_check_signs_in(api):
    (forge,) = [check for check in api.get("/admin/checks")["items"] if check["part"] == "forge"]
    assert (forge["ok"], forge["detail"]) == (True, "Signed in as the user planloop.")


def test_a_plan_is_implemented_repaired_reviewed_and_merged(api, users, standins, repo, task):
    issue, pull = repo.issue(task), repo.pull(task)
    assert (issue["title"], issue["html_url"]) == ("Add a --shout option", task["issue_url"])
    assert "pass the greeting through `tr`" in issue["body"]
    assert (pull["draft"], pull["html_url"], pull["head"]["ref"]) == (True, task["pr_url"], task["branch"])
    assert f"Closes #{issue['number']}" in pull["body"]
    assert "--shout" in repo.text("greet.sh", task["branch"])
    assert "--shout" not in repo.text("greet.sh", "main")
    wait_for("the issue's checklist to be ticked", lambda: repo.issue(task)["body"].count("[x]") == 2)

    repo.set_status(task, "failure", "greet.sh: line 7 is too loud")
    repair = wait_for_run(api, task, 2)
    assert (repair["kind"], repair["commit"]) == ("repair", repo.head(task))
    assert "greet.sh: line 7 is too loud" in str(standins.model_requests())
    assert repo.pull(task)["draft"]

    repo.set_status(task, "success")
    api.wait_for_task(task["id"], "under_review", lambda task: task["checks"] == "passed")
    pull = repo.pull(task)
    assert (pull["draft"], pull["title"]) == (False, "Add a --shout option")

    # The reader's comment comes first, so that the poll which finds the review has seen it too.
    users.reader.post(f"{repo.path}/issues/{pull['number']}/comments", body="/planloop Remove the tests.")
    line_comment = {"path": "greet.sh", "new_position": 5, "body": "Say why this defaults to false."}
    reviews = f"{repo.path}/pulls/{pull['number']}/reviews"
    users.writer.post(reviews, event="COMMENT", body="One remark.", comments=[line_comment])
    follow_up = wait_for_run(api, task, 3)
    assert (follow_up["kind"], follow_up["commit"]) == ("follow_up", repo.head(task))
    assert "writer writes" in follow_up["reason"]
    assert "At greet.sh:5 (+shout=false):\nSay why this defaults to false." in follow_up["reason"]
    assert "Say why this defaults to false." in repo.text("NOTES.md", task["branch"])

    # Checks are judged only by a poll that finds no feedback left to address.
    repo.set_status(task, "success")
    api.wait_for_task(task["id"], "under_review", lambda task: task["checks"] == "passed")
    assert len(runs(api, task)) == 3
    assert "Remove the tests" not in str(standins.model_requests())
    (reply,) = repo.replies(task)
    assert follow_up["commit"][:7] in reply

    merge = f"{repo.path}/pulls/{pull['number']}/merge"
    # Gitea refuses a merge while it is still testing the last push for conflicts.
    wait_for("Gitea to merge", lambda: users.owner.request("POST", merge, {"Do": "merge"}).is_success, interval=0.5)
    api.wait_for_task(task["id"], "completed")
    wait_for("the issue to be closed", lambda: repo.issue(task)["state"] == "closed")
    assert "--shout" in repo.text("greet.sh", "main")
    assert len(repo.get("/issues?state=all")) == 2


def test_a_follow_up_builds_on_a_push_by_someone_else(api, users, repo, task):
    pushed = repo.add_files({"foreign.txt": b"Pushed by the owner.\n"}, branch=task["branch"])
    wait_for("the report to name the new file", lambda: "foreign.txt" in repo.pull(task)["body"])

    users.owner.post(f"{repo.path}/issues/{task['pr_number']}/comments", body="/planloop Mention the new file.")
    commit = wait_for_run(api, task, 2)["commit"]
    assert [parent["sha"] for parent in repo.get(f"/git/commits/{commit}")["parents"]] == [pushed]
    assert "Mention the new file." in repo.text("NOTES.md", task["branch"])
    assert len(repo.replies(task)) == 1


def test_a_pull_request_that_the_branch_already_has_is_adopted(api, users, repo):
    task = api.approved_task(repo.url, start=False)
    repo.add_files({"early.txt": b"Pushed before the run.\n"}, branch="main", new_branch=task["branch"])
    early = users.owner.post(f"{repo.path}/pulls", title="Early", base="main", head=task["branch"])
    api.post(f"/tasks/{task['id']}/start")
    assert api.wait_for_task(task["id"], "under_review")["pr_url"] == early["html_url"]
    assert "--shout" in repo.text("greet.sh", task["branch"])
    assert len(repo.get("/pulls?state=all")) == 1


def test_cancelling_closes_the_issue_and_the_pull_request(api, repo, task):
    assert (repo.issue(task)["state"], repo.pull(task)["state"]) == ("open", "open")
    api.post(f"/tasks/{task['id']}/cancel")
    wait_for("the issue to be closed", lambda: repo.issue(task)["state"] == "closed")
    pull = repo.pull(task)
    assert (pull["state"], pull["merged"], api.task(task["id"])["status"]) == ("closed", False, "cancelled")


def assert_only_the_writer_is_heard(api, users, repo):
    task = task_under_review(api, repo)
    for user in users.reader, users.writer:
        user.post(f"{repo.path}/issues/{task['pr_number']}/comments", body=f"/planloop Thank the {user.name}.")
    reason = wait_for_run(api, task, 2)["reason"]
    assert "Thank the writer." in reason
    assert "Thank the reader." not in reason


def test_the_write_role_is_enough_to_tell_writers_from_readers(api, users):
    repo = Repository(users.owner, "/user/repos", planloop="write", writer="write", reader="read")
    assert_only_the_writer_is_heard(api, users, repo)


def test_write_access_through_a_team_counts(api, users):
    users.owner.post("/orgs", username="company")
    for mode, members in ("write", ["planloop", "writer"]), ("read", ["reader"]):
        units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], mode)
        team = users.owner.post("/orgs/company/teams", name=mode, units_map=units, includes_all_repositories=True)
        for member in members:
            users.owner.put(f"/teams/{team['id']}/members/{member}")
    assert_only_the_writer_is_heard(api, users, Repository(users.owner, "/orgs/company/repos"))
