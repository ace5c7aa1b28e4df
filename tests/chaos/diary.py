"""What one user did and was told, with nothing sorted or left out."""

from dataclasses import dataclass, field
from typing import Literal

from rig import Json

Retried = Literal["turn", "plan", "consent", "approval", "task", "update", "merge"]


@dataclass(frozen=True)
class Retry:
    """Something that the user had to ask for again, and the error that they were shown."""

    of: Retried
    error: str


@dataclass
class Diary:
    conversation: str = ""
    events: list[Json] = field(default_factory=list)
    # The client_id, the text, and the seq that came back.
    acknowledged: list[tuple[str, str, int]] = field(default_factory=list)
    # The sessions that the user approved, by button or in words.
    approved: set[str] = field(default_factory=set)
    # The outside agent that they chose.
    agent: str | None = None
    # The text of each acknowledged word to a run.
    steering: list[str] = field(default_factory=list)
    # What they pushed to the base branch, each time to have the task's branch updated.
    base_pushes: list[str] = field(default_factory=list)
    # The commits that they asked planloop to merge, in order.
    named: list[str] = field(default_factory=list)
    # Those of a task are left to its events.
    retries: list[Retry] = field(default_factory=list)
    last_seq: int = 0
    gave_up: str | None = None
