"""Short runs of the harness. The limits on time are left to `make chaos`, since a test's machine may be busy."""

import asyncio
import copy
from collections.abc import Callable
from pathlib import Path

import pytest

from chaos import checker, conversations, many_jobs
from chaos.evidence import Evidence
from chaos.faults import FAULTS
from rig import Json


@pytest.fixture(scope="module")
def evidence(tmp_path_factory: pytest.TempPathFactory) -> Evidence:
    return asyncio.run(conversations.run(tmp_path_factory.mktemp("chaos"), count=26, seed=1, rounds=1))


def test_nothing_is_lost_or_doubled_under_every_fault(evidence: Evidence) -> None:
    report = conversations.judge(evidence)
    print(report)
    assert not any(report.breaches.values())
    assert report.figures["pull requests"] == 26
    assert report.figures["repairs"] == 9
    assert report.figures["questions of runs"] > 0
    assert report.figures["pull requests left open for their proof"] == 13
    assert report.figures["restarts from a checkpoint"] > 0
    assert {strike.name for strike in evidence.strikes} == FAULTS.keys()


def first(groups: dict[str, list[Json]]) -> list[Json]:
    return next(iter(groups.values()))


def lose_a_message(evidence: Evidence) -> None:
    evidence.diaries[0].acknowledged.append(("lost", "Hello.", 1000))


def show_an_event_twice(evidence: Evidence) -> None:
    evidence.diaries[0].events.insert(0, evidence.diaries[0].events[0])


def open_a_second_session(evidence: Evidence) -> None:
    first(evidence.trail["session"]).insert(0, {"what": "open"})


def write_without_the_lease(evidence: Evidence) -> None:
    first(evidence.trail["turn"]).insert(1, {"what": "step", "process": "gateway-9.1"})


def open_a_second_pull_request(evidence: Evidence) -> None:
    evidence.forge.append(next(issue for issue in evidence.forge if issue["pull"]) | {"number": 1000})


def first_comments(evidence: Evidence) -> list[Json]:
    return next(issue["comments"] for issue in evidence.forge if issue["pull"] and issue["comments"])


def repeat_a_comment(evidence: Evidence) -> None:
    comments = first_comments(evidence)
    excused = checker.late_requests(evidence, evidence.comment_requests, checker.first_id(comments[0]["body"]))
    comments += [comments[0]] * (excused + 1)


def lose_a_comment(evidence: Evidence) -> None:
    comments = first_comments(evidence)
    comments[:] = [comment for comment in comments if comment["body"] != comments[0]["body"]]


def comment_for_no_reason(evidence: Evidence) -> None:
    first_comments(evidence).append({"body": "Hello."})


def leave_a_proof_pending(evidence: Evidence) -> None:
    evidence.left_open[0].proof["state"] = "pending"


def move_a_proved_head(evidence: Evidence) -> None:
    evidence.left_open[0].head = "0" * 40


def prove_without_a_sandbox(evidence: Evidence) -> None:
    evidence.left_open[0].tried.clear()


def leave_a_status_pending(evidence: Evidence) -> None:
    evidence.left_open[0].statuses = [None]


def first_proof(evidence: Evidence) -> Json:
    return next(run for runs in evidence.runs.values() for run in runs if run["kind"] == "prove")


def number_a_proof_as_a_run(evidence: Evidence) -> None:
    first_proof(evidence)["number"] += 1


def give_a_proof_a_model(evidence: Evidence) -> None:
    first_proof(evidence)["rounds"] = 1


def lose_a_saved_tick(evidence: Evidence) -> None:
    _, restart = next(checker.restarts_from_checkpoints(evidence))
    restart["ticks"] = []


@pytest.mark.parametrize(
    ("damage", "check"),
    [
        (lose_a_message, checker.messages_are_stored_once_and_answered),
        (show_an_event_twice, checker.clients_saw_each_event_once_in_order),
        (open_a_second_session, checker.one_active_session_at_a_time),
        (write_without_the_lease, checker.one_turn_at_a_time),
        (open_a_second_pull_request, checker.one_issue_task_and_pull_request_for_each_approval),
        (repeat_a_comment, checker.one_comment_for_each_repair_and_question),
        (lose_a_comment, checker.one_comment_for_each_repair_and_question),
        (comment_for_no_reason, checker.one_comment_for_each_repair_and_question),
        (leave_a_proof_pending, checker.each_open_pull_request_has_its_proof),
        (move_a_proved_head, checker.each_open_pull_request_has_its_proof),
        (prove_without_a_sandbox, checker.each_open_pull_request_has_its_proof),
        (leave_a_status_pending, checker.each_open_pull_request_has_its_proof),
        (number_a_proof_as_a_run, checker.proofs_follow_runs_and_do_no_work),
        (give_a_proof_a_model, checker.proofs_follow_runs_and_do_no_work),
        (lose_a_saved_tick, checker.a_restarted_run_has_its_checkpoints_ticks),
    ],
)
def test_the_checker_notices_damage(evidence: Evidence, damage: Callable[[Evidence], None], check: Callable) -> None:
    damaged = copy.deepcopy(evidence)
    damage(damaged)
    assert len(list(check(damaged))) == len(list(check(evidence))) + 1


def test_the_checker_reports_duplicates_without_the_look_up(tmp_path: Path) -> None:
    run = conversations.run(tmp_path, count=2, seed=1, faults=["forge-after"], look_up=False, rounds=1)
    report = conversations.judge(asyncio.run(run))
    print(report)
    failed = {guarantee: found for guarantee, found in report.breaches.items() if found}
    duplicates = failed.pop("Each approval made one issue, task and pull request")
    assert all("duplicate issues" in breach for breach in duplicates)
    assert list(failed) == ["No open issue lacks an approval"]


def test_more_jobs_at_once_than_apalis_can_hold(tmp_path: Path) -> None:
    report = asyncio.run(many_jobs.run(tmp_path, count=8_500))
    print(report)
    assert report.passed
