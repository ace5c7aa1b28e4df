"""The second sandbox."""

from collections.abc import Iterator

from ..evidence import Evidence
from ..open_pulls import OpenPull


def lack_of_proof(pull: OpenPull) -> str | None:
    """The stand-in model's work is sound, so a proof may fail only for want of a sandbox that lasts."""
    proof = pull.proof or {}
    if proof.get("commit") != pull.head or proof["state"] != ("failed" if proof["error"] else "passed"):
        return f"its proof is {pull.proof}"
    if pull.head not in pull.tried:
        return "no sandbox tried that commit"
    if pull.statuses != ["error" if proof["error"] else "success"]:
        return f"its proof has {proof['state']}, but the forge shows {pull.statuses}"
    return None


def each_open_pull_request_has_its_proof(evidence: Evidence) -> Iterator[str]:
    for pull in evidence.left_open:
        if lack := lack_of_proof(pull):
            yield f"{pull.repo}#{pull.number} is at {pull.head}, and {lack}"


def proofs_follow_runs_and_do_no_work(evidence: Evidence) -> Iterator[str]:
    for task, runs in evidence.runs.items():
        number = 0
        for run in runs:
            is_proof = run["kind"] == "prove"
            number += not is_proof
            if run["number"] != number:
                yield f"task {task}: {run['id']} ({run['kind']}) has the number {run['number']}, not {number}"
            if is_proof and (run["rounds"] or run["has_work"]):
                yield f"task {task}: the proof {run['id']} called the model or saved work"
