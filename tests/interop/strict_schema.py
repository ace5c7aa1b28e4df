"""Finds what Ajv, the validator of most MCP clients, refuses in a JSON Schema in its strict mode."""

from collections.abc import Iterator

from jsonschema import Draft202012Validator
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
from referencing.jsonschema import DRAFT202012

from rig import Json

DIALECT = "https://json-schema.org/draft/2020-12"
#: Section 7.3 of JSON Schema Validation, 2020-12.
FORMATS = {
    *("date-time", "date", "time", "duration"),
    *("email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6"),
    *("uri", "uri-reference", "iri", "iri-reference", "uuid", "uri-template"),
    *("json-pointer", "relative-json-pointer", "regex"),
}
KEYWORDS = {
    keyword for uri in REGISTRY if uri.startswith(f"{DIALECT}/") for keyword in REGISTRY.contents(uri)["properties"]
}


def schema_problems(schema: Json) -> list[str]:
    malformed = Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(schema)
    return [f"{error.json_path}: {error.message}" for error in malformed] or list(_unknowns(schema, schema))


def _unknowns(part: Json, whole: Json) -> Iterator[str]:
    if isinstance(part, bool):
        return
    yield from (f"unknown keyword {keyword!r}" for keyword in part.keys() - KEYWORDS)
    if "format" in part and part["format"] not in FORMATS:
        yield f"unknown format {part['format']!r}"
    if "$ref" in part and part["$ref"] not in {"#", *(f"#/$defs/{name}" for name in whole.get("$defs", {}))}:
        yield f"unknown reference {part['$ref']!r}"
    for inner in DRAFT202012.subresources_of(part):
        yield from _unknowns(inner, whole)
