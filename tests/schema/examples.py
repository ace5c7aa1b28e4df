"""Valid requests, and the places in them where another value can go. schemathesis's environment imports this too."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

#: These stand in an example for what differs from one request to the next.
NEWEST, UNIQUE = "<newest revision>", "<unique>"

Slot = tuple[Any, str | int]


def slots(value: Any) -> Iterator[Slot]:
    """The container and key of each string and number, at any depth."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if type(value[key]) in (str, int):
                yield value, key
            yield from slots(value[key])


def filled_in(example: Any, unique: str, get: Callable[[str], Any]) -> Any:
    """A copy that can be sent. `get` reads a path of the API."""
    example = deepcopy(example)
    for holder, key in slots(example):
        if holder[key] == NEWEST:
            holder[key] = get(f"/sessions/{example['path']['id']}")["revision"]
        elif holder[key] == UNIQUE:
            holder[key] = unique
    return example
