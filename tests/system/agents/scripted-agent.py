#!/usr/bin/env python3
"""A small ACP agent that does as its SCRIPT variable says.

SCRIPT is a JSON list of {"when": text, "do": steps}. For each prompt, the first entry whose `when` the prompt
holds is carried out; the entry for "session/new" is carried out before a session opens. The steps are:

    {"say": text}                        a message
    {"sh": command}                      a command, with $PROMPT set; it asks for permission first
    {"write": path, "text": text}        an edit
    {"tool": name, "arguments": {...}}   one of planloop's tools, over MCP
    {"model": text}                      a streamed call of Anthropic's API, whose outcome it ignores
    {"cancelled_in": text}               the same call, during which it waits for the turn to be cancelled
    {"error": {"code", "message"}}       ends the turn with this error
    {"stop": reason}                     ends the turn for this reason
    {"print": text}                      a line on standard output that is no message
    {"exit": status}, {"hang": true}
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
import uuid
from pathlib import Path
from typing import IO, Any

SESSION = "scripted"
Stream = IO[str] | None


def send(stream: Stream, **message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=stream, flush=True)


def ask(stream: Stream, answers: Any, method: str, **params: object) -> Any:
    send(stream, id=method, method=method, params=params)
    return next(line for line in map(json.loads, answers) if line.get("id") == method)["result"]


def report(kind: str, /, **update: object) -> None:
    params = {"sessionId": SESSION, "update": {"sessionUpdate": kind, **update}}
    send(sys.stdout, method="session/update", params=params)


def run_command(command: str, prompt: str) -> None:
    call = {"toolCallId": uuid.uuid4().hex}
    report("tool_call", **call, title=command, kind="execute", status="in_progress")
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once")]
    request = {"sessionId": SESSION, "toolCall": call, "options": options}
    allowed = ask(sys.stdout, sys.stdin, "session/request_permission", **request)
    assert allowed["outcome"]["optionId"] == "allow_once"

    variables = {**os.environ, "PROMPT": prompt}
    ran = subprocess.run(command, shell=True, env=variables, capture_output=True, text=True, check=False)
    status = "failed" if ran.returncode else "completed"
    report("tool_call_update", **call, status=status, rawOutput=ran.stdout + ran.stderr)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    call = {"toolCallId": uuid.uuid4().hex, "title": f"Write {path}", "kind": "edit", "status": "completed"}
    report("tool_call", **call, locations=[{"path": str(path.resolve())}])


def call_tool(server: Any, name: str, arguments: object) -> None:
    variables = {variable["name"]: variable["value"] for variable in server["env"]}
    command = [server["command"], *server["args"]]
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as pipe:
        client = {"name": "scripted", "version": "1"}
        ask(pipe.stdin, pipe.stdout, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(pipe.stdin, method="notifications/initialized")
        if name == "ask_user":
            # The run ends at a question, so the call gets no answer and the turn is cancelled.
            send(pipe.stdin, id=1, method="tools/call", params={"name": name, "arguments": arguments})
            assert json.loads(sys.stdin.readline())["method"] == "session/cancel"
        else:
            ask(pipe.stdin, pipe.stdout, "tools/call", name=name, arguments=arguments)


def call_model(text: str) -> None:
    body = {"model": "any", "max_tokens": 100, "stream": True, "messages": [{"role": "user", "content": text}]}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    with contextlib.suppress(OSError):
        urllib.request.urlopen(request, timeout=300).read()


def carry_out(prompt: str, server: Any) -> Any:
    """Returns the answer, if the script has one of its own."""
    entries = json.loads(os.environ.get("SCRIPT", "[]"))
    steps: list[Any] = next((entry["do"] for entry in entries if entry["when"] in prompt), [])
    for step in steps:
        match step:
            case {"say": text}:
                report("agent_message_chunk", content={"type": "text", "text": text})
            case {"sh": command}:
                run_command(command, prompt)
            case {"write": path, "text": text}:
                write(Path(path), text)
            case {"tool": name, "arguments": arguments}:
                call_tool(server, name, arguments)
                if name == "ask_user":
                    return {"result": {"stopReason": "cancelled"}}
            case {"model": text}:
                call_model(text)
            case {"cancelled_in": text}:
                threading.Thread(target=call_model, args=[text], daemon=True).start()
                assert json.loads(sys.stdin.readline())["method"] == "session/cancel"
                return {"result": {"stopReason": "cancelled"}}
            case {"error": _}:
                return step
            case {"stop": reason}:
                return {"result": {"stopReason": reason}}
            case {"print": text}:
                print(text, flush=True)
                report("something_of_a_later_version")
            case {"exit": status}:
                print("The scripted agent gives up.", file=sys.stderr)
                sys.exit(status)
            case {"hang": True}:
                time.sleep(300)
    return None


def main() -> None:
    server = None
    answer: Any
    while line := sys.stdin.readline():
        message = json.loads(line)
        match message.get("method"):
            case "initialize":
                answer = {"result": {"protocolVersion": 1, "agentInfo": {"name": "scripted-agent", "version": "1.0"}}}
            case "session/new":
                [server] = message["params"]["mcpServers"]
                answer = carry_out("session/new", server) or {"result": {"sessionId": SESSION}}
            case "session/prompt":
                prompt = message["params"]["prompt"][0]["text"]
                answer = carry_out(prompt, server) or {"result": {"stopReason": "end_turn"}}
            case _:
                continue
        send(sys.stdout, id=message["id"], **answer)


main()
