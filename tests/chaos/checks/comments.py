"""What runs say on their pull request."""

import itertools
from collections import Counter
from collections.abc import Iterator

from ..evidence import Evidence
from ..late_requests import late_requests
from .approvals import first_id


def questions(evidence: Evidence) -> set[tuple[str, str]]:
    """The branch and the id of each question that a run asked."""
    events = itertools.chain.from_iterable(evidence.events.values())
    asking = (event["task"] for event in events if event["type"] == "task_updated" and event["task"]["question"])
    return {(task["branch"], task["question"]["id"]) for task in asking if task["question"]["kind"] == "run"}


def comments(evidence: Evidence) -> Counter[tuple[str, str]]:
    """Counted by their pull request's branch, and by the run or question whose id is the first in their body."""
    pulls = (issue for issue in evidence.forge if issue["pull"])
    return Counter((pull["pull"]["head"], first_id(each["body"])) for pull in pulls for each in pull["comments"])


def one_comment_for_each_later_run_and_question(evidence: Evidence) -> Iterator[str]:
    owed = questions(evidence) | {(run["branch"], run["id"]) for run in evidence.replies}
    found = comments(evidence)
    for branch, subject in owed:
        # A poll deletes a thawed worker's duplicate, but none follows the merge.
        if not 1 <= found[branch, subject] <= 1 + len(late_requests(evidence, evidence.comment_requests, subject)):
            yield f"the pull request from {branch} has {found[branch, subject]} comments for {subject}"
    for branch, subject in found.keys() - owed:
        yield f"{branch} has a comment for {subject}, which is no later run or question of its task"
