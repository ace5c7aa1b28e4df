"""A person who takes one conversation from its first message to an open or merged pull request, whatever fails."""

import asyncio
import time

from rig import Json, Standins

from .client import PATIENCE, Client, StuckError

MOST_STEPS = 60
SMALL_TALK = ["Count to 50.", "Check the plan three times, then count to 50."]
ASKING = {"calls": [{"name": "ask_user", "input": {"question": "May I change the test?"}}]}


class User:
    def __init__(
        self, client: Client, standins: Standins, repo: str, approves_in_words: bool, fails_a_check: bool, merges: bool
    ) -> None:
        """One who `merges` does so at once, without waiting for the proof. Any other leaves the pull request open."""
        self.client, self.standins, self.repo, self.approves_in_words = client, standins, repo, approves_in_words
        self.fails_a_check = fails_a_check
        self.merges = merges
        self.diary = client.diary
        self.requests_for_a_plan = 0

    async def converse(self) -> None:
        listening = None
        try:
            self.diary.conversation = (await self.client.request("POST", "/conversations", {}))["id"]
            listening = asyncio.create_task(self.client.listen())
            if self.client.chance.random() < 0.3:
                # The second message does not wait for the first one's turn.
                await self.client.send(SMALL_TALK[1])
                await self.say(SMALL_TALK[0])
            await self.reach_end()
            self.diary.last_seq = (await self.client.request("GET", self.path))["last_seq"]
            await self.client.until("the last events", lambda: self.client.seen >= self.diary.last_seq)
        except StuckError as error:
            self.diary.gave_up = str(error)
        finally:
            if listening:
                listening.cancel()
                await asyncio.wait([listening])

    @property
    def path(self) -> str:
        return f"/conversations/{self.diary.conversation}"

    def shown(self, *types: str) -> list[Json]:
        return [event for event in self.diary.events if event["type"] in types]

    def latest(self, subject: str) -> Json:
        updates = self.shown(f"{subject}_updated")
        return updates[-1][subject] if updates else None

    def is_idle(self) -> bool:
        return len(self.shown("turn_ended")) >= len(self.shown("user_message", "retry_requested"))

    async def reach_end(self) -> None:
        for _ in range(MOST_STEPS):
            await self.client.until("the turn to end", self.is_idle)
            ends, task = self.shown("turn_ended"), self.latest("task")
            if ends and ends[-1]["reason"] != "done":
                await self.press(f"{self.path}/retry", {}, "retry_requested")
            elif not task:
                await self.plan(self.latest("session"))
            elif task["status"] == ("completed" if self.merges or self.fails_a_check else "under_review"):
                return
            else:
                await self.follow(task)
        raise StuckError(f"there was no end after {MOST_STEPS} steps")

    async def say(self, text: str) -> None:
        seq = await self.client.send(text)
        await self.client.until("the message to appear", lambda: self.client.seen >= seq)

    async def press(self, path: str | None, body: Json, effect: str) -> None:
        """Presses a button, or with no path only waits, until one more event of the type `effect` is shown."""
        before = len(self.shown(effect))
        if path:
            await self.client.request("POST", path, body)
        await self.client.until(f"{effect} after {path or 'waiting'}", lambda: len(self.shown(effect)) > before)

    async def plan(self, session: Json) -> None:
        if not session or session["status"] == "cancelled":
            self.requests_for_a_plan = 0
            await self.say(f"Add a --shout option to {self.repo}")
        elif session["status"] == "approved":
            await self.press(None, None, "task_updated")
        elif session["phase"] != "planning":
            await self.press(None, None, "session_updated")
        elif session["revision"] is None and self.requests_for_a_plan < 3:
            self.requests_for_a_plan += 1
            await self.say("Please propose the plan.")
        elif session["revision"] is None:
            await self.press(f"/sessions/{session['id']}/cancel", {}, "session_updated")
        else:
            self.diary.approved.add(session["id"])
            if self.approves_in_words:
                await self.say("Looks good, let's do it and start")
            else:
                approval = {"revision": session["revision"], "start": True}
                await self.press(f"/sessions/{session['id']}/approve", approval, "session_updated")

    async def follow(self, task: Json) -> None:
        status = task["status"]
        if action := {"ready_to_implement": "start", "failed": "retry"}.get(status):
            await self.press(f"/tasks/{task['id']}/{action}", {}, "task_updated")
            return
        if status == "under_review" and self.fails_a_check:
            await self.fail_a_check(task)
            return
        if status == "waiting_input" and task["question"]["kind"] == "run":
            await self.answer(task)
        elif status == "under_review":
            merge = {"repo": self.repo, "number": task["pr_number"], "merge": True}
            await asyncio.to_thread(self.standins.control, "/forge/close", **merge)
        elif status != "implementing":
            raise StuckError(f"the task is {status}: {task['question'] or task['error']}")
        await self.client.until(f"the task to leave {status}", lambda: self.latest("task")["status"] != status)

    async def fail_a_check(self, task: Json) -> None:
        """The repair asks a question first, unless a fault takes that reply from it."""
        self.fails_a_check = False
        output = f"The tests of task {task['id']} fail."
        await asyncio.to_thread(self.standins.script, "runner", ASKING, when=output)

        check = {"repo": self.repo, "branch": task["branch"], "name": "ci", "conclusion": "failure", "output": output}
        await asyncio.to_thread(self.standins.control, "/forge/checks", **check)
        await self.client.until(
            "a repair", lambda: any(event["task"]["repairs"] for event in self.shown("task_updated"))
        )

    async def answer(self, task: Json) -> None:
        """Waits for the pull request to show the question, which it no longer needs to once that is answered."""
        question, deadline = task["question"]["id"], time.monotonic() + PATIENCE
        while question not in str(await asyncio.to_thread(self.comments, task)):
            if time.monotonic() > deadline:
                raise StuckError(f"waited {PATIENCE} s for the pull request to show the question {question}")
            await asyncio.sleep(0.5)
        await self.client.request("POST", f"/tasks/{task['id']}/answer", {"text": "Yes.", "question_id": question})

    def comments(self, task: Json) -> list[Json]:
        return list(self.standins.issues(self.repo)[task["pr_number"] - 1]["comments"])
