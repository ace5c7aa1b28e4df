"""The run with faults: start the cluster, drive the load, let it settle, and check."""

import asyncio
import random
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import aiohttp

from rig import ADMIN_TOKEN, checked

from . import checker, figures
from .checks.proofs import lack_of_proof
from .client import Client
from .cluster import Cluster, running_cluster
from .diary import Diary
from .evidence import Evidence, gather, unfinished
from .faults import FAULTS, Faults
from .habits import Habits
from .history import keep_history
from .late_requests import THAW_MARGIN
from .open_pulls import OpenPull, open_pulls
from .patience import PATIENCE
from .report import Report
from .resumption import LIMITS, resumptions
from .rollout import roll_out
from .schedule import Schedule
from .user import User

AT_ONCE = 40
PER_REPOSITORY = 20


async def drive(
    cluster: Cluster, schedule: Schedule, repos: list[str], count: int, seed: int, upgrades: bool
) -> list[Diary]:
    seats, clients, diaries = asyncio.Semaphore(AT_ONCE), schedule.faults.clients, []

    async def visit(http: aiohttp.ClientSession, index: int) -> None:
        await schedule.cue(index / count)
        async with seats:
            client = Client(http, cluster.urls, random.Random(f"{seed}:{index}"), schedule.faults.patience)
            clients.add(client)
            await User(client, cluster.standins, repos[index % len(repos)], Habits.of(index, count)).converse()
            clients.remove(client)
        diaries.append(client.diary)
        if len(diaries) % 50 == 0:
            print(f"{len(diaries)} of {count} conversations, {len(schedule.strikes)} faults", file=sys.stderr)

    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    http = aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0))
    async with http, asyncio.TaskGroup() as group:
        group.create_task(schedule.run())
        if upgrades:
            group.create_task(roll_out(schedule.faults, diaries, count))
        await asyncio.wait([group.create_task(visit(http, index)) for index in range(count)])
        schedule.load_ended.set()
    return diaries


async def merge_once_proved(cluster: Cluster, repos: list[str]) -> list[OpenPull]:
    """Returns the open pull requests as they were once all had their proof, or when patience ran out."""
    deadline = time.monotonic() + PATIENCE
    while True:
        pulls = await asyncio.to_thread(open_pulls, cluster, repos)
        if not any(map(lack_of_proof, pulls)) or time.monotonic() > deadline:
            break
        await asyncio.sleep(1)
    for pull in pulls:
        await asyncio.to_thread(
            cluster.standins.control, "/forge/close", repo=pull.repo, number=pull.number, merge=True
        )
    return pulls


async def settle(cluster: Cluster) -> None:
    """Waits until nothing is unfinished, and has stayed so for longer than a thawed worker needs to ask for more."""
    deadline, last_busy = time.monotonic() + PATIENCE, time.monotonic()
    while time.monotonic() < min(deadline, last_busy + THAW_MARGIN):
        await asyncio.sleep(0.2)
        if await asyncio.to_thread(unfinished, cluster):
            last_busy = time.monotonic()


def judge(evidence: Evidence) -> Report:
    report = Report(figures={**figures.counts(evidence)})
    report.figures["faults"] = dict(sorted(Counter(strike.name for strike in evidence.strikes).items()))
    report.breaches = {guarantee: list(check(evidence)) for guarantee, check in checker.CHECKS.items()}
    for kind, limit in LIMITS.items():
        found = resumptions(evidence, kind)
        longest = f"{max(found.seconds):.1f} s of {len(found.seconds)} timed" if found.seconds else "none timed"
        report.figures[f"longest wait of a killed process's {kind}"] = f"{longest}, {found.overlapped} overlapped"
        if found.seconds:
            late = [f"one took {seconds:.1f} s" for seconds in found.seconds if seconds > limit]
            report.delays[f"A {kind} resumes within {limit} s"] = late
    return report


async def run(
    folder: Path,
    count: int,
    seed: int,
    faults: Iterable[str] = FAULTS,
    look_up: bool = True,
    rounds: int | None = None,
    earlier: Path | None = None,
) -> Evidence:
    async with running_cluster(folder, look_up, earlier) as cluster:
        with cluster.database() as database:
            database.execute(Path(__file__).with_name("trail.sql").read_text())
        repos = [f"chaos/repo-{index}" for index in range(count // PER_REPOSITORY + 1)]
        for repo in repos:
            cluster.standins.create_repo(repo)
            keep_history(cluster.standins, repo)
        with cluster.gateways[0].process.api() as api:
            target = {"kind": "webhook", "url": f"http://{cluster.webhook.address}/hook"}
            checked(api.http.put("/me/notifications", json={"targets": [target]}))
        schedule = Schedule(Faults(cluster, set()), list(faults), seed, rounds)
        try:
            diaries = await drive(cluster, schedule, repos, count, seed, earlier is not None)
        finally:
            (folder / "faults.log").write_text("".join(f"{strike}\n" for strike in schedule.strikes))
        cluster.standins.clear_faults()
        left_open = await merge_once_proved(cluster, repos)
        await settle(cluster)
        return gather(cluster, repos, diaries, schedule.strikes, left_open)
