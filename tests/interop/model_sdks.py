"""Checks requests and events against the types of Anthropic's and OpenAI's official SDKs.

The SDKs do not enforce their types: they send any field and accept any reply. So each type is turned into a JSON Schema
that refuses undeclared fields.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from anthropic.types import ErrorResponse, RawMessageStreamEvent, message_create_params
from jsonschema import Draft202012Validator, ValidationError
from openai.types.chat import ChatCompletionChunk, completion_create_params
from openai.types.responses import ResponseStreamEvent, response_create_params
from pydantic import TypeAdapter

from rig import Json

#: By the name that the stand-in's journal gives each API.
REQUESTS: dict[str, Any] = {
    "anthropic": message_create_params.MessageCreateParamsStreaming,
    "openai": completion_create_params.CompletionCreateParamsStreaming,
    "responses": response_create_params.ResponseCreateParamsStreaming,
}
EVENTS: dict[str, Any] = {
    "anthropic": RawMessageStreamEvent,
    "openai": ChatCompletionChunk,
    "responses": ResponseStreamEvent,
}
#: The fields that tell the members of a union apart.
TAGS = ("type", "role")


def request_problems(api: str, body: Json) -> list[str]:
    return _problems(REQUESTS[api], body)


def event_problems(api: str, event: Json) -> list[str]:
    # Anthropic's SDK handles these two before it looks at its union of events.
    if api == "anthropic" and event == {"type": "ping"}:
        return []
    if api == "anthropic" and event.get("type") == "error":
        return _problems(ErrorResponse, event)
    return _problems(EVENTS[api], event)


def _problems(kind: Any, value: Json) -> list[str]:
    return [f"{error.json_path}: {_brief(error.message)}" for error in _causes(_validator(kind).iter_errors(value))]


def _brief(message: str) -> str:
    """A message quotes the whole value, and says what is wrong at its end."""
    return message if len(message) <= 240 else f"{message[:120]} ... {message[-120:]}"


@cache
def _validator(kind: Any) -> Draft202012Validator:
    schema = TypeAdapter(kind).json_schema()
    for part in schema, *schema["$defs"].values():
        if "properties" in part:
            part["additionalProperties"] = False
    return Draft202012Validator(schema)


def _causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    """Replaces "fits no member of the union" with what is wrong by the members that the value claims to be."""
    for error in errors:
        members = defaultdict(list)
        for inner in error.context or []:
            members[inner.relative_schema_path[0]].append(inner)
        claimed = [found for found in members.values() if not any(map(_is_of_another_member, found))]
        if claimed:
            yield from _causes(inner for found in claimed for inner in found)
        else:
            yield error


def _is_of_another_member(error: ValidationError) -> bool:
    if not error.relative_path:
        return error.validator == "type"
    return len(error.relative_path) == 1 and error.relative_path[0] in TAGS
