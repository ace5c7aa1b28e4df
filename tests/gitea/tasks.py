"""Following a task that has a pull request, through planloop's API."""

from rig import Api, Json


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
