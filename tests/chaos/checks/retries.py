"""What users had to ask for again, and why."""

import itertools
from collections.abc import Iterator

from ..diary import Diary, Retry
from ..evidence import Evidence
from ..faults import REFUSAL


def task_retries(diary: Diary) -> Iterator[Retry]:
    """One for each failure, since steering that happens to meet one starts the task again as Retry does."""
    tasks = (event["task"] for event in diary.events if event["type"] == "task_updated")
    for before, task in itertools.pairwise(tasks):
        if task["status"] == "failed" != before["status"]:
            yield Retry("task", task["error"])


def attributed(evidence: Evidence) -> Iterator[tuple[Diary, Retry, bool]]:
    """Each retry, and whether a refusal caused it. One that cannot be shown to have is put down to a passing fault."""
    for diary in evidence.diaries:
        # The user is not told why a consent check could not be made.
        refused = sum(diary.conversation in request for request in evidence.refused_consents)
        for retry in (*diary.retries, *task_retries(diary)):
            if retry.of == "consent" and refused:
                refused -= 1
                yield diary, retry, True
            else:
                yield diary, retry, REFUSAL in retry.error


def a_passing_fault_needs_no_retry(evidence: Evidence) -> Iterator[str]:
    for diary, retry, was_refused in attributed(evidence):
        if not was_refused:
            yield f"{diary.conversation}: its user retried the {retry.of} after: {retry.error}"
