"""One change to the sample repository, which can be left at any point and carried on to its pull request."""

import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from rig import Api, Json, Standins, wait_for
from rig.clone import Clone
from rig.replies import call, worked_step

PATIENCE = 120
NAMES_A_FULL_DISK = re.compile(r"disk is full|full disk|no space|out of diskspace", re.IGNORECASE)
KEPT_LINE = "Written before the checkpoint"
ADD_OPTION = r"""sed -i '4a [ "${1:-}" != --shout ] || { shift; sh "$0" "$@" | tr a-z A-Z; exit; }' greet.sh"""


class Work:
    def __init__(self, api: Api, standins: Standins, name: str) -> None:
        self.api = api
        self.standins = standins
        self.repo = f"test/{name}"
        standins.create_repo(self.repo)
        self.conversation = api.new_conversation()

    def session(self) -> Json:
        """The only one: a fault must not cost the user a second."""
        [session] = wait_for("the session", lambda: self.api.sessions(self.conversation))
        return session

    def task(self) -> Json:
        return self.api.task(self.session()["task_id"])

    def runs(self) -> list[Json]:
        return list(self.api.get(f"/tasks/{self.task()['id']}/progress")["runs"])

    def ask(self) -> int:
        return self.api.send(self.conversation, f"Add a --shout option to {self.repo}")

    def plan(self) -> None:
        self.api.wait_for_turn(self.conversation, self.ask())

    def approve(self) -> None:
        self.api.post(f"/sessions/{self.session()['id']}/approve", {"revision": self.session()["revision"]})

    def make_ready(self) -> None:
        self.plan()
        self.api.approve(self.session(), start=False)

    def start(self) -> None:
        self.api.post(f"/tasks/{self.task()['id']}/start")

    def wait_for_run(self, **fields: Json) -> None:
        wait_for(f"a run with {fields}", lambda: any(fields.items() <= run.items() for run in self.runs()), PATIENCE)

    def run_past_a_checkpoint(self) -> None:
        """Leaves the run in a model call, until `release`. Only the checkpoint has its `KEPT.md`."""
        step = worked_step(1, call("Bash", command=f"{ADD_OPTION} && echo {KEPT_LINE} >> KEPT.md"))
        held = {"text": "Let me see.", "calls": [call("get_plan_status")], "hold": True}
        self.standins.script("runner", step, held)
        self.start()
        self.wait_for_run(state="running", rounds=2)

    def release(self) -> None:
        self.standins.control("/model/release")

    def carry_on(self) -> None:
        """Approves and starts it if that is still to do, but retries nothing. Returns once it is proved."""

        def planned() -> bool:
            session = self.session()
            if session["phase"] == "cancelled":
                raise AssertionError(f"the session was cancelled: {session['error']}")
            return bool(session["revision"])

        wait_for(f"a plan for {self.repo}", planned, PATIENCE)
        if self.session()["phase"] == "planning":
            self.approve()
        wait_for(f"the task for {self.repo}", lambda: self.session()["task_id"], PATIENCE)
        if self.task()["status"] == "ready_to_implement":
            self.start()
        self.api.wait_for_proof(self.task()["id"], PATIENCE)

    def delivered_files(self, failed_runs: int = 0, closed: Collection[int] = ()) -> dict[str, str]:
        """What the pull request's branch holds, once it is checked that nothing was lost or done twice."""
        task = self.task()
        on_forge = [item for item in self.standins.issues(self.repo) if item["number"] not in closed]
        assert [(item["number"], bool(item["pull"])) for item in on_forge] == [
            (task["issue_number"], False),
            (task["pr_number"], True),
        ]
        assert task["proof"] == "passed"
        assert [run["outcome"] for run in self.runs()] == ["failed"] * failed_runs + ["delivered"], self.runs()

        events = self.api.events(self.conversation)
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))

        with tempfile.TemporaryDirectory() as folder:
            clone = Clone(Path(folder), f"{self.standins.url}/{self.repo}.git", "test-forge-token")
            clone.check_out(task["branch"])
            assert clone.git("rev-parse", "HEAD") == task["head_commit"]
            assert clone.git("rev-list", "--count", "origin/main..HEAD") == "1"
            files = {name: (clone.root / name).read_text() for name in clone.git("ls-files").splitlines()}
        assert "--shout" in files["greet.sh"]
        return files
