"""One campaign of schemathesis against every operation of the OpenAPI document."""

import itertools
import re
from urllib.parse import quote

import pytest

from rig import Planloop, Standins
from rig.namespaces import loopback_only
from schema import fuzzer, seeding
from schema.examples import NEWEST, filled_in, slots

pytestmark = pytest.mark.timeout(fuzzer.SECONDS + 900)

#: Operations that no generated request can succeed at, with the status that shows that they were reached.
NEVER_SUCCEED = {
    # Needs a WebSocket's handshake.
    "GET /conversations/{id}/ws": 400,
    # Need a code from the provider.
    "POST /sign-in/{provider}/finish": 403,
    "POST /me/accounts/{provider}": 403,
    # Need a linked account, and a lost worker.
    "DELETE /me/accounts/{provider}": 404,
    "DELETE /admin/workers/{id}": 404,
}
#: What Postgres cannot store, and the ends of the types that a number passes through.
EDGE_VALUES = {
    str: ["", " ", "a\0b", "%_\\'", "\U0001f30d" * 1500],
    int: [0, -1, 2**31 - 1, -(2**31), 2**32 - 1, 2**63 - 1, -(2**63), 2**64 - 1],
}


@pytest.fixture(scope="module")
def program():
    return fuzzer.installed()


@pytest.fixture(scope="module")
def standins(program, tmp_path_factory):
    """Takes `program` because nothing can be installed once the network is gone."""
    with loopback_only(), Standins(tmp_path_factory.mktemp("standins")) as standins:
        yield standins


@pytest.fixture(scope="module")
def server(standins, tmp_path_factory):
    settings = standins.settings() | {
        "GITHUB_SERVER_URL": standins.url,
        "PLANLOOP_OAUTH_CLIENT_ID": "test-oauth-client",
        "PLANLOOP_OAUTH_CLIENT_SECRET": "test-oauth-secret",
        "PLANLOOP_NOTIFY_HOSTS": standins.url.removeprefix("http://"),
        # Generated text becomes `verify` commands.
        "PLANLOOP_SANDBOX": "required",
        "PLANLOOP_RUN_NETWORK": "off",
        "PLANLOOP_POLL_SECONDS": "5",
    }
    with Planloop.up(tmp_path_factory.mktemp("planloop"), settings) as server:
        yield server


@pytest.fixture(scope="module")
def guide(standins, server):
    with server.api() as api:
        return seeding.guide(api, standins, server.url)


@pytest.fixture(scope="module")
def campaign(program, server, guide, tmp_path_factory):
    return fuzzer.fuzz(program, tmp_path_factory.mktemp("campaign") / "run", server.url, guide)


def test_no_request_gets_a_server_error(campaign):
    failures = {exchange["operation"]: exchange for exchange in campaign.exchanges if exchange["status"] >= 500}

    assert not failures, "\n".join(map(str, failures.values()))
    assert campaign.status == 0, campaign.report


def test_every_operation_is_reached(campaign, server):
    with server.api() as api:
        paths = api.get("/openapi.json")["paths"]
    statuses = {f"{method.upper()} {path.removeprefix('/api/v1')}": set() for path in paths for method in paths[path]}
    # schemathesis leaves out the document's own route.
    del statuses["GET /openapi.json"]
    for exchange in campaign.exchanges:
        if exchange["operation"].startswith(exchange["method"]):
            statuses[exchange["operation"]].add(exchange["status"])

    refused = {operation: seen for operation, seen in statuses.items() if not seen & {200, 201, 202, 204}}
    assert refused.keys() == NEVER_SUCCEED.keys(), refused
    assert all(status in refused[operation] for operation, status in NEVER_SUCCEED.items()), refused


def test_the_fuzzer_never_locks_itself_out(campaign):
    others = [exchange for exchange in campaign.exchanges if exchange["operation"] != "POST /sign-in"]

    assert [exchange for exchange in others if exchange["status"] in (401, 402, 429)] == []


def with_one_edge_value(example, api, numbers):
    for place, (holder, key) in enumerate(slots(example)):
        for value in EDGE_VALUES[int if holder[key] == NEWEST else type(holder[key])]:
            request = filled_in(example, f"edge-{next(numbers)}", api.get)
            holder, key = list(slots(request))[place]
            holder[key] = value
            yield request


def test_no_edge_value_in_a_valid_request_gets_a_server_error(guide, server):
    """Chance alone would not bring each of these to each field."""
    failures, numbers = [], itertools.count()
    with server.api() as api:
        for operation, examples in guide["examples"].items():
            method, route = operation.split()
            for request in (each for example in examples for each in with_one_edge_value(example, api, numbers)):
                path = route.format(**{k: quote(str(v), safe="") for k, v in request.get("path", {}).items()})
                body = {"content" if "media_type" in request else "json": request.get("body")}
                response = api.http.request(method, path, params=request.get("query"), **body)
                if response.status_code >= 500:
                    failures.append(f"{operation} {str(request)[:1500]}: {response.text}")

    assert not failures, "\n".join(failures)


def test_planloop_has_not_crashed_and_still_delivers(campaign, standins, server):
    server.require_alive()
    assert re.findall(r".*(?:panicked|a request failed).*", server.output()) == []

    standins.create_repo("test/afterwards")
    with server.api() as api:
        task = api.approved_task("test/afterwards")
        assert api.wait_for_proof(task["id"], timeout=180)["proof"] == "passed"
