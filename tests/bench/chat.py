"""A conversation over a WebSocket, with each frame timed as it arrives. planloop and the baseline both speak it."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Self

import aiohttp

from rig import Json

FRAME_SECONDS = 120
COUNT = " ".join(str(n) for n in range(1, 51))


@dataclass
class Turn:
    sent: float
    frames: list[Json] = field(default_factory=list)
    # By type, the seconds from sending the message to the first frame of that type.
    first: dict[str, float] = field(default_factory=dict)

    def of(self, kind: str) -> list[Json]:
        return [frame for frame in self.frames if frame["type"] == kind]

    @property
    def streamed(self) -> str:
        return "".join(delta["text"] for delta in self.of("delta"))

    @property
    def reply(self) -> str:
        """The stored message replaces the streamed text, and may overtake it. The baseline sends none."""
        stored = self.of("assistant_message")
        return str(stored[-1]["text"]) if stored else self.streamed

    @property
    def first_text(self) -> float:
        return min(self.first[kind] for kind in ("delta", "assistant_message") if kind in self.first)


class Chat:
    def __init__(self, conversation: str, socket: aiohttp.ClientWebSocketResponse) -> None:
        self.conversation, self.socket = conversation, socket

    @classmethod
    async def open(cls, http: aiohttp.ClientSession, url: str, conversation: str = "", after: int = 0) -> Self:
        conversation = conversation or await new_conversation(http, url)
        path = f"/api/v1/conversations/{conversation}/ws?after={after}"
        return cls(conversation, await http.ws_connect(url + path, autoping=False))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.socket.close()

    async def send(self, text: str) -> Turn:
        message = {"type": "send", "text": text, "client_id": str(uuid.uuid4())}
        turn = Turn(time.perf_counter())
        await self.socket.send_json(message)
        return turn

    async def receive(self, wanted: aiohttp.WSMsgType) -> aiohttp.WSMessage:
        while (frame := await self.socket.receive(FRAME_SECONDS)).type == aiohttp.WSMsgType.PING:
            await self.socket.pong(frame.data)
        if frame.type != wanted:
            raise ConnectionError(f"the socket gave {frame.type.name} in place of {wanted.name}")
        return frame

    async def read(self, turn: Turn, until: str) -> None:
        """Reads up to a frame of this type, or to the end of the turn."""
        while until not in turn.first and "turn_ended" not in turn.first:
            text = await self.receive(aiohttp.WSMsgType.TEXT)
            elapsed, frame = time.perf_counter() - turn.sent, text.json()
            if frame["type"] == "error":
                raise ConnectionError(f"the message was refused: {frame}")
            turn.frames.append(frame)
            turn.first.setdefault(frame["type"], elapsed)

    async def say(self, text: str, reply: str) -> Turn:
        """Plays a turn, which must end well with this reply."""
        turn = await self.send(text)
        await self.read(turn, "turn_ended")
        if (turn.frames[-1]["reason"], turn.reply) != ("done", reply):
            raise RuntimeError(f"the turn went wrong: {turn.frames[-3:]}")
        return turn

    async def ping(self) -> None:
        await self.socket.ping()
        await self.receive(aiohttp.WSMsgType.PONG)


async def new_conversation(http: aiohttp.ClientSession, url: str) -> str:
    async with http.post(f"{url}/api/v1/conversations", json={}) as answer:
        return str((await answer.json())["id"])
