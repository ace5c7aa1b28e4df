"""Messages, events, sessions and turns."""

import itertools
from collections.abc import Iterator

from rig import Json
from rig.values import lost_values

from ..evidence import Evidence

ASKS = ("user_message", "retry_requested")
OF_A_TURN = ("assistant_message", "tool_call", "tool_result", "turn_ended")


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
