"""What a turn costs, beside the baseline. Both use one model and one Postgres."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import aiohttp

from rig import Planloop, Process, binary

from . import baseline
from .chat import COUNT, Chat
from .resources import cpu_seconds, resident_bytes
from .setting import Setting
from .table import Row, mb, ms

PLAIN, WITH_TOOLS = "Count to 50.", "Check the plan three times, then count to 50."
TURNS_IN_A_CONVERSATION = 5
AT_ONCE = 32


@dataclass
class Server:
    process: Process
    url: str


@contextmanager
def instant_model(setting: Setting) -> Iterator[str]:
    """Yields the model's URL."""
    folder, _ = setting.installation()
    command = [binary("planloop-standins"), folder / "model", "--no-control"]
    with Process("model", [str(part) for part in command], folder) as model:
        yield model.wait_for_line(r"(http://\S+)")[1]


@contextmanager
def planloop_server(setting: Setting, model_url: str, program: Path | None = None) -> Iterator[Server]:
    folder, settings = setting.installation()
    with Planloop("up", folder, settings | {"ANTHROPIC_BASE_URL": model_url}, program=program) as planloop:
        yield Server(planloop, planloop.url)


@contextmanager
def servers(setting: Setting) -> Iterator[tuple[str, list[Server]]]:
    """Yields the model's URL, and planloop followed by the baseline if there is one."""
    with ExitStack() as stack:
        model_url = stack.enter_context(instant_model(setting))
        started = [stack.enter_context(planloop_server(setting, model_url))]
        if setting.baseline:
            folder, settings = setting.installation()
            peer = baseline.running(setting.baseline, folder, settings | {"ANTHROPIC_BASE_URL": model_url})
            started.append(Server(*stack.enter_context(peer)))
        yield model_url, started


def compared(measure: str, values: list[float], cells: list[str], fraction: int, target: str) -> Row:
    if len(values) == 1:
        return Row(measure, cells[0], target, None, "not run")
    ratio = f"; {values[0] / values[1]:.3f} of the baseline"
    return Row(measure, cells[0] + ratio, target, values[0] * fraction <= values[1], cells[1])


async def bare_call(http: aiohttp.ClientSession, model_url: str) -> float:
    """Seconds to the first text, straight from the model."""
    body = {"model": "scripted", "stream": True, "max_tokens": 1000, "messages": [{"role": "user", "content": PLAIN}]}
    headers = {"x-api-key": "test-model-key", "anthropic-version": "2023-06-01"}
    began = time.perf_counter()
    async with http.post(f"{model_url}/v1/messages", json=body, headers=headers) as answer:
        async for line in answer.content:
            if b"text_delta" in line:
                elapsed = time.perf_counter() - began
                await answer.content.read()
                return elapsed
    raise RuntimeError("the model sent no text")


async def first_text(setting: Setting) -> list[Row]:
    """The contenders take turns, so that a change in the machine's load falls on all alike."""
    with servers(setting) as (model_url, started):
        bare: list[float] = []
        delays: list[list[float]] = [[] for _ in started]
        for _ in range(1 + setting.size(40, 4)):
            async with AsyncExitStack() as stack:
                chats = [await stack.enter_async_context(await Chat.open(setting.http, one.url)) for one in started]
                for _turn in range(TURNS_IN_A_CONVERSATION):
                    # The pauses let the last contender finish what it does after a turn.
                    await asyncio.sleep(0.01)
                    bare.append(await bare_call(setting.http, model_url))
                    for chat, found in zip(chats, delays, strict=True):
                        await asyncio.sleep(0.01)
                        found.append((await chat.say(PLAIN, COUNT)).first_text)
    # The first conversation warms up.
    model, *whole = (median(found[TURNS_IN_A_CONVERSATION:]) for found in [bare, *delays])
    added = [seconds - model for seconds in whole]
    measure = f"Delay added before the first text, over a bare model call of {ms(model)} (medians)"
    return [compared(measure, added, [ms(seconds) for seconds in added], 4, "a quarter or less")]


async def tool_load(setting: Setting, server: Server, waves: int, turns: int) -> float:
    """Returns the server's highest resident memory."""

    async def converse() -> None:
        for _ in range(waves):
            async with await Chat.open(setting.http, server.url) as chat:
                for _turn in range(turns):
                    results = (await chat.say(WITH_TOOLS, COUNT)).of("tool_result")
                    if any(result["is_error"] for result in results):
                        raise RuntimeError(f"a tool failed: {results}")

    load, peak = asyncio.gather(*(converse() for _ in range(AT_ONCE))), 0.0
    while not load.done():
        await asyncio.wait([load], timeout=0.1)
        peak = max(peak, resident_bytes(server.process))
    await load
    return peak


@dataclass
class TurnCost:
    """Seconds of CPU for one tool turn, and the server's highest resident memory under the load."""

    server: float
    postgres: float
    redis: float
    memory: float

    @property
    def with_postgres(self) -> float:
        return self.server + self.postgres


async def turn_cost(setting: Setting, server: Server) -> TurnCost:
    """Stops the server, whose polling would otherwise add to the next one's share of the stores."""
    waves, turns = setting.size(2, 1), setting.size(TURNS_IN_A_CONVERSATION, 1)
    await tool_load(setting, server, waves=1, turns=1)
    processes = [server.process, setting.stores.postgres, setting.stores.redis_server]
    before = [cpu_seconds(process) for process in processes]
    memory = await tool_load(setting, server, waves, turns)
    own, postgres, redis = (
        (cpu_seconds(process) - then) / (AT_ONCE * waves * turns)
        for process, then in zip(processes, before, strict=True)
    )
    server.process.stop()
    return TurnCost(own, postgres, redis, memory)


async def tool_turn(setting: Setting) -> list[Row]:
    with servers(setting) as (_, started):
        costs = [await turn_cost(setting, server) for server in started]
    ours, *others = costs
    cpu, memory = [cost.server for cost in costs], [cost.memory for cost in costs]
    cpu_cells = [f"{ms(ours.server)} (Postgres {ms(ours.postgres)}, Redis {ms(ours.redis)})"]
    # The baseline has no use for Redis.
    cpu_cells += [f"{ms(cost.server)} (Postgres {ms(cost.postgres)})" for cost in others]
    return [
        compared(f"Server CPU for a tool turn, {AT_ONCE} at once", cpu, cpu_cells, 20, "a twentieth or less"),
        Row("The same, with Postgres's", ms(ours.with_postgres), "6 ms", ours.with_postgres <= 0.006),
        compared("Server memory under that load (peak RSS)", memory, list(map(mb, memory)), 3, "a third or less"),
    ]


async def tool_turn_beside_earlier(setting: Setting) -> list[Row]:
    """The releases take turns, each time on a new database."""
    measure, target = "CPU for a tool turn with Postgres's, beside an earlier release (medians)", "two thirds or less"
    if not setting.earlier:
        return [Row(measure, "not run", target, None, "not run")]
    programs = [binary("planloop"), setting.earlier]
    costs: list[list[TurnCost]] = [[] for _ in programs]
    with instant_model(setting) as model_url:
        for _ in range(setting.size(5, 1)):
            for program, found in zip(programs, costs, strict=True):
                with planloop_server(setting, model_url, program) as server:
                    found.append(await turn_cost(setting, server))
    ours, earlier = (sorted(found, key=lambda cost: cost.with_postgres)[len(found) // 2] for found in costs)
    our_cell, earlier_cell = (f"{ms(cost.with_postgres)} (Postgres {ms(cost.postgres)})" for cost in (ours, earlier))
    ratio = ours.with_postgres / earlier.with_postgres
    return [Row(measure, f"{our_cell}; {ratio:.2f} of the earlier one's", target, ratio <= 2 / 3, earlier_cell)]
