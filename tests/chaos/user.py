"""A person who takes one conversation from its first message to an open or merged pull request, whatever fails."""

import asyncio

from rig import Json, Standins

from .client import Client
from .diary import Retry
from .habits import Habits
from .owner import Owner
from .patience import StuckError

MOST_STEPS = 60
SMALL_TALK = ["Count to 50.", "Check the plan three times, then count to 50."]


class User:
    def __init__(self, client: Client, standins: Standins, repo: str, habits: Habits) -> None:
        self.client, self.standins, self.repo, self.habits = client, standins, repo, habits
        self.diary = client.diary
        self.diary.agent = habits.agent
        self.owner = Owner(client, standins, habits)
        self.target = repo
        self.requests_for_a_plan = 0
        # The last event that they had seen when they last approved.
        self.approved_at = 0

    async def converse(self) -> None:
        listening = None
        try:
            self.diary.conversation = (await self.client.request("POST", "/conversations", {}))["id"]
            listening = asyncio.create_task(self.client.listen())
            if self.habits.needs_own_base:
                await self.branch_off()
            if self.client.chance.random() < 0.3:
                # The second message does not wait for the first one's turn.
                await self.client.send(SMALL_TALK[1])
                await self.say(SMALL_TALK[0])
            await self.reach_end()
            await self.client.catch_up()
        except StuckError as error:
            self.diary.gave_up = str(error)
        finally:
            if listening:
                listening.cancel()
                await asyncio.wait([listening])

    async def branch_off(self) -> None:
        base = f"base-{self.diary.conversation}"
        await asyncio.to_thread(self.standins.control, "/forge/commit", repo=self.repo, branch=base)
        self.target = f"{self.standins.url}/{self.repo}/tree/{base}"

    def is_idle(self) -> bool:
        return len(self.client.shown("turn_ended")) >= len(self.client.shown("user_message", "retry_requested"))

    async def reach_end(self) -> None:
        client = self.client
        for _ in range(MOST_STEPS):
            await client.until("the turn to end", self.is_idle)
            ends, task = client.shown("turn_ended"), client.latest("task")
            if ends and ends[-1]["reason"] != "done":
                self.diary.retries.append(Retry("turn", str(ends[-1]["error"])))
                await client.press(f"{client.path}/retry", {}, "retry_requested")
            elif not task:
                await self.plan(client.latest("session"))
            elif self.owner.is_content(task):
                return
            else:
                await self.owner.follow(task)
        raise StuckError(f"there was no end after {MOST_STEPS} steps")

    async def say(self, text: str) -> None:
        seq = await self.client.send(text)
        await self.client.until("the message to appear", lambda: self.client.seen >= seq)

    async def plan(self, session: Json) -> None:
        if not session or session["status"] == "cancelled":
            await self.ask_for_plan(f"Add a --shout option to {self.target}", session)
        elif session["status"] == "approved":
            await self.client.press(None, None, "task_updated")
        elif session["phase"] != "planning":
            await self.client.press(None, None, "session_updated")
        elif session["revision"] is None and self.requests_for_a_plan % 4 != 0:
            await self.ask_for_plan("Please propose the plan.", session)
        elif session["revision"] is None:
            await self.client.press(f"/sessions/{session['id']}/cancel", {}, "session_updated")
        else:
            await self.approve(session)

    async def ask_for_plan(self, text: str, session: Json) -> None:
        if self.requests_for_a_plan:
            error = (session or {}).get("error") or self.client.shown("assistant_message")[-1]["text"]
            self.diary.retries.append(Retry("plan", error))
        self.requests_for_a_plan += 1
        await self.say(text)

    async def approve(self, session: Json) -> None:
        if session["id"] in self.diary.approved:
            self.diary.retries.append(self.failed_approval())
        self.diary.approved.add(session["id"])
        self.approved_at = self.client.seen

        agent = self.habits.agent
        if self.habits.approves_in_words:
            # Words cannot choose an agent, so that is left to Start. The id tells whose consent check a request is.
            await self.say(f"Looks good, let's do it{'' if agent else ' and start'} ({self.diary.conversation})")
        else:
            approval = {"revision": session["revision"], "start": True, "agent": agent}
            await self.client.press(f"/sessions/{session['id']}/approve", approval, "session_updated")
            await self.client.catch_up()

    def failed_approval(self) -> Retry:
        """Goes only by what followed the last approval, since a session keeps the error of an earlier one."""
        since = [event for event in self.diary.events if event["seq"] > self.approved_at]
        errors = [event["session"]["error"] for event in since if event["type"] == "session_updated"]
        # Retry cannot approve, so an approval in words is lost with the turn that it began.
        errors = [event["error"] for event in since if event["type"] == "turn_ended" and event["error"]] + errors
        if errors:
            return Retry("approval", str(next(filter(None, reversed(errors)), None)))
        return Retry("consent", " ".join(event["output"] for event in since if event["type"] == "tool_result"))
