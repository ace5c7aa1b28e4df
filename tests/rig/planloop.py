"""The planloop binary's roles. Settings are environment variables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from .api import Api
from .process import Process, run
from .programs import binary

ADMIN_TOKEN = "test-admin-token-0123456789abcdef"


def run_planloop(folder: Path, settings: Mapping[str, str], *arguments: str, program: Path | None = None) -> str:
    """Runs a command that ends by itself, and returns its output."""
    return run([program or binary("planloop"), *arguments], folder, settings)


class Planloop(Process):
    """A role that has started. The data directory is `<folder>/data`, and the port a free one, unless they are set.

    Processes that share a folder share the repository cache, and need different names for their logs.
    `program` is another release's binary.
    """

    def __init__(
        self,
        role: str,
        folder: Path,
        settings: Mapping[str, str],
        name: str | None = None,
        program: Path | None = None,
        **options: Any,
    ) -> None:
        self.settings = {
            "PLANLOOP_DATA_DIR": str(folder.absolute() / "data"),
            "PLANLOOP_LISTEN": "127.0.0.1:0",
            "PLANLOOP_ADMIN_TOKEN": ADMIN_TOKEN,
            "PLANLOOP_RATE_LIMIT": "0",
            **settings,
        }
        super().__init__(name or role, [program or binary("planloop"), role], folder, self.settings, **options)
        self.url = self.wait_for_line(r"(?:Listening on (\S+)|Working on .*)")[1] or ""

    @classmethod
    def up(cls, folder: Path, settings: Mapping[str, str], name: str | None = None) -> Self:
        """Starts its own Postgres and Redis unless DATABASE_URL and REDIS_URL are set."""
        return cls("up", folder, settings, name)

    @classmethod
    def gateway(cls, folder: Path, settings: Mapping[str, str], name: str | None = None) -> Self:
        """Needs DATABASE_URL and REDIS_URL."""
        return cls("gateway", folder, settings, name)

    @classmethod
    def worker(cls, folder: Path, settings: Mapping[str, str], name: str | None = None) -> Self:
        """Needs DATABASE_URL and REDIS_URL, and PLANLOOP_RUNNER_GATEWAY_URL for runs. Its `url` is empty."""
        return cls("worker", folder, settings, name)

    def api(self, token: str | None = None) -> Api:
        """A client for the token's user, or for the admin."""
        return Api(self.url, token or self.settings["PLANLOOP_ADMIN_TOKEN"])

    def create_token(self, user: str) -> str:
        return run_planloop(self.folder, self.settings, "token", "create", user).strip()
