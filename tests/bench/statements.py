"""Whether streamed text costs SQL statements, in conversations whose local runs are at work."""

import asyncio
import time
from contextlib import AsyncExitStack
from statistics import median

from rig import Planloop, wait_for
from rig.stores import connect, number

from .chat import Chat
from .searcher import join
from .setting import Setting
from .table import Row

RUNS = 4
# Polls go on whatever happens, so each count is over the same time.
WINDOW_SECONDS = 8
RUNNING = "SELECT count(*) FROM runs WHERE state = 'running' AND rounds > 0"


def statements(setting: Setting) -> int:
    return setting.stores.postgres.output().count("LOG:  execute ")


async def statements_for_replies(setting: Setting, chats: list[Chat], pieces: int) -> int:
    reply = " ".join(["a"] * pieces)
    setting.standins.script("chat", *[{"text": reply}] * len(chats))
    before, ends = statements(setting), time.monotonic() + WINDOW_SECONDS
    await asyncio.gather(*(chat.say("Talk.", reply) for chat in chats))
    if time.monotonic() > ends:
        raise RuntimeError(f"the replies took more than {WINDOW_SECONDS} s, so the counts cannot be compared")
    await asyncio.sleep(ends - time.monotonic())
    return statements(setting) - before


async def streamed_text(setting: Setting) -> list[Row]:
    folder, settings = setting.installation()
    many = setting.size(2_000, 500)
    setting.standins.create_repo("statements/repo")
    setting.standins.script("runner", *[{"text": "At work.", "hold": True}] * RUNS)
    async with AsyncExitStack() as stack:
        stack.callback(setting.standins.control, "/model/release")
        database = stack.enter_context(connect(settings["DATABASE_URL"]))
        database.execute(f"ALTER DATABASE {database.info.dbname} SET log_statement = 'all'")
        server = stack.enter_context(Planloop.up(folder, settings))
        with server.api() as api:
            tasks = [api.approved_task("statements/repo") for _ in range(RUNS)]
        wait_for("the runs", lambda: number(database, RUNNING) == RUNS, 60)
        chats = [await stack.enter_async_context(await join(setting, server, task)) for task in tasks]

        # The first turn after an approval also waits for its summary.
        await statements_for_replies(setting, chats, 1)
        rounds = [[await statements_for_replies(setting, chats, pieces) for pieces in (1, many)] for _ in range(3)]
        if number(database, RUNNING) != RUNS:
            raise RuntimeError("a run ended before the count did")

    short, long = (median(counts) for counts in zip(*rounds, strict=True))
    return [
        Row(
            f"SQL statements in {WINDOW_SECONDS} s, with {RUNS} local runs and a reply streaming beside each",
            f"{short:.0f} for replies in one piece, {long:.0f} for replies in {many:,}",
            "the same (within 5%)",
            long <= 1.05 * short,
        )
    ]
