"""What git itself has recorded of a repository on the forge."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rig import Standins, run

from .acp import AGENT_FILE


@dataclass
class History:
    # By branch: each commit that it has been at, oldest first.
    heads: dict[str, list[str]]
    parents: dict[str, list[str]]
    # The commits that hold work of the outside agent.
    by_agent: set[str]

    def reach(self, commit: str) -> set[str]:
        """The commit and its ancestors."""
        found, waiting = set(), [commit]
        while waiting:
            if (commit := waiting.pop()) not in found:
                found.add(commit)
                waiting += self.parents.get(commit, [])
        return found

    def of_branch(self, branch: str) -> set[str]:
        return self.reach(self.heads[branch][-1]) if self.heads.get(branch) else set()


def git_folder(standins: Standins, repo: str) -> Path:
    return standins.folder / "data" / f"{repo}.git"


def keep_history(standins: Standins, repo: str) -> None:
    """A bare repository has no reflog unless it is asked to."""
    run(["git", "config", "core.logAllRefUpdates", "true"], git_folder(standins, repo))


def read_history(standins: Standins, repo: str) -> History:
    folder = git_folder(standins, repo)
    logs = folder / "logs" / "refs" / "heads"
    heads = defaultdict(list)
    for log in filter(Path.is_file, logs.rglob("*")):
        heads[str(log.relative_to(logs))] = [line.split()[1] for line in log.read_text().splitlines()]

    commits = run(["git", "rev-list", "--all", "--reflog", "--parents"], folder).splitlines()
    by_agent = run(["git", "rev-list", "--all", "--full-history", "--", AGENT_FILE], folder).split()
    return History(heads, {commit: parents for commit, *parents in map(str.split, commits)}, set(by_agent))
