"""A repository on the stand-in forge, and a small change that the scripted model makes to it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rig import Api, Files, Json, Standins
from rig.clone import Clone
from rig.replies import call, insert, planned_step, worked_step

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def example(name: str) -> Files:
    return {".planloop.toml": (EXAMPLES / f"{name}.planloop.toml").read_bytes()}


@dataclass(frozen=True)
class Insertion:
    path: str
    text: str
    # A whole line, which the file has once.
    before: str


@dataclass(frozen=True)
class Project:
    name: str
    # Makes the commits of `main` in an empty clone.
    write_history: Callable[[Clone], None]
    title: str
    # One for each step of the plan.
    insertions: list[Insertion]
    # The plan's own verify command, beside the repository's.
    check: str

    @property
    def repo(self) -> str:
        return f"projects/{self.name}"

    def publish(self, standins: Standins, folder: Path) -> Clone:
        clone = Clone(folder, f"{standins.url}/{self.repo}.git", standins.settings()["GITHUB_TOKEN"])
        self.write_history(clone)
        standins.create_repo(self.repo)
        clone.git("push", "--force", "--tags", "origin", "main")
        return clone

    def approved_task(self, api: Api, standins: Standins, clone: Clone) -> Json:
        """A task for the change, which has not been started."""
        steps = [step_for(insertion, clone) for insertion in self.insertions]
        plan = call("propose_plan", title=self.title, summary=f"{self.title}.", steps=steps, verify=[self.check])
        start = call("start_planning", repo_url=self.repo, task_description=self.title)
        standins.script("chat", {"calls": [start]}, self.reading(), {"calls": [plan]}, {"text": "Here is the plan."})

        conversation = api.new_conversation()
        events = api.say(conversation, f"{self.title}, in {self.repo}", timeout=180)
        if errors := [event for event in events if event["type"] == "tool_result" and event["is_error"]]:
            raise AssertionError(f"the planning failed: {errors}")
        (session,) = api.sessions(conversation)
        return api.approve(session, start=False)

    def implementation(self) -> list[Json]:
        edits = [insert(each.path, each.text, each.before) for each in self.insertions]
        steps = [worked_step(number, edit) for number, edit in enumerate(edits, 1)]
        return [self.reading(), *steps, {"text": f"{self.title}."}]

    def reading(self) -> Json:
        paths = sorted({insertion.path for insertion in self.insertions})
        return {"calls": [call("Read", file_path=path) for path in paths]}


def step_for(insertion: Insertion, clone: Clone) -> Json:
    line = (clone.root / insertion.path).read_text().splitlines().index(insertion.before) + 1
    return planned_step(f"Add to `{insertion.path}`.", insertion.path, line, insertion.before)
