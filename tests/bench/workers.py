"""How the rate of jobs grows with the worker processes. A job files one issue, at a forge that takes 100 ms."""

from contextlib import ExitStack
from statistics import median

import psutil

from rig import Planloop, wait_for
from rig.stores import Database, connect, number

from .copies import copy_conversation
from .setting import Setting
from .table import Row

APPROVE_ALL = """
    WITH approved AS (UPDATE sessions SET phase = 'approving' RETURNING id)
    INSERT INTO jobs (id, queue, kind, subject, run_at, trace_id)
    SELECT gen_random_uuid(), 'forge', 'file_issue', id, now(), gen_random_uuid() FROM approved"""
LEFT = "SELECT count(*) FROM jobs WHERE kind = 'file_issue' AND state IN ('queued', 'running')"
# The first and the last tenth are left out: in them the workers start up and run dry.
STEADY_SECONDS = """
    SELECT extract(epoch FROM percentile_disc(0.9) WITHIN GROUP (ORDER BY finished_at)
        - percentile_disc(0.1) WITHIN GROUP (ORDER BY finished_at))
    FROM jobs WHERE kind = 'file_issue'"""


def drain(database: Database) -> float:
    """Waits for the jobs, and returns how busy the machine's processors were meanwhile, in percent."""
    busy = []

    def is_drained() -> bool:
        busy.append(psutil.cpu_percent(interval=0.5))
        return not number(database, LEFT)

    wait_for("the jobs", is_drained, 180)
    return median(busy)


def jobs_a_second(setting: Setting, processes: int) -> tuple[float, float]:
    """Also returns how busy the processors were."""
    count, repo = processes * setting.size(400, 60), f"workers/repo-{processes}"
    folder, settings = setting.installation()
    setting.standins.create_repo(repo)
    with Planloop.up(folder, settings) as server, server.api() as api:
        session = api.proposed_plan(repo)
    setting.standins.control("/forge/faults", method="POST", path=f"{repo}/issues", times=count, delay_ms=100)
    with ExitStack() as stack:
        database = stack.enter_context(connect(settings["DATABASE_URL"]))
        copy_conversation(database, session["conversation_id"], count - 1)
        database.execute("VACUUM ANALYZE")
        for index in range(processes):
            stack.enter_context(Planloop.worker(folder, settings | {"PLANLOOP_QUEUES": "forge"}, f"worker-{index}"))
        database.execute(APPROVE_ALL)
        busy = drain(database)
        made = (len(setting.standins.issues(repo)), number(database, "SELECT count(*) FROM tasks"))
        if made != (count, count):
            raise RuntimeError(f"{count} jobs made {made[0]} issues and {made[1]} tasks")
        return 0.8 * count / number(database, STEADY_SECONDS), busy


async def workers(setting: Setting) -> list[Row]:
    (one, busy_one), (four, busy_four) = jobs_a_second(setting, 1), jobs_a_second(setting, 4)
    found = f"{one:.0f} to {four:.0f} jobs a second; {four / one:.2f} times"
    found += f", with the processors {busy_one:.0f}% and {busy_four:.0f}% busy"
    return [Row("1 to 4 worker processes, with a forge that takes 100 ms", found, "3.5 times", four >= 3.5 * one)]
