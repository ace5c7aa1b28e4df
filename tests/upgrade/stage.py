"""The steps that the recorded scenes are made of."""

from collections.abc import Iterator
from contextlib import contextmanager

from rig import Api, Json, Standins, checked, wait_for

from .release import Case

#: The model calls that one run may make while recording.
RUN_ROUNDS = 6


def calling(tool: str, /, **arguments: Json) -> Json:
    """A scripted reply that calls one tool."""
    return {"calls": [{"name": tool, "input": arguments}]}


class Stage:
    """Scenes are played one at a time, so a scripted reply always goes to the scene that queued it."""

    def __init__(self, standins: Standins, users: dict[str, Api]) -> None:
        self.standins = standins
        self.users = users
        self.cases: list[Case] = []

    def api(self, case: Case) -> Api:
        return self.users[case.user]

    def conversation(self, name: str, user: str = "admin") -> Case:
        case = Case(name, user, self.users[user].new_conversation())
        self.standins.create_repo(case.repo)
        self.cases.append(case)
        return case

    def ask_for_plan(self, case: Case) -> int:
        """Returns the message's `seq` once the session exists, without waiting for the turn."""
        seq = self.api(case).send(case.conversation, f"Add a --shout option to {case.repo}")
        case.session = wait_for("the session", lambda: self.api(case).sessions(case.conversation))[-1]["id"]
        return seq

    def planned(self, name: str, user: str = "admin") -> Case:
        case = self.conversation(name, user)
        self.api(case).wait_for_turn(case.conversation, self.ask_for_plan(case))
        return case

    def approved(self, name: str, user: str = "admin") -> Case:
        case = self.planned(name, user)
        case.task = self.api(case).approve(self.session(case), start=False)["id"]
        return case

    def delivered(self, name: str, user: str = "admin") -> Case:
        case = self.approved(name, user)
        self.act(case, "start")
        self.wait(case, "under_review")
        return case

    def session(self, case: Case) -> Json:
        return self.api(case).get(f"/sessions/{case.session}")

    def task(self, case: Case) -> Json:
        return self.api(case).get(f"/tasks/{case.task}")

    def act(self, case: Case, action: str, **body: Json) -> None:
        self.api(case).post(f"/tasks/{case.task}/{action}", body)

    def replace_commands(self, case: Case, *commands: str) -> None:
        checked(self.api(case).http.put(f"/tasks/{case.task}/verify", json={"commands": commands}))

    def wait(self, case: Case, status: str, **fields: Json) -> None:
        self.api(case).wait_for_task(str(case.task), status, lambda task: fields.items() <= task.items())

    def wait_for_question(self, case: Case, kind: str) -> None:
        self.api(case).wait_for_task(str(case.task), "waiting_input", lambda task: task["question"]["kind"] == kind)

    def wait_for_run(self, case: Case, number: int, **fields: Json) -> None:
        def reached() -> bool:
            runs = self.api(case).get(f"/tasks/{case.task}/progress")["runs"]
            return any(run["number"] == number and fields.items() <= run.items() for run in runs)

        wait_for(f"run {number} of {case.name} to have {fields}", reached)

    def script_work(self, case: Case, rounds: int, *then: Json) -> None:
        """Has the next run write a line in each of `rounds` calls. No later run would write them again."""
        lines = [f"Line {number} of the kept work" for number in range(1, rounds + 1)]
        self.standins.script("runner", *(calling("Bash", command=f"echo {line} >> KEPT.md") for line in lines), *then)
        case.kept["KEPT.md"] = "".join(f"{line}\n" for line in lines)

    def on_pull(self, case: Case, action: str, **body: Json) -> None:
        """Acts on the task's pull request or branch, as someone on the forge."""
        task = self.task(case)
        self.standins.control(
            f"/forge/{action}", repo=case.repo, number=task["pr_number"], branch=task["branch"], **body
        )

    @contextmanager
    def refusing(self, path: str, status: int) -> Iterator[None]:
        """Has the forge refuse each POST whose path ends so."""
        self.standins.control("/forge/faults", method="POST", path=path, status=status, times=100)
        yield
        self.standins.clear_faults()

    def pause(self, queue: str) -> None:
        self.users["admin"].post(f"/admin/queues/{queue}/pause")

    def wait_until_idle(self) -> None:
        """Waits until the only unfinished jobs are those that follow pull requests."""

        def idle() -> bool:
            pages = [self.users["admin"].get("/admin/jobs", state=state) for state in ("queued", "running")]
            return all(job["kind"] == "follow_pull" for page in pages for job in page["items"])

        wait_for("the jobs to finish", idle)
