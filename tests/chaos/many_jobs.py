"""Many jobs that fall due in the same instant."""

import asyncio
import time
from pathlib import Path

from rig.stores import Database, number

from .cluster import Cluster, running_cluster
from .patience import PATIENCE
from .report import Report

# Each of the three workers may top the queue up to 256 in the same instant.
REDIS_BOUND = 1_000

# A job whose subject does not exist is claimed, run and finished like any other, and needs no forge.
INSERT = """INSERT INTO jobs (id, queue, kind, subject, run_at, trace_id)
            SELECT gen_random_uuid(), 'forge', 'mirror_task', gen_random_uuid(), now(), gen_random_uuid()
            FROM generate_series(1, %s)"""


async def drain(cluster: Cluster, database: Database) -> tuple[int, int]:
    """Waits while jobs keep being finished. Returns the longest list that Redis held, and the most keys."""
    redis, longest, most_keys = cluster.stores.redis, 0, 0
    fewest, progressed = float("inf"), time.monotonic()
    while fewest > 0 and time.monotonic() < progressed + PATIENCE and not cluster.exited():
        lengths = [redis.llen(key) for key in redis.scan_iter(count=10_000, _type="list")]
        longest, most_keys = max([longest, *lengths]), max(most_keys, redis.dbsize())
        if (left := number(database, "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')")) < fewest:
            fewest, progressed = left, time.monotonic()
        await asyncio.sleep(0.2)
    return longest, most_keys


async def run(folder: Path, count: int) -> Report:
    async with running_cluster(folder) as cluster:
        with cluster.database() as database:
            database.execute(INSERT, [count])
            began = time.monotonic()
            longest, keys = await drain(cluster, database)
            seconds = time.monotonic() - began
            once = int(number(database, "SELECT count(*) FROM jobs WHERE state = 'done' AND claim = 1"))
        return Report(
            figures={
                "jobs": count,
                "seconds": round(seconds, 1),
                "jobs a second": round(once / seconds),
                "longest Redis queue": longest,
                "most Redis keys": keys,
            },
            breaches={
                "Every job was claimed once and done": [f"only {once} were"] if once != count else [],
                f"Redis held at most {REDIS_BOUND} jobs": (
                    [f"a queue of {longest}, and {keys} keys"] if max(longest, keys) > REDIS_BOUND else []
                ),
                "No process exited by itself": cluster.exited(),
            },
        )
