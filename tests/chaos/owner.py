"""What a user does with their task until its pull request is ready to land."""

import asyncio
import time

from rig import Json, Standins

from .client import Client
from .habits import Habits
from .landing import Landing
from .model_proxy import steering_for
from .patience import PATIENCE, StuckError

ASKING = {"calls": [{"name": "ask_user", "input": {"question": "May I change the test?"}}]}


class Owner:
    def __init__(self, client: Client, standins: Standins, habits: Habits) -> None:
        self.client, self.standins, self.habits, self.diary = client, standins, habits, client.diary
        self.landing = Landing(client, standins, habits)
        self.will_steer = habits.steers is not None
        self.will_fail_a_check = habits.fails_a_check

    def is_content(self, task: Json) -> bool:
        if self.habits.merges:
            return bool(task["status"] == "completed")
        has_plans = self.will_steer or self.will_fail_a_check or self.landing.needs_update(task)
        return task["status"] == "under_review" and not has_plans

    async def follow(self, task: Json) -> None:
        """Takes one step."""
        match task["status"]:
            case "ready_to_implement":
                await self.client.press(f"/tasks/{task['id']}/start", {"agent": self.habits.agent}, "task_updated")
            case "failed":
                await self.client.press(f"/tasks/{task['id']}/retry", {}, "task_updated")
            case "implementing" | "under_review" if self.will_steer:
                await self.steer(task)
            case "implementing":
                await self.client.until_task("to leave implementing", lambda now: now["status"] != "implementing")
            case "waiting_input" if task["question"]["kind"] == "run":
                await self.answer(task)
            case "under_review" if self.will_fail_a_check:
                await self.fail_a_check(task)
            case "under_review" if self.landing.needs_update(task):
                await self.landing.update(task)
            case "under_review":
                await self.landing.merge(task)
            case status:
                raise StuckError(f"the task is {status}: {task['question'] or task['error']}")

    def is_time_to_steer(self, task: Json) -> bool:
        if task["status"] != "implementing" or self.habits.steers == "as it starts":
            return True
        if self.habits.steers == "after a step":
            return bool(task["steps_completed"])
        return bool(task["activity"] == "Pushing the result")

    async def steer(self, task: Json) -> None:
        """Always twice, as after a lost answer, so that each one puts its `client_id` to the test."""
        await self.client.until_task("to be ready for steering", self.is_time_to_steer)
        text = steering_for(task["id"])
        for _ in range(2):
            if not await self.client.request("POST", f"/tasks/{task['id']}/steer", {"text": text, "client_id": "1"}):
                raise StuckError(f"the steering {text!r} was refused")
        self.will_steer = False
        self.diary.steering.append(text)
        await self.client.catch_up()

    async def fail_a_check(self, task: Json) -> None:
        """The repair asks a question first, unless a fault takes that reply from it."""
        self.will_fail_a_check = False
        output = f"The tests of task {task['id']} fail."
        if not self.habits.agent:
            await asyncio.to_thread(self.standins.script, "runner", ASKING, when=output)

        check = {"name": "ci", "conclusion": "failure", "output": output}
        await asyncio.to_thread(
            self.standins.control, "/forge/checks", repo=task["repo"], branch=task["branch"], **check
        )
        await self.client.until(
            "a repair", lambda: any(event["task"]["repairs"] for event in self.client.shown("task_updated"))
        )

    async def answer(self, task: Json) -> None:
        """Waits for the pull request to show the question, which it no longer needs to once that is answered."""
        question, began = task["question"]["id"], time.monotonic()
        while question not in str(await asyncio.to_thread(self.comments, task)):
            if self.client.patience.left(began) < 0:
                raise StuckError(f"waited {PATIENCE} s for the pull request to show the question {question}")
            await asyncio.sleep(0.5)
        await self.client.request("POST", f"/tasks/{task['id']}/answer", {"text": "Yes.", "question_id": question})
        await self.client.until_task("to take the answer", lambda now: (now["question"] or {}).get("id") != question)

    def comments(self, task: Json) -> list[Json]:
        return list(self.standins.issues(task["repo"])[task["pr_number"] - 1]["comments"])
