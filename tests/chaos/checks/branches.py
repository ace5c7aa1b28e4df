"""Pushes, updates and merges, as git on the forge has them."""

import itertools
from collections.abc import Iterator

from ..evidence import Evidence


def a_branch_only_moves_forward(evidence: Evidence) -> Iterator[str]:
    for repo, history in evidence.histories.items():
        for branch, heads in history.heads.items():
            for old, new in itertools.pairwise(heads):
                if old not in history.reach(new):
                    yield f"{repo}: {branch} moved from {old} to {new}, which does not hold that"


def an_update_makes_at_most_one_merge_commit(evidence: Evidence) -> Iterator[str]:
    for diary, task in evidence.owned_tasks():
        history = evidence.histories[task["repo"]]
        commits = history.of_branch(task["branch"])
        merges = [commit for commit in commits if len(history.parents.get(commit, [])) > 1]
        if len(merges) > len(diary.base_pushes):
            yield f"{task['branch']} has the merge commits {merges} for {len(diary.base_pushes)} update(s)"
        for pushed in set(diary.base_pushes) - commits:
            yield f"{task['branch']} was to be updated, and lacks {pushed}"


def a_merge_is_of_the_named_commit_and_happens_once(evidence: Evidence) -> Iterator[str]:
    pulls, named = evidence.pulls(), {}
    for diary, task in evidence.owned_tasks():
        key, where = (task["repo"], task["pr_number"]), f"{task['repo']}#{task['pr_number']}"
        named[key] = diary.named
        # The forge has this only for a merge through its API, which none but planloop uses.
        merge = pulls.get(key, {}).get("merge")
        if (merged := [merge["head"]] if merge else []) != diary.named[-1:]:
            yield f"{where}: its user named {diary.named}, and planloop merged {merged}"

        # A base's first entry is its making.
        heads = evidence.histories[task["repo"]].heads[task["base_branch"]][1:]
        moves = [head for head in heads if head not in diary.base_pushes]
        if moves != ([merge["commit"]] if merge else []):
            yield f"{where}: its merge is {merge}, but its base moved to {moves}"

    for request in evidence.merge_requests:
        if request.commit not in named.get((request.repo, request.number), []):
            yield f"{request.repo}#{request.number}: the forge was asked to merge {request.commit}, which nobody named"
