"""Waiting for a condition, within a time limit."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
LONGEST_PAUSE = 0.5


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = 60, interval: float = 0.1) -> T:
    """Returns the probe's first truthy value. An exception from the probe ends the wait.

    The pause grows from `interval`, since frequent probes take the processor from the very work that is waited for.
    """
    began = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - began
        if waited > timeout:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(max(interval, min(waited / 4, LONGEST_PAUSE)))
    return value
