"""How the users differ."""

from dataclasses import dataclass
from typing import Literal, Self

from .acp import AGENT

# About so many pull requests stay open until the faults are over. Each is polled all that time.
LEFT_OPEN = 20

Moment = Literal["as it starts", "after a step", "too late"]
STEERS: dict[int, Moment] = {1: "as it starts", 3: "after a step", 8: "as it starts", 10: "too late"}


@dataclass(frozen=True)
class Habits:
    approves_in_words: bool
    agent: str | None
    steers: Moment | None
    fails_a_check: bool
    # What someone pushes to the base once the pull request is open.
    base_moves: Literal["cleanly", "into conflict"] | None
    # A merge does not wait for the proof.
    merges: Literal["on the forge", "in planloop"] | None
    # Someone pushes to the branch between the user's look at it and their click on Merge.
    is_overtaken: bool

    @classmethod
    def of(cls, index: int, count: int) -> Self:
        """The periods differ, so that a long run mixes the habits."""
        leaves_open = index % max(2, count // LEFT_OPEN) == 0
        return cls(
            approves_in_words=index % 2 == 1,
            agent=AGENT if index % 13 in (3, 8) else None,
            steers=STEERS.get(index % 14),
            fails_a_check=index % 3 == 0,
            base_moves="cleanly" if index % 11 == 2 else "into conflict" if index % 11 == 5 else None,
            merges=None if leaves_open else "in planloop" if index % 5 in (1, 4) else "on the forge",
            is_overtaken=index % 5 == 4,
        )

    @property
    def needs_own_base(self) -> bool:
        """On a shared base, a merge or a push would change the code under the others' plans."""
        return self.merges == "in planloop" or self.base_moves is not None
