"""Gives each cache several times what it may hold."""

from pathlib import Path

from rig import Planloop, wait_for
from rig.stores import connect, number

from . import corpus
from .approve import UNFINISHED_JOBS
from .resources import heap_bytes
from .searcher import ONE_FILE, SEARCHES, join, planloop_grep, start_session, with_needles
from .setting import Setting
from .table import Row, mb

MIB = 2**20
# The process is measured, not its cache, so there is room for a search's own buffers and the allocator's slack.
ALLOWANCE = 16 * MIB


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


async def caches(setting: Setting) -> list[Row]:
    files = corpus.sample(setting.corpus, setting.size(55_000_000, 10_000_000))
    memory_limit, disk_limit = setting.size(8, 2), setting.size(4, 1)
    folder, settings = setting.installation()
    settings |= {"PLANLOOP_MEMORY_CACHE_MB": str(memory_limit), "PLANLOOP_CACHE_MB": str(disk_limit)}
    heaps, disks = [], []
    with (
        Planloop.gateway(folder, settings) as gateway,
        Planloop.worker(folder, settings),
        gateway.api() as api,
        connect(settings["DATABASE_URL"]) as database,
    ):
        for index, part in enumerate(corpus.tenths(files)):
            setting.standins.create_repo(f"caches/repo-{index}", files=with_needles(part))
            session = start_session(setting.standins, gateway, f"caches/repo-{index}")
            async with await join(setting, gateway, session) as chat:
                for search in (ONE_FILE, SEARCHES["literal"]):
                    await planloop_grep(setting, chat, search)
                    heaps.append(heap_bytes(gateway))
            # Eviction follows a download, and the history's may still be under way.
            wait_for("an idle worker", lambda: not number(database, UNFINISHED_JOBS), 180)
            disks.append(disk_bytes(folder / "data" / "repos"))
            api.post(f"/sessions/{session['id']}/cancel")
    grown, given = max(heaps) - heaps[0], f"ten repositories, {mb(corpus.size_of(files))} of source"
    return [
        Row(
            f"Memory cache, after searching {given}",
            f"the gateway's heap grew by {mb(grown)}",
            f"its limit of {mb(memory_limit * MIB)}, and {mb(ALLOWANCE)} to work in",
            grown <= memory_limit * MIB + ALLOWANCE,
        ),
        Row(
            f"Repository cache, after fetching them ({mb(disks[0])} the first)",
            f"at most {max(disks) / MIB:.2f} MiB",
            f"its limit of {disk_limit} MiB",
            max(disks) <= disk_limit * MIB,
        ),
    ]
