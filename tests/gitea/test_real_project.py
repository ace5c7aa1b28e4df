"""A project that we did not write goes from a first message to a merged pull request, among people who also push.

Only the model is scripted. The project's tests run in the sandbox, and each commit status is a real check's result.
"""

import re
from contextlib import suppress

import pytest

from gitea import ci, frozenkey, real_project
from gitea.frozenkey import DOCS, KEYS, TESTS
from gitea.real_project import TEST_COMMAND, TEST_COUNT
from gitea.repository import Repository
from gitea.tasks import last_assignment, runs, wait_for_checks, wait_for_run
from rig import wait_for

PLANNED = {KEYS, TESTS, DOCS}
# The rules of the project's setup.cfg, as far as ruff has them.
LINT_COMMAND = "ruff check --isolated --select E,F,W,B --ignore F401,E501 --output-format concise src tests"
ABOVE = "Wanted for the next release."
BELOW = "## Tried by hand\n\nIt works with our settings loader."


@pytest.fixture
def repo(users):
    return Repository(users.owner, real_project.RELEASE.files(), planloop="write", writer="write")


def test_a_feature_is_planned_implemented_updated_repaired_reviewed_and_merged(api, users, standins, repo):
    task = plan_and_approve(api, standins, repo)
    task = implement(api, standins, repo, task)
    add_to_the_description(api, repo, task)
    base = merge_the_base_in(api, users, repo, task)

    # The base moves on. What has not been merged in must not count either.
    unmerged = repo.commit({"SECURITY.rst": b"Report flaws in private.\n"}, by=users.writer, branch="main")
    assert failures(ci.check(repo, unmerged)) == []

    repair(api, standins, repo, task, base)
    review(api, users, standins, repo, task, base)
    push_by_hand(api, repo, task, base)
    merge(api, repo, task)


def plan_and_approve(api, standins, repo):
    standins.script("chat", *frozenkey.planning(repo.url), when="frozenkey")
    conversation = api.new_conversation()
    events = api.say(conversation, f"In {repo.url}, add a frozenkey function, so that cached functions can take lists.")

    results = [event for event in events if event["type"] == "tool_result"]
    assert [result for result in results if result["is_error"]] == []
    (found,) = [result["output"] for result in results if result["name"] == "Grep"]
    assert all(path in found for path in PLANNED)

    (session,) = api.sessions(conversation)
    task = api.approve(session, start=False)
    assert task["commit"] == repo.first_commit
    assert frozenkey.EXPORTS in repo.issue(task)["body"]
    return task


def implement(api, standins, repo, task):
    standins.script("runner", *frozenkey.implementation(), when="frozenkey")
    api.post(f"/tasks/{task['id']}/start")
    run = wait_for_run(api, task, 1)
    assert run["verify"] == [{"command": TEST_COMMAND, "exit_code": 0}]
    assert f"Ran {TEST_COUNT + 1} tests" in api.task_log(task["id"])

    task = api.task(task["id"])
    assert_reports(api, repo, task, repo.first_commit, PLANNED)
    plan = repo.pull(task)["body"].partition("## The plan\n")[2]
    assert frozenkey.SUMMARY in plan
    assert frozenkey.RISK in plan
    # The project has no workflow yet.
    assert ci.check(repo, run["commit"]) == {}
    wait_for_checks(api, task, "pending")
    assert_draft(repo, task)
    return task


def add_to_the_description(api, repo, task):
    def is_mirrored():
        jobs = api.get("/admin/jobs", queue="forge")["items"]
        return not any(job["kind"] == "mirror_task" and job["state"] in ("queued", "running") for job in jobs)

    # The proof's verdict is the last thing to be written.
    api.wait_for_proof(task["id"])
    # Gitea has no conditional edit, so one made between planloop's read and its write would be lost.
    wait_for("planloop to finish writing the description", is_mirrored)
    repo.describe(task, f"{ABOVE}\n\n{repo.pull(task)['body']}\n\n{BELOW}")


def merge_the_base_in(api, users, repo, task):
    """Returns the base's commit that was merged in."""
    theirs = {
        ci.WORKFLOW: ci.workflow(tests=TEST_COMMAND, lint=LINT_COMMAND),
        "CONTRIBUTING.rst": b"Run the tests before you push.\n",
        "README.rst": f"{repo.text('README.rst', 'main')}\nSee CONTRIBUTING.rst.\n".encode(),
    }
    base = repo.commit(theirs, by=users.writer, branch="main")
    assert failures(ci.check(repo, base)) == []

    merged = repo.update_branch(task)
    assert parents(repo, merged) == [runs(api, task)[0]["commit"], base]
    assert_reports(api, repo, task, base, PLANNED)
    assert_the_persons_text_is_kept(repo, task)
    return base


def repair(api, standins, repo, task, base):
    # The model has this answer only for a request that names the broken rule.
    standins.script("runner", *frozenkey.repair(), when="E721")
    broken = repo.head(task)
    results = ci.check(repo, broken)
    assert failures(results) == ["lint"]

    run = wait_for_run(api, task, 2)
    assert (run["kind"], parents(repo, run["commit"])) == ("repair", [broken])
    assert results["lint"].output in last_assignment(standins)
    assert repo.subject(run["commit"]) == frozenkey.REPAIR_SUBJECT
    (explanation,) = repo.replies(task)
    assert frozenkey.REPAIR_REASON in explanation
    assert frozenkey.INSTANCE_CHECK in assert_reports(api, repo, task, base, PLANNED)
    assert_the_persons_text_is_kept(repo, task)

    assert_draft(repo, task)
    pass_checks(api, repo, task)
    pull = repo.pull(task)
    assert (pull["draft"], pull["title"]) == (False, frozenkey.TITLE)


def review(api, users, standins, repo, task, base):
    remark = "A set is unhashable too."
    standins.script("runner", *frozenkey.follow_up(), when=remark)
    line = repo.text(KEYS, task["branch"]).splitlines().index(frozenkey.LIST_CASE) + 1
    repo.review(task, users.writer, "REQUEST_CHANGES", "One gap.", {"path": KEYS, "new_position": line, "body": remark})

    run = wait_for_run(api, task, 3)
    assert (run["kind"], run["commit"]) == ("follow_up", repo.head(task))
    assert run["verify"] == [{"command": TEST_COMMAND, "exit_code": 0}]
    assert repo.subject(run["commit"]) == frozenkey.FOLLOW_UP_SUBJECT
    assert f"{KEYS}:{line}" in last_assignment(standins)
    assert "test_frozenkey_sets" in assert_reports(api, repo, task, base, PLANNED)
    assert_the_persons_text_is_kept(repo, task)

    pass_checks(api, repo, task)
    _explanation, reply = repo.replies(task)
    assert run["commit"][:7] in reply


def push_by_hand(api, repo, task, base):
    news = "- Add ``frozenkey``."
    changelog = f"Unreleased\n==========\n\n{news}\n\n\n{repo.text('CHANGELOG.rst', task['branch'])}"
    repo.commit({"CHANGELOG.rst": changelog.encode()}, branch=task["branch"])

    assert f"+{news}" in assert_reports(api, repo, task, base, PLANNED | {"CHANGELOG.rst"})
    assert_the_persons_text_is_kept(repo, task)
    pass_checks(api, repo, task)


def merge(api, repo, task):
    repo.merge(task)
    api.wait_for_task(task["id"], "completed")
    wait_for("the issue to be closed", lambda: repo.issue(task)["state"] == "closed")
    assert [run["kind"] for run in runs(api, task)] == ["implement", "repair", "follow_up"]
    assert len(repo.replies(task)) == 2

    results = ci.check(repo, repo.get("/branches/main")["commit"]["id"])
    assert failures(results) == []
    assert f"Ran {TEST_COUNT + 2} tests" in results["tests"].output
    assert frozenkey.SET_CASE in repo.text(KEYS, "main")


def assert_reports(api, repo, task, base, files):
    """All that planloop says of the branch must come to be: its head changes `files` of `base`. Returns the diff."""
    head = repo.head(task)
    expected = {
        "task": {"base_commit": base, "head_commit": head},
        "diff": files,
        "conformance": {"commit": head, "untouched": [], "unplanned": sorted(files - PLANNED)},
        "description": {"commits": {head}, "files": files},
    }
    # The assertion shows what differs, which the time-out would not.
    with suppress(TimeoutError):
        wait_for("the reports to follow the branch", lambda: reports(api, repo, task) == expected, 30, 0.2)
    assert reports(api, repo, task) == expected
    return api.get(f"/tasks/{task['id']}/diff")["diff"]


def reports(api, repo, task):
    now = api.task(task["id"])
    diff = api.get(f"/tasks/{task['id']}/diff")["diff"]
    conformance = api.get(f"/tasks/{task['id']}/progress")["conformance"]
    description = repo.pull(task)["body"]
    return {
        "task": {name: now.get(name) for name in ("base_commit", "head_commit")},
        "diff": set(re.findall(r"^diff --git a/(\S+)", diff, re.MULTILINE)),
        "conformance": {name: conformance[name] for name in ("commit", "untouched", "unplanned")},
        "description": {
            "commits": set(re.findall(r"diff at ([0-9a-f]{40})", description)),
            "files": set(re.findall(r"`([\w./-]+\.\w+)`", description)),
        },
    }


def assert_the_persons_text_is_kept(repo, task):
    parts = re.split(f"<!-- planloop:(?:pull:{task['id']}|end) -->", repo.pull(task)["body"])
    assert len(parts) == 3, "planloop's part should lie between one pair of markers"
    above, ours, below = parts
    assert (above.strip(), below.strip()) == (ABOVE, BELOW)
    assert f"Closes #{task['issue_number']}" in ours


def assert_draft(repo, task):
    pull = repo.pull(task)
    assert (pull["draft"], pull["title"]) == (True, f"WIP: {frozenkey.TITLE}")


def pass_checks(api, repo, task):
    wait_for_checks(api, task, "pending")
    assert failures(ci.check(repo, repo.head(task))) == []
    wait_for_checks(api, task, "passed")


def failures(results):
    assert results.keys() == {"tests", "lint"}
    return [name for name, result in results.items() if not result.passed]


def parents(repo, commit):
    return [parent["sha"] for parent in repo.get(f"/git/commits/{commit}")["parents"]]
