"""A synchronous client of planloop's HTTP API."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any, Self

import httpx

from .waiting import wait_for

Json = Any
Files = Mapping[str, bytes]

# For a client that threads share: httpx's pool can close a kept connection just as another thread begins to use it.
NO_KEEP_ALIVE = {"Connection": "close"}


def checked(response: httpx.Response) -> Json:
    """The response's JSON, or None if it is empty. Raises `httpx.HTTPStatusError`, with the body, unless it is 2xx."""
    if not response.is_success:
        request = response.request
        message = f"{request.method} {request.url.path} gave {response.status_code}: {response.text[:1000]}"
        raise httpx.HTTPStatusError(message, request=request, response=response)
    return response.json() if response.content else None


class Api:
    """One user's client. Paths are relative to /api/v1; `http` gives the raw responses."""

    def __init__(self, url: str, token: str, timeout: float = 30) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=timeout, trust_env=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def get(self, path: str, **query: str | int) -> Json:
        return checked(self.http.get(path, params=query or None))

    def post(self, path: str, body: Json = None) -> Json:
        return checked(self.http.post(path, json={} if body is None else body))

    def new_conversation(self) -> str:
        return str(self.post("/conversations")["id"])

    def upload(self, conversation: str, name: str, content: bytes) -> str:
        path = f"/conversations/{conversation}/attachments"
        return str(checked(self.http.post(path, params={"name": name}, content=content))["id"])

    def send(self, conversation: str, text: str, client_id: str | None = None, files: Files | None = None) -> int:
        """Returns the message's `seq` without waiting for the turn."""
        message: Json = {"text": text, "client_id": client_id or str(uuid.uuid4())}
        if files:
            message["attachments"] = [self.upload(conversation, name, content) for name, content in files.items()]
        return int(self.post(f"/conversations/{conversation}/messages", message)["seq"])

    def events(self, conversation: str, after: int = 0) -> list[Json]:
        events: list[Json] = []
        while True:
            page = self.get(f"/conversations/{conversation}/events", after=after)
            events += page["items"]
            if page["next"] is None or page["next"] <= after:
                return events
            after = page["next"]

    def wait_for_turn(self, conversation: str, after: int, timeout: float = 60) -> list[Json]:
        """Returns the events after `after`, up to and including the first `turn_ended`."""

        def turn() -> list[Json] | None:
            events = self.events(conversation, after)
            return next((events[: n + 1] for n, event in enumerate(events) if event["type"] == "turn_ended"), None)

        return wait_for(f"the turn after event {after} to end", turn, timeout)

    def say(self, conversation: str, text: str, timeout: float = 60, files: Files | None = None) -> list[Json]:
        """Sends a message and returns its turn's events. The turn must end as `done`."""
        events = self.wait_for_turn(conversation, self.send(conversation, text, files=files), timeout)
        if events[-1]["reason"] != "done":
            raise AssertionError(f"the turn ended with {events[-1]}")
        return events

    def sessions(self, conversation: str) -> list[Json]:
        return list(self.get(f"/conversations/{conversation}/sessions")["items"])

    def proposed_plan(self, repo: str, timeout: float = 60, files: Files | None = None) -> Json:
        """Has the stand-in model plan for a copy of the sample repository, and returns the session.

        The plan cites each of the attached `files`.
        """
        conversation = self.new_conversation()
        events = self.say(conversation, f"Add a --shout option to {repo}", timeout, files)
        sessions = self.sessions(conversation)
        if not sessions or sessions[-1]["revision"] is None:
            raise AssertionError(f"no plan was proposed: {events}")
        return sessions[-1]

    def approve(self, session: Json, start: bool = True, timeout: float = 60) -> Json:
        """Approves the session's plan, and returns its task once the issue exists."""
        path = f"/sessions/{session['id']}"
        self.post(f"{path}/approve", {"revision": session["revision"], "start": start})

        def task_id() -> str | None:
            now = self.get(path)
            if now["error"] and now["phase"] != "approving" and not now["task_id"]:
                raise AssertionError(f"the approval failed: {now['error']}")
            return str(now["task_id"]) if now["task_id"] else None

        return self.task(wait_for("the session's task", task_id, timeout))

    def approved_task(self, repo: str, start: bool = True, timeout: float = 60) -> Json:
        return self.approve(self.proposed_plan(repo, timeout), start, timeout)

    def task(self, task_id: str) -> Json:
        return self.get(f"/tasks/{task_id}")

    def task_log(self, task_id: str) -> str:
        pages = [self.get(f"/tasks/{task_id}/log")]
        while pages[-1]["next"] is not None:
            pages.append(self.get(f"/tasks/{task_id}/log", after=pages[-1]["next"]))
        return "".join(chunk["text"] for page in pages for chunk in page["items"])

    def wait_for_task(
        self, task_id: str, status: str, where: Callable[[Json], object] = lambda _: True, timeout: float = 60
    ) -> Json:
        """Returns the task once it has `status` and satisfies `where`. Gives up at once if it fails instead."""

        def reached() -> Json:
            task = self.task(task_id)
            if task["status"] == "failed" != status:
                raise AssertionError(f"the task failed: {task['error']}\n{self.task_log(task_id)[-2000:]}")
            return task if task["status"] == status and where(task) else None

        try:
            return wait_for(f"the task to be {status}", reached, timeout)
        except TimeoutError as error:
            error.add_note(f"It is now {self.task(task_id) | {'plan_text': '...'}}")
            raise

    def wait_for_proof(self, task_id: str, timeout: float = 60) -> Json:
        """Returns the task once it is under review and its proof has a verdict."""
        return self.wait_for_task(task_id, "under_review", lambda task: task["proof"] not in (None, "pending"), timeout)


class Browser(Api):
    """A client that has cookies in place of a token, once it has signed in."""

    def __init__(self, url: str) -> None:
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers={"Origin": url}, timeout=30, trust_env=False)
