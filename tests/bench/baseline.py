"""Runs the baseline: a script that serves the same chat with LangGraph on Postgres, on the port that it is given."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from rig import Process, free_port, tools_dir, wait_for

PACKAGES = [
    "fastapi",
    "uvicorn[standard]",
    "langchain",
    "langchain-anthropic",
    "langgraph-checkpoint-postgres",
    "psycopg[binary,pool]",
]


def python() -> Path:
    """The interpreter of the baseline's own environment, which is installed on first use."""
    venv = tools_dir() / "baseline"
    program, finished = venv / "bin" / "python", venv / ".installed"
    if not finished.exists() or finished.read_text() != " ".join(PACKAGES):
        subprocess.run([sys.executable, "-m", "venv", venv], check=True, timeout=120)
        subprocess.run([program, "-m", "pip", "install", "--quiet", *PACKAGES], check=True, timeout=900)
        finished.write_text(" ".join(PACKAGES))
    return program


def version() -> str:
    code = "from importlib.metadata import version; print(version('langgraph'))"
    return f"LangGraph {subprocess.check_output([python(), '-c', code], text=True, timeout=60).strip()}"


@contextmanager
def running(script: Path, folder: Path, settings: dict[str, str]) -> Iterator[tuple[Process, str]]:
    """Yields the process and its URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with Process("baseline", [python(), script, str(port)], folder, settings) as process:

        def ready() -> bool:
            process.require_alive()
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/readyz", trust_env=False).is_success
            return False

        wait_for("the baseline to start", ready, 120)
        yield process, url
