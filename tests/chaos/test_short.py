"""Short runs of the harness. The limits on time are left to `make chaos`, since a test's machine may be busy."""

import asyncio
import pickle
from collections.abc import Callable
from pathlib import Path

import pytest

from chaos import conversations, figures, many_jobs
from chaos.checks import approvals, branches, comments, notifications, proofs, retries, runs, turns
from chaos.diary import Diary, Retry
from chaos.evidence import Evidence
from chaos.faults import FAULTS, OUTAGES, Strike
from chaos.history import History
from chaos.late_requests import late_requests
from chaos.merge_proxy import MergeRequest
from rig import Json
from rig.forge_proxy import Creation

# These take too long, as does a second frozen worker.
SHORT_FAULTS = [name for name in FAULTS if name not in (*OUTAGES, "freeze-before-request")]


@pytest.fixture(scope="module")
def evidence(tmp_path_factory: pytest.TempPathFactory) -> Evidence:
    folder = tmp_path_factory.mktemp("chaos")
    return asyncio.run(conversations.run(folder, count=26, seed=1, faults=SHORT_FAULTS, rounds=1))


def test_nothing_is_lost_or_doubled_under_every_fault(evidence: Evidence) -> None:
    report = conversations.judge(evidence)
    print(report)
    assert not any(report.breaches.values())
    assert report.figures["pull requests"] == 26
    assert report.figures["repairs"] == 9
    assert report.figures["questions of runs"] > 0
    assert report.figures["pull requests left open for their proof"] == 13
    assert report.figures["restarts from a checkpoint"] > 0
    assert report.figures["tasks of the ACP agent"] == 4
    assert report.figures["steered tasks"] == 8
    assert report.figures["follow-ups from late steering"] > 0
    assert report.figures["updates"] == 5
    assert report.figures["resolved conflicts"] == 2
    assert report.figures["merges through planloop"] == 5
    assert report.figures["merges that a push overtook"] == 2
    assert report.figures["attempts that the webhook failed"] > 0
    assert report.figures["users' retries after a refusal"]
    assert {strike.name for strike in evidence.strikes} == set(SHORT_FAULTS)


def copied(evidence: Evidence) -> Evidence:
    """Several times faster than `deepcopy`."""
    return pickle.loads(pickle.dumps(evidence))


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
    found = first_comments(evidence)
    excused = late_requests(evidence, evidence.comment_requests, approvals.first_id(found[0]["body"]))
    found += [found[0]] * (len(excused) + 1)


def lose_a_comment(evidence: Evidence) -> None:
    found = first_comments(evidence)
    found[:] = [comment for comment in found if comment["body"] != found[0]["body"]]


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
    return next(run for of_task in evidence.runs.values() for run in of_task if run["kind"] == "prove")


def number_a_proof_as_a_run(evidence: Evidence) -> None:
    first_proof(evidence)["number"] += 1


def give_a_proof_a_model(evidence: Evidence) -> None:
    first_proof(evidence)["rounds"] = 1


def lose_a_saved_tick(evidence: Evidence) -> None:
    _, restart = next(runs.restarts_from_checkpoints(evidence))
    restart["ticks"] = []


def task_with(evidence: Evidence, habit: str) -> tuple[Diary, Json, History]:
    diary, task = next((diary, task) for diary, task in evidence.owned_tasks() if getattr(diary, habit))
    return diary, task, evidence.histories[task["repo"]]


def store_steering_twice(evidence: Evidence) -> None:
    diary, task, _ = task_with(evidence, "steering")
    evidence.trail["backlog"][task["id"]] += [{"content": []}, {"content": [{"text": diary.steering[0]}]}]


def never_store_steering(evidence: Evidence) -> None:
    _, task, _ = task_with(evidence, "steering")
    evidence.trail["backlog"][task["id"]].clear()


def keep_steering_from_the_model(evidence: Evidence) -> None:
    diary, _, _ = task_with(evidence, "steering")
    evidence.heard.remove(diary.steering[0])


def lose_the_agents_work(evidence: Evidence) -> None:
    _, task, history = task_with(evidence, "agent")
    history.by_agent -= history.of_branch(task["branch"])


def give_a_run_to_another_agent(evidence: Evidence) -> None:
    _, task, _ = task_with(evidence, "agent")
    evidence.runs[task["id"]].append({"implementer": {"agent": "builtin"}})


def leave_an_acp_task_failed(evidence: Evidence) -> None:
    _, task, _ = task_with(evidence, "agent")
    task["status"] = "failed"


def force_a_push(evidence: Evidence) -> None:
    _, task, history = task_with(evidence, "base_pushes")
    heads = history.heads[task["branch"]]
    heads.append(heads[0])


def merge_the_base_twice(evidence: Evidence) -> None:
    diary, task, history = task_with(evidence, "base_pushes")
    heads = history.heads[task["branch"]]
    history.parents["1" * 40] = [heads[-1], diary.base_pushes[0]]
    heads.append("1" * 40)


def skip_an_update(evidence: Evidence) -> None:
    _, task, history = task_with(evidence, "base_pushes")
    del history.heads[task["branch"]][1:]


def merge_another_commit(evidence: Evidence) -> None:
    _, task, _ = task_with(evidence, "named")
    evidence.pulls()[task["repo"], task["pr_number"]]["merge"]["head"] = "1" * 40


def merge_twice(evidence: Evidence) -> None:
    _, task, history = task_with(evidence, "named")
    history.heads[task["base_branch"]].append("1" * 40)


def ask_to_merge_whatever_is_there(evidence: Evidence) -> None:
    _, task, _ = task_with(evidence, "named")
    evidence.merge_requests.append(MergeRequest(task["repo"], task["pr_number"], None))


def lose_a_notification(evidence: Evidence) -> None:
    lost = evidence.notifications[0]["id"]
    evidence.notifications = [sent for sent in evidence.notifications if sent["id"] != lost]


def give_up_on_an_overloaded_model(evidence: Evidence) -> None:
    evidence.diaries[0].retries.append(Retry("turn", "The model answered 529."))


def fail_a_task_over_a_bad_gateway(evidence: Evidence) -> None:
    evidence.diaries[0].events.append({"type": "task_updated", "task": {"status": "failed", "error": "502"}})


def fail_a_consent_check_that_was_not_refused(evidence: Evidence) -> None:
    evidence.diaries[0].retries.append(Retry("consent", "The check could not be made."))


@pytest.mark.parametrize(
    ("damage", "check"),
    [
        (lose_a_message, turns.messages_are_stored_once_and_answered),
        (show_an_event_twice, turns.clients_saw_each_event_once_in_order),
        (open_a_second_session, turns.one_active_session_at_a_time),
        (write_without_the_lease, turns.one_turn_at_a_time),
        (open_a_second_pull_request, approvals.one_issue_task_and_pull_request_for_each_approval),
        (repeat_a_comment, comments.one_comment_for_each_later_run_and_question),
        (lose_a_comment, comments.one_comment_for_each_later_run_and_question),
        (comment_for_no_reason, comments.one_comment_for_each_later_run_and_question),
        (leave_a_proof_pending, proofs.each_open_pull_request_has_its_proof),
        (move_a_proved_head, proofs.each_open_pull_request_has_its_proof),
        (prove_without_a_sandbox, proofs.each_open_pull_request_has_its_proof),
        (leave_a_status_pending, proofs.each_open_pull_request_has_its_proof),
        (number_a_proof_as_a_run, proofs.proofs_follow_runs_and_do_no_work),
        (give_a_proof_a_model, proofs.proofs_follow_runs_and_do_no_work),
        (lose_a_saved_tick, runs.a_restarted_run_has_its_checkpoints_ticks),
        (store_steering_twice, runs.steering_is_stored_once_and_not_lost),
        (never_store_steering, runs.steering_is_stored_once_and_not_lost),
        (keep_steering_from_the_model, runs.steering_is_stored_once_and_not_lost),
        (lose_the_agents_work, runs.an_acp_task_ends_like_any_other),
        (give_a_run_to_another_agent, runs.an_acp_task_ends_like_any_other),
        (leave_an_acp_task_failed, runs.an_acp_task_ends_like_any_other),
        (force_a_push, branches.a_branch_only_moves_forward),
        (merge_the_base_twice, branches.an_update_makes_at_most_one_merge_commit),
        (skip_an_update, branches.an_update_makes_at_most_one_merge_commit),
        (merge_another_commit, branches.a_merge_is_of_the_named_commit_and_happens_once),
        (merge_twice, branches.a_merge_is_of_the_named_commit_and_happens_once),
        (ask_to_merge_whatever_is_there, branches.a_merge_is_of_the_named_commit_and_happens_once),
        (lose_a_notification, notifications.each_inbox_item_reaches_the_target),
        (give_up_on_an_overloaded_model, retries.a_passing_fault_needs_no_retry),
        (fail_a_task_over_a_bad_gateway, retries.a_passing_fault_needs_no_retry),
        (fail_a_consent_check_that_was_not_refused, retries.a_passing_fault_needs_no_retry),
    ],
)
def test_the_checker_notices_damage(evidence: Evidence, damage: Callable[[Evidence], None], check: Callable) -> None:
    damaged = copied(evidence)
    damage(damaged)
    assert len(list(check(damaged))) == len(list(check(evidence))) + 1


@pytest.mark.parametrize(
    ("arrived", "figure"),
    [(9.9, "sent under a lease and held up on their way"), (23.1, "sent after the lease had lapsed")],
)
def test_a_duplicate_is_counted_by_when_its_request_left(evidence: Evidence, arrived: float, figure: str) -> None:
    session = "11111111-1111-1111-1111-111111111111"
    damaged = copied(evidence)
    damaged.strikes.append(Strike("freeze-worker", began=10, ended=23, victim="worker-0.1"))
    damaged.trail["filing"][session] = [
        {"what": "take", "process": "worker-0.1", "at": 9},
        {"what": "release", "process": "worker-1.1", "at": 20},
    ]
    damaged.issue_requests["worker-0"].append(Creation(arrived, session))
    damaged.forge.append({"repo": "chaos/repo-0", "number": 1000, "body": session, "state": "closed", "pull": None})

    expected = figures.duplicates(evidence)
    expected[f"closed duplicate issues, {figure}"] += 1
    assert figures.duplicates(damaged) == expected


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
