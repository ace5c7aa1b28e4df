"""One task for the sample's `--shout` plan, and what its agent is scripted to do."""

import uuid
from pathlib import Path

import psutil

from rig import Json, checked, wait_for
from rig.attachments import ATTACHMENTS
from rig.replies import call

from .installation import Installation

#: An agent takes some seconds to start, and many times that on a busy machine.
PATIENCE = 180

ADD_OPTION = r"""
sed -i 's/^name=/if [ "${1:-}" = --shout ]; then shift; sh "$0" "$@" | tr a-z A-Z; exit; fi\n&/' greet.sh
"""
ADD_TEST = r"""
sed -i 's/^echo "All/expect "HELLO, ADA!" --shout Ada\n&/' test.sh
echo 'With `--shout`, it prints capitals.' >> README.md
"""


def shell(*scripts: str, text: str = "") -> Json:
    return {"text": text, "calls": [call("shell", command="\n".join(script.strip() for script in scripts))]}


def tool(name: str, **arguments: Json) -> Json:
    return {"calls": [call(name, **arguments)]}


class Work:
    """Begins with an approved plan that cites two attachments, in a repository of its own."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.api = installation.api
        self.repo = f"test/{uuid.uuid4().hex[:8]}"
        installation.standins.create_repo(self.repo)
        self.id = self.api.approve(self.api.proposed_plan(self.repo, files=ATTACHMENTS), start=False)["id"]
        self.earlier_requests = len(installation.provider.model_requests())
        self.earlier_streams = len(installation.recorder.streams)

    def script(self, *replies: Json) -> None:
        """Replaces whatever is left of the last script."""
        checked(self.installation.provider.http.delete("/model/script"))
        self.installation.provider.script("agent", *replies)

    def do(self, action: str, **body: Json) -> None:
        self.api.post(f"/tasks/{self.id}/{action}", body)

    def task(self) -> Json:
        return self.api.task(self.id)

    def progress(self) -> Json:
        return self.api.get(f"/tasks/{self.id}/progress")

    def log(self) -> str:
        return self.api.task_log(self.id)

    def pull(self) -> Json:
        (pull,) = [issue for issue in self.installation.standins.issues(self.repo) if issue["pull"]]
        return pull

    def requests(self, role: str | None = None) -> list[Json]:
        requests = self.installation.provider.model_requests()[self.earlier_requests :]
        return [request for request in requests if role in (None, request["role"])]

    def traffic(self) -> list[bytearray]:
        return self.installation.recorder.streams[self.earlier_streams :]

    def run_folder(self) -> Path:
        data = Path(self.installation.server.settings["PLANLOOP_DATA_DIR"])
        return data / "runs" / str(self.progress()["runs"][-1]["id"])

    def sandboxed_processes(self) -> list[psutil.Process]:
        children = psutil.Process(self.installation.server.pid).children()
        sandboxes = [child for child in children if child.name() == "bwrap"]
        return [process for sandbox in sandboxes for process in (sandbox, *sandbox.children(recursive=True))]

    def wait_until_idle(self) -> Json:
        """Returns the task once no run is due."""
        wait_for("the run to end", lambda: self.task()["status"] != "implementing", PATIENCE)
        return self.task()

    def wait_for_calls(self, count: int) -> None:
        """Waits until the agent has made this many calls with its tools."""

        def made() -> bool:
            if (task := self.task())["status"] != "implementing":
                raise AssertionError(f"the task is {task['status']}: {task['error']}")
            return len(self.requests("agent")) >= count

        wait_for(f"{count} model calls", made, PATIENCE, interval=0.25)
