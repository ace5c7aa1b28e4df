"""How a fault finds its moment. It asks Postgres many times a second, so a connection for each would slow the load."""

import threading

import psycopg

from rig.stores import Database, connect, number


class Lookout:
    def __init__(self, url: str) -> None:
        self.url = url
        self.database: Database | None = None
        self.lock = threading.Lock()

    def sees(self, count: str, *values: object) -> bool:
        """Whether the query counts anything. It does not while Postgres is down."""
        with self.lock:
            try:
                self.database = self.database or connect(self.url)
                return number(self.database, count, *values) > 0
            except psycopg.OperationalError:
                self.close()
                return False

    def close(self) -> None:
        if self.database:
            self.database.close()
        self.database = None
