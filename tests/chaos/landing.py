"""How a user brings a pull request up to date, and merges it."""

import asyncio

from rig import Json, Standins

from .client import Client
from .diary import Retry
from .habits import Habits

BASE_CHANGES = {
    "cleanly": {"LICENSE": "Do as you like.\n"},
    "into conflict": {"README.md": "See the manual.\n"},
}


class Landing:
    def __init__(self, client: Client, standins: Standins, habits: Habits) -> None:
        self.client, self.standins, self.habits, self.diary = client, standins, habits, client.diary
        self.will_be_overtaken = habits.is_overtaken

    async def push(self, task: Json, branch: str, files: dict[str, str]) -> str:
        change = {"repo": task["repo"], "branch": branch, "files": files}
        return str((await asyncio.to_thread(self.standins.control, "/forge/commit", **change))["commit"])

    async def ask(self, task: Json, action: str, body: Json) -> bool:
        """Returns whether it was accepted, once the page shows all that has happened until then."""
        answer = await self.client.request("POST", f"/tasks/{task['id']}/{action}", body)
        await self.client.catch_up()
        return answer is not None

    def needs_update(self, task: Json) -> bool:
        return self.habits.base_moves is not None and task["base_commit"] not in self.diary.base_pushes

    async def update(self, task: Json) -> None:
        """A conflict starts a run, which the forge's own report of it may have done first."""
        if self.habits.base_moves and not self.diary.base_pushes:
            self.diary.base_pushes.append(
                await self.push(task, task["base_branch"], BASE_CHANGES[self.habits.base_moves])
            )
        if not await self.ask(task, "update", {}):
            return

        await self.client.until_task(
            "to be updated",
            lambda now: now["status"] != "under_review" or now["forge_refusal"] or not self.needs_update(now),
        )
        if refusal := self.client.latest("task")["forge_refusal"]:
            self.diary.retries.append(Retry("update", refusal))

    async def merge(self, task: Json) -> None:
        if self.habits.merges == "on the forge":
            merge = {"repo": task["repo"], "number": task["pr_number"], "merge": True}
            await asyncio.to_thread(self.standins.control, "/forge/close", **merge)
            await self.client.until_task("to leave under_review", lambda now: now["status"] != "under_review")
        elif task["branch_action"]:
            await self.client.until_task(f"to end its {task['branch_action']}", lambda now: not now["branch_action"])
        elif self.will_be_overtaken:
            await self.merge_too_late(task)
        elif refusal := await self.merge_head(task):
            self.diary.retries.append(Retry("merge", refusal))

    async def merge_head(self, task: Json) -> str | None:
        """Returns the refusal, if it was accepted and then not done."""
        self.diary.named.append(task["head_commit"])
        if not await self.ask(task, "merge", {"commit": task["head_commit"]}):
            return None
        await self.client.until_task("to merge", lambda now: now["status"] == "completed" or not now["branch_action"])
        now = self.client.latest("task")
        return None if now["status"] == "completed" else str(now["forge_refusal"])

    async def merge_too_late(self, task: Json) -> None:
        """This must merge nothing. The user's next merge is of another commit, and so is no retry."""
        self.will_be_overtaken = False
        pushed = await self.push(task, task["branch"], {"AUTHORS": "Ada\n"})
        await self.merge_head(task)
        await self.client.until_task(
            "to show the push", lambda now: now["status"] == "completed" or now["head_commit"] == pushed
        )
