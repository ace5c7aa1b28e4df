"""A run's checkpoints, its steering and its agent."""

import itertools
from collections.abc import Iterator

from rig import Json

from ..evidence import Evidence


def restarts_from_checkpoints(evidence: Evidence) -> Iterator[tuple[Json, Json]]:
    """The trail's rows for a checkpoint, and for a restart at which it was the latest."""
    for rows in evidence.trail["run"].values():
        saved = None
        for row in rows:
            if row["what"] == "save":
                saved = row
            elif saved:
                yield saved, row


def a_restarted_run_has_its_checkpoints_ticks(evidence: Evidence) -> Iterator[str]:
    for saved, restart in restarts_from_checkpoints(evidence):
        if restart["ticks"] != saved["ticks"]:
            yield f"run {saved['subject']} saved the steps {saved['ticks']}, and went on with {restart['ticks']}"


def copies(backlog: list[Json], text: str) -> int:
    return sum(entry.get("text") == text for entry in backlog)


def steering_is_stored_once_and_not_lost(evidence: Evidence) -> Iterator[str]:
    for diary, task in evidence.owned_tasks():
        for text in diary.steering:
            held = [0, *(copies(row["content"], text) for row in evidence.trail["backlog"][task["id"]])]
            stored = sum(max(after - before, 0) for before, after in itertools.pairwise(held))
            if stored != 1:
                yield f"task {task['id']}: its steering was stored {stored} times"
            if text not in evidence.heard and not copies(task["backlog"], text):
                yield f"task {task['id']}: its steering reached no run's model, and the task no longer has it"


def an_acp_task_ends_like_any_other(evidence: Evidence) -> Iterator[str]:
    """Every other check holds for these tasks too. This one shows that the agent did them, and no others."""
    pulls = evidence.pulls()
    for diary, task in evidence.owned_tasks():
        history = evidence.histories[task["repo"]]
        has_its_work = bool(history.by_agent & history.of_branch(task["branch"]))
        if has_its_work != bool(diary.agent):
            yield f"task {task['id']} is for {diary.agent or 'builtin'}, but its branch is not that agent's work"
        agents = {run["implementer"]["agent"] for run in evidence.runs[task["id"]] if run["implementer"]}
        if agents != {diary.agent or "builtin"}:
            yield f"task {task['id']} is for {diary.agent or 'builtin'}, but its runs were by {sorted(agents)}"
        is_merged = pulls.get((task["repo"], task["pr_number"]), {}).get("merged")
        if diary.agent and not (is_merged and task["status"] == "completed"):
            yield f"task {task['id']} of {diary.agent} is {task['status']}, and {'' if is_merged else 'not '}merged"
