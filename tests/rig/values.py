"""Finds the recorded values that are gone or changed. An object may gain keys, and nothing else may differ."""

import json
from collections.abc import Iterator

from rig import Json


def lost_values(old: Json, new: Json, where: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from lost_values(value, new[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{where} had {len(old)} items, and has {len(new)}"
            return
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from lost_values(before, after, f"{where}[{index}]")
    # Python holds that True == 1.
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{where} was {brief(old)}, and is {brief(new)}"


def brief(value: Json) -> str:
    text = json.dumps(value)
    return text if len(text) <= 200 else f"{text[:200]}..."
