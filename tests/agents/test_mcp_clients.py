"""The real Claude Code and Codex list and call planloop's MCP tools, set up by the manual's own words."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from agents.offline import run_offline
from agents.search import MODEL_KEY
from agents.work import tool
from rig import Planloop, Standins, binary
from rig.agents import installed

MANUAL = Path(__file__).parents[2] / "docs/mcp.md"
CHECKLIST_TOOLS = ["complete_step", "delete_plan", "get_plan_status", "start_step", "update_plan"]
TOOLS = [*CHECKLIST_TOOLS, "get_task", "list_tasks", "submit_plan"]
# As the clients see them. The first is the manual's.
GATEWAY_PORT, MODEL_PORT = 8080, 8081
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"

CLAUDE_SETTINGS = {
    "ANTHROPIC_BASE_URL": MODEL_URL,
    "ANTHROPIC_API_KEY": MODEL_KEY,
    "ANTHROPIC_MODEL": "scripted",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
CODEX_CONFIG = f"""
model = "scripted"
model_provider = "standin"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
web_search = "disabled"

[model_providers.standin]
name = "standin"
base_url = "{MODEL_URL}/v1"
env_key = "MODEL_KEY"
"""
# In the order of the manual's entries.
TRANSPORTS = ["http", "stdio"]


@dataclass
class Desk:
    """A user's home, whose default data directory is that of a running planloop."""

    home: Path
    # A member's: `planloop mcp` acts as the admin if a client does not pass it on.
    token: str
    server: Planloop
    standins: Standins

    def use(self, script, project, settings):
        """Runs a client, whose model makes a checklist and ticks it."""
        name = project.name
        self.standins.script(
            "agent",
            tool("update_plan", conversation_id=name, title="Rename the flag", steps=["Change it", "Test it"]),
            tool("complete_step", conversation_id=name, step_number=1),
            {"text": "One step is left."},
        )
        (claude,) = installed().glob("@anthropic-ai/claude-agent-sdk-*/claude")
        path = [claude.parent, installed() / ".bin", binary("planloop").parent, os.environ["PATH"]]
        environment = settings | {
            "HOME": str(self.home),
            "PATH": ":".join(map(str, path)),
            "PLANLOOP_TOKEN": self.token,
            # Another project's, which `planloop mcp` must not inherit.
            "DATABASE_URL": "postgres://127.0.0.1:1/other",
        }
        ports = {GATEWAY_PORT: urlsplit(self.server.url).port, MODEL_PORT: urlsplit(self.standins.url).port}
        assert "One step is left." in run_offline(script, project, environment, ports)

        *_, last = [request for request in self.standins.model_requests() if request["role"] == "agent"]
        offered = json.dumps(last["body"]["tools"])
        assert [name for name in TOOLS if f'{name}"' in offered] == TOOLS
        *_, ticked = [result["text"] for message in last["messages"] for result in message["results"]]
        assert "Step 1 is completed" in ticked
        with self.server.api(self.token) as api:
            plan = api.post("/tools/get_plan_status", {"conversation_id": name})["plan"]
        assert [step["status"] for step in plan["steps"]] == ["completed", "pending"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    data = {"PLANLOOP_DATA_DIR": str(home / ".local/share/planloop")}
    with (
        Standins(tmp_path_factory.mktemp("standins")) as standins,
        Planloop.up(tmp_path_factory.mktemp("planloop"), standins.settings() | data) as server,
    ):
        yield Desk(home, server.create_token("ada"), server, standins)


def example(client):
    return re.search(rf"^### {client}\n.*?^```\w+\n(.*?)^```", MANUAL.read_text(), re.DOTALL | re.MULTILINE)[1]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_claude_code(transport, desk, tmp_path):
    add = dict(zip(TRANSPORTS, example("Claude Code").splitlines(), strict=True))[transport]

    desk.use(f"{add}\nclaude --print 'Keep a checklist.' --allowedTools mcp__planloop", tmp_path, CLAUDE_SETTINGS)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_codex(transport, desk, tmp_path):
    entry = dict(zip(TRANSPORTS, example("Codex").split("\n\n"), strict=True))[transport]
    config = desk.home / ".codex/config.toml"
    config.parent.mkdir(exist_ok=True)
    config.write_text(f"{CODEX_CONFIG}\n{entry}\n")

    desk.use("codex exec --skip-git-repo-check 'Keep a checklist.'", tmp_path, {"MODEL_KEY": MODEL_KEY})
