"""Has the model call Grep in a real planning session, and times it from the client's side."""

import time
from dataclasses import dataclass
from pathlib import Path

from rig import Json, Planloop, Standins, run, wait_for

from .chat import Chat
from .corpus import Files
from .setting import Setting

NEEDLE_FILE = "needle.txt"
NEEDLE = "fn haystack_needle() {}\n"
# Few lines match, because a full output would end planloop's search early.
SEARCHES: dict[str, Json] = {
    "literal": {"pattern": "haystack_needle"},
    "regex": {"pattern": r"fn \w+_needle\("},
    "any case": {"pattern": "HAYSTACK_needle", "ignore_case": True},
}
ONE_FILE = SEARCHES["literal"] | {"path": NEEDLE_FILE}


@dataclass
class Found:
    seconds: float
    # As path:number.
    places: set[str]


def places(output: str) -> set[str]:
    """Grep's notes stand in brackets."""
    return {":".join(line.split(":")[:2]) for line in output.splitlines() if not line.startswith("[")}


def with_needles(files: Files) -> Files:
    names = sorted(files)
    return files | {name: NEEDLE + files[name] for name in (names[0], names[-1])} | {NEEDLE_FILE: NEEDLE}


def start_session(standins: Standins, server: Planloop, repo: str, outline_ms: int = 0) -> Json:
    """Returns a session whose repository is fetched, and of which no file has been searched.

    The model takes `outline_ms` over the repository's outline.
    """
    call = {"name": "start_planning", "input": {"repo_url": repo, "task_description": "Find the needle."}}
    standins.script("chat", {"calls": [call]}, {"text": "Ready.", "keep_alive_ms": outline_ms})
    with server.api() as api:
        conversation = api.new_conversation()
        api.say(conversation, "Find the needle.", timeout=180)
        session = wait_for("the fetch", lambda: [s for s in api.sessions(conversation) if s["phase"] != "cloning"], 180)
    if session[0]["phase"] != "planning":
        raise RuntimeError(f"the fetch failed: {session}")
    return session[0]


async def join(setting: Setting, server: Planloop, session: Json) -> Chat:
    with server.api() as api:
        last_seq = api.get(f"/conversations/{session['conversation_id']}")["last_seq"]
    return await Chat.open(setting.http, server.url, session["conversation_id"], last_seq)


async def planloop_grep(setting: Setting, chat: Chat, search: Json) -> Found:
    """Timed from the message to the result. The `tool_call` frame would be no start: a search can hold it up."""
    setting.standins.script("chat", {"calls": [{"name": "Grep", "input": search}]}, {"text": "Found."})
    turn = await chat.say("Search.", "Found.")
    [result] = turn.of("tool_result")
    if result["is_error"] or f"{NEEDLE_FILE}:1:" not in result["output"]:
        raise RuntimeError(f"Grep did not find the needle: {result}")
    return Found(turn.first["tool_result"], places(result["output"]))


def ripgrep(checkout: Path, search: Json) -> Found:
    options = ["--line-number", "--with-filename", "--case-sensitive"] + ["-i"] * search.get("ignore_case", False)
    began = time.perf_counter()
    output = run(["rg", *options, search["pattern"], search.get("path", ".")], checkout)
    return Found(time.perf_counter() - began, {place.removeprefix("./") for place in places(output)})
