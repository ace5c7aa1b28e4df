"""A runner of Gitea Actions that runs nothing: it takes real jobs, and reports the log and result that it is given."""

from datetime import UTC, datetime

from gitea.repository import Repository
from gitea.server import HTTP
from rig import Json, checked, wait_for

LABEL = "scripted"


def add_workflow(repo: Repository, *jobs: str) -> None:
    """Turns Actions on, with these jobs for each push to a branch other than `main`."""
    lines = ["name: CI", "on:", "  push:", "    branches-ignore: [main]", "jobs:"]
    for job in jobs:
        lines += [f"  {job}:", f"    runs-on: {LABEL}", "    steps:", f"      - run: make {job}"]
    repo.owner.patch(repo.path, has_actions=True)
    repo.commit({".gitea/workflows/ci.yml": "".join(f"{line}\n" for line in lines).encode()}, branch="main")


class Runner:
    """Registered for one repository. It speaks Gitea's runner protocol, which is Connect RPC, in JSON."""

    def __init__(self, repo: Repository) -> None:
        self.url = f"{repo.owner.url}/api/actions/runner.v1.RunnerService"
        self.headers: dict[str, str] = {}
        token = repo.owner.post(f"{repo.path}/actions/runners/registration-token")["token"]
        runner = self.call("Register", name="runner", token=token, labels=[LABEL])["runner"]
        self.headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def call(self, method: str, /, **body: Json) -> Json:
        return checked(HTTP.post(f"{self.url}/{method}", json=body, headers=self.headers))

    def finish(self, job: str, log: list[str], passed: bool) -> None:
        """Takes the next job, which must be `job`, and ends it."""
        task = wait_for(f"Gitea to offer the job {job}", lambda: self.call("FetchTask").get("task"))
        assert task["context"]["job"] == job

        now = datetime.now(UTC).isoformat()
        rows = [{"time": now, "content": line} for line in log]
        self.call("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)

        result = "RESULT_SUCCESS" if passed else "RESULT_FAILURE"
        self.call("UpdateTask", state={"id": task["id"], "result": result, "stoppedAt": now})
