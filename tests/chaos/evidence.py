"""All that the checker goes by: the tables, the forge, and what the clients and the faults noted themselves."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rig import Json
from rig.forge_proxy import Creation

from .client import Diary
from .cluster import Cluster
from .faults import Strike
from .open_pulls import OpenPull

UNFINISHED = """
    SELECT format('conversation %s still owes a turn', id) AS what FROM conversations
        WHERE in_turn OR asked_seq > read_seq
    UNION ALL SELECT format('session %s is still %s', id, phase) FROM sessions WHERE status = 'active'
    UNION ALL SELECT format('task %s is still %s', id, status) FROM tasks WHERE status <> 'completed'
    UNION ALL SELECT format('run %s (%s) is still %s', id, kind, state) FROM runs WHERE state <> 'ended'
    UNION ALL SELECT format('job %s (%s) is still %s: %s', id, kind, state, errors -> -1) FROM jobs
        WHERE state IN ('queued', 'running')"""
REPAIRS = """
    SELECT runs.id::text, branch FROM runs JOIN tasks ON tasks.id = task_id
    WHERE kind = 'repair' AND outcome IN ('delivered', 'no_change')"""
RUNS = """
    SELECT id::text, task_id::text, kind, number, rounds, EXISTS (SELECT FROM run_work WHERE run_id = id) AS has_work
    FROM runs ORDER BY created_at, kind = 'prove'"""


@dataclass
class Evidence:
    diaries: list[Diary]
    strikes: list[Strike]
    # By conversation.
    events: dict[str, list[Json]]
    # By kind and subject, oldest first.
    trail: dict[str, dict[str, list[Json]]]
    tasks: list[Json]
    # By task, oldest first. Proofs are among them.
    runs: dict[str, list[Json]]
    # The repairs that came to a result, each with its task's `branch`.
    repairs: list[Json]
    # Issues and pull requests, each with its `repo`.
    forge: list[Json]
    # As they were just before the harness merged them.
    left_open: list[OpenPull]
    # By worker.
    issue_requests: dict[str, list[Creation]]
    comment_requests: dict[str, list[Creation]]
    unfinished: list[str]
    # The processes that ended without being killed.
    exits: list[str]


def grouped(rows: Iterable[Json], key: str) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for row in rows:
        groups[str(row[key])].append(row)
    return groups


def unfinished(cluster: Cluster) -> list[str]:
    with cluster.database() as database:
        return [row["what"] for row in database.execute(UNFINISHED)]


def gather(
    cluster: Cluster, repos: list[str], diaries: list[Diary], strikes: list[Strike], left_open: list[OpenPull]
) -> Evidence:
    with cluster.database() as database:
        events = grouped(database.execute("SELECT * FROM events ORDER BY conversation_id, seq"), "conversation_id")
        trail = grouped(database.execute("SELECT * FROM chaos.trail ORDER BY id"), "kind")
        tasks = database.execute("SELECT session_id::text, repo, issue_number, branch, pr_number FROM tasks").fetchall()
        runs = grouped(database.execute(RUNS), "task_id")
        repairs = database.execute(REPAIRS).fetchall()
    return Evidence(
        diaries=diaries,
        strikes=[strike for strike in strikes if strike.began],
        events={key: [json.loads(row["body"]) | {"seq": row["seq"]} for row in rows] for key, rows in events.items()},
        trail={kind: grouped(trail[kind], "subject") for kind in ("turn", "job", "session", "approval", "run")},
        tasks=tasks,
        runs=runs,
        repairs=repairs,
        forge=[issue | {"repo": repo} for repo in repos for issue in cluster.standins.issues(repo)],
        left_open=left_open,
        issue_requests={node.name: proxy.issue_requests for node, proxy in cluster.proxies.items()},
        comment_requests={node.name: proxy.comment_requests for node, proxy in cluster.proxies.items()},
        unfinished=unfinished(cluster),
        exits=cluster.exited(),
    )
