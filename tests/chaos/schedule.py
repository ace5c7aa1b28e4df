"""Deals the faults in rounds. The seed fixes their order, gaps and details; the load decides what they hit."""

import asyncio
import itertools
import random
import time
from contextlib import suppress

from .faults import FAULTS, Faults, Strike

# In every other round these strike alone and are followed by this many seconds of calm, so that resuming is timed.
CALM_AFTER = {"kill-gateway": 10, "kill-worker": 15}


class Schedule:
    def __init__(self, faults: Faults, names: list[str], seed: int, rounds: int | None) -> None:
        """Without `rounds`, the faults last as long as the load."""
        self.rounds = range(rounds) if rounds else itertools.count()
        self.faults, self.names, self.chance = faults, names, random.Random(seed)
        self.strikes: list[Strike] = []
        # One for each fault of the first round, set as it is dealt. Users wait for these to spread a small load.
        self.cues = [asyncio.Event() for _ in names]
        self.load_ended = asyncio.Event()

    async def run(self) -> None:
        """Returns once the last fault is mended."""
        async with asyncio.TaskGroup() as group:
            ongoing: set[asyncio.Task[None]] = set()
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
                        await task
                        await self.pause((self.strikes[-1].began or 0) + calm - time.time())
                    else:
                        await self.pause(self.chance.uniform(0.5, 2.5))

    async def strike(self, name: str, chance: random.Random) -> None:
        strike = Strike(name)
        self.strikes.append(strike)
        await FAULTS[name](self.faults, strike, chance)
        strike.ended = time.time()

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.load_ended.wait(), seconds)
