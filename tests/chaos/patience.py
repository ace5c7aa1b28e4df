"""When a wait counts as being stuck."""

import time

PATIENCE = 120
"""Seconds without progress after which a conversation counts as stuck."""


class StuckError(Exception):
    pass


class Patience:
    """Nobody can expect progress during an outage, so a wait that meets one is counted from its end."""

    def __init__(self) -> None:
        self.outage_ends = 0.0

    def left(self, began: float) -> float:
        return max(began, self.outage_ends) + PATIENCE - time.monotonic()
