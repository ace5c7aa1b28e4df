"""The issue, the task and the pull request of an approval."""

import itertools
import re
from collections.abc import Iterator

from rig import Json

from ..evidence import Evidence, grouped
from ..late_requests import late_requests

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def first_id(body: str) -> str:
    found = UUID.search(body)
    return found[0] if found else "no id"


def issues_by_session(evidence: Evidence) -> dict[str, list[Json]]:
    """An issue belongs to the session whose id is the first in its body."""
    issues = (issue | {"session": first_id(issue["body"])} for issue in evidence.forge if not issue["pull"])
    return grouped(issues, "session")


def one_issue_task_and_pull_request_for_each_approval(evidence: Evidence) -> Iterator[str]:
    issues, tasks = issues_by_session(evidence), grouped(evidence.tasks, "session_id")
    pulls = grouped((issue | issue["pull"] for issue in evidence.forge if issue["pull"]), "head")
    approved = {session for diary in evidence.diaries for session in diary.approved}
    for session in approved:
        if len(tasks[session]) != 1:
            yield f"session {session} was approved, and has {len(tasks[session])} tasks"
            continue
        [task], numbers = tasks[session], [issue["number"] for issue in issues[session]]
        if task["issue_number"] not in numbers:
            yield f"session {session}: its task names issue {task['issue_number']}, but it has {numbers}"
        # An approval that failed may have made an issue too, and the user then approved again.
        approvals = len(evidence.trail["approval"][session])
        if len(numbers) > approvals + len(late_requests(evidence, evidence.issue_requests, session)):
            yield f"session {session}: duplicate issues {numbers} in {task['repo']} for {approvals} approval(s)"
        if (numbers := [pull["number"] for pull in pulls.pop(task["branch"], [])]) != [task["pr_number"]]:
            yield f"session {session}: its task names pull request {task['pr_number']}, but it has {numbers}"
    yield from (f"session {session} has a task that nobody approved" for session in tasks.keys() - approved)
    yield from (f"the pull request from {branch} belongs to no approval" for branch in pulls)


def extra_issues(evidence: Evidence) -> list[Json]:
    """Those that no task has."""
    kept = {(task["repo"], task["issue_number"]) for task in evidence.tasks}
    issues = itertools.chain.from_iterable(issues_by_session(evidence).values())
    return [issue for issue in issues if (issue["repo"], issue["number"]) not in kept]


def no_open_issue_lacks_an_approval(evidence: Evidence) -> Iterator[str]:
    for issue in extra_issues(evidence):
        if issue["state"] == "open":
            yield f"{issue['repo']}#{issue['number']}, of session {issue['session']}, is open and no task has it"
