"""How much of everything a run had."""

from collections import Counter

from .checks.approvals import extra_issues
from .checks.comments import comments, questions
from .checks.notifications import inbox_news
from .checks.retries import attributed
from .checks.runs import restarts_from_checkpoints
from .evidence import Evidence, grouped
from .late_requests import had_lease, late_requests


def work(evidence: Evidence) -> dict[str, int]:
    events = Counter(event["type"] for events in evidence.events.values() for event in events)
    replies = Counter(run["kind"] for run in evidence.replies)
    pulls, diaries = evidence.pulls(), evidence.diaries
    return {
        "conversations": len(diaries),
        "messages": events["user_message"],
        "events": events.total(),
        "pull requests": len(pulls),
        "tasks of the ACP agent": sum(bool(diary.agent) for diary, _ in evidence.owned_tasks()),
        "steered tasks": sum(len(diary.steering) for diary in diaries),
        "follow-ups from late steering": replies["follow_up"],
        "repairs": replies["repair"],
        "questions of runs": len(questions(evidence)),
        "updates": sum(len(diary.base_pushes) for diary in diaries),
        "resolved conflicts": replies["resolve"],
        "merges through planloop": sum(bool(pull["merge"]) for pull in pulls.values()),
        "merges that a push overtook": sum(len(set(diary.named)) > 1 for diary in diaries),
        "proofs": sum(run["kind"] == "prove" for runs in evidence.runs.values() for run in runs),
        "pull requests left open for their proof": len(evidence.left_open),
        "restarts from a checkpoint": len(list(restarts_from_checkpoints(evidence))),
        "inbox items to send": len(inbox_news(evidence)),
        "attempts that the webhook failed": evidence.failed_notifications,
    }


def retries(evidence: Evidence) -> dict[str, dict[str, int]]:
    found = sorted((retry.of, was_refused) for _, retry, was_refused in attributed(evidence))
    return {
        "users' retries after a refusal": dict(Counter(of for of, was_refused in found if was_refused)),
        "users' retries after a passing fault": dict(Counter(of for of, was_refused in found if not was_refused)),
    }


def duplicates(evidence: Evidence) -> dict[str, int]:
    """An issue does not say which request made it, so a session's requests without a lease are blamed first."""
    closed = [issue for issue in extra_issues(evidence) if issue["state"] == "closed"]
    lapsed = held = 0
    for session, issues in grouped(closed, "session").items():
        late = late_requests(evidence, evidence.issue_requests, session)
        without_lease = min(len(issues), sum(not had_lease(evidence, session, *request) for request in late))
        lapsed += without_lease
        held += min(len(issues), len(late)) - without_lease

    notifications = evidence.notifications
    return {
        "closed duplicate issues, sent under a lease and held up on their way": held,
        "closed duplicate issues, sent after the lease had lapsed": lapsed,
        "other closed issues that no task has": len(closed) - held - lapsed,
        "duplicate comments": sum(count - 1 for count in comments(evidence).values()),
        "repeated notifications": len(notifications) - len({sent["id"] for sent in notifications}),
    }


def counts(evidence: Evidence) -> dict[str, object]:
    return {**work(evidence), **retries(evidence), **duplicates(evidence)}
