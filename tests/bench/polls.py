"""What pull requests on which nothing happens cost the forge.

planloop's pace is a multiple of its poll interval, so this polls ten times as often as by default, and counts by the
interval, which is by default a minute.
"""

import time

from rig import Planloop, wait_for
from rig.stores import connect, number

from .setting import Setting
from .table import Row

INTERVAL_SECONDS = 6
# After so many, each pull request has had one full look.
INTERVALS = 16
PER_REPOSITORY = 20
PASSED = "SELECT count(*) FROM tasks WHERE status = 'under_review' AND checks = 'passed'"
LOOK_NOW = "UPDATE jobs SET run_at = now() WHERE kind = 'follow_pull' AND state = 'queued'"
AN_HOUR_LATER = """
    WITH aged AS (
        UPDATE jobs SET memo = memo || jsonb_build_object('quiet_since', now() - interval '1 hour')
        WHERE kind = 'follow_pull' AND state = 'queued' AND memo IS NOT NULL RETURNING id
    ) SELECT count(*) FROM aged"""


def open_pulls(setting: Setting, server: Planloop, count: int) -> None:
    """Each has passed its proof and a check of the repository's."""
    with server.api() as api:
        for first in range(0, count, PER_REPOSITORY):
            repo = f"polls/repo-{first}"
            setting.standins.create_repo(repo)
            for task in [api.approved_task(repo) for _ in range(min(PER_REPOSITORY, count - first))]:
                branch = api.wait_for_proof(task["id"], 300)["branch"]
                setting.standins.control("/forge/checks", repo=repo, branch=branch, name="ci", conclusion="success")


def requests_an_interval(setting: Setting, intervals: int) -> float:
    before, began = len(setting.standins.forge_requests()), time.monotonic()
    time.sleep(intervals * INTERVAL_SECONDS)
    made = len(setting.standins.forge_requests()) - before
    return made * INTERVAL_SECONDS / (time.monotonic() - began)


async def quiet_pulls(setting: Setting) -> list[Row]:
    count = setting.size(200, 4)
    folder, settings = setting.installation()
    with Planloop.up(folder, settings | {"PLANLOOP_POLL_SECONDS": "3600"}) as server:
        open_pulls(setting, server, count)

    settings["PLANLOOP_POLL_SECONDS"] = str(INTERVAL_SECONDS)
    with connect(settings["DATABASE_URL"]) as database, Planloop.up(folder, settings):
        database.execute(LOOK_NOW)
        database.execute("UPDATE watches SET due_at = now()")
        wait_for("the checks to pass", lambda: number(database, PASSED) == count, 120)
        active = requests_an_interval(setting, 3)
        wait_for("a pause in the polls", lambda: number(database, AN_HOUR_LATER) == count, 120)
        quiet = requests_an_interval(setting, INTERVALS)

    found = f"{quiet:.0f} a minute; {active:.0f} in the ten minutes after a change to all"
    return [Row(f"Forge requests for {count} quiet pull requests", found, "under 200", quiet < count)]
