"""Checks a recorded exchange against the descriptions that GitHub publishes of its REST and GraphQL APIs."""

import json
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import graphql
from jsonschema import Draft202012Validator, FormatChecker

from rig import Json, tools_dir

OPENAPI = "@octokit/openapi@24.0.0", "generated/api.github.com.json"
GRAPHQL = "@octokit/graphql-schema@16.0.0", "schema.graphql"
REST_PREFIX = "/api/v3"
GRAPHQL_PATH = "/api/graphql"
#: Where GitHub redirects a moved repository's routes to. The description has them only by name.
BY_ID = re.compile(r"^/repositories/\d+")

FORMATS = FormatChecker([])
FORMATS.checks("date-time", ValueError)(lambda text: not isinstance(text, str) or bool(datetime.fromisoformat(text)))


def npm_file(package: str, member: str) -> str:
    """One file of an npm package, fetched once. The package's code is never run."""
    kept = tools_dir() / "npm" / package / member
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            subprocess.run(["npm", "pack", "--loglevel=error", package], cwd=scratch, check=True, timeout=300)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                found = next(entry for entry in archive if entry.name == f"package/{member}")
                content = archive.extractfile(found)
                assert content
                Path(scratch, "file").write_bytes(content.read())
            Path(scratch, "file").rename(kept)
    return kept.read_text(encoding="utf-8")


def as_json_schema(schema: Json, closed: bool = True) -> Json:
    """Turns an OpenAPI 3.0 schema into a JSON Schema that refuses undeclared fields.

    A schema that is only a part of another must not be `closed`, or it would refuse the other parts' fields.
    """
    converted = dict(schema)
    for key in {"allOf", "anyOf", "oneOf"} & schema.keys():
        converted[key] = [as_json_schema(part, closed=False) for part in schema[key]]
    if "properties" in schema:
        converted["properties"] = {name: as_json_schema(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = as_json_schema(schema["items"])
    if closed:
        converted["unevaluatedProperties"] = False
    return {"if": {"type": "null"}, "else": converted} if schema.get("nullable") else converted


@dataclass(frozen=True)
class Route:
    template: str
    operation: Json
    arguments: dict[str, str]


class Description:
    """An exchange is an entry of the stand-in's journal: method, path, query, body, status and response."""

    def __init__(self) -> None:
        self.document = json.loads(npm_file(*OPENAPI))
        schemas = self.document["components"]["schemas"]
        # GitHub sends null for an outdated comment, which its description leaves out.
        schemas["pull-request-review-comment"]["properties"]["line"]["nullable"] = True
        self.components = {"schemas": {name: as_json_schema(part, closed=False) for name, part in schemas.items()}}
        # A literal segment wins over a parameter.
        templates = sorted(self.document["paths"], key=lambda template: template.count("{"))
        self.patterns = {template: re.compile(re.sub(r"\{[^}]+\}", "([^/]+)", template)) for template in templates}

    @cached_property
    def graphql_schema(self) -> graphql.GraphQLSchema:
        return graphql.build_schema(npm_file(*GRAPHQL), assume_valid=True, no_location=True)

    def route(self, exchange: Json) -> Route | None:
        path = BY_ID.sub("/repos/owner/repo", exchange["path"].removeprefix(REST_PREFIX))
        for template, pattern in self.patterns.items():
            operation = self.document["paths"][template].get(exchange["method"].lower())
            if operation and (match := pattern.fullmatch(path)):
                names = re.findall(r"\{([^}]+)\}", template)
                return Route(template, operation, dict(zip(names, map(unquote, match.groups()), strict=True)))
        return None

    def request_problems(self, exchange: Json) -> Iterator[str]:
        if exchange["path"] == GRAPHQL_PATH:
            yield from self._graphql_problems(exchange["body"])
            return
        if not (route := self.route(exchange)):
            yield "no such route"
            return
        parameters = [self._resolved(parameter) for parameter in route.operation.get("parameters", [])]
        query = dict(parse_qsl(exchange["query"], keep_blank_values=True))
        for place, given in ("path", route.arguments), ("query", query):
            declared = {parameter["name"]: parameter for parameter in parameters if parameter["in"] == place}
            schemas = {name: self._resolved(parameter["schema"]) for name, parameter in declared.items()}
            required = [name for name, parameter in declared.items() if parameter.get("required")]
            values = {
                name: int(text) if text.isdigit() and schemas.get(name, {}).get("type") == "integer" else text
                for name, text in given.items()
            }
            yield from self._mismatches(place, values, {"properties": schemas, "required": required})
        body = self._resolved(route.operation.get("requestBody", {}))
        if exchange["body"] is not None or body.get("required"):
            yield from self._content_problems("body", exchange["body"], body)

    def reply_problems(self, exchange: Json) -> Iterator[str]:
        if exchange["path"] == GRAPHQL_PATH:
            yield from self._graphql_reply_problems(exchange)
            return
        route = self.route(exchange)
        # GitHub documents conditional requests and redirects for the whole API, but declares them on only some routes.
        if not route or (exchange["method"], exchange["status"]) == ("GET", 304):
            return
        reply = route.operation["responses"].get(str(exchange["status"]))
        if exchange["status"] == (301 if exchange["method"] == "GET" else 307):
            reply = self.document["components"]["responses"]["moved_permanently"]
        if reply is None:
            yield f"status {exchange['status']} is not among {', '.join(route.operation['responses'])}"
        elif exchange["response"] is not None or "content" in self._resolved(reply):
            yield from self._content_problems("reply", exchange["response"], self._resolved(reply))

    def _resolved(self, part: Json) -> Json:
        if "$ref" not in part:
            return part
        kind, name = part["$ref"].split("/")[2:]
        return self.document["components"][kind][name]

    def _content_problems(self, what: str, value: Json, declared: Json) -> Iterator[str]:
        if content := declared.get("content", {}).get("application/json"):
            yield from self._mismatches(what, value, content["schema"])
        else:
            yield f"no {what} is declared"

    def _mismatches(self, what: str, value: Json, schema: Json) -> Iterator[str]:
        whole = as_json_schema(schema) | {"components": self.components}
        for error in Draft202012Validator(whole, format_checker=FORMATS).iter_errors(value):
            yield f"{what}{error.json_path[1:]}: {error.message[:300]}"

    def _graphql_problems(self, body: Json) -> Iterator[str]:
        document = graphql.parse(body["query"])
        yield from (error.message for error in graphql.validate(self.graphql_schema, document))
        operation = graphql.get_operation_ast(document)
        assert operation
        values = graphql.get_variable_values(
            self.graphql_schema, operation.variable_definitions or (), body["variables"]
        )
        if isinstance(values, list):
            yield from (error.message for error in values)

    def _graphql_reply_problems(self, exchange: Json) -> Iterator[str]:
        """Running the query over the reply's own data gives that data back only if it has the right shape."""
        body, reply = exchange["body"], exchange["response"]
        document = graphql.parse(body["query"])
        result = graphql.execute_sync(self.graphql_schema, document, reply["data"], variable_values=body["variables"])
        if (exchange["status"], reply) != (200, result.formatted):
            yield f"the reply should be {result.formatted}"
