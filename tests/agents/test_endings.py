"""Runs of real agents that stop early end with the true cause.

Where the runner ends the run itself, one agent stands for all.
"""

import psutil
import pytest

from agents.installation import MODEL_CALLS
from agents.search import MODEL_KEY, PLANTED, values_in
from agents.work import ADD_OPTION, PATIENCE, shell
from rig import wait_for


def test_a_spent_budget_keeps_the_work(work):
    work.script(shell(ADD_OPTION), *(shell(f"echo {number}") for number in range(MODEL_CALLS)))
    work.do("start", agent="claude")

    assert_stopped_with_its_work(work, "budget", f"{MODEL_CALLS} model calls")
    assert len(work.requests()) == MODEL_CALLS


def test_a_refused_key_is_not_quoted_to_the_run(work):
    refusal = {"status": 401, "error": f"Incorrect API key provided: {MODEL_KEY}"}
    work.script(shell(ADD_OPTION), *[refusal] * MODEL_CALLS)
    work.do("start", agent="codex")

    assert_stopped_with_its_work(work, "failed", "401: Incorrect API key provided")
    assert values_in(work.traffic()) == {PLANTED}
    assert MODEL_KEY not in work.task()["error"] + work.log()


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_refused_request_is_not_taken_for_the_agents_last_word(agent, work):
    refusal = {"status": 400, "error": "This model has been retired."}
    work.script(shell(ADD_OPTION), *[refusal] * MODEL_CALLS)
    work.do("start", agent=agent)

    assert_stopped_with_its_work(work, "failed", refusal["error"])


def test_cancelling_ends_every_process(work):
    work.script({"text": "Pondering", "hold": True})
    work.do("start", agent="codex")
    wait_for("the held reply to show in the log", lambda: "Pondering" in work.log(), PATIENCE)
    processes, folder = work.sandboxed_processes(), work.run_folder()
    assert any("node_modules" in " ".join(process.cmdline()) for process in processes)

    work.do("cancel")
    wait_for("the sandbox to be gone", lambda: not psutil.wait_procs(processes, 0)[1] and not folder.exists())
    assert [run["outcome"] for run in work.progress()["runs"]] == ["cancelled"]
    assert len(work.requests("agent")) == 1


def assert_stopped_with_its_work(work, outcome, cause):
    task = work.wait_until_idle()
    assert [run["outcome"] for run in work.progress()["runs"]] == [outcome]
    assert cause in task["error"]
    diff = work.api.get(f"/tasks/{work.id}/diff")
    assert task["kept_work"]
    assert "--shout" in diff["diff"]
