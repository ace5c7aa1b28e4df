"""The CPU time and memory of a process and all its descendants."""

from collections.abc import Callable
from contextlib import suppress

import psutil

from rig import Process


def total(process: Process, of: Callable[[psutil.Process], float]) -> float:
    root, found = psutil.Process(process.pid), 0.0
    for member in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            found += of(member)
    return found


def cpu_seconds(process: Process) -> float:
    """User and system time, with that of descendants that have ended."""
    return total(process, lambda member: sum(member.cpu_times()[:4]))


def resident_bytes(process: Process) -> float:
    return total(process, lambda member: member.memory_info().rss)


def heap_bytes(process: Process) -> float:
    """Resident memory without mapped files, such as git's packs, which the kernel can drop at will."""
    return total(process, lambda member: member.memory_info().rss - member.memory_info().shared)
