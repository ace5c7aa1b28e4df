"""The guarantees. Each check yields a sentence for every breach, and none asks planloop for its opinion."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator

from rig import Json
from rig.forge_proxy import Creation
from rig.values import lost_values

from .evidence import Evidence, grouped
from .open_pulls import OpenPull

ASKS = ("user_message", "retry_requested")
OF_A_TURN = ("assistant_message", "tool_call", "tool_result", "turn_ended")
# A thawed worker sends what it had in hand within this many seconds, and had it in hand no longer before it froze.
THAW_MARGIN = 2
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def turns(events: list[Json]) -> list[list[Json]]:
    """The turns that ended, in order. Turn n belongs to the nth event that asks for one."""
    found: list[list[Json]] = [[]]
    for event in events:
        if event["type"] in OF_A_TURN:
            found[-1].append(event)
        if event["type"] == "turn_ended":
            found.append([])
    return found[:-1]


def messages_are_stored_once_and_answered(evidence: Evidence) -> Iterator[str]:
    for diary in evidence.diaries:
        events = evidence.events.get(diary.conversation, [])
        messages = [event for event in events if event["type"] == "user_message"]
        stored = sorted((message["client_id"], message["text"], message["seq"]) for message in messages)
        if stored != sorted(set(diary.acknowledged)):
            yield f"{diary.conversation}: acknowledged {diary.acknowledged}, but stored {stored}"
        asks, ended = [event for event in events if event["type"] in ASKS], turns(events)
        if len(asks) != len(ended):
            yield f"{diary.conversation}: {len(asks)} turns were asked for, and {len(ended)} ended"
        if ended and ended[-1][-1]["reason"] != "done":
            yield f"{diary.conversation}: no later turn made up for {ended[-1][-1]}"
        for turn in ended:
            if turn[-1]["reason"] == "done" and [event["type"] for event in turn[-2:-1]] != ["assistant_message"]:
                yield f"{diary.conversation}: the turn that ended at {turn[-1]['seq']} has no answer"


def clients_saw_each_event_once_in_order(evidence: Evidence) -> Iterator[str]:
    for diary in evidence.diaries:
        stored = evidence.events.get(diary.conversation, [])
        if [event["seq"] for event in stored] != list(range(1, len(stored) + 1)):
            yield f"{diary.conversation}: the stored events have a gap"
        seen = diary.events
        for got, wanted in itertools.zip_longest(seen, stored[: max(len(seen), diary.last_seq)]):
            # The gateway adds to what is stored, such as a task's plan and its actions.
            if any(lost_values(wanted, got, "event")):
                yield f"{diary.conversation}: the client got {got} in place of {wanted}"
                break


def one_active_session_at_a_time(evidence: Evidence) -> Iterator[str]:
    for conversation, rows in evidence.trail["session"].items():
        if max(itertools.accumulate(1 if row["what"] == "open" else -1 for row in rows)) > 1:
            yield f"{conversation} had two active sessions"


def one_turn_at_a_time(evidence: Evidence) -> Iterator[str]:
    for conversation, rows in evidence.trail["turn"].items():
        holder = None
        for row in rows:
            if row["what"] == "steal":
                yield f"{conversation}: {row['process']} took a lease that {holder} still had"
            elif row["what"] != "step":
                holder = row["process"] if row["what"] == "take" else None
            elif row["process"] != holder:
                yield f"{conversation}: {row['process']} stored a step while the lease was with {holder}"
    for conversation, events in evidence.events.items():
        for ask, turn in zip((event for event in events if event["type"] in ASKS), turns(events), strict=False):
            where = f"{conversation}: the turn of event {ask['seq']}"
            if turn[0]["seq"] < ask["seq"]:
                yield f"{where} began before it was asked for"
            if any(a["type"] == b["type"] == "assistant_message" for a, b in itertools.pairwise(turn)):
                yield f"{where} was answered twice"
            calls, results = (
                sorted(event["call_id"] for event in turn if event["type"] == kind)
                for kind in ("tool_call", "tool_result")
            )
            if calls != results or len(set(calls)) != len(calls):
                yield f"{where} has the calls {calls} and the results {results}"


def first_id(body: str) -> str:
    found = UUID.search(body)
    return found[0] if found else "no id"


def issues_by_session(evidence: Evidence) -> dict[str, list[Json]]:
    """An issue belongs to the session whose id is the first in its body."""
    issues = (issue | {"session": first_id(issue["body"])} for issue in evidence.forge if not issue["pull"])
    return grouped(issues, "session")


def late_requests(evidence: Evidence, requests: dict[str, list[Creation]], subject: str) -> int:
    """How many of the requests that bear the id `subject` came from a worker that was frozen at the time."""
    return sum(
        subject in request.body and strike.began - THAW_MARGIN < request.arrived < strike.ended + THAW_MARGIN
        for strike in evidence.strikes
        if strike.name == "freeze-worker" and strike.victim and strike.began
        for request in requests[strike.victim.partition(".")[0]]
    )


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
        if len(numbers) > approvals + late_requests(evidence, evidence.issue_requests, session):
            yield f"session {session}: duplicate issues {numbers} in {task['repo']} for {approvals} approval(s)"
        if (numbers := [pull["number"] for pull in pulls.pop(task["branch"], [])]) != [task["pr_number"]]:
            yield f"session {session}: its task names pull request {task['pr_number']}, but it has {numbers}"
    yield from (f"session {session} has a task that nobody approved" for session in tasks.keys() - approved)
    yield from (f"the pull request from {branch} belongs to no approval" for branch in pulls)


def questions(evidence: Evidence) -> set[tuple[str, str]]:
    """The branch and the id of each question that a run asked."""
    events = itertools.chain.from_iterable(evidence.events.values())
    asking = (event["task"] for event in events if event["type"] == "task_updated" and event["task"]["question"])
    return {(task["branch"], task["question"]["id"]) for task in asking if task["question"]["kind"] == "run"}


def comments(evidence: Evidence) -> Counter[tuple[str, str]]:
    """Counted by their pull request's branch, and by the run or question whose id is the first in their body."""
    pulls = (issue for issue in evidence.forge if issue["pull"])
    return Counter((pull["pull"]["head"], first_id(each["body"])) for pull in pulls for each in pull["comments"])


def one_comment_for_each_repair_and_question(evidence: Evidence) -> Iterator[str]:
    owed = questions(evidence) | {(run["branch"], run["id"]) for run in evidence.repairs}
    found = comments(evidence)
    for branch, subject in owed:
        # A poll deletes a thawed worker's duplicate, but none follows the merge.
        if not 1 <= found[branch, subject] <= 1 + late_requests(evidence, evidence.comment_requests, subject):
            yield f"the pull request from {branch} has {found[branch, subject]} comments for {subject}"
    for branch, subject in found.keys() - owed:
        yield f"the pull request from {branch} has a comment for {subject}, which is no repair or question of its task"


def extra_issues(evidence: Evidence) -> list[Json]:
    """Those that no task has."""
    kept = {(task["repo"], task["issue_number"]) for task in evidence.tasks}
    issues = itertools.chain.from_iterable(issues_by_session(evidence).values())
    return [issue for issue in issues if (issue["repo"], issue["number"]) not in kept]


def no_open_issue_lacks_an_approval(evidence: Evidence) -> Iterator[str]:
    for issue in extra_issues(evidence):
        if issue["state"] == "open":
            yield f"{issue['repo']}#{issue['number']}, of session {issue['session']}, is open and no task has it"


def lack_of_proof(pull: OpenPull) -> str | None:
    """The stand-in model's work is sound, so a proof may fail only for want of a sandbox that lasts."""
    proof = pull.proof or {}
    if proof.get("commit") != pull.head or proof["state"] != ("failed" if proof["error"] else "passed"):
        return f"its proof is {pull.proof}"
    if pull.head not in pull.tried:
        return "no sandbox tried that commit"
    if pull.statuses != ["error" if proof["error"] else "success"]:
        return f"its proof has {proof['state']}, but the forge shows {pull.statuses}"
    return None


def each_open_pull_request_has_its_proof(evidence: Evidence) -> Iterator[str]:
    for pull in evidence.left_open:
        if lack := lack_of_proof(pull):
            yield f"{pull.repo}#{pull.number} is at {pull.head}, and {lack}"


def proofs_follow_runs_and_do_no_work(evidence: Evidence) -> Iterator[str]:
    for task, runs in evidence.runs.items():
        number = 0
        for run in runs:
            is_proof = run["kind"] == "prove"
            number += not is_proof
            if run["number"] != number:
                yield f"task {task}: {run['id']} ({run['kind']}) has the number {run['number']}, not {number}"
            if is_proof and (run["rounds"] or run["has_work"]):
                yield f"task {task}: the proof {run['id']} called the model or saved work"


def restarts_from_checkpoints(evidence: Evidence) -> Iterator[tuple[Json, Json]]:
    """The trail's rows for a checkpoint, and for a restart at which it was the latest."""
    for rows in evidence.trail["run"].values():
        saved = None
        for row in rows:
            if row["what"] == "save":
                saved = row
            elif saved:
                yield saved, row


def a_restarted_run_has_its_checkpoints_ticks(evidence: Evidence) -> Iterator[str]:
    for saved, restart in restarts_from_checkpoints(evidence):
        if restart["ticks"] != saved["ticks"]:
            yield f"run {saved['subject']} saved the steps {saved['ticks']}, and went on with {restart['ticks']}"


def nothing_is_stuck(evidence: Evidence) -> Iterator[str]:
    yield from (f"{diary.conversation}: {diary.gave_up}" for diary in evidence.diaries if diary.gave_up)
    yield from evidence.unfinished


def counts(evidence: Evidence) -> dict[str, int]:
    events = list(itertools.chain.from_iterable(evidence.events.values()))
    kinds = Counter(event["type"] for event in events)
    closed = [issue for issue in extra_issues(evidence) if issue["state"] == "closed"]
    late = sum(late_requests(evidence, evidence.issue_requests, issue["session"]) > 0 for issue in closed)
    statuses = grouped((event["task"] for event in events if event["type"] == "task_updated"), "id").values()
    return {
        "conversations": len(evidence.diaries),
        "messages": kinds["user_message"],
        "events": len(events),
        "pull requests": sum(bool(issue["pull"]) for issue in evidence.forge),
        "repairs": len(evidence.repairs),
        "proofs": sum(run["kind"] == "prove" for runs in evidence.runs.values() for run in runs),
        "pull requests left open for their proof": len(evidence.left_open),
        "restarts from a checkpoint": len(list(restarts_from_checkpoints(evidence))),
        "questions of runs": len(questions(evidence)),
        "turns retried by their user": kinds["retry_requested"],
        "approvals given again": sum(max(len(rows) - 1, 0) for rows in evidence.trail["approval"].values()),
        "tasks retried by their user": sum(any(task["status"] == "failed" for task in seen) for seen in statuses),
        "closed duplicates from a thawed worker": late,
        "other closed issues that no task has": len(closed) - late,
        "duplicate comments": sum(count - 1 for count in comments(evidence).values()),
    }


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "Every acknowledged message is stored once and answered": messages_are_stored_once_and_answered,
    "Every client saw each event once, in order": clients_saw_each_event_once_in_order,
    "No conversation had two active sessions": one_active_session_at_a_time,
    "No conversation had two turns at once": one_turn_at_a_time,
    "Each approval made one issue, task and pull request": one_issue_task_and_pull_request_for_each_approval,
    "Each repair and each question of a run made one comment": one_comment_for_each_repair_and_question,
    "No open issue lacks an approval": no_open_issue_lacks_an_approval,
    "Each open pull request's head ends with a finished proof": each_open_pull_request_has_its_proof,
    "Each proof follows a run, and has no model and no work": proofs_follow_runs_and_do_no_work,
    "A restarted run has the ticks of its checkpoint": a_restarted_run_has_its_checkpoints_ticks,
    "Nothing is stuck": nothing_is_stuck,
    "No process exited by itself": lambda evidence: iter(evidence.exits),
}
