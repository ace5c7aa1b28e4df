"""What pull requests on which nothing happens cost the forge.

planloop's pace is a multiple of its poll interval, so this polls ten times as often as by default, and counts by the
interval, which is by default a minute.
"""

import asyncio
import time
from pathlib import Path

from rig import Planloop, wait_for
from rig.forge_proxy import ForgeProxy
from rig.stores import Database, connect, number

from .setting import Setting
from .table import Row

INTERVAL_SECONDS = 6
# After so many, each pull request has had one full look.
INTERVALS = 16
LONGEST_PAUSE = 4
PER_REPOSITORY = 20
PASSED = "SELECT count(*) FROM tasks WHERE status = 'under_review' AND checks = 'passed'"
LOOK_NOW = "UPDATE jobs SET run_at = now() WHERE kind = 'follow_pull' AND state = 'queued'"
AN_HOUR_LATER = """
    UPDATE jobs SET memo = memo || jsonb_build_object('quiet_since', now() - interval '1 hour')
    WHERE kind = 'follow_pull' AND state = 'queued'"""
QUIET = "SELECT count(*) FROM jobs WHERE (memo->>'quiet_since')::timestamptz < now() - interval '30 minutes'"


def open_pulls(setting: Setting, server: Planloop, count: int) -> None:
    """Each has passed its proof and a check of the repository's."""
    with server.api() as api:
        for first in range(0, count, PER_REPOSITORY):
            repo = f"polls/repo-{first}"
            setting.standins.create_repo(repo)
            for task in [api.approved_task(repo) for _ in range(min(PER_REPOSITORY, count - first))]:
                branch = api.wait_for_proof(task["id"], 300)["branch"]
                setting.standins.control("/forge/checks", repo=repo, branch=branch, name="ci", conclusion="success")


def requests_an_interval(forge: ForgeProxy, intervals: int) -> float:
    before, began = forge.request_count, time.monotonic()
    time.sleep(intervals * INTERVAL_SECONDS)
    if forge.request_count == before:
        raise RuntimeError("no request was counted")
    return (forge.request_count - before) * INTERVAL_SECONDS / (time.monotonic() - began)


def active_and_quiet(folder: Path, settings: dict[str, str], forge: ForgeProxy, count: int) -> tuple[float, float]:
    polling = {"PLANLOOP_POLL_SECONDS": str(INTERVAL_SECONDS), "GITHUB_API_URL": forge.api_url}
    with connect(settings["DATABASE_URL"]) as database, Planloop.up(folder, settings | polling):
        database.execute(LOOK_NOW)
        database.execute("UPDATE watches SET due_at = now()")
        wait_for("the checks to pass", lambda: number(database, PASSED) == count, 120)
        active = requests_an_interval(forge, 3)
        wait_for("all to be quiet", lambda: age(database) == count, 120)
        # Until then, the full looks that they all had together would fall just outside the count.
        time.sleep(LONGEST_PAUSE * INTERVAL_SECONDS)
        return active, requests_an_interval(forge, INTERVALS)


def age(database: Database) -> float:
    """Returns how many are quiet. One that is being looked at is left for the next time."""
    database.execute(AN_HOUR_LATER)
    return number(database, QUIET)


async def quiet_pulls(setting: Setting) -> list[Row]:
    count = setting.size(200, 4)
    folder, settings = setting.installation()
    with Planloop.up(folder, settings | {"PLANLOOP_POLL_SECONDS": "3600"}) as server:
        open_pulls(setting, server, count)

    async with ForgeProxy(setting.standins.url) as forge:
        active, quiet = await asyncio.to_thread(active_and_quiet, folder, settings, forge, count)

    found = f"{quiet:.0f} a minute; {active:.0f} in the ten minutes after a change to all"
    return [Row(f"Forge requests for {count} quiet pull requests", found, "under 200", quiet < count)]
