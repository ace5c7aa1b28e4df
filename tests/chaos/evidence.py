"""All that the checker goes by: the tables, the forge, and what the clients and the faults noted themselves."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rig import Json
from rig.forge_proxy import Creation

from .cluster import Cluster
from .diary import Diary
from .faults import Strike
from .history import History, read_history
from .merge_proxy import MergeRequest
from .open_pulls import OpenPull

UNFINISHED = """
    SELECT format('conversation %s still owes a turn', id) AS what FROM conversations
        WHERE in_turn OR asked_seq > read_seq
    UNION ALL SELECT format('session %s is still %s', id, phase) FROM sessions WHERE status = 'active'
    UNION ALL SELECT format('task %s is still %s', id, status) FROM tasks WHERE status <> 'completed'
    UNION ALL SELECT format('run %s (%s) is still %s', id, kind, state) FROM runs WHERE state <> 'ended'
    UNION ALL SELECT format('job %s (%s) is still %s: %s', id, kind, state, errors -> -1) FROM jobs
        WHERE state IN ('queued', 'running')"""
TASKS = """
    SELECT id::text, conversation_id::text, session_id::text, status, repo, issue_number, base_branch, branch,
        pr_number, backlog FROM tasks"""
REPLIES = """
    SELECT runs.id::text, kind, branch FROM runs JOIN tasks ON tasks.id = task_id
    WHERE kind IN ('repair', 'resolve', 'follow_up') AND outcome IN ('delivered', 'no_change') AND EXISTS (
        SELECT FROM runs first WHERE task_id = tasks.id AND outcome = 'delivered' AND number < runs.number
    )"""
RUNS = """
    SELECT id::text, task_id::text, kind, number, rounds, implementer,
        EXISTS (SELECT FROM run_work WHERE run_id = id) AS has_work
    FROM runs ORDER BY created_at, kind = 'prove'"""
TRAILS = ("turn", "job", "filing", "session", "approval", "run", "backlog", "inbox")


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
    # The runs that owe the pull request a comment, each with its task's `branch`.
    replies: list[Json]
    # Issues and pull requests, each with its `repo`.
    forge: list[Json]
    # By repository.
    histories: dict[str, History]
    # As they were just before the harness merged them.
    left_open: list[OpenPull]
    # By worker.
    issue_requests: dict[str, list[Creation]]
    comment_requests: dict[str, list[Creation]]
    merge_requests: list[MergeRequest]
    # The steering that a run's model was sent.
    heard: set[str]
    # The requests for a consent check that the model refused.
    refused_consents: list[str]
    # What the webhook accepted, and how many attempts it failed.
    notifications: list[Json]
    failed_notifications: int
    unfinished: list[str]
    # The processes that ended without being killed.
    exits: list[str]

    def owned_tasks(self) -> list[tuple[Diary, Json]]:
        tasks = grouped(self.tasks, "conversation_id")
        return [(diary, task) for diary in self.diaries for task in tasks[diary.conversation]]

    def pulls(self) -> dict[tuple[str, int], Json]:
        """By repository and number."""
        return {(issue["repo"], issue["number"]): issue["pull"] for issue in self.forge if issue["pull"]}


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
        tasks = database.execute(TASKS).fetchall()
        runs = grouped(database.execute(RUNS), "task_id")
        replies = database.execute(REPLIES).fetchall()
    return Evidence(
        diaries=diaries,
        strikes=[strike for strike in strikes if strike.began],
        events={key: [json.loads(row["body"]) | {"seq": row["seq"]} for row in rows] for key, rows in events.items()},
        trail={kind: grouped(trail[kind], "subject") for kind in TRAILS},
        tasks=tasks,
        runs=runs,
        replies=replies,
        forge=[issue | {"repo": repo} for repo in repos for issue in cluster.standins.issues(repo)],
        histories={repo: read_history(cluster.standins, repo) for repo in repos},
        left_open=left_open,
        issue_requests={node.name: proxy.issue_requests for node, proxy in cluster.proxies.items()},
        comment_requests={node.name: proxy.comment_requests for node, proxy in cluster.proxies.items()},
        merge_requests=[request for proxy in cluster.proxies.values() for request in proxy.merge_requests],
        heard=cluster.model.heard,
        refused_consents=cluster.model.refused_consents,
        notifications=cluster.webhook.accepted,
        failed_notifications=cluster.webhook.failed,
        unfinished=unfinished(cluster),
        exits=cluster.exited(),
    )
