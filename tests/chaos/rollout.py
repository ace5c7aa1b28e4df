"""A rolling upgrade: the cluster begins on an earlier release, and is moved to this build under load."""

import asyncio
import signal
from collections.abc import Sized

from .faults import Faults


async def roll_out(faults: Faults, finished: Sized, conversations: int) -> None:
    """Replaces one process after each equal share of the load, so that every mix of the two releases does work."""
    cluster = faults.cluster
    # Gateways and workers take turns.
    nodes = sorted(cluster.nodes, key=lambda node: node.index)
    for place, node in enumerate(nodes, start=1):
        while len(finished) < conversations * place // (len(nodes) + 1):
            await asyncio.sleep(0.2)
        async with node.troubled, faults.stores_up:
            node.note_exit()
            await asyncio.to_thread(node.process.stop, signal.SIGTERM)
            await asyncio.to_thread(node.start)
