"""The open pull requests, each with what the forge and the tables say of its proof."""

from dataclasses import dataclass

from rig import Json, Standins, checked, run

from .cluster import Cluster

PROOFS = """
    SELECT branch, proof, ARRAY(
        SELECT base_commit FROM runs WHERE task_id = tasks.id AND kind = 'prove' AND outcome <> 'cancelled'
    ) AS tried FROM tasks"""


@dataclass
class OpenPull:
    repo: str
    number: int
    # As git on the forge has it.
    head: str
    # The conclusions of the proof's commit statuses for that head.
    statuses: list[str | None]
    # Its task's.
    proof: Json
    # The commits on which a proof of its task came to an end.
    tried: list[str]


def heads(standins: Standins, repo: str) -> dict[str, str]:
    """By branch."""
    url = standins.url.replace("://", f"://git:{standins.settings()['GITHUB_TOKEN']}@")
    lines = run(["git", "ls-remote", "--heads", f"{url}/{repo}.git"], standins.folder).splitlines()
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, lines)}


def open_pulls(cluster: Cluster, repos: list[str]) -> list[OpenPull]:
    with cluster.database() as database:
        tasks = {task["branch"]: task for task in database.execute(PROOFS)}
    found = []
    for repo in repos:
        forge = checked(cluster.standins.http.get(f"/forge/repos/{repo}"))
        statuses = [check for check in forge["checks"] if check["name"] == "planloop/proof"]
        commits = heads(cluster.standins, repo)
        for issue in forge["issues"]:
            if issue["pull"] and issue["state"] == "open":
                branch = issue["pull"]["head"]
                head, task = commits[branch], tasks.get(branch, {"proof": None, "tried": []})
                shown = [status["conclusion"] for status in statuses if status["commit"] == head]
                found.append(OpenPull(repo, issue["number"], head, shown, task["proof"], task["tried"]))
    return found
