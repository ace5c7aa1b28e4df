"""Dumping, loading and reading a release's database."""

import re
from datetime import datetime
from pathlib import Path

from psycopg.sql import SQL, Identifier

from rig import Json, run
from rig.stores import connect, postgres_programs

# Comments name the server's version, and the rest are unknown to some versions from 14 on.
UNPORTABLE = re.compile(r"^(--.*|\\(un)?restrict .*|SET transaction_timeout .*)\n", re.MULTILINE)

PRIMARY_KEYS = """
    SELECT table_name, array_agg(column_name::text ORDER BY ordinal_position) AS columns
    FROM information_schema.table_constraints JOIN information_schema.key_column_usage
        USING (constraint_schema, constraint_name, table_schema, table_name)
    WHERE table_schema = 'public' AND constraint_type = 'PRIMARY KEY'
    GROUP BY table_name
"""
TIME_COLUMNS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'
"""


def dump(url: str, folder: Path) -> str:
    sql = run([postgres_programs() / "pg_dump", "--no-owner", "--no-privileges", url], folder, {"PGTZ": "UTC"})
    return UNPORTABLE.sub("", sql)


def load(url: str, folder: Path, sql: str) -> None:
    options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-"]
    run([postgres_programs() / "psql", *options, url], folder, input=sql, encoding="utf-8")


def primary_keys(url: str) -> dict[str, list[str]]:
    """Each table's key columns."""
    with connect(url) as database:
        return {row["table_name"]: row["columns"] for row in database.execute(PRIMARY_KEYS)}


def rows(url: str, keys: dict[str, list[str]]) -> dict[str, dict[str, Json]]:
    """The rows of the tables in `keys`, by table and then by key."""
    tables = {}
    with connect(url) as database:
        for table, columns in keys.items():
            found = database.execute(SQL("SELECT to_jsonb(t) AS row FROM {} t").format(Identifier(table)))
            values = [each["row"] for each in found]
            tables[table] = {",".join(str(row.get(column)) for column in columns): row for row in values}
    return tables


def migration_checksums(url: str) -> dict[str, str]:
    """The SHA-384 of each migration that has been applied, by its version."""
    with connect(url) as database:
        applied = database.execute("SELECT version, checksum FROM _sqlx_migrations ORDER BY version")
        return {str(row["version"]): row["checksum"].hex() for row in applied}


def move_to_now(url: str, moment: datetime) -> None:
    """Shifts every time so that `moment` is now. Otherwise a run's budget would run out as the recording ages."""
    shift = datetime.now(moment.tzinfo) - moment
    with connect(url) as database:
        for found in database.execute(TIME_COLUMNS).fetchall():
            table, column = Identifier(found["table_name"]), Identifier(found["column_name"])
            database.execute(SQL("UPDATE {0} SET {1} = {1} + %s").format(table, column), [shift])


def renew_link(url: str, code: str) -> None:
    """Gives the recorded sign-in link a known code, and another day. A recording has only its hash."""
    with connect(url) as database:
        renewal = """
            UPDATE tokens SET hash = sha256(%s), expires_at = now() + interval '1 day'
            WHERE kind = 'link' AND user_id = (SELECT id FROM users WHERE name = 'admin')
        """
        database.execute(renewal, [code.encode()])


def hold_turns(url: str) -> None:
    """Leases every conversation to nobody, so that a gateway does not resume the turns that were cut off."""
    with connect(url) as database:
        database.execute("UPDATE conversations SET lease_until = now() + interval '1 day'")
