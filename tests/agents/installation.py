"""A planloop whose runs are those of the real agents, in the sandbox and with the network off."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig import Api, Planloop, Standins, free_port
from rig.agents import installed
from rig.config import agent_tables
from rig.recorder import Recorder

from .search import PLANTED

MODEL_CALLS = 12
COMMANDS = {"claude-code": ["claude-agent-acp"], "codex": ["codex-acp"], "opencode": ["opencode", "acp"]}


@dataclass(frozen=True)
class Agent:
    kind: str
    model_id: str


AGENTS = {
    "claude": Agent("claude-code", "anthropic/scripted"),
    # It shapes its requests by the model's name.
    "claude-sonnet": Agent("claude-code", "anthropic/claude-sonnet-4-5"),
    "codex": Agent("codex", "openai-responses/scripted"),
    # With a model that it knows, Codex offers its tools through one that runs JavaScript.
    "codex-gpt": Agent("codex", "openai-responses/gpt-6.2-sol"),
    "opencode": Agent("opencode", "anthropic/scripted"),
    "opencode-chat": Agent("opencode", "openai/scripted"),
    "opencode-responses": Agent("opencode", "openai-responses/scripted"),
}


@dataclass
class Installation:
    server: Planloop
    api: Api
    # The forge, and the model that plans.
    standins: Standins
    # The agents' models. Whatever reaches it has come through the relay.
    provider: Standins
    # Between the runners and the gateway.
    recorder: Recorder


@contextmanager
def installation(folder: Path) -> Iterator[Installation]:
    programs, gateway_port = installed() / ".bin", free_port()
    with (
        Standins(folder / "standins") as standins,
        Standins(folder / "provider") as provider,
        Recorder(socket.create_server(("127.0.0.1", 0)), gateway_port) as recorder,
    ):
        config = folder / "planloop.toml"
        config.write_text("".join(tables(name, agent, programs, provider.url) for name, agent in AGENTS.items()))
        settings = standins.settings() | {
            "PLANLOOP_CONFIG": str(config),
            "PLANLOOP_LISTEN": f"127.0.0.1:{gateway_port}",
            "PLANLOOP_RUNNER_GATEWAY_URL": recorder.url,
            "PLANLOOP_SANDBOX": "required",
            "PLANLOOP_RUN_NETWORK": "off",
            "PLANLOOP_RUN_ROUNDS": str(MODEL_CALLS),
        }
        with Planloop.up(folder / "planloop", settings) as server, server.api() as api:
            yield Installation(server, api, standins, provider, recorder)


def tables(name: str, agent: Agent, programs: Path, provider_url: str) -> str:
    program, *arguments = COMMANDS[agent.kind]
    command = [str(programs / program), *arguments]
    return agent_tables(name, agent.kind, command, agent.model_id, provider_url, {"PLANTED": PLANTED})
