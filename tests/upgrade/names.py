"""Finds the released names that are gone from the OpenAPI document, the help and the MCP tools."""

import re
from collections.abc import Iterator

from rig import Json

from .schemas import Shape, Writer, broken_promises

#: The socket sends these, which OpenAPI cannot say.
SOCKET_SCHEMAS = {"Event", "Frame"}


def lost_from_openapi(old: Json, new: Json) -> Iterator[str]:
    old_routes, new_routes = routes(old), routes(new)
    for route, before in old_routes.items():
        if route not in new_routes:
            yield f"{route} is gone"
            continue
        after = new_routes[route]
        if before.get("operationId") != after.get("operationId"):
            yield f"{route} is no longer named {before.get('operationId')}"
        yield from broken_promises(Shape(request(before), old), Shape(request(after), new), "client", f"{route} ")
        yield from broken_promises(Shape(responses(before), old), Shape(responses(after), new), "server", f"{route} ")

    for name, schema in old["components"]["schemas"].items():
        if name not in new["components"]["schemas"]:
            yield f"the schema {name} is gone"
            continue
        writer: Writer = "server" if name in SOCKET_SCHEMAS else None
        yield from broken_promises(Shape(schema, old), Shape(new["components"]["schemas"][name], new), writer, name)


def routes(document: Json) -> dict[str, Json]:
    paths = document["paths"].items()
    return {f"{method.upper()} {path}": operation for path, methods in paths for method, operation in methods.items()}


def request(operation: Json) -> Json:
    """The parameters and the body, as the fields of one schema."""
    parts = {f"{each['in']}:{each['name']}": each for each in operation.get("parameters", [])}
    if body := operation.get("requestBody"):
        parts["body"] = {"schema": by_media_type(body), "required": body.get("required")}
    return {
        "properties": {name: part["schema"] for name, part in parts.items()},
        "required": [name for name, part in parts.items() if part.get("required")],
    }


def responses(operation: Json) -> Json:
    """The responses, as the fields of one schema."""
    return {"properties": {status: by_media_type(response) for status, response in operation["responses"].items()}}


def by_media_type(message: Json) -> Json:
    return {"properties": {kind: media.get("schema", {}) for kind, media in message.get("content", {}).items()}}


def lost_from_help(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for command, text in old.items():
        if command not in new:
            yield f"`{command}` is gone"
            continue
        # Every command takes the settings, so they are compared once.
        settings = set() if command == "planloop" else option_names(old["planloop"])
        for name in sorted(option_names(text) - settings - option_names(new[command])):
            yield f"`{command}` has lost {name}"


def option_names(text: str) -> set[str]:
    """Each flag, its short form, its variable and its choices. The help names a flag's value after its variable."""
    names = set()
    for option in re.split(r"^(?= {2,6}-)", text, flags=re.MULTILINE)[1:]:
        found = re.match(r" +(?:(-\w), )?(--[\w-]+)(?: \[?<(\w+)>)?", option)
        if not found:
            continue
        short, flag, variable = found.groups()
        names.add(flag)
        names.update(f"{other} for {flag}" for other in (short, variable) if other)
        names.update(f"{flag}={choice}" for choice in choices(option))
    return names


def choices(option: str) -> list[str]:
    if listed := re.search(r"\[possible values: ([^]]+)]", option):
        return [choice.strip() for choice in listed[1].split(",")]
    # Choices that have descriptions get a line each.
    return re.findall(r"^ +- ([\w-]+)", option.partition("Possible values:")[2], re.MULTILINE)


def lost_from_tools(old: list[Json], new: list[Json]) -> Iterator[str]:
    today = {tool["name"]: tool for tool in new}
    parts: dict[str, Writer] = {"inputSchema": "client", "outputSchema": "server"}
    for tool in old:
        name = tool["name"]
        if name not in today:
            yield f"the tool {name} is gone"
            continue
        for part, writer in parts.items():
            before, after = tool.get(part, {}), today[name].get(part, {})
            yield from broken_promises(Shape(before, before), Shape(after, after), writer, f"{name} {part}")
