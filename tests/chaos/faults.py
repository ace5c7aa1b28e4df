"""The faults. Each waits a little for work that it can hit, so that even a small load is struck in mid-stride."""

import asyncio
import random
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import psutil
import psycopg

from rig import Json

from .acp import AGENT_CALL
from .client import Client
from .cluster import Cluster, Node
from .patience import PATIENCE, Patience

AIM_SECONDS = 5
# Longer than a lease (6 s for a turn, 10 s for a job) and the sweep that finds it.
FROZEN_SECONDS = {"gateway": 8, "worker": 13}
OUTAGE_SECONDS = 55
# The words of a failure that is permanent by design, by which a user's retry is put down to it.
REFUSAL = "Refused by the fault run"

HELD = """SELECT count(*) FROM chaos.trail t WHERE process = %s AND what = 'take' AND subject IN (
              SELECT id FROM conversations WHERE lease_holder IS NOT NULL
              UNION ALL SELECT id FROM jobs WHERE state = 'running'
          ) AND NOT EXISTS (SELECT FROM chaos.trail WHERE subject = t.subject AND id > t.id AND what = 'take')"""
BETWEEN_STEPS = """SELECT count(*) FROM runs
                   WHERE state = 'running' AND checkpoint_steps = '{1}' AND implementer ->> 'kind' = 'builtin'"""
# trail.sql has the other side of this lock.
CLOSE_GATE = "SELECT pg_advisory_lock(1, 1)"
AT_GATE = "SELECT usename FROM pg_stat_activity WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
# What the stand-in model says as it does the first step, so only a later call holds it.
FIRST_STEP = "Starting with the option itself."


@dataclass
class Strike:
    """A fault as it happened. `began` stays None if it found nothing to hit."""

    name: str
    began: float | None = None
    ended: float = float("inf")
    victim: str | None = None

    def begin(self, victim: Node | None = None) -> None:
        self.began, self.victim = time.time(), victim.life if victim else None


class Faults:
    def __init__(self, cluster: Cluster, clients: set[Client]) -> None:
        self.cluster, self.clients = cluster, clients
        self.stores, self.standins = cluster.stores, cluster.standins
        # Held while a store is down. A process does not start without its stores.
        self.stores_up = asyncio.Lock()
        self.patience = Patience()

    def holds(self, node: Node) -> bool:
        """Whether the process has the lease of a turn or of a job."""
        return self.cluster.lookout.sees(HELD, node.life)

    async def stop_at_work(self, nodes: list[Node], chance: random.Random) -> Node:
        """Freezes a process, if possible one that holds a lease, and takes its `troubled` lock."""
        nodes, deadline = chance.sample(nodes, len(nodes)), time.monotonic() + AIM_SECONDS
        while time.monotonic() < deadline:
            for node in nodes:
                if await asyncio.to_thread(self.holds, node) and not node.troubled.locked():
                    await node.troubled.acquire()
                    node.signal(signal.SIGSTOP)
                    if await asyncio.to_thread(self.holds, node):
                        return node
                    node.signal(signal.SIGCONT)
                    node.troubled.release()
            await asyncio.sleep(0.02)
        node = min(nodes, key=lambda node: node.troubled.locked())
        await node.troubled.acquire()
        node.signal(signal.SIGSTOP)
        return node

    async def kill(self, nodes: list[Node], strike: Strike, chance: random.Random) -> None:
        node = await self.stop_at_work(nodes, chance)
        try:
            strike.begin(node)
            await asyncio.to_thread(node.stop)
            await asyncio.sleep(chance.uniform(0.5, 3))
            async with self.stores_up:
                await asyncio.to_thread(node.start)
        finally:
            node.troubled.release()

    async def kill_gateway(self, strike: Strike, chance: random.Random) -> None:
        await self.kill(self.cluster.gateways, strike, chance)

    async def kill_worker(self, strike: Strike, chance: random.Random) -> None:
        await self.kill(self.cluster.workers, strike, chance)

    def kill_runners(self) -> bool:
        """Those of runs and proofs alike. Returns whether there was one."""
        children = []
        for worker in self.cluster.workers:
            with suppress(psutil.Error):
                children += psutil.Process(worker.process.pid).children(recursive=True)
        killed = False
        for child in children:
            with suppress(psutil.Error):
                if child.cmdline()[1:] == ["runner"]:
                    child.kill()
                    killed = True
        return killed

    def kill_runners_past_a_checkpoint(self) -> bool:
        return self.cluster.lookout.sees(BETWEEN_STEPS) and self.kill_runners()

    async def keep_trying(self, kill: Callable[[], bool]) -> bool:
        """A run is over in a moment, and other faults can hold the next one up for long."""
        deadline = time.monotonic() + PATIENCE
        while self.clients and time.monotonic() < deadline:
            if await asyncio.to_thread(kill):
                return True
            await asyncio.sleep(0.03)
        return False

    async def kill_runner(self, strike: Strike, _: random.Random) -> None:
        """Twice: at first sight, and then while a slow reply keeps a run between its two steps."""
        if not await self.keep_trying(self.kill_runners):
            return
        strike.begin()
        slow = {"text": "This reply never ends.", "keep_alive_ms": 3000, "fault": "cut"}
        await asyncio.to_thread(self.standins.script, "runner", slow, slow, when=FIRST_STEP)
        await self.keep_trying(self.kill_runners_past_a_checkpoint)

    async def thaw_later(self, node: Node, strike: Strike) -> None:
        strike.begin(node)
        try:
            await asyncio.sleep(FROZEN_SECONDS[node.role])
        finally:
            node.signal(signal.SIGCONT)
            node.troubled.release()

    async def freeze_gateway(self, strike: Strike, chance: random.Random) -> None:
        await self.thaw_later(await self.stop_at_work(self.cluster.gateways, chance), strike)

    async def freeze_worker(self, strike: Strike, chance: random.Random) -> None:
        """Picks the worst moment: a request for an issue is on its way, and reaches the forge only after the thaw."""
        caught: asyncio.Future[Node] = asyncio.get_running_loop().create_future()
        thawed = asyncio.Event()

        async def catch(node: Node) -> None:
            if not caught.done() and not node.troubled.locked():
                await node.troubled.acquire()
                node.signal(signal.SIGSTOP)
                caught.set_result(node)
                await thawed.wait()

        for node, proxy in self.cluster.proxies.items():
            proxy.before_issue = partial(catch, node)
        try:
            await asyncio.wait([caught], timeout=AIM_SECONDS)
            victim = await self.stop_at_work(self.cluster.workers, chance) if caught.cancel() else caught.result()
            await self.thaw_later(victim, strike)
        finally:
            thawed.set()

    async def stop_at_gate(self) -> Node | None:
        """Freezes a worker that is committing its note of a request for an issue. The commit then goes through."""
        deadline = time.monotonic() + AIM_SECONDS
        with suppress(psycopg.OperationalError), await asyncio.to_thread(self.cluster.database) as database:
            await asyncio.to_thread(database.execute, CLOSE_GATE)
            while time.monotonic() < deadline:
                waiting = {row["usename"] for row in await asyncio.to_thread(database.execute, AT_GATE)}
                for node in self.cluster.workers:
                    if node.life in waiting and not node.troubled.locked():
                        await node.troubled.acquire()
                        node.signal(signal.SIGSTOP)
                        return node
                if waiting:
                    break
                await asyncio.sleep(0.05)
        return None

    async def freeze_before_request(self, strike: Strike, _: random.Random) -> None:
        """The worker has proved its lease for a request for an issue, and can send that only after the thaw."""
        if node := await self.stop_at_gate():
            await self.thaw_later(node, strike)

    async def flush_redis(self, strike: Strike, _: random.Random) -> None:
        async with self.stores_up:
            strike.begin()
            await asyncio.to_thread(self.stores.redis.flushall)

    async def restart_redis(self, strike: Strike, chance: random.Random) -> None:
        async with self.stores_up:
            strike.begin()
            await asyncio.to_thread(self.stores.redis_server.kill)
            await asyncio.sleep(chance.uniform(0.2, 2))
            await asyncio.to_thread(self.stores.start_redis)

    async def restart_postgres(self, strike: Strike, chance: random.Random) -> None:
        async with self.stores_up:
            strike.begin()
            # SIGQUIT writes nothing out, so the next start recovers from the log as after a crash.
            await asyncio.to_thread(self.stores.postgres.stop, signal.SIGQUIT)
            await asyncio.sleep(chance.uniform(0.2, 2))
            await asyncio.to_thread(self.stores.start_postgres)

    def drop_store_sockets(self) -> None:
        self.stores.redis.client_kill_filter(_type="pubsub")
        self.stores.redis.client_kill_filter(_type="normal", skipme=True)
        with self.cluster.database() as database:
            database.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename ~ '^(gateway|worker)-'"
            )

    async def drop_sockets(self, strike: Strike, _: random.Random) -> None:
        """Those of the clients, several times, and those to the stores."""
        async with self.stores_up:
            strike.begin()
            await asyncio.to_thread(self.drop_store_sockets)
        for _round in range(4):
            for client in self.clients:
                client.drop_socket()
            await asyncio.sleep(0.3)

    async def fail_model(self, replies: Callable[[], list[Json]]) -> None:
        for role in ("chat", "runner", "judge"):
            await asyncio.to_thread(self.standins.script, role, *replies())
        # The outside agent offers no tools, so the stand-in takes its calls for those of a summary.
        await asyncio.to_thread(self.standins.script, "summary", *replies(), when=AGENT_CALL)

    async def model_before(self, strike: Strike, chance: random.Random) -> None:
        strike.begin()
        await self.fail_model(lambda: [{"status": status} for status in chance.choices([429, 500, 529], k=2)])

    async def model_refuses(self, strike: Strike, _: random.Random) -> None:
        """A 400 is not retried, so it fails a turn, a consent check and runs, which their users must retry."""
        strike.begin()
        await self.fail_model(lambda: [{"status": 400, "error": REFUSAL}])

    async def model_after(self, strike: Strike, _: random.Random) -> None:
        strike.begin()
        begun = {"text": "This reply never ends.", "calls": [{"name": "get_plan_status", "input": {}}]}
        for role in ("chat", "runner"):
            replies = [begun | {"fault": fault} for fault in ("cut", "error_event")]
            await asyncio.to_thread(self.standins.script, role, *replies)
        await asyncio.to_thread(self.standins.script, "summary", {"text": "So", "fault": "cut"}, when=AGENT_CALL)

    async def fail_forge(self, method: str, path: str, status: int, times: int, **more: Json) -> None:
        fault = {"method": method, "path": path, "status": status, "times": times, **more}
        await asyncio.to_thread(self.standins.control, "/forge/faults", **fault)

    async def forge_refuses(self, strike: Strike, _: random.Random) -> None:
        """A 422 is not retried, so it fails an approval, which its user must give again."""
        strike.begin()
        await self.fail_forge("POST", "/issues", 422, 1, message=REFUSAL)

    async def forge_before(self, strike: Strike, chance: random.Random) -> None:
        strike.begin()
        for path in ("/issues", "/pulls", "/comments", "/git-receive-pack", "/git-upload-pack"):
            await self.fail_forge("POST", path, chance.choice([500, 502, 503]), chance.randint(1, 2), after=False)
        for method in ("GET", "PATCH", "PUT"):
            await self.fail_forge(method, "", 502, chance.randint(1, 3), after=False)

    async def forge_after(self, strike: Strike, chance: random.Random) -> None:
        strike.begin()
        posts = [("POST", path) for path in ("/issues", "/pulls", "/comments", "/git-receive-pack")]
        for method, path in (*posts, ("PATCH", ""), ("PUT", "/merge")):
            await self.fail_forge(method, path, chance.choice([500, 502, 504]), chance.randint(1, 3), after=True)

    async def outage(self, strike: Strike) -> None:
        strike.begin()
        self.patience.outage_ends = time.monotonic() + OUTAGE_SECONDS
        await asyncio.sleep(OUTAGE_SECONDS)

    async def model_down(self, strike: Strike, _: random.Random) -> None:
        self.cluster.model.is_down = True
        await self.outage(strike)
        self.cluster.model.is_down = False

    async def forge_down(self, strike: Strike, _: random.Random) -> None:
        """Its API and git alike. The failures that other faults have left waiting end with it."""
        await asyncio.to_thread(self.standins.clear_faults)
        for method in ("GET", "POST", "PATCH", "PUT", "DELETE"):
            await self.fail_forge(method, "", 503, 10**9, message="The forge is down.")
        await self.outage(strike)
        await asyncio.to_thread(self.standins.clear_faults)


FAULTS: dict[str, Callable[[Faults, Strike, random.Random], Awaitable[None]]] = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        Faults.kill_gateway,
        Faults.kill_worker,
        Faults.kill_runner,
        Faults.freeze_gateway,
        Faults.freeze_worker,
        Faults.freeze_before_request,
        Faults.flush_redis,
        Faults.restart_redis,
        Faults.restart_postgres,
        Faults.drop_sockets,
        Faults.model_before,
        Faults.model_after,
        Faults.model_refuses,
        Faults.model_down,
        Faults.forge_before,
        Faults.forge_after,
        Faults.forge_refuses,
        Faults.forge_down,
    )
}
OUTAGES = ("model-down", "forge-down")
WORKER_FREEZES = ("freeze-worker", "freeze-before-request")
