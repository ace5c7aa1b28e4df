"""One browser tab: it repeats a request until it is answered, and keeps a socket open to either gateway."""

import asyncio
import random
import socket
import time
from collections.abc import Callable
from contextlib import suppress

import aiohttp

from rig import Json

from .diary import Diary
from .patience import PATIENCE, Patience, StuckError


class Client:
    def __init__(self, http: aiohttp.ClientSession, urls: list[str], chance: random.Random, patience: Patience) -> None:
        self.http, self.urls, self.chance, self.patience = http, urls, chance, patience
        self.diary = Diary()
        self.socket: aiohttp.ClientWebSocketResponse | None = None
        self.news = asyncio.Event()

    @property
    def path(self) -> str:
        return f"/conversations/{self.diary.conversation}"

    def url(self, path: str) -> str:
        return f"{self.chance.choice(self.urls)}/api/v1{path}"

    async def request(self, method: str, path: str, body: Json = None) -> Json:
        """Returns None for a conflict, which is what repeating an action that did arrive gives."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while True:
                    with suppress(aiohttp.ClientError, TimeoutError):
                        async with asyncio.timeout(5), self.http.request(method, self.url(path), json=body) as answer:
                            if answer.status == 409:
                                return None
                            if answer.ok:
                                return await answer.json(content_type=None)
                            # A gateway that was frozen answers 408 to the connections that it had just accepted.
                            if answer.status < 500 and answer.status != 408:
                                raise StuckError(f"{method} {path} gave {answer.status}: {await answer.text()}")
                    await asyncio.sleep(0.2)
        raise StuckError(f"{method} {path} was never answered")

    async def send(self, text: str) -> int:
        """Sends a message, now and then twice at once as an impatient user does, and returns its seq."""
        diary = self.diary
        client_id = f"message-{len(diary.acknowledged)}"
        message = {"text": text, "client_id": client_id, "seen_seq": self.seen}
        copies = 2 if self.chance.random() < 0.2 else 1
        path = f"{self.path}/messages"
        answers = await asyncio.gather(*(self.request("POST", path, message) for _ in range(copies)))
        if None in answers:
            raise StuckError(f"the message {text!r} was refused")
        diary.acknowledged += [(client_id, text, answer["seq"]) for answer in answers]
        return int(answers[0]["seq"])

    @property
    def seen(self) -> int:
        return int(self.diary.events[-1]["seq"]) if self.diary.events else 0

    def shown(self, *types: str) -> list[Json]:
        return [event for event in self.diary.events if event["type"] in types]

    def latest(self, subject: str) -> Json:
        updates = self.shown(f"{subject}_updated")
        return updates[-1][subject] if updates else None

    async def listen(self) -> None:
        """Runs until it is cancelled."""
        while True:
            with suppress(aiohttp.ClientError, OSError):
                async with asyncio.timeout(5):
                    url = self.url(f"{self.path}/ws?after={self.seen}")
                    self.socket = await self.http.ws_connect(url, timeout=aiohttp.ClientWSTimeout(ws_close=1))
                async with self.socket:
                    async for frame in self.socket:
                        if frame.type == aiohttp.WSMsgType.TEXT and "seq" in (event := frame.json()):
                            self.diary.events.append(event)
                            self.news.set()
            await asyncio.sleep(0.2)

    def drop_socket(self) -> bool:
        """Cuts the connection with no closing handshake. Returns whether there was one."""
        if self.socket and (connection := self.socket.get_extra_info("socket")):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
                return True
        return False

    async def until(self, what: str, condition: Callable[[], object]) -> None:
        began = time.monotonic()
        while not condition():
            if (left := self.patience.left(began)) <= 0:
                raise StuckError(f"waited {PATIENCE} s for {what}, having seen {self.seen} events")
            self.news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self.news.wait()

    async def until_task(self, what: str, condition: Callable[[Json], object]) -> None:
        await self.until(f"the task {what}", lambda: condition(self.latest("task")))

    async def catch_up(self) -> None:
        """Waits for every event that has been stored by now."""
        self.diary.last_seq = (await self.request("GET", self.path))["last_seq"]
        await self.until("the last events", lambda: self.seen >= self.diary.last_seq)

    async def press(self, path: str | None, body: Json, effect: str) -> None:
        """Presses a button, or with no path only waits, until one more event of the type `effect` is shown."""
        before = len(self.shown(effect))
        if path:
            await self.request("POST", path, body)
        await self.until(f"{effect} after {path or 'waiting'}", lambda: len(self.shown(effect)) > before)
