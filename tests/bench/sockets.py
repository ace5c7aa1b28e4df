"""How much one gateway holds at once."""

import asyncio
import resource
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from rig import Planloop

from .chat import COUNT, Chat, Turn
from .resources import resident_bytes
from .setting import Setting
from .table import Row, mb

T = TypeVar("T")
U = TypeVar("U")


async def in_batches(action: Callable[[T], Awaitable[U]], items: Iterable[T]) -> list[U]:
    waiting, results = list(items), []
    for start in range(0, len(waiting), 100):
        results += await asyncio.gather(*map(action, waiting[start : start + 100]))
    return results


async def open_chats(setting: Setting, gateway: Planloop, count: int) -> list[Chat]:
    """Each has a conversation of its own, and has answered a ping after the last was opened."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    chats = await in_batches(lambda _: Chat.open(setting.http, gateway.url), range(count))
    await in_batches(Chat.ping, chats)
    return chats


async def close(chats: list[Chat]) -> None:
    await in_batches(lambda chat: chat.socket.close(), chats)


async def sockets(setting: Setting) -> list[Row]:
    count = setting.size(10_000, 500)
    with Planloop.gateway(*setting.installation()) as gateway:
        await close(await open_chats(setting, gateway, 10))
        before = resident_bytes(gateway)
        chats = await open_chats(setting, gateway, count)
        each = (resident_bytes(gateway) - before) / count
        await close(chats)
    found = f"{each / 1000:.1f} kB each (RSS, without the kernel's buffers)"
    return [Row(f"One gateway, {count:,} open sockets", found, "under 64 kB each", each < 64_000)]


def is_whole(turn: Turn) -> bool:
    """The reply was stored in full, and what was streamed before that is its start, with no gap."""
    ended = [frame["reason"] for frame in turn.of("turn_ended")]
    return ended == ["done"] and turn.reply == COUNT and turn.streamed != "" and COUNT.startswith(turn.streamed)


async def streams(setting: Setting) -> list[Row]:
    """The model holds every reply after its first word, until all of them have begun."""
    count = setting.size(1_000, 100)

    async def read(chat: Chat, turn: Turn, until: str) -> None:
        with suppress(ConnectionError, TimeoutError):
            await chat.read(turn, until)

    with Planloop.gateway(*setting.installation()) as gateway:
        chats = await open_chats(setting, gateway, count)
        setting.standins.script("chat", *[{"text": COUNT, "hold": True}] * count, when="Count when all are ready.")
        turns = {chat: await chat.send("Count when all are ready.") for chat in chats}
        await asyncio.gather(*(read(chat, turn, "delta") for chat, turn in turns.items()))
        at_once, memory = sum(turn.streamed == "1 " for turn in turns.values()), resident_bytes(gateway)
        setting.standins.control("/model/release")
        await asyncio.gather(*(read(chat, turn, "turn_ended") for chat, turn in turns.items()))
        await close(chats)
    dropped = sum(not is_whole(turn) for turn in turns.values())
    overtaken = sum(is_whole(turn) and turn.streamed != COUNT for turn in turns.values())
    found = f"{at_once:,} at once in {mb(memory)}; {dropped} dropped; {overtaken} finished by the stored message"
    return [Row(f"One gateway, {count:,} replies streaming", found, "none dropped", (at_once, dropped) == (count, 0))]
