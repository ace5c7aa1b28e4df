"""Postgres and Redis outside the cluster, where Pods can reach them."""

import shutil
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rig import Process, run

from .network import HOST

PASSWORD = "test-store-password"
# Postgres refuses to run as root.
NOBODY: dict[str, Any] = {"user": 65534, "group": 65534, "extra_groups": []}


@contextmanager
def running_stores(folder: Path) -> Iterator[dict[str, str]]:
    """Gives their settings."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    folder.mkdir()
    shutil.chown(folder, NOBODY["user"])
    (folder / "password").write_text(PASSWORD)
    setup = ["--username", "planloop", "--pwfile", "password", "--encoding", "UTF8", "--no-sync"]
    run([programs / "initdb", *setup, "data"], folder, **NOBODY)
    (folder / "data/pg_hba.conf").write_text("host all all all scram-sha-256\n")
    (folder / "redis.conf").write_text(f'bind {HOST}\nrequirepass {PASSWORD}\nsave ""\n')
    with ExitStack() as stack:
        options = ["-D", "data", "-h", HOST, "-k", "", "-F", "-N", "200"]
        postgres = Process("postgres", [programs / "postgres", *options], folder, **NOBODY)
        stack.callback(postgres.stop, signal.SIGINT)
        redis = stack.enter_context(Process("redis", ["redis-server", "redis.conf"], folder))
        postgres.wait_for_line(".*ready to accept connections")
        redis.wait_for_line(".*Ready to accept connections.*")
        yield {
            "DATABASE_URL": f"postgres://planloop:{PASSWORD}@{HOST}/postgres",
            "REDIS_URL": f"redis://:{PASSWORD}@{HOST}",
        }
