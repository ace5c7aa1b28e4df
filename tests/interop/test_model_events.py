"""Holds the model stand-in's streams to the official SDKs: each event to its type, and their order to the clients."""

import json
import os

import anthropic
import httpx
import httpx2
import openai
import pytest

from interop.model_sdks import event_problems
from rig import Standins

KEY = "test-model-key"
HELLO = [{"role": "user", "content": "Hello"}]
REQUESTS = {
    "anthropic": ("messages", {"messages": HELLO, "max_tokens": 100}),
    "openai": ("chat/completions", {"messages": HELLO}),
    "responses": ("responses", {"input": HELLO, "store": False}),
}
CALLS = [{"name": "Read", "input": {"file_path": "greet.sh"}}, {"name": "Glob", "input": {"pattern": "*"}}]
BUSY = {"thinking": "Both are needed.", "text": "Let me look.", "calls": CALLS, "keep_alive_ms": 200}
SAID = {"text": "Two words"}
ENDINGS = {
    "anthropic": [{"stop": "max_tokens"}, {"stop": "refusal", "explanation": "No."}, {"fault": "error_event"}],
    "openai": [{"stop": "length"}, {"stop": "content_filter"}],
    "responses": [
        {"stop": "max_tokens"},
        {"stop": "content_filter"},
        {"stop": "refusal", "explanation": "No."},
        {"stop": "failed"},
        {"fault": "error_event"},
    ],
}


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    with Standins(tmp_path_factory.mktemp("standins")) as standins:
        yield standins


def events(standins, api, reply, offer=None):
    # A request without tools has the second role.
    standins.script("agent" if offer else "summary", reply)
    path, body = REQUESTS[api]
    response = httpx.post(
        f"{standins.url}/v1/{path}",
        json=body | {"model": "scripted", "stream": True} | (offer or {}),
        headers={"authorization": f"Bearer {KEY}", "anthropic-version": "2023-06-01"},
        trust_env=False,
    )
    lines = response.raise_for_status().text.splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]


@pytest.mark.parametrize(
    ("api", "reply"),
    [(api, reply) for api in REQUESTS for reply in (SAID, BUSY, *(SAID | ending for ending in ENDINGS[api]))],
)
def test_every_event_has_the_sdks_type(standins, api, reply):
    streamed = events(standins, api, reply)

    assert len(streamed) > 3
    assert [problem for event in streamed for problem in event_problems(api, event)] == []


NAMESPACE = {"type": "namespace", "name": "mcp__planloop", "tools": []}
JAVASCRIPT = {"type": "custom", "name": "exec", "description": "- mcp__planloop"}


@pytest.mark.parametrize(
    ("offer", "expected"),
    [
        ({"tools": [NAMESPACE]}, {"type": "function_call", "namespace": "mcp__planloop", "name": "get_plan_status"}),
        (
            {"input": [{"type": "additional_tools", "role": "developer", "tools": [JAVASCRIPT]}, *HELLO]},
            {"type": "custom_tool_call", "name": "exec"},
        ),
    ],
)
def test_calls_in_codexs_forms_have_the_sdks_type(standins, offer, expected):
    streamed = events(standins, "responses", {"calls": [{"name": "get_plan_status", "input": {}}]}, offer)

    (call,) = streamed[-1]["response"]["output"]
    assert call.items() >= expected.items()
    assert [problem for event in streamed for problem in event_problems("responses", event)] == []


@pytest.mark.parametrize(
    ("api", "mistake", "complaint"),
    [
        ("anthropic", {"type": "message_begin"}, "is not valid under any"),
        ("anthropic", {"message": {}}, "'usage' is a required property"),
        ("anthropic", {"index": 0}, "'index' was unexpected"),
        ("openai", {"created": "today"}, "$.created: 'today' is not of type 'integer'"),
        ("openai", {"choices": [{"index": 0, "delta": {"text": "x"}}]}, "'text' was unexpected"),
        ("responses", {"sequence_number": None}, "$.sequence_number: None is not of type 'integer'"),
        ("responses", {"type": "response.output_text.delta"}, "'item_id' is a required property"),
    ],
)
def test_the_check_finds_a_mistake(standins, api, mistake, complaint):
    first = events(standins, api, SAID)[0]

    assert complaint in "\n".join(event_problems(api, first | mistake))


@pytest.fixture
def options(standins, monkeypatch):
    """For an SDK's client, which would otherwise take keys and headers from the environment."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    standins.script("summary", BUSY)
    with httpx2.Client(trust_env=False) as http:
        yield {"api_key": KEY, "http_client": http, "max_retries": 0}


def test_anthropics_client_puts_the_reply_together(standins, options):
    client = anthropic.Anthropic(base_url=standins.url, **options)
    with client.messages.stream(model="scripted", messages=HELLO, max_tokens=100) as stream:
        thinking, text, *calls = stream.get_final_message().content

    assert (thinking.thinking, text.text) == (BUSY["thinking"], BUSY["text"])
    assert [{"name": call.name, "input": call.input} for call in calls] == CALLS


def test_openais_client_puts_a_chat_completion_together(standins, options):
    client = openai.OpenAI(base_url=f"{standins.url}/v1", **options)
    with client.chat.completions.stream(model="scripted", messages=HELLO) as stream:
        message = stream.get_final_completion().choices[0].message

    assert message.content == BUSY["text"]
    assert [as_scripted(call.function) for call in message.tool_calls] == CALLS


def test_openais_client_puts_a_response_together_and_can_send_it_back(standins, options):
    client = openai.OpenAI(base_url=f"{standins.url}/v1", **options)
    with client.responses.stream(model="scripted", input=HELLO, store=False) as stream:
        reasoning, message, *calls = stream.get_final_response().output

    assert reasoning.summary[0].text == BUSY["thinking"]
    assert (message.phase, message.content[0].text) == ("commentary", BUSY["text"])
    assert [as_scripted(call) for call in calls] == CALLS

    def go_on(*items):
        client.responses.create(model="scripted", input=[*HELLO, *items], store=False, stream=True).close()

    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "Done"} for call in calls]
    go_on(reasoning, message, *calls, *results)
    with pytest.raises(openai.BadRequestError, match="exactly one result"):
        go_on(reasoning, message, *calls, results[0])
    with pytest.raises(openai.BadRequestError, match="could not be verified"):
        go_on(reasoning.model_copy(update={"summary": []}), message, *calls, *results)


def as_scripted(function):
    return {"name": function.name, "input": json.loads(function.arguments)}
