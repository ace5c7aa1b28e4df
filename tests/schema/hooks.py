"""Runs inside schemathesis, in a folder that has `guide.json`. Leads its requests to real subjects, and records them.

Of five requests, one stays as it was generated, two get real ids in their path, and two also get a valid query and body
with one generated value in them. Only those pass every check before the one that the value is for.
"""

import json
import random
from collections import Counter
from copy import deepcopy
from pathlib import Path
from typing import Any

import requests
import schemathesis

from .examples import filled_in, slots

GUIDE = json.loads(Path("guide.json").read_text())
SENT: Counter[str] = Counter()


def graft(valid: Any, generated: Any, chance: random.Random) -> None:
    """Puts one generated value in the place of a valid one of its type."""
    values = [holder[key] for holder, key in slots(generated)]
    pairs = [
        (holder, key, value) for holder, key in slots(valid) for value in values if type(value) is type(holder[key])
    ]
    if pairs:
        holder, key, value = chance.choice(pairs)
        holder[key] = value


def call(method: str, path: str) -> requests.Response:
    headers = {"Authorization": f"Bearer {GUIDE['token']}"}
    response = requests.request(method, f"{GUIDE['url']}/api/v1{path}", headers=headers, timeout=60)
    response.raise_for_status()
    return response


def operation_of(case: Any) -> str:
    return f"{case.operation.method.upper()} {case.operation.path.removeprefix('/api/v1')}"


def lead(case: Any) -> None:
    operation = operation_of(case)
    examples = GUIDE["examples"].get(operation, [{}])
    number = SENT[operation]
    SENT[operation] += 1
    chance = random.Random(f"{operation} {number}")

    # Each example goes first as it is, to show that the operation can succeed.
    is_first = number < len(examples)
    chosen = examples[number] if is_first else chance.choice(examples)
    example = filled_in(chosen, f"generated-{number}", lambda path: call("GET", path).json())
    depth = "valid" if is_first else chance.choice(["generated", "ids", "ids", "valid", "valid"])

    # schemathesis also takes ids from answers, and would delete or disable what other operations need.
    generated = dict(case.path_parameters or {})
    if depth != "generated" or any(str(value) in GUIDE["kept"] for value in generated.values()):
        case.path_parameters = generated | example.get("path", {})

    if depth == "valid":
        parts = {part: example[part] for part in ("query", "body") if part in example}
        if not is_first:
            graft(parts, [case.query, case.body], chance)
        case.query = parts.get("query", {} if is_first else case.query)
        if "body" in parts:
            case.body = parts["body"]
            case.media_type = example.get("media_type", "application/json")


def pin_targets(case: Any) -> None:
    """What could name a host becomes a path on the stand-ins, although the network holds nothing else."""
    if operation_of(case) == "PUT /me/notifications":
        case.body = deepcopy(case.body)
        for holder, key in slots(case.body):
            if key == "url" and ":" in str(holder[key]) and not holder[key].startswith(GUIDE["hook"]):
                holder[key] = f"{GUIDE['hook']}/{holder[key]}"


def before_call(context: Any, case: Any, kwargs: Any) -> None:
    if case.method.upper() == case.operation.method.upper():
        lead(case)
    pin_targets(case)


def after_call(context: Any, case: Any, response: Any) -> None:
    request = response.request
    exchange = {
        "operation": operation_of(case),
        "method": request.method,
        "url": request.url,
        "body": repr(request.body)[:4000],
        "status": response.status_code,
        "answer": response.content[:500].decode(errors="replace"),
    }
    with Path("exchanges.jsonl").open("a") as record:
        record.write(json.dumps(exchange) + "\n")

    if request.url.endswith("/pause") and response.status_code == 204:
        call("POST", request.url.partition("/api/v1")[2].removesuffix("/pause") + "/resume")


schemathesis.hook(before_call)
schemathesis.hook(after_call)
