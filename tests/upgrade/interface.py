"""What the build in PLANLOOP_BIN_DIR offers to programs: its routes, its command line and its MCP tools."""

import json
import re
from pathlib import Path

import httpx

from rig import ADMIN_TOKEN, Json, Planloop, checked, run_planloop


def openapi(folder: Path) -> Json:
    return json.loads(run_planloop(folder, {}, "openapi"))


def help_texts(folder: Path, *command: str) -> dict[str, str]:
    """The help of a command and of all that are under it, by names such as `planloop token create`."""
    text = run_planloop(folder, {}, *command, "--help")
    texts = {" ".join(["planloop", *command]): text}
    listing = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        if name != "help":
            texts |= help_texts(folder, *command, name)
    return texts


def mcp_tools(server: Planloop) -> list[Json]:
    headers = {
        "Authorization": f"Bearer {ADMIN_TOKEN}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-06-18",
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    response = httpx.post(f"{server.url}/mcp", json=request, headers=headers, timeout=30, trust_env=False)
    return list(checked(response)["result"]["tools"])
