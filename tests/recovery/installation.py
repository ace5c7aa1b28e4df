"""A planloop with its default data directory, and what its operator does to back it up and restore it."""

import json
import shutil
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rig import Api, Planloop, Process, Standins, binary, free_port, run
from rig.stores import Stores

from .manual import documented

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


class Installation:
    server: Planloop
    api: Api

    def __init__(self, home: Path, standins: Standins, stores: Stores | None, cleanup: ExitStack) -> None:
        self.home = home
        self.stores = stores
        self.cleanup = cleanup
        self.data = home / ".local/share/planloop"
        self.commands = documented()["external" if stores else "private"]
        self.store_urls = stores.new_database("original") if stores else {}
        self.settings = standins.settings() | {"PLANLOOP_DATA_DIR": "", "PLANLOOP_LISTEN": f"127.0.0.1:{free_port()}"}
        self.start()

    def start(self) -> None:
        self.server = self.cleanup.enter_context(Planloop.up(self.home, self.settings | self.store_urls))
        self.api = self.cleanup.enter_context(self.server.api())

    def back_up(self) -> None:
        self._shell(self.commands.backup)

    def lose(self, folder: str) -> None:
        """Stops planloop, and deletes a part of its data directory."""
        self.server.stop()
        shutil.rmtree(self.data / folder)

    def restore(self) -> None:
        if self.stores:
            self.store_urls = self.stores.new_database("restored")
            self._shell(self.commands.restore)
        else:
            with self._only_postgres():
                self._shell(self.commands.restore)
        self.start()

    def _shell(self, commands: str) -> None:
        run(["bash", "-ec", commands], self.home, self.store_urls)

    @contextmanager
    def _only_postgres(self) -> Iterator[None]:
        with Process("mcp", [binary("planloop"), "mcp"], self.home) as mcp:
            # Its first answer shows that Postgres is up, and that no migration is under way.
            assert mcp.child.stdin
            mcp.child.stdin.write(json.dumps(INITIALIZE).encode() + b"\n")
            mcp.child.stdin.flush()
            mcp.wait_for_line('.*"serverInfo".*')
            yield
            mcp.child.send_signal(signal.SIGINT)
            mcp.child.wait(40)


@contextmanager
def installation(home: Path, standins: Standins, postgres: str) -> Iterator[Installation]:
    """`postgres` is `external` or `private`."""
    with ExitStack() as cleanup:
        stores = cleanup.enter_context(Stores(home)) if postgres == "external" else None
        yield Installation(home, standins, stores, cleanup)
