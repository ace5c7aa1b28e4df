"""The inbox, against what the webhook accepted."""

import itertools
from collections import Counter
from collections.abc import Iterator

from rig import Json

from ..evidence import Evidence

# A notification has only the start of a long detail.
COMPARED = 300


def inbox_news(evidence: Evidence) -> list[Json]:
    """Each item that was new or said something new. Its own user's approval makes a `start`, which is not sent."""
    items = (row["content"] for row in itertools.chain.from_iterable(evidence.trail["inbox"].values()))
    return [item for item in items if not (item["task_id"] and item["kind"] in ("plan", "start"))]


def each_inbox_item_reaches_the_target(evidence: Evidence) -> Iterator[str]:
    owed = Counter(
        (item["task_id"] or item["conversation_id"], item["kind"], item["detail"][:COMPARED])
        for item in inbox_news(evidence)
    )
    # A repeat of one must not make up for the loss of another that says the same.
    distinct = {sent["id"]: sent for sent in evidence.notifications}.values()
    got = Counter((sent["url"].rpartition("/")[2], sent["kind"], sent["detail"][:COMPARED]) for sent in distinct)
    for subject, kind, detail in (owed - got).elements():
        yield f"{subject}: the target never accepted the {kind} item {detail!r}"
