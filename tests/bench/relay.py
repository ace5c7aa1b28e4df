"""What the relay adds before the first byte of a model's reply, at the gateway and from inside a run's sandbox.

Each relayed call is paired with the same call straight to the model, so the model's own parsing cancels out.
"""

import asyncio
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from rig import Api, Json, Planloop, Process, binary, free_port
from rig.config import agent_tables
from rig.recorder import Recorder

from . import agent_requests
from .setting import Setting
from .table import Row, ms

REPO = "test/relay"
AGENT = Path(__file__).with_name("lending_agent.py")
SIZES = (120_000, 600_000)
WARM_UP = 10
ENDINGS = (b"message_stop", b"response.completed", b"[DONE]")


@dataclass(frozen=True)
class ModelApi:
    title: str
    # In a model's id. It also names the agent.
    prefix: str
    route: str
    shape: Callable[[list[str]], Json]


APIS = [
    ModelApi("Messages", "anthropic", "/v1/messages", agent_requests.messages),
    ModelApi("Responses", "openai-responses", "/v1/responses", agent_requests.responses),
    ModelApi("Chat Completions", "openai", "/v1/chat/completions", agent_requests.chat_completions),
]


class Caller:
    """Calls on one connection, which must stay open."""

    def __init__(self, connection: socket.socket, path: str, key: str) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(60)
        self.http = HTTPConnection(*connection.getpeername())
        self.http.sock = connection
        self.http.auto_open = 0
        self.path = path
        self.headers = {
            "authorization": f"Bearer {key}",
            "anthropic-version": "2023-06-01",
            "content-type": "application/json",
        }

    def close(self) -> None:
        self.http.close()

    def first_byte(self, body: bytes) -> float:
        # Lets the gateway finish what it does after a call.
        time.sleep(0.005)
        began = time.perf_counter()
        self.http.request("POST", self.path, body, self.headers)
        answer = self.http.getresponse()
        first = answer.read(1)
        elapsed = time.perf_counter() - began

        whole = first + answer.read()
        if answer.status != 200 or not any(ending in whole for ending in ENDINGS):
            raise RuntimeError(f"{self.path} gave {answer.status}, and no whole reply: {whole[-500:]!r}")
        return elapsed


def connect(url: str) -> socket.socket:
    return socket.create_connection(("127.0.0.1", urlsplit(url).port or 80))


def config(model_url: str, meeting_place: Path) -> str:
    command = ["python3", str(AGENT), str(meeting_place)]
    return "".join(agent_tables(api.prefix, "acp", command, f"{api.prefix}/scripted", model_url) for api in APIS)


@contextmanager
def idle_run(client: Api, api: ModelApi, meeting: socket.socket) -> Iterator[Caller]:
    """Yields a caller that stands where the run's agent does."""
    task = client.approved_task(REPO, start=False)
    client.post(f"/tasks/{task['id']}/start", {"agent": api.prefix})
    with meeting.accept()[0] as agent:
        key, (connection,), _, _ = socket.recv_fds(agent, 1000, 1)
    with closing(Caller(socket.socket(fileno=connection), api.route, key.decode())) as caller:
        yield caller
    client.post(f"/tasks/{task['id']}/cancel")


def compare(relayed: Caller, straight: Caller, body: bytes, pairs: int) -> tuple[list[float], float]:
    """Returns what each call added, and the median of the straight ones."""
    times = [(relayed.first_byte(body), straight.first_byte(body)) for _ in range(WARM_UP + pairs)][WARM_UP:]
    return [longer - bare for longer, bare in times], median(bare for _, bare in times)


def row(api: ModelApi, size: int, from_sandbox: bool, added: list[float], bare: float) -> Row:
    way = "The whole way from the sandbox" if from_sandbox else "The relay"
    is_judged = size == SIZES[0] and not from_sandbox
    return Row(
        f"{way}: added before the first byte, {api.title}, {size // 1000} KB, over a bare call of {ms(bare)}",
        f"median {ms(median(added))}, p99 {ms(quantiles(added, n=100, method='inclusive')[-1])}",
        "median under 2 ms" if is_judged else "",
        median(added) < 0.002 if is_judged else None,
    )


def measure(setting: Setting, from_sandbox: bool) -> Iterator[Row]:
    folder, settings = setting.installation()
    with ExitStack() as stack:
        command = [str(binary("planloop-standins")), str(folder / "model"), "--no-control"]
        model_url = stack.enter_context(Process("model", command, folder)).wait_for_line(r"(http://\S+)")[1]

        meeting_place = folder / "agent.socket"
        meeting = stack.enter_context(socket.create_server(str(meeting_place), family=socket.AF_UNIX))
        meeting.settimeout(60)
        (folder / "config.toml").write_text(config(model_url, meeting_place))

        # The recorder shows a run's token. It would add to the way from the sandbox, which needs none.
        port = free_port()
        recorder = stack.enter_context(Recorder(socket.create_server(("127.0.0.1", 0)), port))
        settings |= {
            "PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}",
            "PLANLOOP_CONFIG": str(folder / "config.toml"),
            "PLANLOOP_LISTEN": f"127.0.0.1:{port}",
            "PLANLOOP_RUNNER_GATEWAY_URL": f"http://127.0.0.1:{port}" if from_sandbox else recorder.url,
            "PLANLOOP_SANDBOX_PATHS": f"{AGENT},{meeting_place}",
            "PLANLOOP_RUN_ROUNDS": str(10**6),
            "PLANLOOP_RUN_TOKENS": str(10**10),
            # With a limit, so that the relay has it to check.
            "PLANLOOP_DAILY_TOKENS": str(10**10),
        }
        server = stack.enter_context(Planloop.up(folder, settings))
        client = stack.enter_context(server.api())

        for api in APIS:
            bodies = {size: agent_requests.request_of(size, api.shape) for size in SIZES}
            with idle_run(client, api, meeting) as relayed, ExitStack() as callers:
                straight = Caller(connect(model_url), api.route, settings["ANTHROPIC_API_KEY"])
                callers.callback(straight.close)
                if not from_sandbox:
                    relayed = Caller(
                        connect(server.url), f"/runner/v1/relay{api.route}", recorder.newest_bearer_token()
                    )
                    callers.callback(relayed.close)
                for size, body in bodies.items():
                    yield row(api, size, from_sandbox, *compare(relayed, straight, body, setting.size(500, 10)))


async def relay(setting: Setting) -> list[Row]:
    setting.standins.create_repo(REPO)
    return await asyncio.to_thread(
        lambda: [*measure(setting, from_sandbox=False), *measure(setting, from_sandbox=True)]
    )
