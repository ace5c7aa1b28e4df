"""Following a task that has a pull request, through planloop's API."""

from gitea.repository import Repository
from rig import Api, Json, Standins, wait_for


def task_under_review(api: Api, repo: Repository) -> Json:
    return api.wait_for_task(api.approved_task(repo.url)["id"], "under_review")


def runs(api: Api, task: Json) -> list[Json]:
    return list(api.get(f"/tasks/{task['id']}/progress")["runs"])


def wait_for_run(api: Api, task: Json, number: int) -> Json:
    """Returns the run once its result is delivered and the task is under review again."""

    def delivered(_: Json) -> bool:
        return [run["outcome"] for run in runs(api, task)] == ["delivered"] * number

    api.wait_for_task(task["id"], "under_review", delivered)
    return runs(api, task)[-1]


def wait_for_checks(api: Api, task: Json, state: str) -> None:
    api.wait_for_task(task["id"], "under_review", lambda now: now["checks"] == state)


def wait_for_a_whole_poll(api: Api, repo: Repository, task: Json) -> None:
    """Returns once all that is now on the pull request has been read, or has started a run."""
    before = len(runs(api, task))

    def wait_for_a_poll(status: str, checks: str) -> None:
        repo.set_status(repo.head(task), status)
        wait_for(
            "a verdict or a run", lambda: api.task(task["id"])["checks"] == checks or len(runs(api, task)) > before
        )

    # Checks are judged only by a poll that finds no feedback to address. The first may have begun already.
    wait_for_a_poll("success", "passed")
    wait_for_a_poll("pending", "pending")


def last_assignment(standins: Standins) -> str:
    """What the model was told at the start of the newest run."""
    requests = [request for request in standins.model_requests() if request["role"] == "runner"]
    return str(requests[-1]["messages"][0]["text"])
