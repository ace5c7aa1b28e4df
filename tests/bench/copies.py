"""Fills the tables quickly, with copies of rows that planloop itself wrote."""

from rig.stores import Database

# The copies' ids are made from their number, so that the statements agree without a look-up.
CONVERSATION, SESSION, TASK = (f"md5('{kind}' || n)::uuid" for kind in ("conversation", "session", "task"))
TABLES = {
    "conversations": ("id", f"'id', {CONVERSATION}"),
    "events": ("conversation_id", f"'conversation_id', {CONVERSATION}"),
    "sessions": (
        "conversation_id",
        f"'id', {SESSION}, 'conversation_id', {CONVERSATION}, "
        f"'task_id', CASE WHEN (original).task_id IS NOT NULL THEN {TASK} END",
    ),
    "revisions": ("(SELECT conversation_id FROM sessions WHERE id = session_id)", f"'session_id', {SESSION}"),
    "tasks": ("conversation_id", f"'id', {TASK}, 'conversation_id', {CONVERSATION}, 'session_id', {SESSION}"),
}


def copy_conversation(database: Database, conversation: str, count: int) -> None:
    """Copies a conversation that has one session, with its events, plan and task."""
    for table, (owner, changes) in TABLES.items():
        database.execute(
            f"""INSERT INTO {table} SELECT copy.*
                FROM (SELECT kept AS original FROM {table} kept WHERE {owner} = %s) found, generate_series(1, %s) n,
                    jsonb_populate_record(original, jsonb_build_object({changes})) copy""",
            [conversation, count],
        )


def lengthen(database: Database, conversation: str, events: int) -> None:
    """Repeats a conversation's events until it has this many."""
    values = {"id": conversation, "events": events}
    database.execute(
        """INSERT INTO events (conversation_id, seq, type, body, at)
           SELECT c.id, n, type, body, at FROM conversations c, generate_series(last_seq + 1, %(events)s) n, events e
           WHERE c.id = %(id)s AND conversation_id = c.id AND seq = (n - 1) %% last_seq + 1""",
        values,
    )
    database.execute("UPDATE conversations SET last_seq = %(events)s WHERE id = %(id)s", values)
