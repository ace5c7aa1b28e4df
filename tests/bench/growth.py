"""Whether reading costs more as the data grows. A small and a large installation are asked in turn."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from rig import Json, Planloop
from rig.stores import connect

from .copies import copy_conversation, lengthen
from .setting import Setting
from .table import Row, ms

# What still counts as the same cost.
TOLERANCE = 1.25


class Reader:
    def __init__(self, setting: Setting, url: str, conversation: str) -> None:
        self.http, self.url, self.conversation = setting.http, url, f"/conversations/{conversation}"

    async def get(self, path: str) -> Json:
        async with self.http.get(f"{self.url}/api/v1{path}") as answer:
            return await answer.json()

    async def open_conversation(self) -> int:
        """As the web app does. Returns how many events it read."""
        last_seq = (await self.get(self.conversation))["last_seq"]
        await self.get(f"{self.conversation}/sessions")
        return len((await self.get(f"{self.conversation}/events?before={last_seq + 1}"))["items"])

    async def list_tasks(self) -> int:
        return len((await self.get("/tasks"))["items"])


@contextmanager
def filled(setting: Setting, size: int) -> Iterator[Reader]:
    """An installation with this many conversations, sessions and tasks, and as many events in the one that is read."""
    folder, settings = setting.installation()
    with Planloop.up(folder, settings) as server, server.api() as api:
        conversation = api.approved_task("growth/repo", start=False)["conversation_id"]
    with connect(settings["DATABASE_URL"]) as database:
        copy_conversation(database, conversation, size - 1)
        lengthen(database, conversation, size)
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")
    with Planloop.gateway(folder, settings) as gateway:
        yield Reader(setting, gateway.url, conversation)


async def growth(setting: Setting) -> list[Row]:
    setting.standins.create_repo("growth/repo")
    size, rows = setting.size(2_000, 200), []
    measures = {
        f"Open a conversation of {size:,} to {10 * size:,} events, among as many others": Reader.open_conversation,
        f"List tasks, of {size:,} to {10 * size:,}": Reader.list_tasks,
    }
    with filled(setting, size) as small, filled(setting, 10 * size) as large:
        for measure, read in measures.items():
            times: dict[Reader, list[float]] = {small: [], large: []}
            lengths = set()
            for _ in range(setting.size(200, 20)):
                for reader, found in times.items():
                    began = time.perf_counter()
                    lengths.add(await read(reader))
                    found.append(time.perf_counter() - began)
            if len(lengths) != 1 or 0 in lengths:
                raise RuntimeError(f"the pages are not alike: they have {lengths} items")
            before, after = median(times[small]), median(times[large])
            target = f"the same (within {TOLERANCE - 1:.0%})"
            rows.append(Row(measure, f"{ms(before)} to {ms(after)}", target, after <= before * TOLERANCE))
    return rows
