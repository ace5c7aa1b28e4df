"""Requests of the size and shape of Claude Code's, for each API: 25 tools, a long prompt, and a history of calls."""

import json
from collections.abc import Callable

from rig import Json

# With what JSON must escape, since that costs a parser more than plain words do.
LINE = 'Use `grep -n "fn main" src/*.rs` to find it — and\tread the file before you change any of its lines.\n'
PROMPT = LINE * 240
TOOLS = [{"name": f"tool_{number}", "description": LINE * 20} for number in range(25)]
SCHEMA = {
    "type": "object",
    "properties": {f"argument_{number}": {"type": "string", "description": LINE * 2} for number in range(5)},
    "required": ["argument_0"],
    "additionalProperties": False,
}
TASK = {"role": "user", "content": "Implement the plan."}
ARGUMENTS = {"argument_0": LINE}
RESULT = LINE * 30


def messages(calls: list[str]) -> Json:
    history: list[Json] = [TASK]
    for call in calls:
        use = {"type": "tool_use", "id": call, "name": "tool_0", "input": ARGUMENTS}
        result = {"type": "tool_result", "tool_use_id": call, "content": RESULT}
        history += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    return {
        "max_tokens": 32000,
        "system": [{"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}],
        "tools": [tool | {"input_schema": SCHEMA} for tool in TOOLS],
        "messages": history,
    }


def responses(calls: list[str]) -> Json:
    history: list[Json] = [TASK]
    for call in calls:
        history += [
            {"type": "function_call", "call_id": call, "name": "tool_0", "arguments": json.dumps(ARGUMENTS)},
            {"type": "function_call_output", "call_id": call, "output": RESULT},
        ]
    return {
        "store": False,
        "instructions": PROMPT,
        "tools": [{"type": "function", **tool, "parameters": SCHEMA, "strict": False} for tool in TOOLS],
        "input": history,
    }


def chat_completions(calls: list[str]) -> Json:
    history: list[Json] = [{"role": "system", "content": PROMPT}, TASK]
    function = {"name": "tool_0", "arguments": json.dumps(ARGUMENTS)}
    for call in calls:
        history += [
            {"role": "assistant", "tool_calls": [{"id": call, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call, "content": RESULT},
        ]
    return {
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": tool | {"parameters": SCHEMA}} for tool in TOOLS],
        "messages": history,
    }


def request_of(size: int, shape: Callable[[list[str]], Json]) -> bytes:
    """With as many calls as bring it to `size` bytes."""
    calls: list[str] = []
    while True:
        request = {"model": "scripted", "stream": True, **shape(calls)}
        body = json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()
        if len(body) >= size:
            return body
        calls.append(f"call_{len(calls)}")
