"""The requests to the forge that a frozen worker made, which are the only excuse for a duplicate."""

from rig.forge_proxy import Creation

from .evidence import Evidence
from .faults import WORKER_FREEZES

# A thawed worker sends what it had in hand within this many seconds, and had it in hand no longer before it froze.
THAW_MARGIN = 2


def late_requests(evidence: Evidence, requests: dict[str, list[Creation]], subject: str) -> list[tuple[str, Creation]]:
    """The requests that bear the id `subject` and came from a worker that was frozen at the time, each with that."""
    return [
        (strike.victim, request)
        for strike in evidence.strikes
        if strike.name in WORKER_FREEZES and strike.victim and strike.began
        for request in requests[strike.victim.partition(".")[0]]
        if strike.began - THAW_MARGIN < request.arrived < strike.ended + THAW_MARGIN and subject in request.body
    ]


def had_lease(evidence: Evidence, session: str, worker: str, request: Creation) -> bool:
    """Whether the worker held the session's job when its request for an issue reached the proxy, before any hold-up."""
    before = [row for row in evidence.trail["filing"][session] if row["at"] < request.arrived]
    return bool(before) and (before[-1]["what"], before[-1]["process"]) == ("take", worker)
