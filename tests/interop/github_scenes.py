"""Tasks whose lives, between them, make planloop use every route that it knows of GitHub's API."""

import re

import httpx

from rig import Api, Browser, Json, Standins, checked, wait_for

LOGIN = "planloop"
#: The statuses of the failures that the scenes script. GitHub's description does not declare them.
BAD_GATEWAY = 502
FORBIDDEN = 403


class Delivered:
    """A new task, once its pull request is open."""

    def __init__(self, standins: Standins, api: Api, repo: str, session: Json = None) -> None:
        self.standins = standins
        self.api = api
        self.repo = repo
        self.task = api.wait_for_task(api.approve(session or api.proposed_plan(repo))["id"], "under_review")

    def act(self, action: str, **body: Json) -> Json:
        """Acts on the pull request or its branch, as someone on the forge."""
        place = {"repo": self.repo, "number": self.task["pr_number"], "branch": self.task["branch"]}
        return self.standins.control(f"/forge/{action}", **place, **body)

    def wait(self, status: str, **fields: Json) -> Json:
        return self.api.wait_for_task(self.task["id"], status, lambda task: fields.items() <= task.items())

    def issue(self) -> Json:
        return self.standins.issues(self.repo)[self.task["issue_number"] - 1]

    def pull(self) -> Json:
        return self.standins.issues(self.repo)[self.task["pr_number"] - 1]

    def runs(self) -> list[Json]:
        return list(self.api.get(f"/tasks/{self.task['id']}/progress")["runs"])

    def line_comments(self) -> list[Json]:
        return [comment for review in self.pull()["pull"]["reviews"] for comment in review["comments"]]

    def own_comments(self, count: int) -> list[Json]:
        """Waits until planloop has exactly so many comments outside the threads."""

        def written() -> list[Json] | None:
            own = [comment for comment in self.pull()["comments"] if comment["author"] == LOGIN]
            return own if len(own) == count else None

        return wait_for(f"planloop to have {count} comments on the pull request", written)

    def wait_for_proof_status(self, conclusion: str | None) -> None:
        def shown() -> list[str | None]:
            checks = checked(self.standins.http.get(f"/forge/repos/{self.repo}"))["checks"]
            return [check["conclusion"] for check in checks if check["name"] == "planloop/proof"]

        wait_for(f"the proof's status to be {conclusion or 'pending'}", lambda: shown() == [conclusion])

    def merge(self) -> None:
        self.act("close", merge=True)
        self.wait("completed")
        wait_for("the issue to be closed", lambda: self.issue()["state"] == "closed")


def see_a_task_through(standins: Standins, api: Api, repo: str) -> None:
    for path in "/issues", "/pulls":
        standins.control("/forge/faults", method="POST", path=path, status=BAD_GATEWAY, times=1, after=True)
    task = Delivered(standins, api, repo)
    assert len(standins.issues(repo)) == 2

    _repair(task)
    _answer_a_review(task)
    _answer_a_comment(task)

    task.act("commit", files={"foreign.txt": "Pushed by someone else.\n"})
    task.act("checks", name="tests", conclusion="success")
    wait_for("the pull request to be ready", lambda: not task.pull()["pull"]["draft"])
    wait_for("the report to name the foreign file", lambda: "foreign.txt" in task.pull()["body"])
    wait_for("the issue's checklist to be ticked", lambda: "[x]" in task.issue()["body"])
    task.merge()


def _repair(task: Delivered) -> None:
    task.act("checks", name="lint", conclusion=None, status=True)
    task.act("checks", name="tests", conclusion="failure", output="a line of the log")
    task.act("checks", name="lint", conclusion="success", status=True)
    task.wait("under_review", repairs=1, checks="pending")
    assert "a line of the log" in task.runs()[1]["reason"]
    task.own_comments(1)


def _answer_a_review(task: Delivered) -> None:
    lines = [
        {"path": "greet.sh", "start_line": 4, "line": 5, "body": "Name this better."},
        {"path": "test.sh", "line": 12, "outdated": True, "body": "Test the empty name."},
    ]
    asked = task.act("reviews", author="reviewer", state="CHANGES_REQUESTED", body="Nearly.", comments=lines)
    comments = task.own_comments(2)

    def answered() -> list[int]:
        return sorted(comment["in_reply_to"] for comment in task.line_comments() if comment["author"] == LOGIN)

    wait_for("one reply in each thread", lambda: answered() == asked["comments"])
    wait_for("a line comment to be marked as seen", lambda: task.line_comments()[0]["reactions"] == ["eyes"])

    task.act("comments", author=LOGIN, body=comments[-1]["body"])
    wait_for("the repeated reply to be deleted", lambda: task.pull()["comments"] == comments)


def _answer_a_comment(task: Delivered) -> None:
    asked = task.act("comments", author="reviewer", body="/planloop add an example")
    task.own_comments(3)

    def reactions() -> Json:
        return next(comment["reactions"] for comment in task.pull()["comments"] if comment["id"] == asked["id"])

    wait_for("the comment to be marked as seen", lambda: reactions() == ["eyes"])


def start_from_an_issue(standins: Standins, api: Api, repo: str) -> None:
    """And merges from the task."""
    standins.control("/forge/settings", repo=repo, allow_merge_commit=False, delete_branch_on_merge=True)
    task = Delivered(standins, api, repo, _plan_by_comment(standins, api, repo))
    path = f"/tasks/{task.task['id']}"
    wait_for("the plan's comment to be ticked", lambda: "[x]" in task.issue()["comments"][-1]["body"])

    standins.control("/forge/commit", repo=repo, branch="main", files={"other.txt": "Merged meanwhile.\n"})
    task.wait("under_review", branch_state="behind")
    api.post(f"{path}/update")
    seen = {"commit": task.wait("under_review", branch_state="current")["head_commit"]}

    task.act("settings", merge_refusal="At least 1 approving review is required by reviewers with write access.")
    api.post(f"{path}/merge", seen)
    wait_for("the merge to be refused", lambda: api.get(path)["forge_refusal"])
    task.act("settings", merge_refusal="")
    api.post(f"{path}/merge", seen)
    task.wait("completed")


def _plan_by_comment(standins: Standins, api: Api, repo: str) -> Json:
    # Only a repository that someone has planned on is polled for comments.
    api.proposed_plan(repo)
    checked(api.http.put("/me/forge-login", json={"login": "maintainer"}))
    number = standins.control("/forge/issues", repo=repo, author="stranger", title="Let it shout")["number"]
    standins.control("/forge/comments", repo=repo, number=number, author="maintainer", body="/planloop")

    def link() -> re.Match[str] | None:
        return re.search(r"/conversations/([\w-]+)", standins.issues(repo)[number - 1]["comments"][-1]["body"])

    conversation = wait_for("the reply's link", link)[1]
    api.wait_for_turn(conversation, 0)
    return api.sessions(conversation)[-1]


def cancel_a_task(standins: Standins, api: Api, repo: str) -> None:
    task = Delivered(standins, api, repo)
    api.post(f"/tasks/{task.task['id']}/cancel")
    wait_for("both to be closed", lambda: task.issue()["state"] == task.pull()["state"] == "closed")


def show_proofs(standins: Standins, api: Api, repo: str) -> None:
    task = Delivered(standins, api, repo)
    task.wait_for_proof_status("success")

    # The second fails on the base too, so it starts no repair. It makes a description that GitHub would refuse.
    for command, conclusion in ("sleep 120", None), (f"exit 1 # \N{BUG} {'long ' * 40}", "failure"):
        checked(api.http.put(f"/tasks/{task.task['id']}/verify", json={"commands": [command]}))
        task.wait_for_proof_status(conclusion)
    task.merge()


def supersede_a_check(standins: Standins, api: Api, repo: str) -> None:
    task = Delivered(standins, api, repo)
    # The newer one is reported first, so that no poll sees the failure alone.
    task.act("checks", name="tests", suite=2, conclusion=None)
    task.act("checks", name="tests", suite=1, conclusion="failure")
    task.act("checks", name="tests", suite=2, conclusion="success")
    task.wait("under_review", checks="passed", repairs=0)
    task.merge()


def rename_the_repository(standins: Standins, api: Api, repo: str) -> None:
    task = Delivered(standins, api, repo)
    task.act("rename", to=f"{repo}-renamed")
    task.act("comments", author="reviewer", body="/planloop add an example")
    task.own_comments(1)
    task.merge()


def repair_without_check_runs(standins: Standins, api: Api, repo: str) -> None:
    """A fine-grained token has no permission that would let it read them."""
    refusal = "Resource not accessible by personal access token"
    standins.control("/forge/faults", method="GET", path="/check-runs", status=FORBIDDEN, message=refusal, times=1000)
    task = Delivered(standins, api, repo)

    task.act("checks", name="tests", conclusion="failure", log="##[error]a line of the log")
    task.wait("under_review", repairs=1, checks="pending")
    assert "a line of the log" in task.runs()[1]["reason"]

    task.act("checks", name="tests", conclusion="success")
    task.wait("under_review", checks="passed")
    task.merge()
    standins.clear_faults()


def join_and_plan(standins: Standins, url: str, repo: str) -> None:
    """On a server that goes by the forge's permissions."""
    standins.create_repo(repo, private=True)
    emails = [{"email": "ada@acme.example", "verified": True}]
    standins.control("/forge/accounts", login="ada", emails=emails, orgs={"acme": {}})
    standins.control("/forge/permissions", repo=repo, login="ada", permission="read")

    with Browser(url) as browser:
        page = browser.post("/sign-in/forge/start")["url"]
        back = httpx.URL(httpx.get(f"{page}&login=ada", trust_env=False).headers["location"])
        browser.post("/sign-in/forge/finish", {name: back.params[name] for name in ("code", "state")})
        browser.proposed_plan(repo)
