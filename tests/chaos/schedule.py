"""Deals the faults in rounds. The seed fixes their order, gaps and details; the load decides what they hit."""

import asyncio
import itertools
import random
import time
from contextlib import suppress

from .faults import FAULTS, OUTAGES, Faults, Strike

# In every other round these strike alone and are followed by this many seconds of calm, so that resuming is timed.
CALM_AFTER = {"kill-gateway": 10, "kill-worker": 15}
# Outages come one at a time, and far apart: work that met two of one kind would have been held up for over a minute.
BEFORE_AN_OUTAGE, AFTER_THE_OUTAGES = 20, 420


class Schedule:
    def __init__(self, faults: Faults, names: list[str], seed: int, rounds: int | None) -> None:
        """Without `rounds`, the faults last as long as the load."""
        self.rounds = range(rounds) if rounds else itertools.count()
        self.faults, self.chance = faults, random.Random(seed)
        self.names = [name for name in names if name not in OUTAGES]
        self.outages = [name for name in names if name in OUTAGES]
        self.strikes: list[Strike] = []
        # One for each fault of the first round, set as it is dealt. Users wait for these to spread a small load.
        self.cues = [asyncio.Event() for _ in self.names]
        self.load_ended = asyncio.Event()

    async def cue(self, share: float) -> None:
        """Waits until that share of the first round has been dealt."""
        if self.cues:
            await self.cues[int(share * len(self.cues))].wait()

    async def run(self) -> None:
        """Returns once the last fault is mended."""
        async with asyncio.TaskGroup() as group:
            if self.names:
                group.create_task(self.deal_rounds())
            if self.outages:
                group.create_task(self.deal_outages())

    async def deal_outages(self) -> None:
        while True:
            for name in self.outages:
                await self.pause(BEFORE_AN_OUTAGE)
                if self.load_ended.is_set():
                    return
                await self.strike(name, random.Random(name))
            await self.pause(AFTER_THE_OUTAGES)

    async def deal_rounds(self) -> None:
        async with asyncio.TaskGroup() as group:
            ongoing: set[asyncio.Task[Strike]] = set()
            for round_number in self.rounds:
                order = self.chance.sample(self.names, len(self.names))
                if is_timed := round_number % 2 == 0:
                    order.sort(key=lambda name: name not in CALM_AFTER)
                for name, cue in zip(order, self.cues, strict=True):
                    calm = CALM_AFTER.get(name) if is_timed else None
                    if calm and ongoing:
                        await asyncio.wait(ongoing)
                    if self.load_ended.is_set():
                        return
                    cue.set()
                    task = group.create_task(self.strike(name, random.Random(self.chance.random())))
                    ongoing.add(task)
                    task.add_done_callback(ongoing.discard)
                    if calm:
                        await self.pause(((await task).began or 0) + calm - time.time())
                    else:
                        await self.pause(self.chance.uniform(0.5, 2.5))

    async def strike(self, name: str, chance: random.Random) -> Strike:
        strike = Strike(name)
        self.strikes.append(strike)
        await FAULTS[name](self.faults, strike, chance)
        strike.ended = time.time()
        return strike

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.load_ended.wait(), seconds)
