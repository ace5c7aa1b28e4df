"""The guarantees, each with its check."""

from collections.abc import Callable, Iterator

from .checks import approvals, branches, comments, notifications, proofs, retries, runs, turns
from .evidence import Evidence


def nothing_is_stuck(evidence: Evidence) -> Iterator[str]:
    yield from (f"{diary.conversation}: {diary.gave_up}" for diary in evidence.diaries if diary.gave_up)
    yield from evidence.unfinished


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "Every acknowledged message is stored once and answered": turns.messages_are_stored_once_and_answered,
    "Every client saw each event once, in order": turns.clients_saw_each_event_once_in_order,
    "No conversation had two active sessions": turns.one_active_session_at_a_time,
    "No conversation had two turns at once": turns.one_turn_at_a_time,
    "Each approval made one issue, task and pull request": approvals.one_issue_task_and_pull_request_for_each_approval,
    "Each later run and each question of a run made one comment": comments.one_comment_for_each_later_run_and_question,
    "No open issue lacks an approval": approvals.no_open_issue_lacks_an_approval,
    "Each open pull request's head ends with a finished proof": proofs.each_open_pull_request_has_its_proof,
    "Each proof follows a run, and has no model and no work": proofs.proofs_follow_runs_and_do_no_work,
    "A restarted run has the ticks of its checkpoint": runs.a_restarted_run_has_its_checkpoints_ticks,
    "Steering is stored once, and reaches a run or stays with the task": runs.steering_is_stored_once_and_not_lost,
    "An ACP task ends like any other": runs.an_acp_task_ends_like_any_other,
    "A branch only moves forward": branches.a_branch_only_moves_forward,
    "An update makes at most one merge commit": branches.an_update_makes_at_most_one_merge_commit,
    "A merge is of the named commit, and happens once": branches.a_merge_is_of_the_named_commit_and_happens_once,
    "Each inbox item reaches the target at least once": notifications.each_inbox_item_reaches_the_target,
    "A fault that passes within a minute needs no user's retry": retries.a_passing_fault_needs_no_retry,
    "Nothing is stuck": nothing_is_stuck,
    "No process exited by itself": lambda evidence: iter(evidence.exits),
}
