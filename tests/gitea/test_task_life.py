"""A task's life on a real Gitea, with the sample repository."""

import pytest

from gitea.repository import Repository, sample
from gitea.tasks import runs, task_under_review, wait_for_a_whole_poll, wait_for_checks, wait_for_run
from rig import wait_for


@pytest.fixture
def repo(users):
    return Repository(users.owner, sample(), planloop="admin", writer="write", reader="read")


@pytest.fixture
def task(api, repo):
    return task_under_review(api, repo)


def test_the_set_up_check_signs_in(api):
    (forge,) = [check for check in api.get("/admin/checks")["items"] if check["part"] == "forge"]
    assert (forge["ok"], forge["detail"]) == (True, "Signed in as the user planloop.")


def test_a_plan_is_implemented_repaired_reviewed_and_merged(api, users, standins, repo, task):
    issue, pull = repo.issue(task), repo.pull(task)
    assert (issue["title"], issue["html_url"]) == ("Add a --shout option", task["issue_url"])
    assert "pass the greeting through `tr`" in issue["body"]
    assert (pull["draft"], pull["html_url"], pull["head"]["ref"]) == (True, task["pr_url"], task["branch"])
    assert f"Closes #{issue['number']}" in pull["body"]
    plan = pull["body"].partition("## The plan\n")[2]
    assert "`greet.sh --shout` prints the greeting in capitals." in plan
    assert "`tr` leaves letters outside ASCII as they are." in plan
    assert "--shout" in repo.text("greet.sh", task["branch"])
    assert "--shout" not in repo.text("greet.sh", "main")
    wait_for("the issue's checklist to be ticked", lambda: repo.issue(task)["body"].count("[x]") == 2)

    repo.set_status(repo.head(task), "failure", "greet.sh: line 7 is too loud")
    repair = wait_for_run(api, task, 2)
    assert (repair["kind"], repair["commit"]) == ("repair", repo.head(task))
    assert "greet.sh: line 7 is too loud" in str(standins.model_requests())
    assert repo.pull(task)["draft"]
    (explanation,) = repo.replies(task)
    assert repair["commit"][:7] in explanation

    repo.set_status(repo.head(task), "success")
    wait_for_checks(api, task, "passed")
    pull = repo.pull(task)
    assert (pull["draft"], pull["title"]) == (False, "Add a --shout option")

    # The reader's comment comes first, so that the poll which finds the review has seen it too.
    users.reader.post(f"{repo.path}/issues/{pull['number']}/comments", body="/planloop Remove the tests.")
    line_comment = {"path": "greet.sh", "new_position": 5, "body": "Say why this defaults to false."}
    repo.review(task, users.writer, "COMMENT", "One remark.", line_comment)
    follow_up = wait_for_run(api, task, 3)
    assert (follow_up["kind"], follow_up["commit"]) == ("follow_up", repo.head(task))
    assert "writer writes" in follow_up["reason"]
    assert "At greet.sh:5:\n```diff" in follow_up["reason"]
    assert "+shout=false\n```\nSay why this defaults to false." in follow_up["reason"]
    assert "Say why this defaults to false." in repo.text("NOTES.md", task["branch"])

    # Checks are judged only by a poll that finds no feedback left to address.
    repo.set_status(repo.head(task), "success")
    wait_for_checks(api, task, "passed")
    assert len(runs(api, task)) == 3
    assert "Remove the tests" not in str(standins.model_requests())
    _explanation, reply = repo.replies(task)
    assert follow_up["commit"][:7] in reply

    repo.merge(task)
    api.wait_for_task(task["id"], "completed")
    wait_for("the issue to be closed", lambda: repo.issue(task)["state"] == "closed")
    assert "--shout" in repo.text("greet.sh", "main")
    assert len(repo.get("/issues?state=all")) == 2


def test_commits_are_by_the_tokens_account(repo, task):
    commit = repo.get(f"/git/commits/{repo.head(task)}")
    # Gitea looks these accounts up by the commit's addresses, and gives null for one that it does not know.
    accounts = [commit[role] and commit[role]["login"] for role in ("author", "committer")]
    assert accounts == ["planloop", "planloop"]


def test_a_follow_up_builds_on_a_push_by_someone_else(api, users, repo, task):
    pushed = repo.commit({"foreign.txt": b"Pushed by the owner.\n"}, branch=task["branch"])
    wait_for("the report to name the new file", lambda: "foreign.txt" in repo.pull(task)["body"])

    users.owner.post(f"{repo.path}/issues/{task['pr_number']}/comments", body="/planloop Mention the new file.")
    commit = wait_for_run(api, task, 2)["commit"]
    assert repo.parents(commit) == [pushed]
    assert "Mention the new file." in repo.text("NOTES.md", task["branch"])
    assert len(repo.replies(task)) == 1


def test_a_pull_request_that_the_branch_already_has_is_adopted(api, users, repo):
    task = api.approved_task(repo.url, start=False)
    repo.commit({"early.txt": b"Pushed before the run.\n"}, branch="main", new_branch=task["branch"])
    early = users.owner.post(f"{repo.path}/pulls", title="Early", base="main", head=task["branch"])
    api.post(f"/tasks/{task['id']}/start")
    assert api.wait_for_task(task["id"], "under_review")["pr_url"] == early["html_url"]
    assert "--shout" in repo.text("greet.sh", task["branch"])
    assert len(repo.get("/pulls?state=all")) == 1


def test_a_branch_named_planloop_makes_the_task_use_another_name(api, repo):
    # git cannot hold both `planloop` and `planloop/...`.
    theirs = repo.commit({"theirs.txt": b"Someone's own work.\n"}, branch="main", new_branch="planloop")
    task = task_under_review(api, repo)
    assert task["branch"].startswith("planloop-")
    assert repo.pull(task)["head"]["ref"] == task["branch"]
    assert "--shout" in repo.text("greet.sh", task["branch"])
    assert repo.get("/branches/planloop")["commit"]["id"] == theirs


def test_an_approval_with_a_line_comment_starts_no_run(api, users, repo, task):
    repo.review(task, users.writer, "APPROVED", "", {"path": "greet.sh", "new_position": 5, "body": "Nice, thanks."})
    wait_for_a_whole_poll(api, repo, task)
    assert [run["kind"] for run in runs(api, task)] == ["implement"]
    assert repo.replies(task) == []


def test_a_draft_is_merged_from_the_task_and_its_branch_stays(api, repo, task):
    base, head = repo.branches()["main"], repo.head(task)
    assert repo.pull(task)["draft"]
    api.post(f"/tasks/{task['id']}/merge", {"commit": head})

    wait_for("the merge to end", lambda: api.task(task["id"])["branch_action"] is None)
    ended = api.task(task["id"])
    assert (ended["status"], ended["forge_refusal"]) == ("completed", None)
    assert repo.parents(repo.branches()["main"]) == [base, head]
    assert "WIP" not in repo.subject(repo.branches()["main"])
    assert repo.head(task) == head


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
    repo = Repository(users.owner, sample(), planloop="write", writer="write", reader="read")
    assert_only_the_writer_is_heard(api, users, repo)


def test_write_access_through_a_team_counts(api, users):
    users.owner.post("/orgs", username="company")
    for mode, members in ("write", ["planloop", "writer"]), ("read", ["reader"]):
        units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], mode)
        team = users.owner.post("/orgs/company/teams", name=mode, units_map=units, includes_all_repositories=True)
        for member in members:
            users.owner.put(f"/teams/{team['id']}/members/{member}")
    assert_only_the_writer_is_heard(api, users, Repository(users.owner, sample(), "/orgs/company/repos"))
