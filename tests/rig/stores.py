"""A Postgres and a Redis on loopback, which can be stopped and started again. Postgres keeps its durability."""

import os
import pwd
import shutil
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import psycopg
import redis
from psycopg.rows import DictRow, dict_row

from .process import Process, free_port, run
from .waiting import wait_for

Database = psycopg.Connection[DictRow]


def connect(url: str) -> Database:
    return psycopg.connect(
        url, autocommit=True, row_factory=dict_row, connect_timeout=5, options="-c statement_timeout=120s"
    )


def number(database: Database, query: str, *values: object) -> float:
    """The one value that a query gives."""
    [row] = database.execute(query, values or None).fetchall()
    [value] = row.values()
    return float(value)


def postgres_programs() -> Path:
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if installed := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(installed, key=lambda path: float(path.parts[-3])).parent
    raise FileNotFoundError("initdb is missing: install Postgres, as `make build` does")


class Stores:
    postgres: Process
    redis_server: Process

    def __init__(self, logs: Path) -> None:
        self.logs = logs
        self.postgres_port, self.redis_port = free_port(), free_port()
        self.redis_url = f"redis://127.0.0.1:{self.redis_port}"
        self.redis: Any = redis.Redis("127.0.0.1", self.redis_port, socket_timeout=10)
        with ExitStack() as stack:
            # Not under `logs`, which Postgres's own account may not be allowed to enter.
            self.data = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="planloop-postgres-")))
            self.account: dict[str, Any] = {}
            if os.geteuid() == 0:
                owner = pwd.getpwnam("postgres")
                os.chown(self.data, owner.pw_uid, owner.pw_gid)
                self.account = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
            options = ["--username=planloop", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
            run([postgres_programs() / "initdb", "-D", self.data, *options], self.data, **self.account)
            stack.callback(self.stop)
            self.start_postgres()
            self.start_redis()
            self.cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def stop(self) -> None:
        self.redis.close()
        if hasattr(self, "redis_server"):
            self.redis_server.kill()
        if hasattr(self, "postgres"):
            self.postgres.stop(signal.SIGQUIT)

    def start_postgres(self) -> None:
        command = [str(postgres_programs() / "postgres"), "-D", str(self.data), "-p", str(self.postgres_port)]
        options = ["-h", "127.0.0.1", "-k", "", "-c", "max_connections=200"]
        self.postgres = Process("postgres", command + options, self.logs, **self.account)
        self.postgres.wait_for_line(".*ready to accept connections")

    def start_redis(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        self.redis_server = Process("redis", command, self.logs)
        wait_for("Redis to start", lambda: "Ready to accept" in self.redis_server.output(), 30, 0.02)

    def url(self, database: str) -> str:
        return f"postgres://planloop@127.0.0.1:{self.postgres_port}/{database}?sslmode=disable"

    def new_database(self, name: str) -> dict[str, str]:
        """Returns the settings that point a server at it."""
        with connect(self.url("postgres")) as admin:
            admin.execute(f'CREATE DATABASE "{name}"')
        return {"DATABASE_URL": self.url(name), "REDIS_URL": self.redis_url}
