"""The results as Markdown."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Row:
    measure: str
    planloop: str
    target: str
    # None if there is nothing to judge by.
    met: bool | None
    baseline: str = ""


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 1}f} ms"


def mb(size: float) -> str:
    return f"{size / 1e6:.1f} MB"


def table(rows: list[Row]) -> str:
    verdicts = {True: "met", False: "**missed**", None: "not judged"}
    lines = ["| Measure | Baseline | planloop | Target | Result |", "|---|---|---|---|---|"]
    lines += [
        f"| {row.measure} | {row.baseline} | {row.planloop} | {row.target} | {verdicts[row.met]} |" for row in rows
    ]
    return "\n".join(lines)


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} {platform.release()}"
    )
