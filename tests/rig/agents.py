"""The real coding agents, from npm. They are under their own licences, so they are installed and never committed."""

import fcntl
import shutil
import subprocess
from pathlib import Path

from .programs import tools_dir

PACKAGES = (
    # Later releases need Node 22.
    "@agentclientprotocol/claude-agent-acp@0.49.0",
    "@agentclientprotocol/codex-acp@2.13.0",
    # Its adapter takes a range of versions.
    "@openai/codex@0.172.0",
    "opencode-ai@1.19.5",
)


def installed() -> Path:
    """Returns the `node_modules` that holds Claude Code, Codex and opencode, with their commands in `.bin`."""
    prefix = tools_dir() / "agents"
    finished, wanted = prefix / ".installed", " ".join(PACKAGES)
    with (tools_dir() / "agents.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists() or finished.read_text() != wanted:
            shutil.rmtree(prefix, ignore_errors=True)
            prefix.mkdir()
            options = ["--prefix", str(prefix), "--save-exact", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run(["npm", "install", *options, *PACKAGES], cwd=prefix, check=True, timeout=540)
            finished.write_text(wanted)
    return prefix / "node_modules"
