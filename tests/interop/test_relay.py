"""The official SDKs call their models through the relay, with a run's token, as an outside agent would.

Each asks for what a run may not have. What is left for the provider must still have the SDK's type.
"""

import json
import os
import socket
import sys
from pathlib import Path

import anthropic
import httpx2
import openai
import pytest

from interop.model_sdks import request_problems
from rig import Planloop, Standins, free_port
from rig.config import agent_tables
from rig.recorder import Recorder

REPO = "test/repo"
AGENT = Path(__file__).parents[1] / "system/agents/scripted-agent.py"
IDLE = json.dumps([{"when": "<plan>", "do": [{"say": "Idling.\n"}, {"hang": True}]}])
MODELS = {"anthropic": "anthropic/scripted", "openai": "openai/scripted", "responses": "openai-responses/scripted"}
REMOTE = "https://example.test/picture.png"
NO_ARGUMENTS = {"type": "object", "properties": {}}


def ask_anthropic(url, **options):
    client = anthropic.Anthropic(base_url=url, auth_token=options.pop("api_key"), **options)
    with client.messages.stream(
        model="another",
        max_tokens=100,
        messages=[{"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": REMOTE}}]}],
        tools=[{"name": "Read", "input_schema": NO_ARGUMENTS}, {"type": "web_search_20250305", "name": "web_search"}],
        tool_choice={"type": "tool", "name": "web_search"},
    ) as stream:
        return stream.get_final_text()


def ask_chat_completions(url, **options):
    with openai.OpenAI(base_url=f"{url}/v1", **options).chat.completions.stream(
        model="another",
        messages=[{"role": "user", "content": [{"type": "image_url", "image_url": {"url": REMOTE}}]}],
        tools=[{"type": "function", "function": {"name": "Read", "parameters": NO_ARGUMENTS, "strict": True}}],
        web_search_options={},
    ) as stream:
        return stream.get_final_completion().choices[0].message.content


def ask_responses(url, **options):
    with openai.OpenAI(base_url=f"{url}/v1", **options).responses.stream(
        model="another",
        input=[{"role": "user", "content": [{"type": "input_image", "detail": "auto", "image_url": REMOTE}]}],
        tools=[
            {"type": "function", "name": "Read", "parameters": NO_ARGUMENTS, "strict": True},
            {"type": "web_search"},
        ],
        tool_choice={"type": "web_search_preview"},
        include=["web_search_call.action.sources"],
    ) as stream:
        return stream.get_final_response().output_text


ASK = {"anthropic": ask_anthropic, "openai": ask_chat_completions, "responses": ask_responses}


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with Standins(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


@pytest.fixture(scope="module")
def relay(tmp_path_factory, provider):
    """The relay's URL, and by API the token of a run whose agent is idle."""
    folder, port = tmp_path_factory.mktemp("relay"), free_port()
    config = folder / "config.toml"
    config.write_text(
        "".join(
            agent_tables(api, "acp", ["python3", AGENT], model, provider.url, {"SCRIPT": IDLE})
            for api, model in MODELS.items()
        )
    )
    with Standins(folder) as standins, Recorder(socket.create_server(("127.0.0.1", 0)), port) as recorder:
        standins.create_repo(REPO)
        settings = standins.settings() | {
            # A version manager's shim would not find its home from the clean environment.
            "PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}",
            "PLANLOOP_CONFIG": str(config),
            "PLANLOOP_LISTEN": f"127.0.0.1:{port}",
            "PLANLOOP_RUNNER_GATEWAY_URL": recorder.url,
            "PLANLOOP_SANDBOX_PATHS": str(AGENT),
            "PLANLOOP_MAX_RUNS": str(len(MODELS)),
        }
        with Planloop.up(folder / "planloop", settings) as server, server.api() as client:
            yield f"{server.url}/runner/v1/relay", {api: idle_run(client, api, recorder) for api in MODELS}


def idle_run(client, agent, recorder):
    task = client.approved_task(REPO, start=False)["id"]
    client.post(f"/tasks/{task}/start", {"agent": agent})
    client.wait_for_task(task, "implementing", lambda _: "Idling" in client.task_log(task))
    return recorder.newest_bearer_token()


@pytest.mark.parametrize("api", MODELS)
def test_the_sdk_is_answered_and_the_provider_gets_its_type(api, relay, provider, monkeypatch):
    # The clients would take keys and headers from these.
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    url, tokens = relay
    errors = (anthropic.APIError, openai.APIError)

    with httpx2.Client(trust_env=False) as http:

        def ask(reply):
            # The stand-in takes a request with unknown tools for the chat's.
            provider.script("chat", reply)
            return ASK[api](url, api_key=tokens[api], http_client=http, max_retries=0)

        assert ask({"thinking": "It is a picture.", "text": "Two words"}) == "Two words"
        with pytest.raises(errors, match="No such picture"):
            ask({"status": 400, "error": "No such picture"})
        with pytest.raises(errors, match=r"ended|broke off"):
            ask({"text": "Two wo", "fault": "cut"})

    *_, sent = provider.model_requests()
    assert (sent["api"], sent["model"], sent["tools"]) == (api, "scripted", ["Read"])
    assert request_problems(api, sent["body"]) == []
    assert [text for text in (REMOTE, "web_search") if text in json.dumps(sent["body"])] == []
