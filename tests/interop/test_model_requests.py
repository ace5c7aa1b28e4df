"""Holds what planloop sends to each model API to the types of that API's official SDK."""

import pytest

from interop.model_sdks import request_problems
from rig import Planloop, Standins, wait_for
from rig.attachments import ATTACHMENTS, screenshots_in

REPO = "test/repo"
MODELS = {"anthropic": "anthropic/scripted", "openai": "openai/scripted", "responses": "openai-responses/scripted"}


def ask_in_every_role(standins, api):
    api.get("/admin/checks")
    session = api.proposed_plan(REPO, files=ATTACHMENTS)
    conversation = session["conversation_id"]

    failing_call = {"name": "Read", "input": {"file_path": "missing.txt"}}
    standins.script("runner", {"thinking": "Is it there?", "text": "Let me look.", "calls": [failing_call]})
    standins.script("runner", {"calls": [{"name": "Bash", "input": {"command": "echo done > NOTES.md"}}]})
    api.say(conversation, "Looks good, go ahead and start.")
    (session,) = api.sessions(conversation)
    api.wait_for_task(session["task_id"], "under_review")

    api.post(f"/conversations/{conversation}/compact")
    wait_for("the summary", lambda: any(request["role"] == "summary" for request in standins.model_requests()))
    api.say(conversation, "Count to 50.")


@pytest.mark.parametrize("api", MODELS)
def test_every_request_has_the_sdks_type(api, tmp_path):
    with Standins(tmp_path) as standins:
        standins.create_repo(REPO)
        settings = standins.settings() | {
            "PLANLOOP_MODEL": MODELS[api],
            "OPENAI_API_KEY": "test-model-key",
            "OPENAI_BASE_URL": f"{standins.url}/v1",
        }
        with Planloop.up(tmp_path / "planloop", settings) as server, server.api() as client:
            ask_in_every_role(standins, client)
        requests = standins.model_requests()

    assert {(request["api"], request["refused"]) for request in requests} == {(api, None)}
    assert {request["role"] for request in requests} == {"doctor", "chat", "judge", "runner", "summary"}
    assert {request["role"] for request in requests if screenshots_in(request)} >= {"chat", "runner"}
    assert sorted({problem for request in requests for problem in request_problems(api, request["body"])}) == []


HELLO = {"role": "user", "content": "Hello"}
SOUND = {
    "anthropic": {"model": "m", "stream": True, "max_tokens": 1, "messages": [HELLO]},
    "openai": {"model": "m", "stream": True, "messages": [HELLO]},
    "responses": {"model": "m", "stream": True, "store": False, "input": [HELLO]},
}
FUNCTION = {"name": "Read", "parameters": {"type": "object"}}


def showing(field="messages", **part):
    return {field: [HELLO | {"content": [part]}]}


@pytest.mark.parametrize(
    ("api", "mistake", "complaint"),
    [
        ("anthropic", {"max_tokens": "1"}, "$.max_tokens: '1' is not of type 'integer'"),
        ("anthropic", {"max_output_tokens": 1}, "'max_output_tokens' was unexpected"),
        ("anthropic", {"tools": [FUNCTION]}, "'input_schema' is a required property"),
        (
            "anthropic",
            {"messages": [HELLO | {"content": [{"type": "tool_result", "id": "1"}]}]},
            "'tool_use_id' is a required property",
        ),
        ("anthropic", showing(type="image", source={"type": "base64", "data": ""}), "'media_type' is a required"),
        ("openai", showing(type="image_url", image_url="data:"), "image_url: 'data:' is not of type 'object'"),
        ("openai", {"stream_options": {"usage": True}}, "'usage' was unexpected"),
        ("openai", {"tools": [{"type": "function", **FUNCTION}]}, "'function' is a required property"),
        ("openai", {"messages": [{"role": "tool", "content": "x"}]}, "'tool_call_id' is a required property"),
        ("responses", {"messages": [HELLO]}, "'messages' was unexpected"),
        ("responses", {"include": ["reasoning"]}, "'reasoning' is not one of"),
        ("responses", {"tools": [{"type": "function", **FUNCTION}]}, "'strict' is a required property"),
        ("responses", {"input": [{"type": "reasoning", "id": "rs_1"}]}, "'summary' is a required property"),
        ("responses", {"input": [HELLO | {"content": [{"type": "text", "text": "x"}]}]}, "$.input[0].content[0]"),
        ("responses", showing("input", type="input_image", image_url={"url": "data:"}), "content[0].image_url"),
    ],
)
def test_the_check_finds_a_mistake(api, mistake, complaint):
    assert request_problems(api, SOUND[api]) == []
    assert complaint in "\n".join(request_problems(api, SOUND[api] | mistake))
