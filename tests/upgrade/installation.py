"""A recorded release, put back as its operator left it, for the build in PLANLOOP_BIN_DIR to open."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rig import Planloop, Standins, run_planloop
from rig.stores import Stores

from . import cache, database, forge
from .release import Release


class Installation:
    """Stores and stand-ins, with nothing in them until `load`. Leaving a `with` block stops all that it started."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with ExitStack() as stack:
            stores = stack.enter_context(Stores(folder))
            self.standins = stack.enter_context(Standins(folder / "standins"))
            self.settings = self.standins.settings() | stores.new_database("planloop")
            self.processes = stack.pop_all()
        self.settings |= {"PLANLOOP_DATA_DIR": str(folder / "data"), "PLANLOOP_SANDBOX": "preferred"}
        self.database_url = self.settings["DATABASE_URL"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.processes.close()

    def load(self, release: Release) -> None:
        database.load(self.database_url, self.folder, release.read("database.sql.xz").decode())
        cache.unpack(release.read("cache.tar.xz"), self.folder / "data")

    def migrate(self) -> None:
        run_planloop(self.folder, self.settings, "migrate")

    def start(self, role: str, **settings: str) -> Planloop:
        return self.processes.enter_context(Planloop(role, self.folder, self.settings | settings))

    def start_at_rest(self) -> Planloop:
        """A gateway that answers from what is stored, while no turn or job moves."""
        database.hold_turns(self.database_url)
        return self.start("gateway")

    def start_where_it_stopped(self, release: Release) -> Planloop:
        """A gateway and a worker, as if the release had stopped a moment ago. Its queues are still paused."""
        database.move_to_now(self.database_url, release.stopped_at)
        forge.restore(self.standins, release)
        return self.start("up")
