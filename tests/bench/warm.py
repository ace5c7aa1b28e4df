"""From Start until the run's first call reaches the model, in the sandbox, without and with the warm cache.

Each start is a new task's, on an idle server: planning has fetched the repository, as it has when a person starts one.
"""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from projects import cargo, npm, python
from projects.project import Insertion, Project
from projects.settings import run_settings
from rig import Api, Planloop, Standins, checked, wait_for
from rig.clone import Clone
from rig.stores import Database, connect, number

from . import corpus
from .approve import UNFINISHED_JOBS
from .model_gate import ModelGate
from .setting import Setting
from .table import Row, mb

PROJECTS = {"Python": python.PROJECT, "npm": npm.PROJECT, "Cargo": cargo.PROJECT}


@dataclass
class Start:
    """In seconds."""

    total: float
    set_up: float
    restore: float

    @property
    def rest(self) -> float:
        return self.total - self.set_up - self.restore


@dataclass
class Starter:
    api: Api
    standins: Standins
    gate: ModelGate
    database: Database

    async def start(self, project: Project, clone: Clone, is_warm: bool) -> Start:
        # The gate runs on this loop, so whatever waits for the model must wait in a thread.
        task = await asyncio.to_thread(project.approved_task, self.api, self.standins, clone)
        if not is_warm:
            checked(self.api.http.delete("/admin/warm-caches", params={"repo": project.repo}))
        await asyncio.to_thread(wait_for, "an idle worker", lambda: not number(self.database, UNFINISHED_JOBS), 180)

        began = time.monotonic()
        await asyncio.to_thread(self.api.post, f"/tasks/{task['id']}/start")
        arrived = await asyncio.wait_for(self.gate.arrivals.get(), 600)
        last_line = "The set-up took" if is_warm else "to the warm cache in"
        log = await asyncio.to_thread(self.log_with, task["id"], last_line)
        self.api.post(f"/tasks/{task['id']}/cancel")

        set_ups = seconds("The set-up took", log)
        restores = seconds("Restored the warm cache in", log)
        if re.findall(r"^\[exit status: (\d+)\]$", log, re.MULTILINE) != ["0"] or bool(restores) != is_warm:
            raise RuntimeError(f"this was no {'warm' if is_warm else 'cold'} start with one good set-up:\n{log}")
        return Start(arrived - began, sum(set_ups), sum(restores))

    def log_with(self, task_id: str, text: str) -> str:
        try:
            wait_for(f"the log to say {text!r}", lambda: text in self.api.task_log(task_id))
        except TimeoutError as error:
            error.add_note(self.api.task_log(task_id)[-2000:])
            raise
        return self.api.task_log(task_id)


def seconds(phrase: str, log: str) -> list[float]:
    return [float(found) for found in re.findall(rf"^{phrase} ([\d.]+) s\.$", log, re.MULTILINE)]


async def warm(setting: Setting) -> list[Row]:
    folder, settings = setting.installation()
    rounds, rows = setting.size(3, 1), []
    async with ModelGate(setting.standins.url) as gate:
        settings |= run_settings(folder) | {"ANTHROPIC_BASE_URL": gate.url}
        with (
            await asyncio.to_thread(Planloop.up, folder, settings) as server,
            server.api() as api,
            connect(settings["DATABASE_URL"]) as database,
        ):
            starter = Starter(api, setting.standins, gate, database)
            for kind, project in PROJECTS.items():
                clone = project.publish(setting.standins, folder / project.name)
                starts = [await starter.start(project, clone, is_warm) for is_warm in [False, True] * rounds]
                rows.append(project_row(f"{project.name} ({kind})", starts[0::2], starts[1::2]))

            files = corpus.sample(setting.corpus, setting.size(50_000_000, 5_000_000))
            project = large_project(files)
            clone = project.publish(setting.standins, folder / project.name)
            first = await starter.start(project, clone, is_warm=False)
            later = [await starter.start(project, clone, is_warm=True) for _ in range(setting.size(5, 1))]
            rows.append(own_share_row(files, first, later))
    return rows


def large_project(files: corpus.Files) -> Project:
    heading = "# Sources"
    own = {"README.md": f"{heading}\n", ".planloop.toml": 'setup = "true"\n'}

    def write_history(clone: Clone) -> None:
        clone.commit("Gather sources", {path: text.encode() for path, text in (files | own).items()})

    return Project("large", write_history, "Add a notice", [Insertion("README.md", "A notice.\n\n", heading)], "true")


def project_row(name: str, cold: Sequence[Start], warm: Sequence[Start]) -> Row:
    cold_total, typical = median(start.total for start in cold), middle(warm)
    ratio = typical.total / cold_total
    return Row(
        f"Start to the first model call, {name}, median of {len(warm)}",
        f"cold {cold_total:.1f} s, warm {typical.total:.1f} s, ratio {ratio:.2f}; of the warm time, "
        f"set-up {typical.set_up:.2f} s, restoring {typical.restore:.2f} s, the rest {typical.rest:.2f} s",
        "warm at most a fifth of cold",
        ratio <= 0.2,
    )


def own_share_row(files: corpus.Files, first: Start, later: Sequence[Start]) -> Row:
    share = median(start.total - start.set_up for start in later)
    return Row(
        f"The same without the set-up's own time, for {mb(corpus.size_of(files))} in {len(files)} files",
        f"median of {len(later)} warm starts {share:.2f} s; the repository's first {first.total - first.set_up:.2f} s",
        "median under 1 s",
        share < 1,
    )


def middle(starts: Sequence[Start]) -> Start:
    """The start with the median total, so that its parts add up."""
    return sorted(starts, key=lambda start: start.total)[len(starts) // 2]
