"""The official Python MCP client, against `/mcp` and against `planloop mcp`."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager

import httpx
import httpx2
import mcp_types as types
import pytest
from mcp import ClientSession, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from interop.strict_schema import schema_problems
from rig import ADMIN_TOKEN, Planloop, Standins, binary, clean_environment
from rig.replies import planned_step

pytestmark = pytest.mark.anyio

STATELESS = "2026-07-28"
REVISIONS = [STATELESS, "2025-11-25", "2025-06-18", "2025-03-26"]
CHECKLIST_TOOLS = ["complete_step", "delete_plan", "get_plan_status", "start_step", "update_plan"]
TOOLS = sorted([*CHECKLIST_TOOLS, "get_task", "list_tasks", "submit_plan"])
STEPS = ["Step 1: Setup", "Step 2: Execute", "Step 3: Verify"]


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    with Standins(tmp_path_factory.mktemp("standins")) as standins:
        yield standins


@pytest.fixture(scope="module")
def server(tmp_path_factory, standins):
    with Planloop.up(tmp_path_factory.mktemp("mcp"), standins.settings()) as server:
        yield server


@pytest.fixture
def key():
    return str(uuid.uuid4())


@asynccontextmanager
async def over_http(server, token=ADMIN_TOKEN):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=30, trust_env=False) as http,
        streamable_http_client(f"{server.url}/mcp", http_client=http) as streams,
    ):
        yield streams


def stdio_in(folder, **settings):
    environment = clean_environment(folder, {"PLANLOOP_DATA_DIR": str(folder / "data"), **settings})
    command = StdioServerParameters(command=str(binary("planloop")), args=["mcp"], env=environment, cwd=folder)
    return stdio_client(command)


def over_stdio(server, token=ADMIN_TOKEN):
    return stdio_in(server.folder, PLANLOOP_TOKEN=token, PLANLOOP_PUBLIC_URL=server.url)


each_transport = pytest.mark.parametrize("transport", [over_http, over_stdio], ids=["http", "stdio"])
each_revision = pytest.mark.parametrize("revision", REVISIONS)


@asynccontextmanager
async def connect(transport, revision=STATELESS):
    async with transport as streams, ClientSession(*streams, read_timeout_seconds=60) as client:
        if revision == STATELESS:
            await client.discover()
        else:
            # `initialize()` can offer only the newest revision that has a handshake.
            offer = types.InitializeRequestParams(
                protocol_version=revision,
                capabilities=types.ClientCapabilities(),
                client_info=types.Implementation(name="interop", version="1"),
            )
            client.adopt(await client.send_request(types.InitializeRequest(params=offer), types.InitializeResult))
            await client.send_notification(types.InitializedNotification())
        assert client.protocol_version == revision
        yield client


async def call(client, tool, key, **arguments):
    """The structured result, which the client has checked against the tool's output schema."""
    result = await client.call_tool(tool, {"conversation_id": key, **arguments})
    assert not result.is_error, result.content
    assert result.content[0].text.startswith(result.structured_content["message"])
    return result.structured_content


async def refusal(client, tool, key, **arguments):
    result = await client.call_tool(tool, {"conversation_id": key, **arguments})
    assert result.is_error, result
    return result.content[0].text


def plan_with(*statuses, status="in_progress"):
    steps = [
        {"number": number, "description": text, "status": state, "completed": state == "completed"}
        for number, (text, state) in enumerate(zip(STEPS, statuses, strict=True), 1)
    ]
    done = statuses.count("completed")
    return {"title": "Test Plan 001", "status": status, "completed": done, "total": 3, "steps": steps}


NEW_PLAN = plan_with("pending", "pending", "pending")


async def create(client, key):
    return await call(client, "update_plan", key, title="Test Plan 001", steps=STEPS)


async def create_retrieve_and_delete(client):
    created = await create(client, "TC-001")
    assert "created in PostgreSQL" in created["message"]
    assert created["plan"] == NEW_PLAN

    assert (await call(client, "get_plan_status", "TC-001"))["plan"] == NEW_PLAN

    deleted = await call(client, "delete_plan", "TC-001")
    assert "deleted from PostgreSQL" in deleted["message"]
    assert deleted["plan"] is None
    assert (await call(client, "get_plan_status", "TC-001"))["plan"] is None


async def test_a_plan_is_created_retrieved_and_deleted_on_an_empty_database_over_http(tmp_path, standins):
    with Planloop.up(tmp_path, standins.settings()) as server:
        async with connect(over_http(server)) as client:
            await create_retrieve_and_delete(client)


async def test_stdio_needs_no_server_and_keeps_plans_from_an_empty_database_onwards(tmp_path):
    async with connect(stdio_in(tmp_path)) as client:
        await create_retrieve_and_delete(client)
        await create(client, "kept")
    async with connect(stdio_in(tmp_path)) as client:
        assert (await call(client, "get_plan_status", "kept"))["plan"] == NEW_PLAN


@each_transport
@each_revision
async def test_the_checklists_tools_work(server, transport, revision, key):
    async with connect(transport(server), revision) as client:
        tools = (await client.list_tools()).tools
        assert sorted(tool.name for tool in tools) == TOOLS
        assert all(tool.description for tool in tools)
        for tool in (tool for tool in tools if tool.name in CHECKLIST_TOOLS):
            assert "conversation_id" in tool.input_schema["required"]
            assert "plan" in tool.output_schema["properties"]

        await create_retrieve_and_delete(client)

        await create(client, key)
        for tool, step, expected in [
            ("start_step", 1, plan_with("in_progress", "pending", "pending")),
            ("start_step", 2, plan_with("pending", "in_progress", "pending")),
            ("complete_step", 2, plan_with("pending", "completed", "pending")),
            ("complete_step", 2, plan_with("pending", "completed", "pending")),
            ("complete_step", 1, plan_with("completed", "completed", "pending")),
            ("complete_step", 3, plan_with("completed", "completed", "completed", status="completed")),
        ]:
            assert (await call(client, tool, key, step_number=step))["plan"] == expected


@each_transport
@each_revision
async def test_bad_values_are_tool_errors_and_an_unknown_tool_is_a_protocol_error(server, transport, revision, key):
    async with connect(transport(server), revision) as client:
        assert "update_plan" in await refusal(client, "start_step", key, step_number=1)
        await create(client, key)
        assert "no step 4" in await refusal(client, "complete_step", key, step_number=4)
        assert "step_number" in await refusal(client, "complete_step", key, step_number="one")
        assert "steps" in await refusal(client, "update_plan", key, title="Empty", steps=[])
        assert "conversation_id" in await refusal(client, "get_plan_status", "x" * 256)

        with pytest.raises(MCPError) as unknown:
            await client.call_tool("make_coffee", {})
        assert unknown.value.code == -32602

        assert (await call(client, "get_plan_status", key))["plan"] == NEW_PLAN


@each_transport
@each_revision
async def test_a_strict_validator_accepts_every_schema(server, transport, revision):
    async with connect(transport(server), revision) as client:
        tools = (await client.list_tools()).tools

    problems = {tool.name: schema_problems(tool.input_schema) + schema_problems(tool.output_schema) for tool in tools}
    assert problems == {name: [] for name in TOOLS}


@each_transport
async def test_two_users_are_kept_apart(server, transport, key):
    first_token, second_token = server.create_token("first"), server.create_token("second")
    async with connect(transport(server, first_token)) as first, connect(transport(server, second_token)) as second:
        await create(first, key)
        assert (await call(second, "get_plan_status", key))["plan"] is None
        assert "no plan" in await refusal(second, "complete_step", key, step_number=1)
        await call(second, "update_plan", key, title="Another", steps=["Only step"])
        await call(second, "delete_plan", key)
        assert (await call(first, "get_plan_status", key))["plan"] == NEW_PLAN


async def test_both_transports_and_the_http_api_tick_one_plan_at_once_and_lose_nothing(server, key):
    async with connect(over_http(server)) as http, connect(over_stdio(server)) as stdio:
        await call(http, "update_plan", key, title="Fifty", steps=[f"Step {n}" for n in range(1, 51)])
        await asyncio.gather(*(call([http, stdio][n % 2], "complete_step", key, step_number=n) for n in range(1, 50)))
        with server.api() as api:
            plan = api.post("/tools/complete_step", {"conversation_id": key, "step_number": 50})["plan"]
        assert (plan["status"], plan["completed"]) == ("completed", 50)
        assert (await call(stdio, "get_plan_status", key))["plan"] == plan


async def answer(client, tool, **arguments):
    """As `call`, for the tools that follow a task. A client that reads only text gets the same."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def complaint(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    return result.content[0].text


def shouting(path="greet.sh", quote="name=${1:-world}"):
    steps = [planned_step("Take the option.", path, 5, quote), {"description": "Test it."}]
    return {"title": "Let it shout", "summary": "In capitals.", "steps": steps, "verify": ["sh test.sh"]}


@each_transport
async def test_a_submitted_plan_is_checked_waits_for_a_person_and_is_followed(server, standins, transport, key):
    repo, token = f"test/{key}", server.create_token(f"editor-{key[:8]}")
    standins.create_repo(repo)
    with server.api(token) as api:
        editors = api.post("/me/tokens", {"name": "Editor", "kind": "mcp"})["token"]
    async with connect(transport(server, editors)) as client:
        assert "missing.sh" in await complaint(client, "submit_plan", repo_url=repo, plan=shouting(path="missing.sh"))
        assert "greet.sh" in await complaint(client, "submit_plan", repo_url=repo, plan=shouting(quote="made up"))
        assert await answer(client, "list_tasks") == {"tasks": [], "waiting_plans": []}

        submitted = await answer(client, "submit_plan", repo_url=repo, plan=shouting())
        session, link = submitted["session_id"], f"{server.url}/conversations/{submitted['conversation_id']}"
        assert (submitted["revision"], submitted["url"]) == (1, link)
        assert link in await complaint(client, "get_task", task_id=session)

        for tool in "approve_plan", "start_task", "merge_task":
            with pytest.raises(MCPError) as unknown:
                await client.call_tool(tool, {"session_id": session, "revision": 1})
            assert unknown.value.code == -32602
        await client.call_tool("submit_plan", {"repo_url": repo, "plan": shouting(), "approve": True, "start": True})
        with server.api(editors) as api:
            refused = api.http.post(f"/sessions/{session}/approve", json={"revision": 1})
        assert (refused.status_code, refused.json()["code"]) == (403, "mcp_only")
        waiting = {"session_id": session, "title": "Let it shout", "repo": repo, "revision": 1, "url": link}
        assert await answer(client, "list_tasks") == {"tasks": [], "waiting_plans": [waiting]}
        assert standins.issues(repo) == []

        with server.api(token) as api:
            task = api.wait_for_task(api.approve(api.get(f"/sessions/{session}"))["id"], "under_review")
            followed = await answer(client, "get_task", task_id=session)
            api.post(f"/tasks/{task['id']}/cancel")
        assert (followed["task_id"], followed["url"]) == (task["id"], f"{server.url}/tasks/{task['id']}")
        for field in "status", "title", "issue_url", "pr_url", "steps_completed":
            assert followed[field] == task[field]

        ended = await answer(client, "get_task", task_id=task["id"])
        assert ended["status"] == "cancelled"
        assert await answer(client, "list_tasks") == {"tasks": [ended], "waiting_plans": []}


def post(server, key, changed_headers, revision=STATELESS):
    """Asks for a new plan, with headers that the client would not send. `None` leaves a header out."""
    meta = {"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {}}
    arguments = {"conversation_id": key, "title": "Test Plan 001", "steps": STEPS}
    params = {"name": "update_plan", "arguments": arguments, "_meta": meta}
    headers = {
        "Authorization": f"Bearer {ADMIN_TOKEN}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": revision,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "update_plan",
    } | changed_headers
    return httpx.post(
        f"{server.url}/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers={name: value for name, value in headers.items() if value is not None},
        timeout=30,
        trust_env=False,
    )


def stored_plan(server, key):
    with server.api() as api:
        return api.post("/tools/get_plan_status", {"conversation_id": key})["plan"]


def test_a_call_from_the_servers_own_origin_needs_no_handshake_and_no_session(server, key):
    response = post(server, key, {"Origin": server.url})
    assert response.status_code == 200
    assert "mcp-session-id" not in response.headers
    result = response.json()["result"]
    assert (result["resultType"], result["structuredContent"]["plan"]) == ("complete", NEW_PLAN)
    assert stored_plan(server, key) == NEW_PLAN


@pytest.mark.parametrize(
    "headers",
    [
        {"Mcp-Name": "get_plan_status"},
        {"Mcp-Name": None},
        {"Mcp-Method": "tools/list"},
        {"Mcp-Method": None},
        {"MCP-Protocol-Version": "2025-11-25"},
    ],
    ids=str,
)
def test_headers_that_differ_from_the_body_are_refused(server, key, headers):
    response = post(server, key, headers)
    assert (response.status_code, response.json()["error"]["code"]) == (400, -32020)
    assert stored_plan(server, key) is None


def test_an_unknown_revision_is_refused_with_the_known_ones(server, key):
    response = post(server, key, {}, revision="2099-01-01")
    assert response.status_code == 400
    assert set(REVISIONS) <= set(response.json()["error"]["data"]["supported"])


@pytest.mark.parametrize("authorization", [None, "Bearer not-a-token"])
def test_a_call_without_a_valid_token_is_refused(server, key, authorization):
    response = post(server, key, {"Authorization": authorization})
    assert response.status_code == 401
    assert response.headers["www-authenticate"].startswith("Bearer")
    assert stored_plan(server, key) is None


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://other.test"}, {"Origin": "null"}, {"Origin": "http://other.test", "Host": "other.test"}],
    ids=str,
)
def test_a_foreign_origin_is_refused(server, key, headers):
    assert post(server, key, headers).status_code == 403
    assert stored_plan(server, key) is None


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_only_post_is_served(server, method):
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Accept": "text/event-stream"}
    assert httpx.request(method, f"{server.url}/mcp", headers=headers, timeout=30, trust_env=False).status_code == 405
