"""Finds what a JSON schema promised and no longer does. References are followed, so only the shape counts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from rig import Json

#: Who writes the value. With `None` that is not known, and only the names are compared.
Writer = Literal["client", "server"] | None


@dataclass
class Field:
    parent: str | None = None
    required: bool = False
    types: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)


class Shape:
    """A schema's fields, by paths such as `.items[]<task_updated>.task.id`, where `<...>` is a union's variant."""

    def __init__(self, schema: Json, document: Json) -> None:
        self.document = document
        self.fields: dict[str, Field] = defaultdict(Field)
        self.add(schema, "", ())

    def resolve(self, reference: str) -> Json:
        target = self.document
        for part in reference.split("/")[1:]:
            target = target[part]
        return target

    def add(self, schema: Json, path: str, within: tuple[str, ...]) -> None:
        """`within` holds the references that led here, so that a recursive schema ends."""
        here = self.fields[path]
        if isinstance(schema, bool):
            return
        if (reference := schema.get("$ref")) and reference not in within:
            self.add(self.resolve(reference), path, (*within, reference))

        types = schema.get("type", [])
        here.types.update([types] if isinstance(types, str) else types)
        here.values.update(constants(schema))

        for name, inner in schema.get("properties", {}).items():
            self.add(inner, f"{path}.{name}", within)
            self.fields[f"{path}.{name}"].parent = path
            self.fields[f"{path}.{name}"].required |= name in schema.get("required", [])
        if "items" in schema:
            self.add(schema["items"], f"{path}[]", within)

        for part in schema.get("allOf", []):
            self.add(part, path, within)
        for variant in schema.get("oneOf", []) + schema.get("anyOf", []):
            tag = self.tag(variant)
            self.add(variant, f"{path}<{tag}>" if tag else path, within)

    def tag(self, variant: Json) -> str | None:
        """The one value of a variant's `type` field."""
        if "$ref" in variant:
            return self.tag(self.resolve(variant["$ref"]))
        values = constants(variant.get("properties", {}).get("type", {}))
        if len(values) == 1:
            return values[0]
        return next(filter(None, map(self.tag, variant.get("allOf", []))), None)


def constants(schema: Json) -> list[str]:
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return [str(value) for value in values]


def broken_promises(old: Shape, new: Shape, writer: Writer, where: str) -> Iterator[str]:
    gone: list[str] = []
    for path, before in old.fields.items():
        if path in new.fields:
            yield from (f"{where}{path} {change}" for change in changes(before, new.fields[path], writer))
        elif not any(path.startswith((f"{outer}.", f"{outer}[", f"{outer}<")) for outer in gone):
            gone.append(path)
            yield f"{where}{path} is gone"

    if writer == "client":
        # A required field of a new object binds only the clients that send that object.
        for path, after in new.fields.items():
            was_required = path in old.fields and old.fields[path].required
            if after.required and not was_required and after.parent in old.fields:
                yield f"{where}{path} is newly required"


def changes(before: Field, after: Field, writer: Writer) -> Iterator[str]:
    for value in sorted(before.values - after.values):
        yield f"has lost the value {value}"
    if writer == "client" and after.types:
        for kind in sorted(before.types - after.types):
            yield f"can no longer be {kind}"
    if writer == "server" and before.types:
        for kind in sorted(after.types - before.types):
            yield f"can now be {kind}"
    if writer == "server" and before.required and not after.required:
        yield "is no longer required"
