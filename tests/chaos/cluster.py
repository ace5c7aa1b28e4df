"""Two gateways and three workers, with their stores and stand-ins."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from rig import Planloop, Standins, free_port, run_planloop
from rig.loopback import serving
from rig.stores import Database, Stores, connect

from . import acp
from .lookout import Lookout
from .merge_proxy import MergeProxy
from .model_proxy import ModelProxy, running_model_proxy
from .webhook import Webhook

GATEWAYS, WORKERS = 2, 3
# With the default of four runs in all, those of one dead or frozen worker would hold up the whole load.
RUNS_EACH = 4


class Node:
    """A gateway or a worker, through its restarts."""

    process: Planloop

    def __init__(self, role: str, index: int, folder: Path, settings: dict[str, str]) -> None:
        self.role, self.name, self.folder, self.settings = role, f"{role}-{index}", folder, settings
        self.index = index
        self.starts = 0
        self.exits: set[str] = set()
        # Held by a fault for as long as it has the process down or frozen.
        self.troubled = asyncio.Lock()

    @property
    def life(self) -> str:
        """Names this start of the process. It is also its role in Postgres, by which the trail knows it."""
        return f"{self.name}.{self.starts}"

    def start(self, program: Path | None = None) -> None:
        self.starts += 1
        with connect(self.settings["DATABASE_URL"]) as database:
            database.execute(f'CREATE ROLE "{self.life}" SUPERUSER LOGIN')
        url = self.settings["DATABASE_URL"].replace("//planloop@", f"//{self.life}@")
        self.process = Planloop(self.role, self.folder, self.settings | {"DATABASE_URL": url}, self.name, program)

    def signal(self, how: signal.Signals) -> None:
        self.process.child.send_signal(how)

    def note_exit(self) -> None:
        if (status := self.process.child.poll()) is not None:
            self.exits.add(f"{self.life} exited with {status}")

    def stop(self) -> None:
        if hasattr(self, "process"):
            self.note_exit()
            self.process.kill()


class Cluster:
    def __init__(
        self,
        folder: Path,
        stores: Stores,
        standins: Standins,
        proxies: list[MergeProxy],
        model: ModelProxy,
        webhook: Webhook,
    ) -> None:
        self.stores, self.standins, self.model, self.webhook = stores, standins, model, webhook
        (folder / "tmp").mkdir(parents=True)
        self.settings = {
            **standins.settings(),
            **stores.new_database("planloop"),
            "GITHUB_SERVER_URL": standins.url,
            "ANTHROPIC_BASE_URL": model.url,
            "PLANLOOP_CONFIG": str(acp.write_config(folder.absolute(), model.url)),
            "PLANLOOP_NOTIFY_HOSTS": webhook.address,
            # A killed worker leaves its scratch repositories there.
            "TMPDIR": str(folder.absolute() / "tmp"),
            "PLANLOOP_MAX_RUNS": str(WORKERS * RUNS_EACH),
            # Two of the faults end them all in each round, and a new one must plan every statement again.
            "PLANLOOP_DATABASE_CONNECTIONS": "6",
            "PLANLOOP_POLL_SECONDS": "2",
            "PLANLOOP_SETTLE_SECONDS": "3",
            "PLANLOOP_SANDBOX": "preferred",
            "PLANLOOP_RUN_NETWORK": "off",
        }
        self.lookout = Lookout(self.settings["DATABASE_URL"])
        addresses = [f"127.0.0.1:{free_port()}" for _ in range(GATEWAYS)]
        self.urls = [f"http://{address}" for address in addresses]
        self.settings["PLANLOOP_PUBLIC_URL"] = self.urls[0]
        self.gateways = [
            Node("gateway", index, folder, self.settings | {"PLANLOOP_LISTEN": address})
            for index, address in enumerate(addresses)
        ]
        self.proxies: dict[Node, MergeProxy] = {}
        for index, proxy in enumerate(proxies):
            own = {"GITHUB_API_URL": proxy.api_url, "PLANLOOP_RUNNER_GATEWAY_URL": self.urls[index % GATEWAYS]}
            self.proxies[Node("worker", index, folder, self.settings | own)] = proxy
        self.workers = list(self.proxies)
        self.nodes = self.gateways + self.workers

    def database(self) -> Database:
        return connect(self.settings["DATABASE_URL"])

    def exited(self) -> list[str]:
        """Says which processes have ended by themselves."""
        for node in self.nodes:
            node.note_exit()
        return sorted(line for node in self.nodes for line in node.exits)


@asynccontextmanager
async def running_cluster(folder: Path, look_up: bool = True, earlier: Path | None = None) -> AsyncIterator[Cluster]:
    """`earlier` is the binary that each process first starts from. Any later start is of this build."""
    async with AsyncExitStack() as stack:
        stores, standins = stack.enter_context(Stores(folder)), stack.enter_context(Standins(folder))
        proxies = [await stack.enter_async_context(MergeProxy(standins.url, not look_up)) for _ in range(WORKERS)]
        model = await stack.enter_async_context(running_model_proxy(standins.url))
        webhook = Webhook()
        webhook.address = await stack.enter_async_context(serving(webhook.receive))
        cluster = Cluster(folder / "planloop", stores, standins, proxies, model, webhook)
        stack.callback(cluster.lookout.close)
        run_planloop(folder, cluster.settings, "migrate", program=earlier)
        for node in cluster.nodes:
            stack.callback(node.stop)
            node.start(earlier)
        yield cluster
